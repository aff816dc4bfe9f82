import { type AnyNode, type CallExpression, type MemberExpression, parse } from 'acorn';

/** A field of an item that an expression reads, such as `$json.customer.email`. */
export interface FieldReference {
	/** The code that gives the item's data: `$json`, or `$('Sheet').item.json`. */
	holder: string;
	path: string[];
	/** Read only in some cases, as `b` is in `$json.a ?? $json.b`. */
	isConditional: boolean;
	/** Where it stands in the code. */
	start: number;
	end: number;
}

export interface ExpressionFields {
	/** Without the fields whose absence the expression provides for. */
	references: FieldReference[];
	/** No more than a name, such as `email` or `$vars.sender`, and not that of an item's field. */
	isBareName: boolean;
}

const ITEM_SOURCES = ['$', '$input', '$node', '$items'];

function isNode(value: unknown): value is AnyNode {
	return typeof (value as AnyNode | undefined)?.type === 'string';
}

function keyOf({ property, computed }: MemberExpression): string | undefined {
	if (property.type === 'Literal') return String(property.value);
	return property.type === 'Identifier' && !computed ? property.name : undefined;
}

/** The name of a function or method. */
function nameOf(callee: AnyNode): string {
	if (callee.type === 'Identifier') return callee.name;
	return (callee.type === 'MemberExpression' && keyOf(callee)) || '';
}

/** The name with which a chain of properties and calls begins. */
function startOf(node: AnyNode): string {
	if (node.type === 'MemberExpression') return startOf(node.object);
	return node.type === 'CallExpression' ? startOf(node.callee) : nameOf(node);
}

function fieldAt(node: AnyNode): { holder: AnyNode; path: string[] } | undefined {
	if (node.type === 'Identifier' && ['$json', '$binary'].includes(node.name)) {
		return { holder: node, path: [] };
	}
	if (node.type !== 'MemberExpression') return undefined;
	const key = keyOf(node);
	if (key === undefined) return undefined;
	const outer = fieldAt(node.object);
	if (outer) return { ...outer, path: [...outer.path, key] };
	const isHolder = ['json', 'binary'].includes(key) && ITEM_SOURCES.includes(startOf(node));
	return isHolder ? { holder: node, path: [] } : undefined;
}

function isNothing(node: AnyNode): boolean {
	return node.type === 'Literal' ? node.value === null : nameOf(node) === 'undefined';
}

function childrenOf(node: AnyNode): AnyNode[] {
	return Object.values(node).flat().filter(isNode);
}

/** As in `[$json.a, $json.b].filter(Boolean)`. */
function picksFromList({ callee }: CallExpression): boolean {
	const isOnList = callee.type === 'MemberExpression' && callee.object.type === 'ArrayExpression';
	return isOnList && /^(filter|find|compact)$/.test(nameOf(callee));
}

/** Whether `parent` provides for the case that `child` has no value. */
function tests(parent: AnyNode, child: AnyNode): boolean {
	switch (parent.type) {
		case 'ChainExpression':
			return true;
		case 'LogicalExpression':
			return child === parent.left;
		case 'ConditionalExpression':
		case 'IfStatement':
			return child === parent.test;
		case 'UnaryExpression':
			return ['!', 'typeof'].includes(parent.operator);
		case 'BinaryExpression':
			// A missing number is neither above nor below another, which is what `discount > 0` means.
			return /^[<>]=?$/.test(parent.operator) || [parent.left, parent.right].some(isNothing);
		case 'CallExpression': {
			const name = nameOf(parent.callee);
			if (/^(\$if|\$ifEmpty|Boolean|isArray)$/.test(name)) return child === parent.arguments[0];
			return child === parent.callee && (picksFromList(parent) || /^is(Not)?Empty$/.test(name));
		}
		default:
			return false;
	}
}

/** Whether some parts of `node` may go unread. */
function branches(node: AnyNode): boolean {
	if (node.type === 'CallExpression') return /^\$if(Empty)?$/.test(nameOf(node.callee));
	return /^(Logical|Conditional|(Arrow)?Function)Expression$|^IfStatement$/.test(node.type);
}

/** Code that cannot be parsed counts as empty, as n8n itself reports it. */
function parseCode(code: string): AnyNode {
	try {
		return parse(code, { ecmaVersion: 'latest' });
	} catch {
		return parse('', { ecmaVersion: 'latest' });
	}
}

/** What the code between `{{` and `}}` reads. */
export function findFields(code: string): ExpressionFields {
	const references: FieldReference[] = [];

	function visit(node: AnyNode, isTested: boolean, isConditional: boolean, isCallee = false): void {
		const field = isCallee ? undefined : fieldAt(node);
		if (field) {
			const holder = code.slice(field.holder.start, field.holder.end);
			const { start, end } = node;
			if (!isTested) references.push({ holder, path: field.path, isConditional, start, end });
			return;
		}
		for (const child of childrenOf(node)) {
			// `$json.mode === 'live'` gives an answer for a mistyped field too, so no outer test covers it.
			const childIsTested = tests(node, child) || (isTested && node.type !== 'BinaryExpression');
			const isCalled = node.type === 'CallExpression' && child === node.callee;
			const mayGoUnread = isConditional || (branches(node) && !tests(node, child));
			visit(child, childIsTested, mayGoUnread, isCalled);
		}
	}

	visit(parseCode(code), false, false);
	const isName = /^(?!undefined$)[\p{L}$_][\p{L}\d$_.]*$/u.test(code.trim());
	return { references, isBareName: isName && references.length === 0 };
}

/** `$json.a ?? $json.b` provides for a missing `a`, but not for ending up with nothing. */
function isFinalFallback(node: AnyNode | undefined): boolean {
	const readsField = (one: AnyNode): boolean =>
		fieldAt(one) !== undefined || childrenOf(one).some(readsField);
	return !node || meansBlank(node) || !readsField(node);
}

function isBlankBranch(node: AnyNode | undefined): boolean {
	if (!node || isNothing(node) || meansBlank(node)) return true;
	if (node.type === 'ArrayExpression') return node.elements.length === 0;
	return node.type === 'Literal' && node.value === '';
}

/** `?.` and `&&` do not count: they keep code from throwing, and hide a mistyped field as well. */
function meansBlank(node: AnyNode): boolean {
	switch (node.type) {
		// What a callback tests says nothing of the result.
		case 'ArrowFunctionExpression':
		case 'FunctionExpression':
			return false;
		case 'LogicalExpression':
			return node.operator === '&&' ? meansBlank(node.right) : isFinalFallback(node.right);
		case 'ConditionalExpression':
			return [node.consequent, node.alternate].some(isBlankBranch);
		case 'CallExpression': {
			const name = nameOf(node.callee);
			const [, second, third] = node.arguments;
			if (name === '$if') return [second, third].some(isBlankBranch);
			if (name === '$ifEmpty') return isFinalFallback(second);
			if (/^\$fromAI$/i.test(name)) return true;
		}
	}
	return childrenOf(node).some(meansBlank);
}

/**
 * Whether the code between `{{` and `}}` is written to give nothing in some cases: it ends in a
 * fallback such as `?? ''`, has an empty branch, or takes an agent's argument.
 */
export function allowsBlank(code: string): boolean {
	return meansBlank(parseCode(code));
}
