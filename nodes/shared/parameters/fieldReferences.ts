import { type AnyNode, type MemberExpression, parse } from 'acorn';

/** A field of an item that an expression reads, such as `$json.customer.email`. */
export interface FieldReference {
	/** The code that gives the item's data: `$json`, or `$('Sheet').item.json`. */
	holder: string;
	path: string[];
	/** Read only in some cases, as `b` is in `$json.a ?? $json.b`. */
	isConditional: boolean;
}

export interface ExpressionFields {
	/** Without the fields whose absence the expression provides for. */
	references: FieldReference[];
	/** The expression provides for a missing value, or takes an agent's argument. */
	isOptional: boolean;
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
			return isNothing(parent.left) || isNothing(parent.right);
		case 'CallExpression': {
			const name = nameOf(parent.callee);
			if (/^(\$if|\$ifEmpty|Boolean|isArray)$/.test(name)) return child === parent.arguments[0];
			if (child !== parent.callee) return false;
			const isOnList = child.type === 'MemberExpression' && child.object.type === 'ArrayExpression';
			return (isOnList ? /^(filter|find|compact)$/ : /^is(Not)?Empty$/).test(name);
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

/** What the code between `{{` and `}}` reads. n8n itself reports code that cannot be parsed. */
export function findFields(code: string): ExpressionFields {
	const found: ExpressionFields = { references: [], isOptional: false, isBareName: false };
	let endsInField = false;

	function visit(node: AnyNode, isTested: boolean, isConditional: boolean, isCallee = false): void {
		if (/^\$fromAI$/i.test(nameOf(node))) found.isOptional = true;
		// `$json.a ?? $json.b` provides for a missing `a`, but not for ending up with nothing.
		if (node.type === 'LogicalExpression' && node.operator !== '&&' && !isTested) {
			endsInField ||= fieldAt(node.right) !== undefined;
		}
		const field = isCallee ? undefined : fieldAt(node);
		if (field) {
			const holder = code.slice(field.holder.start, field.holder.end);
			if (isTested) found.isOptional = true;
			else found.references.push({ holder, path: field.path, isConditional });
			return;
		}
		for (const child of Object.values(node).flat().filter(isNode)) {
			// `$json.mode === 'live'` gives an answer for a mistyped field too, so no outer test covers it.
			const childIsTested = tests(node, child) || (isTested && node.type !== 'BinaryExpression');
			const isCalled = node.type === 'CallExpression' && child === node.callee;
			visit(
				child,
				childIsTested,
				isConditional || (branches(node) && !tests(node, child)),
				isCalled,
			);
		}
	}

	try {
		visit(parse(code, { ecmaVersion: 'latest' }), false, false);
	} catch {
		return found;
	}
	found.isOptional &&= !endsInField;
	found.isBareName =
		found.references.length === 0 && /^(?!undefined$)[\p{L}$_][\p{L}\d$_.]*$/u.test(code.trim());
	return found;
}
