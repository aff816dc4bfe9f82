import type { INodeProperties } from 'n8n-workflow';

export function numberField(
	name: string,
	displayName: string,
	range: { min: number; default: number },
	description: string,
): INodeProperties & { default: number } {
	const typeOptions = { minValue: range.min };
	return { displayName, name, type: 'number', default: range.default, typeOptions, description };
}
