import { ExpressionParser, isExpression, isResourceLocatorValue } from 'n8n-workflow';
import type { INode } from 'n8n-workflow';

import { readText } from './readValue';

/** `options.name` reaches into a collection. */
function valueAt(parameters: unknown, path: string): unknown {
	return path.split('.').reduce((value, name) => Object(value)[name], parameters);
}

/** The pieces of a stored parameter that stand inside `{{ }}`, or those around them. */
function piecesOf(node: INode, path: string, wanted: 'code' | 'text'): string[] {
	const stored = valueAt(node.parameters, path);
	const value = isResourceLocatorValue(stored) ? stored.value : stored;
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
