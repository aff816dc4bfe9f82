import type { INodeProperties, INodePropertyOptions } from 'n8n-workflow';

type Details = Partial<INodeProperties>;

/** A text that starts empty. */
export function textField(name: string, displayName: string, details?: Details): INodeProperties {
	return { displayName, name, type: 'string', default: '', ...details };
}

/** A switch that starts off. */
export function switchField(name: string, displayName: string, details: Details): INodeProperties {
	return { displayName, name, type: 'boolean', default: false, ...details };
}

/** A number that starts at 0, and cannot be less than `min`. */
export function numberField(
	name: string,
	displayName: string,
	{ min: minValue = 0, ...details }: Details & { min?: number },
): INodeProperties {
	return { displayName, name, type: 'number', default: 0, typeOptions: { minValue }, ...details };
}

/** A list that starts at its first choice. */
export function choiceField(
	name: string,
	displayName: string,
	details: Details & { options: INodePropertyOptions[] },
): INodeProperties {
	const first = details.options[0].value;
	// eslint-disable-next-line n8n-nodes-base/node-param-default-wrong-for-options -- it cannot see a computed list
	return { displayName, name, type: 'options', default: first, ...details };
}
