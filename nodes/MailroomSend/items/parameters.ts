import { ExpressionParser, isExpression } from 'n8n-workflow';
import type { IDataObject, IExecuteFunctions, INode } from 'n8n-workflow';

import { assertNotBlanked } from '../../shared/parameters/expressions';
import { readSwitch } from '../../shared/parameters/readValue';

/** The node's parameters for one item. The name `options.name` reaches into the options. */
export interface ItemParameters {
	get(name: string): unknown;
	/** As `get`, but throws where an expression leaves the parameter blank for this item. */
	filled(name: string, label: string): unknown;
	isOn(name: string, label: string): boolean;
}

function storedParameters({ parameters }: INode): Array<[name: string, value: unknown]> {
	const { options = {}, ...fields } = parameters as IDataObject;
	return [
		...Object.entries(fields),
		...Object.entries(options as IDataObject).map(([name, value]): [string, unknown] => [
			`options.${name}`,
			value,
		]),
	];
}

const PLAIN_FIELD = /^ *\$json(?:\.([A-Za-z_]\w*)|\['([^'\\\n]+)'\]|\["([^"\\\n]+)"\]) *$/;

type Template = (json: IDataObject) => string | undefined;

/**
 * A mail merge mostly puts fields into a text, as in `Dear {{ $json.name }}`. n8n's sandbox takes
 * longer over that than sending takes, so it is done here wherever each field holds a text.
 */
function plainTemplate(value: unknown): Template | undefined {
	if (!isExpression(value) || value.includes('\\')) return undefined;
	const pieces: Array<(json: IDataObject) => unknown> = [];
	for (const chunk of ExpressionParser.splitExpression(value.slice(1))) {
		const isCode = chunk.type === 'code';
		const field =
			isCode && chunk.hasClosingBrackets && PLAIN_FIELD.exec(chunk.text)?.slice(1).join('');
		if (isCode && !field) return undefined;
		pieces.push(field ? (json): unknown => json[field] : (): string => chunk.text);
	}
	return (json) => {
		const texts = pieces.map((piece) => piece(json));
		return texts.every((text) => typeof text === 'string') ? texts.join('') : undefined;
	};
}

/** n8n takes long over each look-up, so only expressions are evaluated anew for each item. */
export function itemParameters(
	host: IExecuteFunctions,
	node: INode,
): (itemIndex: number) => ItemParameters {
	// In an older agent's tool, `$json` is the agent's item, while the input is the model's arguments.
	const items = host.isToolExecution() ? [] : host.getInputData();
	const stored = new Map(
		storedParameters(node).map(([name, value]) => [
			name,
			{ value, varies: JSON.stringify(value ?? '').includes('"='), template: plainTemplate(value) },
		]),
	);
	return (itemIndex) => {
		const get = (name: string): unknown => {
			const { value, varies, template } = stored.get(name) ?? {};
			if (!varies) return value;
			const json = items.at(itemIndex)?.json;
			return (json && template?.(json)) ?? host.getNodeParameter(name, itemIndex, '');
		};
		const filled = (name: string, label: string): unknown => {
			const value = get(name);
			if (stored.get(name)?.varies) assertNotBlanked(node, name, label, value);
			return value;
		};
		return { get, filled, isOn: (name, label) => readSwitch(filled(name, label), label) };
	};
}
