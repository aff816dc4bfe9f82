import { isUtf8 } from 'node:buffer';

import type { SearchQuery } from '../mailbox/mailbox';
import { parseHead } from '../parse/parseMessages';
import { fetchPastDamage } from './fetch';
import type { ImapSession } from './ImapSession';

/** Raw text that has none of these reads the same once it is decoded. */
const NEEDS_DECODING = /=\?|[^\t-\r -~]/;

/**
 * The text of some header fields of each email, decoded and in lower case. It has no entry for an
 * email whose fields the server withholds, or whose encoding only the other headers can tell.
 */
export async function readHeaderFields(
	session: ImapSession,
	uids: string[],
	names: string[],
): Promise<Map<string, string>> {
	const texts = new Map<string, string>();
	for await (const { uid, headers } of fetchPastDamage(session, uids, { headers: names })) {
		if (headers && isUtf8(headers)) texts.set(String(uid), fold(await decode(headers)));
	}
	return texts;
}

/**
 * For each query, those of `uids` whose headers may hold its texts. A server's own search cannot
 * tell: Dovecot and Courier miss text in charsets that they do not know, and a word index misses
 * parts of words.
 */
export async function narrowByHeaders(
	session: ImapSession,
	uids: string[],
	queries: SearchQuery[],
): Promise<string[][]> {
	const conditions = queries.map(headerConditions);
	const names = [...new Set(conditions.flat().map(({ name }) => name))];
	if (names.length === 0) return queries.map(() => [...uids]);
	const texts = await readHeaderFields(session, uids, names);
	return conditions.map((all) =>
		uids.filter((uid) => all.every(({ piece }) => texts.get(uid)?.includes(piece) ?? true)),
	);
}

/** Only pieces of ASCII count, as the node's Encoding option can change how the rest is read. */
function headerConditions(query: SearchQuery): Array<{ name: string; piece: string }> {
	const { from = '', to = '', subject = '', headers = {} } = query;
	// A name may be quoted or folded between its words, and a domain may be spelled in punycode.
	const inAddress = (text: string): string[] =>
		fold(text)
			.replace(/@\S*([^ -~]|xn--)\S*/g, '@')
			.match(/[\w@.+-]+/g) ?? [];
	const inText = (text: string): string[] => fold(text).match(/[!-~]+( [!-~]+)*/g) ?? [];
	const fields: Array<[string, string[]]> = [
		['from', inAddress(from)],
		['to', inAddress(to)],
		['subject', inText(subject)],
		...Object.entries(headers).map(([name, text]): [string, string[]] => [name, inText(text)]),
	];
	return fields
		.filter(([name]) => /^[\w-]+$/.test(name))
		.flatMap(([name, pieces]) => pieces.map((piece) => ({ name: name.toLowerCase(), piece })));
}

async function decode(fields: Buffer): Promise<string> {
	const raw = fields.toString('latin1');
	if (!NEEDS_DECODING.test(raw)) return raw;
	const { headers } = await parseHead(fields, { encoding: 'auto', preferMessageEncoding: true });
	return headers.map(({ value }) => value).join('\n');
}

function fold(text: string): string {
	return text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');
}
