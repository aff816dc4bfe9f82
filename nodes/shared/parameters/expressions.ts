import { ExpressionParser, isExpression, isResourceLocatorValue } from 'n8n-workflow';
import type { INode, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { allowsBlank } from './fieldReferences';
import { readText } from './readValue';

/** `options.name` reaches into a collection. */
export function valueAt(parameters: unknown, path: string): unknown {
	return path.split('.').reduce((value, name) => Object(value)[name], parameters);
}

/** What was typed into a parameter, or into its resource locator. */
export function typedValue(node: INode, path: string): unknown {
	const stored = valueAt(node.parameters, path);
	return isResourceLocatorValue(stored) ? stored.value : stored;
}

/** The pieces of a stored parameter that stand inside `{{ }}`, or those around them. */
function piecesOf(node: INode, path: string, wanted: 'code' | 'text'): string[] {
	const value = typedValue(node, path);
	const pieces = isExpression(value) ? ExpressionParser.splitExpression(value.slice(1)) : [];
	return pieces.filter(({ type }) => type === wanted).map(({ text }) => text);
}

export function expressionsIn(node: INode, path: string): string[] {
	return piecesOf(node, path, 'code');
}

/** Tells a field that was left empty from one whose expression gave nothing. */
export function holdsExpression(node: INode, path: string): boolean {
	return expressionsIn(node, path).length > 0;
}

/** The parameter's first expression, if `value` is no more than the text around its expressions. */
export function emptyExpression(node: INode, path: string, value: unknown): string | undefined {
	const fixedText = piecesOf(node, path, 'text').join('');
	const isBare = readText(value).replace(/\s/g, '') === fixedText.replace(/\s/g, '');
	return isBare ? expressionsIn(node, path)[0] : undefined;
}

export interface StoredParameter {
	/** As `getNodeParameter` takes it: `filters.headers.header.0.value`. */
	path: string;
	label: string;
	/** The code of each `{{ }}`. A parameter in Fixed mode has none. */
	expressions: string[];
}

/** The single values that the node holds for `fields`, at any depth. */
export function storedParameters(node: INode, fields: INodeProperties[]): StoredParameter[] {
	function search(path: string, label: string, children: INodeProperties[]): StoredParameter[] {
		const stored = valueAt(node.parameters, path);
		if (typeof stored !== 'object' || stored === null || isResourceLocatorValue(stored)) {
			return [{ path, label, expressions: expressionsIn(node, path) }];
		}
		return Object.keys(stored).flatMap((name) => {
			const child = children.find((field) => field.name === name);
			const inner = child ? childrenOf(child) : children;
			return search(`${path}.${name}`, child?.displayName ?? label, inner);
		});
	}
	return fields.flatMap((field) => search(field.name, field.displayName, childrenOf(field)));
}

export function expressionParameters(node: INode, fields: INodeProperties[]): StoredParameter[] {
	return storedParameters(node, fields).filter(({ expressions }) => expressions.length > 0);
}

/** The fields of a collection, or of a fixed collection's row. */
function childrenOf(field: INodeProperties): INodeProperties[] {
	return ((field as { values?: unknown }).values ?? field.options ?? []) as INodeProperties[];
}

/**
 * Throws if an expression left the parameter at `path` blank for this item. One that provides for a
 * missing value, as with `?? ''`, or that takes an agent's argument, may do so.
 */
export function assertNotBlanked(node: INode, path: string, label: string, value: unknown): void {
	if (readText(value) !== '') return;
	const code = expressionsIn(node, path).find((code) => !allowsBlank(code));
	if (code === undefined) return;
	throw emptyCell(`'${label}' is empty, because {{${code}}} gives nothing`);
}

/**
 * For a value that means something else without one of its parts: with an empty cell,
 * `Projects/{{ $json.name }}` names the folder Projects. A lone expression has no parts.
 */
export function assertNoBlankPart(
	node: INode,
	path: string,
	label: string,
	evaluate: (code: string) => unknown,
): void {
	const expressions = expressionsIn(node, path);
	if (expressions.length === 1 && piecesOf(node, path, 'text').join('') === '') return;
	const code = expressions.find((code) => !allowsBlank(code) && readText(evaluate(code)) === '');
	if (code !== undefined) throw emptyCell(`{{${code}}} in '${label}' gives nothing`);
}

function emptyCell(message: string): MailError {
	return new MailError('INVALID_INPUT', message, {
		advice:
			"Fill that field in the item, or leave the item out. If it may be empty, add ?? '' after it.",
	});
}
