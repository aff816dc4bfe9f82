import { NodeHelpers } from 'n8n-workflow';
import type { INodeProperties } from 'n8n-workflow';

import { n8n } from '../../../package.json';
import type { Parameter } from './parameter';

function load(path: string) {
	const exported = jest.requireActual(path.replace(/^dist(.*)\.js$/, '../../..$1.ts'));
	return new (Object.values(exported)[0] as any)();
}

const takesInput = ({ type }: INodeProperties) => !['hidden', 'notice'].includes(type);

function spell(value: any): string {
	if (typeof value === 'boolean') return value ? 'on' : 'off';
	if (typeof value !== 'object') return /^=/.test(value) ? 'Computed' : String(value);
	return 'value' in value ? spell(value.value) : Object.values(value).map(spell).join(', ');
}

function describe(form: string, field: INodeProperties, prefix = ''): Parameter[] {
	const { type, name, displayName: label } = field;
	const options: any[] = field.options ?? [];
	if (!takesInput(field)) return [];
	if (type === 'collection') return options.flatMap((one) => describe(form, one, `${name}.`));
	const hasOwnRows = type === 'fixedCollection' && options !== NodeHelpers.cronNodeOptions;
	return [
		{
			form,
			name: prefix + name,
			label,
			default: spell(field.default),
			choices: /options$/i.test(type) ? options.map(({ value }) => value) : [],
			rowFields: hasOwnRows ? options.flatMap(({ values }) => values.map((v) => v.name)) : [],
		},
	];
}

function ofNode(path: string): Parameter[] {
	const { displayName, properties } = load(path).description;
	// A node with a single resource hides it, and its fields do not name it.
	const isFlat = properties.some(({ name, type }) => name === 'resource' && type === 'hidden');
	const resourceOf = (field: INodeProperties) =>
		isFlat ? undefined : field.displayOptions?.show?.resource?.[0];
	const labelOf = (name: string, value: unknown, resource?: unknown) =>
		properties
			.find((one) => one.name === name && resourceOf(one) === resource)
			.options.find((option) => option.value === value).name;

	return properties.flatMap((field: INodeProperties) => {
		const resource = resourceOf(field);
		const group = resource ? labelOf('resource', resource) : displayName.replace(/.* (?=Trig)/, '');
		const formsOf = ({ displayOptions }: INodeProperties, key = 'operation') =>
			displayOptions?.show?.[key]?.map(
				(value) =>
					(resource === 'folder' ? 'Folder: ' : '') + labelOf('operation', value, resource),
			);
		if (isFlat && field.type === 'collection') {
			return (field.options as INodeProperties[]).flatMap((one) =>
				(formsOf(one, '/operation') ?? [group]).flatMap((form) =>
					describe(form, one, `${field.name}.`),
				),
			);
		}
		return (formsOf(field) ?? [group]).flatMap((form) => describe(form, field));
	});
}

function ofCredential(path: string): Parameter[] {
	const { displayName, properties, hidden } = load(path);
	if (hidden) return [];
	return properties.flatMap((field: INodeProperties) => describe(displayName.split(' ')[1], field));
}

/** Every parameter of every node and credential that the package registers. */
export const declaredParameters = () => [
	...n8n.nodes.flatMap(ofNode),
	...n8n.credentials.flatMap(ofCredential),
];
