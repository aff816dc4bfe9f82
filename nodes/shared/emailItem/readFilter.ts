import type { INode } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { systemFlag } from '../../mail/imap/flags';
import type { MailFilter } from '../../mail/mailbox/filter';
import { MESSAGE_KINDS } from '../../mail/message';
import { emptyExpression, holdsExpression } from '../parameters/expressions';
import {
	type GetParameter,
	readChoice,
	readDate,
	readList,
	readNumber,
	readText,
	readWords,
} from '../parameters/readValue';

/** Several addresses are alternatives. Text without an address, such as "Doe, Jo", stays whole. */
function readParties(value: unknown): string[] {
	return readList(value, /[\r\n]/).flatMap(
		(line) => line.match(/[^\s<>,;"、，]*@[^\s<>,;"、，]*/g) ?? line,
	);
}

/** Unlike `readFlags`, takes flags that cannot be set, such as `\Recent`. */
function readSearchFlags(value: unknown): string[] {
	return readWords(value).map((flag) => systemFlag(flag) ?? flag);
}

function readHeaders(value: unknown): Record<string, string> {
	const { header = [] } = Object(value) as { header?: Array<{ name?: unknown; value?: unknown }> };
	const headers = new Map<string, string>();
	for (const row of header) {
		const name = readText(row.name).replace(/:$/, '').toLowerCase();
		const part = readText(row.value);
		if (name === '' && part === '') continue;
		if (!/^[!-9;-~]+$/.test(name) || headers.has(name)) {
			throw new MailError('INVALID_SETTING', `"${name}" cannot be a name in the 'Headers' filter`, {
				advice: 'Name each header once, without spaces, such as X-Priority.',
			});
		}
		headers.set(name, part);
	}
	return Object.fromEntries(headers);
}

function isSet(value: unknown): boolean {
	if (value instanceof Date) return true;
	return typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : Boolean(value);
}

/** Holds only the conditions that are set. */
export function readFilter(filters: Record<string, unknown>, timezone: string): MailFilter {
	const status = readChoice(filters.status, 'Status', ['all', 'unread', 'read', 'recent']);
	const filter: MailFilter = {
		status: status === 'all' ? undefined : status,
		from: readParties(filters.from),
		to: readParties(filters.to),
		subject: readText(filters.subject),
		since: readDate(filters.since, 'Received Since', timezone),
		before: readDate(filters.before, 'Received Before', timezone),
		kinds: readList(filters.kind).map((kind) => readChoice(kind, 'Kind', MESSAGE_KINDS)),
		body: readText(filters.body),
		headers: readHeaders(filters.headers),
		minBytes: Math.ceil(readNumber(filters.minSizeKb, 'Min Size (KB)', 0) * 1024),
		maxBytes: Math.floor(readNumber(filters.maxSizeKb, 'Max Size (KB)', 0) * 1024),
		withFlags: readSearchFlags(filters.withFlags),
		withoutFlags: readSearchFlags(filters.withoutFlags),
		gmailSearch: readText(filters.gmailSearch),
	};
	return Object.fromEntries(Object.entries(filter).filter(([, value]) => isSet(value)));
}

function leafPaths(stored: unknown, path: string): string[] {
	if (typeof stored !== 'object' || stored === null) return [path];
	return Object.entries(stored).flatMap(([name, value]) => leafPaths(value, `${path}.${name}`));
}

/** For a node that moves or deletes what it takes: an empty filter would match every email. */
export function refuseEmptyFilters(node: INode, get: GetParameter): void {
	for (const path of leafPaths(node.parameters.filters, 'filters')) {
		const code = holdsExpression(node, path) && emptyExpression(node, path, get(path, ''));
		if (!code) continue;
		throw new MailError(
			'INVALID_SETTING',
			`The expression {{${code}}} in 'Filters' gives nothing`,
			{
				advice:
					'Emails that the filter is meant to spare would be moved or deleted. Check the field that it names.',
			},
		);
	}
}
