import { randomUUID } from 'node:crypto';
import { type IDataObject, type IExecuteFunctions, isExpression } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { allowsBlank, findFields } from './fieldReferences';
import type { Piece, StoredParameter } from './storedParameters';

export interface Result {
	value: unknown;
	pieces: Piece[];
}

/** The item for which expressions are evaluated. */
export interface Scope {
	host: IExecuteFunctions;
	index: number;
	/** Undefined where n8n's `$json` may be another item than the input. */
	json?: IDataObject;
}

const PLAIN_FIELD = /^ *\$json(?:\.([A-Za-z_]\w*)|\['([^'\\\n]+)'\]|\["([^"\\\n]+)"\]) *$/;
const SEPARATOR = randomUUID();
/** What JavaScript and Luxon write for a value that has no text. */
const NONSENSE = /\[object Object\]|\bNaN\b|Invalid Date(?:Time)?/;
const READS_ONLY_ITEM = /^(?!.*\$(?!json|now|today|if|\{)[a-z(])/s;

/** Throws for an expression that n8n cannot evaluate, or whose result is no number or no date. */
export function evaluate(parameter: StoredParameter, scope: Scope): Result {
	const { chunks, expressions, label } = parameter;
	const valueOf = (code: string): unknown =>
		plainField(code, scope) ?? run(`{{${code}}}`, label, scope);
	const pieceOf = (code: string, value: unknown, text = textOf(value)): Piece => {
		if (value === undefined) assertCallsExist(code, label, scope);
		assertMakesSense(code, value, label, scope);
		return { code, text, data: isData(value) ? value : undefined };
	};
	if (!isExpression(parameter.value)) return { value: parameter.value, pieces: chunks };
	if (chunks.length === 1 && expressions.length === 1) {
		const value = valueOf(expressions[0]);
		return { value, pieces: [pieceOf(expressions[0], value)] };
	}
	// Each call of n8n's sandbox is slow, so one call gives the text of all the expressions.
	const computed = expressions.filter((code) => plainField(code, scope) === undefined);
	const template = computed.map((code) => `{{${code}}}${SEPARATOR}`).join('');
	const texts = template ? String(run(template, label, scope)).split(SEPARATOR) : [];
	const pieces = chunks.map((chunk): Piece => {
		if (chunk.code === undefined) return chunk;
		const text = plainField(chunk.code, scope) ?? texts.shift() ?? '';
		// Within a text, n8n writes NaN as nothing. Only the value itself tells what such a text was.
		const isInDoubt = text === '' || NONSENSE.test(text);
		return isInDoubt ? pieceOf(chunk.code, valueOf(chunk.code), text) : { code: chunk.code, text };
	});
	return { value: pieces.map(({ text }) => text).join(''), pieces };
}

/** A mail merge mostly reads texts such as `$json.name`, for which the sandbox takes longer than sending. */
function plainField(code: string, { json }: Scope): string | undefined {
	const name = PLAIN_FIELD.exec(code)?.slice(1).join('');
	if (!name || !json) return undefined;
	const value = json[name] ?? '';
	return typeof value === 'string' ? value : undefined;
}

function run(template: string, label: string, scope: Scope): unknown {
	try {
		return scope.host.evaluateExpression(template, scope.index);
	} catch (error) {
		const { message = '', context } = error as { message?: string; context?: IDataObject };
		const node = context?.nodeCause ? ` ('${context.nodeCause}')` : '';
		const failsForAll = /syntax/i.test(message) || context?.descriptionKey === 'nodeNotFound';
		throw new MailError(
			failsForAll ? 'INVALID_SETTING' : 'INVALID_INPUT',
			`The expression in '${label}' cannot be evaluated: ${message}${node}`,
			{ advice: `Correct ${template.replaceAll(SEPARATOR, ' ').trim()}.` },
		);
	}
}

/** The first field that `code` always reads, and that is an empty cell for this item. */
export function emptyFieldIn(code: string, { host, index }: Scope): string | undefined {
	return findFields(code)
		.filter(({ isConditional }) => !isConditional)
		.map(({ start, end }) => code.slice(start, end))
		.find((field) => (host.evaluateExpression(`{{ ${field} }}`, index) ?? '') === '');
}

/** n8n hides an error such as that of `toFixed` on a text, and gives nothing in its place. */
function assertCallsExist(code: string, label: string, scope: Scope): void {
	if (!code.includes('(') || allowsBlank(code)) return;
	const attempt = `{{ (() => { try { ${code}\n } catch (error) { return error.message; } })() }}`;
	const [, name] = /(\w+) is not a function/.exec(String(run(attempt, label, scope))) ?? [];
	if (!name || emptyFieldIn(code, scope)) return;
	throw new MailError('INVALID_INPUT', `{{${code}}} in '${label}' cannot call ${name}()`, {
		advice: 'Check its spelling and the type of the value. Number(...) makes a number of a text.',
	});
}

/** An object, or a list that holds one. A date is none. */
function isData(value: unknown): value is object {
	if (Array.isArray(value)) return value.some(isData);
	return typeof value === 'object' && value !== null && !('toJSON' in value);
}

function textOf(value: unknown): string {
	if (!isData(value)) return String(value ?? '');
	return Object.keys(value).length > 0 ? '[object Object]' : '';
}

function assertMakesSense(code: string, value: unknown, label: string, { json }: Scope): void {
	const text = isData(value) ? '' : String(value ?? '');
	const [word] = NONSENSE.exec(text) ?? [];
	if (!word || code.includes(word)) return;
	// An error report may hold such a word. It is nonsense only if the expression has made it.
	const isMade =
		json && READS_ONLY_ITEM.test(code)
			? !JSON.stringify(json).includes(word)
			: text.trim() === word && /[(*/+-]/.test(code.replace(/\$\(.*?\)|\w+\(\)\.json/g, ''));
	if (typeof value === 'string' && !isMade) return;
	throw new MailError('INVALID_INPUT', `{{${code}}} in '${label}' gives "${word}"`, {
		advice: 'Check that the fields that it reads hold a number, a date or a text, as it expects.',
	});
}
