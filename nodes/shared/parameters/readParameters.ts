import { isExpression, isResourceLocatorValue } from 'n8n-workflow';
import type { IExecuteFunctions, INode, INodeProperties, ITriggerFunctions } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { assertFieldsExist } from './assertFieldsExist';
import { emptyFieldIn, evaluate, type Result, type Scope } from './evaluate';
import { allowsBlank } from './fieldReferences';
import { readSwitch } from './readValue';
import {
	isContainer,
	type Piece,
	type StoredParameter,
	storedParameters,
} from './storedParameters';

/*
 * The one reader of the nodes' parameters. Its rule:
 * 1. An expression that names a field which no item has stops the node.
 * 2. An item is invalid if its expressions leave a parameter empty, or put an object, NaN or an
 *    invalid date into a text. Where a parameter names something, no expression in it may be empty.
 * 3. A fallback, an empty branch or `$fromAI` allows an empty result.
 */

/** These only add something to an email, or have a harmless default. An empty cell is no fault. */
const OPTIONAL =
	/^(from|cc|bcc|replyTo|attachments|headers|contentType|options\.(cc|ownAddresses|bounceAddress|calendar|priority|unsubscribeUrl|reminderText|totals|encoding|headerList|filePath))$/;

/** These name something else without one part: `Projects/{{ $json.name }}` becomes Projects. */
const NAMES_SOMETHING =
	/^(folder|moveTo|copyTo|path|newPath|options\.(directory|attachmentDirectory|errorFolder|idempotencyKey))$/;

/** These take objects: an address with its name, an earlier node's file, or headers by name. */
const TAKES_OBJECTS =
	/^(from|to|cc|bcc|replyTo|attachments|headers|options\.(cc|ownAddresses|bounceAddress|testRecipient))$/;

const UNEVALUATED = /\{\{\s*\$(?:json|input|fromAI|now|today|\()[^{}]{0,200}\}\}/;
const ONLY_SEPARATORS = /^[\s,;、，；]*$/;

/** The node's parameters for one item. A path such as `options.trace` reaches into a collection. */
export interface ItemParameters {
	/** The value, or a collection with all its values. Throws where the rule is broken. */
	get(path: string, fallback?: unknown): unknown;
	isOn(path: string): boolean;
	/** The text of `get` in order: what was typed, and what each expression gave. */
	pieces(path: string): Piece[];
	/** The code of each `{{ }}`. A parameter in Fixed mode has none. */
	expressions(path: string): string[];
	/** Whether the parameter has expressions, and all of them gave nothing. */
	gaveNothing(path: string): boolean;
	/** Throws if any one expression gave nothing, or computed its result from an empty cell. */
	assertWhole(path: string): void;
}

export type Parameters = (itemIndex: number) => ItemParameters;

/** Make one for each run. `fields` are the operation's, and give the labels for errors. */
export function readParameters(host: IExecuteFunctions, fields: INodeProperties[]): Parameters {
	const node = host.getNode();
	const stored = checkedValues(node, fields, (code, label) => assertFieldsExist(host, code, label));
	// In an older agent's tool, `$json` is the agent's item, while the input is the model's arguments.
	const items = host.isToolExecution() ? [] : host.getInputData();
	return (index) => parametersIn(node, stored, { host, index, json: items.at(index)?.json });
}

/** For a trigger, in `trigger()` and in `execute()`. It has no input for an expression to read. */
export function readParametersWithoutInput(
	host: ITriggerFunctions | IExecuteFunctions,
	fields: INodeProperties[],
): ItemParameters {
	const stored = checkedValues(host.getNode(), fields, (code, label) => {
		const used = /\$(json|binary|input|node)\b|\$\(/.exec(code)?.[0];
		if (!used) return;
		const message = `'${label}' uses ${used.replace('$(', 'another node')}, but a trigger has no input`;
		throw new MailError('INVALID_SETTING', message, {
			advice: "Enter a fixed value. To work with an email's fields, add a node after the trigger.",
		});
	});
	// Every context of n8n-core has `evaluateExpression`, though the type for triggers leaves it out.
	return parametersIn(host.getNode(), stored, { host: host as IExecuteFunctions, index: 0 });
}

/** Throws for a value in Fixed mode that would be searched for, or sent, as `{{ $json.name }}`. */
function checkedValues(
	node: INode,
	fields: INodeProperties[],
	check: (code: string, label: string) => void,
): Map<string, StoredParameter> {
	const stored = storedParameters(node, fields);
	for (const { path, label, value, expressions } of stored) {
		if (!fields.some(({ name }) => name === path.split('.')[0])) continue;
		for (const code of expressions) check(code, label);
		const typed = !isExpression(value) && UNEVALUATED.exec(String(value))?.[0];
		if (!typed) continue;
		const message = `'${label}' is in Fixed mode, so ${typed} is not filled in`;
		throw new MailError('INVALID_SETTING', message, { advice: 'Switch that field to Expression.' });
	}
	return new Map(stored.map((parameter) => [parameter.path, parameter]));
}

function parametersIn(
	node: INode,
	stored: Map<string, StoredParameter>,
	scope: Scope,
): ItemParameters {
	const results = new Map<string, Result>();
	const resultAt = (path: string): Result => {
		const parameter = stored.get(path);
		if (!parameter) return { value: undefined, pieces: [] };
		if (!results.has(path)) results.set(path, checked(parameter, evaluate(parameter, scope)));
		return results.get(path)!;
	};
	const resolve = (value: unknown, path: string): unknown => {
		if (isResourceLocatorValue(value)) return { ...value, value: resultAt(path).value };
		if (Array.isArray(value)) return value.map((one, at) => resolve(one, `${path}.${at}`));
		if (!isContainer(value)) return resultAt(path).value;
		return Object.fromEntries(
			Object.entries(value).map(([name, one]) => [name, resolve(one, `${path}.${name}`)]),
		);
	};
	const get: ItemParameters['get'] = (path, fallback) => {
		const value = path.split('.').reduce<unknown>((at, name) => Object(at)[name], node.parameters);
		return value === undefined ? fallback : resolve(value, path);
	};
	return {
		get,
		isOn: (path) => readSwitch(get(path), stored.get(path)?.label ?? path),
		pieces: (path) => resultAt(path).pieces,
		expressions: (path) => stored.get(path)?.expressions ?? [],
		assertWhole(path) {
			const parameter = stored.get(path);
			if (!parameter) return;
			assertFilled(parameter, resultAt(path).pieces, true);
			// `$now.minus({ days: null })` is now, and so takes every email.
			const empty = parameter.expressions.map((code) => emptyFieldIn(code, scope)).find(Boolean);
			if (!empty) return;
			throw new MailError('INVALID_SETTING', `${empty} in '${parameter.label}' is empty`, {
				advice: 'Fill that field in the item, or leave the item out.',
			});
		},
		gaveNothing(path) {
			const given = resultAt(path).pieces.filter(({ code }) => code !== undefined);
			return given.length > 0 && given.every(isBlank);
		},
	};
}

function isBlank({ text }: Piece): boolean {
	return ONLY_SEPARATORS.test(text);
}

function checked(parameter: StoredParameter, result: Result): Result {
	assertFilled(parameter, result.pieces);
	return result.pieces.some(({ data }) => data) ? withObjects(parameter, result) : result;
}

function assertFilled(
	{ path, label }: StoredParameter,
	pieces: Piece[],
	inEveryPart = NAMES_SOMETHING.test(path),
): void {
	const given = pieces.filter(({ code }) => code !== undefined);
	const blank = given.filter(isBlank);
	if (blank.length === 0 || OPTIONAL.test(path)) return;
	const isEmpty = pieces.every(isBlank);
	// With its typed text alone, the filter `Invoice {{ $json.number }}` would match every invoice.
	const isFilter = path.startsWith('filters.');
	if (!isEmpty && !inEveryPart && !(isFilter && blank.length === given.length)) return;
	const code = blank.find((piece) => !allowsBlank(piece.code!))?.code;
	if (code === undefined) return;
	const orElse = path === 'to' ? "turn on 'Skip Unsendable'" : 'leave the item out';
	const message = isEmpty
		? `'${label}' is empty, because {{${code}}} gives nothing`
		: `{{${code}}} in '${label}' gives nothing`;
	throw new MailError(isFilter ? 'INVALID_SETTING' : 'INVALID_INPUT', message, {
		advice: `Fill that field in the item, or ${orElse}. If it may be empty, add ?? '' after it.`,
	});
}

function withObjects({ path, label }: StoredParameter, { value, pieces }: Result): Result {
	const isLone = pieces.length === 1;
	// `{{ $binary }}` gives an empty object for an item without files.
	if (isLone && isBlank(pieces[0])) return { value: '', pieces };
	if (isLone && TAKES_OBJECTS.test(path)) return { value, pieces };
	if (TAKES_OBJECTS.test(path) && path !== 'headers') return { value: asList(pieces), pieces };
	const texts = pieces.map(({ code, text, data }): Piece => {
		if (!data) return { code, text };
		// n8n's own message for Human Review shows the tool's input this way.
		if (code?.includes('$tool')) return { code, text: JSON.stringify(data, null, 2) };
		const message = `{{${code}}} in '${label}' gives a list or an object, where text is needed`;
		throw new MailError('INVALID_INPUT', message, {
			advice: 'Pick the field inside it that holds the text, or add .toJsonString() after it.',
		});
	});
	return { value: texts.map(({ text }) => text).join(''), pieces: texts };
}

/** `{{ file }}, {{ file }}, logo` as a list of the objects and of the texts between them. */
function asList(pieces: Piece[]): unknown[] {
	const entries: unknown[] = [''];
	for (const { text, data } of pieces) {
		if (!data) entries.push(entries.pop() + text);
		else if (Object.keys(data).length > 0) entries.push(data, '');
	}
	return entries
		.flat()
		.map((entry) => (typeof entry === 'string' ? entry.replace(/^[\s,;]+/, '') : entry))
		.filter((entry) => entry !== '');
}
