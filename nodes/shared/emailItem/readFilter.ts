import type { INodeProperties } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { resolveFlags } from '../../mail/imap/flags';
import type { MailFilter } from '../../mail/mailbox/filter';
import { MESSAGE_KINDS } from '../../mail/message';
import type { ItemParameters } from '../parameters/readParameters';
import { readChoice, readDate, readList, readNumber, readText } from '../parameters/readValue';
import { filtersField } from './filterFields';

const DOMAIN = /^[\p{L}\d-]+(\.[\p{L}\d-]+)*\.\p{L}{2,}$/u;

const LIST_OR_PATTERN = /[\r\n,;；*|]| OR |^".*"$/;

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const STARTS_QUOTED = new RegExp(`^${QUOTED}`);

/** Splits at `separators` outside of quotation marks. */
function splitOutsideQuotes(text: string, separators: string): string[] {
	return readList(text.match(new RegExp(`(?:${QUOTED}|[^${separators}])+`, 'g')) ?? []);
}

/** The addresses and domains in one entry of a list, without their names, or else its text. */
function readParty(entry: string): string[] {
	const bracketed = entry.replace(STARTS_QUOTED, '').match(/(?<=<)[^<>]*@[^<>]*(?=>)/g);
	const words = (bracketed ?? entry.split(/[\s<>"()]+/)).map((word) =>
		word.trim().replace(/^(mailto:|\*(?=@))|^'|'$|(?<=@.+)\.$/gi, ''),
	);
	// A lone `@`, as in the name "Team @ HQ", is no address.
	const isAddress = (word: string): boolean => /[^@]@|@[^@]/.test(word);
	if (words.some(isAddress)) return words.filter((word) => isAddress(word) || DOMAIN.test(word));
	return [entry.replace(/^"(.*)"$/, '$1').replace(/\\(["\\])/g, '$1')];
}

/**
 * `Doe, Jo` and `amazon, paypal` look alike. Split, the first would match strangers. Kept whole, the
 * second would match nothing. `Example.com, Inc.` is a name too, but two domains are a list.
 */
function mayBeOneName(left: string, right: string): boolean {
	const [firstWord] = right.split(/\s|(?!^)</);
	if (/["@]/.test(left + firstWord)) return false;
	return !(DOMAIN.test(left) && DOMAIN.test(right));
}

function readLineOfParties(line: string, label: string): string[] {
	const entries = splitOutsideQuotes(line, ',、，');
	const at = entries.slice(1).findIndex((right, index) => mayBeOneName(entries[index], right));
	if (at < 0) return entries.flatMap(readParty);
	throw invalid(
		`"${entries[at]}, ${entries[at + 1]}" in '${label}' may be one name or two`,
		'Separate two with a semicolon. Put one name in quotation marks, as in "Doe, Jo".',
	);
}

function readParties(value: unknown, label: string): string[] {
	return readList(value, /[\r\n]/)
		.flatMap((text) => splitOutsideQuotes(text, ';；'))
		.flatMap((line) => readLineOfParties(line, label))
		.filter((party) => /[^\s@]/.test(party));
}

function readHeaders(value: unknown): Record<string, string> {
	const { header = [] } = Object(value) as { header?: Array<{ name?: unknown; value?: unknown }> };
	const headers = new Map<string, string>();
	for (const row of header) {
		const name = readText(row.name).replace(/:$/, '').toLowerCase();
		const part = readText(row.value);
		if (name === '' && part === '') continue;
		if (!/^[!-9;-~]+$/.test(name) || headers.has(name)) {
			throw invalid(
				`"${name}" cannot be a name in the 'Headers' filter`,
				'Name each header once, without spaces, such as X-Priority.',
			);
		}
		headers.set(name, part);
	}
	return Object.fromEntries(headers);
}

function readPeriod(filters: Record<string, unknown>, timezone: string): MailFilter {
	const since = readDate(filters.since, 'Received Since', timezone);
	const before = readDate(filters.before, 'Received Before', timezone);
	// Two equal times can be a poll's empty window. Two equal days are meant as that one day.
	const isOneDay = !readText(filters.before).includes(':') && Number(since) === Number(before);
	if (!isOneDay && !(since && before && since > before)) return { since, before };
	throw invalid(
		"'Received Since' is not earlier than 'Received Before', so no email can match",
		"Swap the two. For a single day, give the next day in 'Received Before'.",
	);
}

function isSet(value: unknown): boolean {
	if (value instanceof Date) return true;
	return typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : Boolean(value);
}

/** Holds only the conditions that are set. */
export function readFilter(filters: Record<string, unknown>, timezone: string): MailFilter {
	const status = readChoice(filters.status, 'Status', ['all', 'unread', 'read', 'recent']);
	const check = readChoice(filters.senderCheck, 'Sender Check', ['any', 'notFailed', 'passed']);
	const flags = resolveFlags(readList(filters.withFlags), readList(filters.withoutFlags));
	const filter: MailFilter = {
		status: status === 'all' ? undefined : status,
		from: readParties(filters.from, 'From'),
		notFrom: readParties(filters.notFrom, 'Not From'),
		to: readParties(filters.to, 'To'),
		subject: readText(filters.subject),
		notSubject: readText(filters.notSubject),
		...readPeriod(filters, timezone),
		kinds: readList(filters.kind).map((kind) => readChoice(kind, 'Kind', MESSAGE_KINDS)),
		body: readText(filters.body),
		headers: readHeaders(filters.headers),
		minBytes: Math.ceil(readNumber(filters.minSizeKb, 'Min Size (KB)', 0) * 1024),
		maxBytes: readNumber(filters.maxSizeKb, 'Max Size (KB)', 0) * 1024,
		withFlags: flags.present,
		withoutFlags: flags.absent,
		senderCheck: check === 'any' ? undefined : check,
		gmailSearch: readText(filters.gmailSearch),
	};
	return Object.fromEntries(Object.entries(filter).filter(([, value]) => isSet(value)));
}

function invalid(message: string, advice: string): MailError {
	return new MailError('INVALID_SETTING', message, { advice });
}

/** Also true of a list or of rows with nothing in them, and of separators alone. */
function isEmpty(value: unknown, name: string): boolean {
	if (Array.isArray(value) || value?.constructor?.name === 'Object') {
		return Object.values(value as object).every((part) => isEmpty(part, name));
	}
	const isList = ['from', 'notFrom', 'to', 'kind', 'withFlags', 'withoutFlags'].includes(name);
	return (isList ? /^[\s,;、，；@"]*$/ : /^$/).test(readText(value));
}

/** An empty filter would match every email. An expression may turn one off, unless emails are removed. */
export function assertFiltersFilled(parameters: ItemParameters, removesMail: boolean): void {
	const values = parameters.get('filters', {}) as Record<string, unknown>;
	// Also where this node removes nothing, as a Delete after it would take the emails to be spared.
	if (LIST_OR_PATTERN.test(readText(values.notSubject))) {
		throw invalid(
			"'Not Subject' takes one plain text, and not a list or a pattern",
			'Enter one part of the subject, without commas, semicolons, |, * or quotation marks. Leave out others with a Filter node, and act on the emails after it.',
		);
	}
	for (const { name, displayName } of filtersField.options as INodeProperties[]) {
		if (!(name in values)) continue;
		const rows = (Object(values[name]) as { header?: unknown[] }).header ?? [];
		const ofRows = rows.flatMap((_, at) => [`.header.${at}.name`, `.header.${at}.value`]);
		const paths = ['', ...ofRows].map((path) => `filters.${name}${path}`);
		// Without its first part, `{{ $json.user }}@{{ $json.domain }}` takes the whole domain.
		if (removesMail) paths.forEach(parameters.assertWhole);
		const isOff = paths.some(parameters.gaveNothing);
		if (isOff ? !removesMail : !isEmpty(values[name], name)) continue;
		throw invalid(
			`The filter '${displayName}' is empty${isOff ? ', because its expression gives nothing' : ''}`,
			isOff
				? 'Emails that the filter is meant to spare would be moved or deleted. Fill the field that it names, or leave the item out.'
				: 'It would match every email. Fill it, or remove it.',
		);
	}
}
