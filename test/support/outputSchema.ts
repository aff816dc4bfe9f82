import { readFileSync } from 'node:fs';
import { join } from 'node:path';

interface Schema {
	type: string | string[];
	properties?: Record<string, Schema>;
	items?: Schema;
}

/** The schema that the editor shows for an operation before its first run. */
export function readSchema(node: string, ...names: string[]): Schema {
	const file = join(__dirname, '../../nodes', node, '__schema__/v1.0.0', ...names);
	return JSON.parse(readFileSync(`${file}.json`, 'utf8'));
}

/** Where a real item differs from its schema. */
export function disagreements(schema: Schema, value: any, at = 'item'): string[] {
	const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
	if (![schema.type].flat().includes(type)) return [`${at} is ${type}, not ${schema.type}`];
	if (type === 'array') {
		if (value.length === 0) return [`${at} is empty, so its entries go unchecked`];
		return value.flatMap((entry: unknown) => disagreements(schema.items!, entry, `${at}[]`));
	}
	if (type !== 'object') return [];
	const { properties = {} } = schema;
	const [real, promised] = [value, properties].map((fields) => Object.keys(fields).join());
	if (real !== promised) return [`${at} has ${real}, not ${promised}`];
	return Object.keys(value).flatMap((name) =>
		disagreements(properties[name], value[name], `${at}.${name}`),
	);
}
