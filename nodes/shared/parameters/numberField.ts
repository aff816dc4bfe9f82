import type { INodeProperties } from 'n8n-workflow';

export function numberField(
	name: string,
	displayName: string,
	{ min: minValue, default: value }: { min: number; default: number },
	description: string,
): INodeProperties & { default: number } {
	const typeOptions = { minValue };
	return { displayName, name, type: 'number', default: value, typeOptions, description };
}
