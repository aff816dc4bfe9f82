import type { INodeProperties } from 'n8n-workflow';

export function byLabel(fields: INodeProperties[]): INodeProperties[] {
	return fields.toSorted((a, b) => a.displayName.localeCompare(b.displayName, 'en'));
}

export function optionsField(options: INodeProperties[]): INodeProperties {
	return {
		displayName: 'Options',
		name: 'options',
		type: 'collection',
		placeholder: 'Add option',
		default: {},
		options: byLabel(options),
	};
}
