import type { IDataObject, IExecuteFunctions, INode, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { assertNotBlanked } from '../../shared/parameters/expressions';
import { readSwitch } from '../../shared/parameters/readValue';

/** The node's parameters for one item. The name `options.name` reaches into the options. */
export interface ItemParameters {
	get(name: string): unknown;
	/** As `get`, but throws where an expression leaves the parameter blank for this item. */
	filled(name: string, label: string): unknown;
	isOn(name: string, label: string): boolean;
}

const UNEVALUATED = /^(?!=)[^]*?(\{\{\s*\$(?:json|input|fromAI|\()[^{}]{0,200}\}\})/;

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

/** n8n takes long over each look-up, so only expressions are evaluated anew for each item. */
export function itemParameters(
	host: IExecuteFunctions,
	node: INode,
): (itemIndex: number) => ItemParameters {
	const stored = new Map(
		storedParameters(node).map(([name, value]) => [
			name,
			{ value, isExpression: JSON.stringify(value ?? '').includes('"=') },
		]),
	);
	return (itemIndex) => {
		const get = (name: string): unknown => {
			const { value, isExpression } = stored.get(name) ?? {};
			return isExpression ? host.getNodeParameter(name, itemIndex, '') : value;
		};
		const filled = (name: string, label: string): unknown => {
			const value = get(name);
			if (stored.get(name)?.isExpression) assertNotBlanked(node, name, label, value);
			return value;
		};
		return { get, filled, isOn: (name, label) => readSwitch(filled(name, label), label) };
	};
}

/** In Fixed mode, `{{ $json.name }}` would go out as it was typed. */
export function assertNoFixedExpressions(node: INode, fields: INodeProperties[]): void {
	for (const [name, value] of storedParameters(node)) {
		const typed = typeof value === 'string' && UNEVALUATED.exec(value)?.[1];
		const field = typed && fields.find((one) => one.name === name.replace('options.', ''));
		if (!field) continue;
		const message = `'${field.displayName}' is in Fixed mode, so ${typed} is not filled in`;
		throw new MailError('INVALID_SETTING', message, {
			advice: 'Switch that field from Fixed to Expression.',
		});
	}
}
