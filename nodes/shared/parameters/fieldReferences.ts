import { type AnyNode, type MemberExpression, parse } from 'acorn';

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

const ITEM_SOURCES = ['$', '$input', '$node', '$items'];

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
	const values = Object.values(node).flat() as Array<AnyNode | null>;
	return values.filter((value): value is AnyNode => typeof value?.type === 'string');
}

function isFunction({ type }: AnyNode): boolean {
	return type.endsWith('FunctionExpression');
}

/** For code that chooses: what it tests, and then either its two branches or its one fallback. */
function choiceIn(node: AnyNode): Array<AnyNode | null | undefined> {
	if (node.type === 'LogicalExpression') return [node.left, node.right];
	if (node.type === 'ConditionalExpression' || node.type === 'IfStatement') {
		return [node.test, node.consequent, node.alternate];
	}
	if (node.type !== 'CallExpression') return [];
	const [test, first, second] = node.arguments;
	if (nameOf(node.callee) === '$if') return [test, first, second];
	return nameOf(node.callee) === '$ifEmpty' ? [test, first] : [];
}

/** Whether `parent` provides for the case that `child` has no value. */
function tests(parent: AnyNode, child: AnyNode): boolean {
	if (parent.type === 'ChainExpression' || child === choiceIn(parent)[0]) return true;
	if (parent.type === 'UnaryExpression') return ['!', 'typeof'].includes(parent.operator);
	if (parent.type === 'BinaryExpression') {
		// A missing number is neither above nor below another, which is what `discount > 0` means.
		return /^[<>]=?$/.test(parent.operator) || [parent.left, parent.right].some(isNothing);
	}
	if (parent.type !== 'CallExpression') return false;
	const { callee } = parent;
	if (child !== callee) return /^(Boolean|isArray)$/.test(nameOf(callee));
	// As in `[$json.a, $json.b].filter(Boolean)`.
	const isOnList = callee.type === 'MemberExpression' && callee.object.type === 'ArrayExpression';
	return (
		(isOnList && /^(filter|find|compact)$/.test(nameOf(callee))) ||
		/^is(Not)?Empty$/.test(nameOf(callee))
	);
}

/** Code that cannot be parsed counts as empty, as n8n itself reports it. */
function parseCode(code: string): AnyNode {
	try {
		return parse(code, { ecmaVersion: 'latest' });
	} catch {
		return parse('', { ecmaVersion: 'latest' });
	}
}

/** The fields that the code between `{{` and `}}` reads, except those whose absence it provides for. */
export function findFields(code: string): FieldReference[] {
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
			const mayGoUnread = isConditional || isFunction(node) || choiceIn(node).includes(child, 1);
			visit(child, childIsTested, mayGoUnread, isCalled);
		}
	}

	visit(parseCode(code), false, false);
	return references;
}

function readsField(node: AnyNode): boolean {
	return fieldAt(node) !== undefined || childrenOf(node).some(readsField);
}

function isBlankBranch(node?: AnyNode | null): boolean {
	if (!node || isNothing(node) || meansBlank(node)) return true;
	if (node.type === 'ArrayExpression') return node.elements.length === 0;
	return node.type === 'Literal' && node.value === '';
}

/** `?.` and `&&` do not count: they keep code from throwing, and hide a mistyped field as well. */
function meansBlank(node: AnyNode): boolean {
	// What a callback tests says nothing of the result.
	if (isFunction(node)) return false;
	if (node.type === 'LogicalExpression' && node.operator === '&&') return meansBlank(node.right);
	if (node.type === 'CallExpression' && /^\$fromAI$/i.test(nameOf(node.callee))) return true;
	const [test, ...branches] = choiceIn(node);
	if (!test) return childrenOf(node).some(meansBlank);
	// `$json.a ?? $json.b` provides for a missing `a`, but not for ending up with nothing.
	return branches.some(isBlankBranch) || (branches.length === 1 && !readsField(branches[0]!));
}

/**
 * Whether the code between `{{` and `}}` is written to give nothing in some cases: it ends in a
 * fallback such as `?? ''`, has an empty branch, or takes an agent's argument.
 */
export function allowsBlank(code: string): boolean {
	return meansBlank(parseCode(code));
}
