import type { INodeProperties } from 'n8n-workflow';

type Details = Partial<INodeProperties>;

/** A text that starts empty. */
export function textField(name: string, displayName: string, details?: Details): INodeProperties {
	return { displayName, name, type: 'string', default: '', ...details };
}

/** A switch that starts off. */
export function switchField(name: string, displayName: string, details: Details): INodeProperties {
	return { displayName, name, type: 'boolean', default: false, ...details };
}
