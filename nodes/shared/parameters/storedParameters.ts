import { isExpression, isResourceLocatorValue } from 'n8n-workflow';
import type { INode, INodeProperties } from 'n8n-workflow';

/** A stretch of a parameter: typed text, or one `{{ }}` and the text that it gave. */
export interface Piece {
	text: string;
	code?: string;
	/** What the expression gave, where that was an object or a list of objects. */
	data?: object;
}

/** One value as the workflow stores it. Of a resource locator, this is the value inside. */
export interface StoredParameter {
	/** Such as `filters.headers.header.0.value`. */
	path: string;
	label: string;
	value: unknown;
	/** Not yet evaluated. */
	chunks: Piece[];
	/** The code of each `{{ }}`. */
	expressions: string[];
}

export function isContainer(value: unknown): value is Record<string, unknown> {
	return typeof value === 'object' && value !== null && !isResourceLocatorValue(value);
}

/** Text up to the next `{{`, then code up to the next `}}`. A backslash escapes either. */
const TEXT_AND_CODE =
	/((?:[^\\{]+|\\\\|\\\{\{|(?!\{\{).)*)(?:\{\{((?:[^\\}]+|\\\\|\\\}\}|(?!\}\}).)*)(?:\}\})?)?/gs;

/** As n8n's evaluator splits it. The exported `ExpressionParser` differs from that on `\\{{`. */
function chunksOf(expression: string): Piece[] {
	const chunks: Piece[] = [];
	for (const [, text, code] of expression.slice(1).matchAll(TEXT_AND_CODE)) {
		if (text) chunks.push({ text: code === undefined ? text : text.replaceAll('\\\\', '\\') });
		if (code !== undefined) chunks.push({ code, text: '' });
	}
	return chunks;
}

/** Every value of the node, at any depth. `fields` give the labels. */
export function storedParameters(node: INode, fields: INodeProperties[]): StoredParameter[] {
	const found: StoredParameter[] = [];
	function search(stored: unknown, path: string, label: string, within: INodeProperties[]): void {
		if (!isContainer(stored)) {
			const value = isResourceLocatorValue(stored) ? stored.value : stored;
			const chunks = isExpression(value) ? chunksOf(value) : [{ text: String(value ?? '') }];
			const expressions = chunks.flatMap(({ code }) => code ?? []);
			found.push({ path, label, value, chunks, expressions });
			return;
		}
		for (const [name, value] of Object.entries(stored)) {
			const field = within.find((one) => one.name === name);
			// A fixed collection has its fields under `values`, and a number for each row.
			const inner = field ? ((field as { values?: unknown }).values ?? field.options) : within;
			const innerPath = path ? `${path}.${name}` : name;
			const innerLabel = field?.displayName ?? (label || name);
			search(value, innerPath, innerLabel, (inner ?? []) as INodeProperties[]);
		}
	}
	search(node.parameters, '', '', fields);
	return found;
}
