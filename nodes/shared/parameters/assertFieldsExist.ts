import type { IExecuteFunctions } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { nearest } from '../../mail/nearest';
import { Pairing } from '../n8n/pairing';
import { type FieldReference, findFields } from './fieldReferences';

const SAME_FOR_ALL_ITEMS = /^\$(\([^()]*\)|input)\.(first|last)\(\)\.\w+$/;
const NODE_NAME = /^\$(?:node|items)?[([]\s*(['"`])(.*?)\1/;
/** Such as `email` or `$vars.sender`. */
const BARE_NAME = /^\s*(?!undefined\b)[\p{L}$_][\p{L}\d$_.]*\s*$/u;
const MARKER = '7391046258830175';
const OPT_OUT = "If it may be missing, add ?? '' after it.";

/** What `code` gives for each item. An error is n8n's to report, when it reads the parameter. */
function* valuesOf(host: IExecuteFunctions, code: string): Generator<unknown> {
	const items = host.getInputData();
	// Evaluating is slow, so `$json` is read from the input. An agent's tool has a single input item,
	// which may not be its `$json`, so a single item is evaluated as well.
	if (code === '$json') for (const { json } of items) yield json;
	if (code === '$json' && items.length > 1) return;
	const count = SAME_FOR_ALL_ITEMS.test(code) ? 1 : items.length;
	try {
		for (let index = 0; index < count; index++) {
			yield host.evaluateExpression(`{{ ${code} }}`, index);
		}
	} catch {
		yield null;
	}
}

/** One pass of a loop may hold only rows that lack an optional cell, so the other rows count too. */
function* dataOf(host: IExecuteFunctions, holder: string): Generator<unknown> {
	yield* valuesOf(host, holder);
	const pairing = new Pairing(host);
	const nodeName = NODE_NAME.exec(holder)?.[2];
	const steps = nodeName
		? pairing.given(({ name }) => name === nodeName)
		: host.getInputData().flatMap((_, index) => pairing.input(index));
	const part = /binary\W*$/.test(holder) ? 'binary' : 'json';
	for (const { item } of pairing.pickedFrom(steps, part)) yield item[part] ?? {};
}

function some<T>(values: Iterable<T>, test: (value: T) => boolean): boolean {
	for (const value of values) if (test(value)) return true;
	return false;
}

type Gap = { depth: number; names: string[] };

/** Where `path` breaks off in `data`. An empty value or a short list on the way is an empty cell. */
function gapIn(data: unknown, path: string[]): Gap | undefined {
	let value = data;
	for (const [depth, key] of path.entries()) {
		if (value === null || value === undefined || value === '') return undefined;
		const isIndex = Array.isArray(value) && /^\d+$/.test(key);
		if (!isIndex && !(key in Object(value))) {
			return { depth, names: typeof value === 'object' ? Object.keys(value) : [] };
		}
		value = Object(value)[key];
	}
	return undefined;
}

/** If no item has the field: how far its path leads at best, and the names that the items have there. */
function gapInAll(host: IExecuteFunctions, { holder, path }: FieldReference): Gap | undefined {
	const namesByDepth: Array<Set<string>> = [];
	for (const data of dataOf(host, holder)) {
		const gap = gapIn(data, path);
		if (!gap) return undefined;
		namesByDepth[gap.depth] ??= new Set();
		for (const name of gap.names) namesByDepth[gap.depth].add(name);
	}
	const depth = namesByDepth.length - 1;
	return depth < 0 ? undefined : { depth, names: [...namesByDepth[depth]] };
}

/** Whether a missing field that only some cases read spoils the result for any item. */
function isReached(host: IExecuteFunctions, code: string, { start, end }: FieldReference): boolean {
	if (some(valuesOf(host, code), (value) => value === undefined)) return true;
	// Within a longer text it would read "undefined", so a marker in its place shows where it ends up.
	const marked = `${code.slice(0, start)}'${MARKER}'${code.slice(end)}`;
	return some(valuesOf(host, marked), (value) => JSON.stringify(value ?? '').includes(MARKER));
}

/**
 * n8n makes nothing of a mistyped field, which would widen a filter or empty an email. This throws
 * if `code` reads a field that no item of the run has.
 */
export function assertFieldsExist(host: IExecuteFunctions, code: string, label: string): void {
	const references = findFields(code);
	const isName = references.length === 0 && BARE_NAME.test(code);
	if (isName && !some(valuesOf(host, code), (value) => value !== undefined)) {
		throw new MailError('INVALID_SETTING', `{{${code}}} in '${label}' gives nothing`, {
			advice: `A field of the item is written as {{ $json.name }}. ${OPT_OUT}`,
		});
	}
	for (const reference of references) {
		const { holder, path, isConditional } = reference;
		const gap = path.length > 0 && gapInAll(host, reference);
		if (!gap || (isConditional && !isReached(host, code, reference))) continue;
		const { depth, names } = gap;
		const named = (name?: string): string | undefined =>
			name && [...path.slice(0, depth), name].join('.');
		const details = { field: named(path[depth]), nearest: named(nearest(path[depth], names)) };
		const source = /^\$(json|binary)$/.test(holder) ? '' : ` in ${holder}`;
		const suggestion = details.nearest ? `. The nearest is "${details.nearest}"` : '';
		const isEmail =
			names.includes('messageId') && names.includes('kind') && !names.includes('flags');
		const remedy =
			isEmail && !details.nearest
				? "An email has more fields, such as flags and senderCheck, if the node that gets it has 'Output' at Full."
				: `Correct the field's name in {{${code}}}.`;
		const message = `'${label}' uses the field "${details.field}", which no item has${source}${suggestion}`;
		throw new MailError('INVALID_SETTING', message, { advice: `${remedy} ${OPT_OUT}`, details });
	}
}
