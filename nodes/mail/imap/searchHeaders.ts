import { isUtf8 } from 'node:buffer';

import { fold } from '../mailbox/filter';
import type { MailboxPlace, SearchQuery } from '../mailbox/mailbox';
import { isStandIn } from '../mailbox/standIn';
import { parseHead } from '../parse/parseMessages';
import { fetchPastDamage } from './fetch';
import type { ImapSession } from './ImapSession';
import { headerTexts } from './searchCriteria';

/** Raw text that has none of these reads the same once it is decoded. */
const NEEDS_DECODING = /=\?|[^\t-\r -~]/;

/** Headers never change, so a search that is repeated in an open folder reads only new email. */
const lastRead = new WeakMap<MailboxPlace, { names: string; texts: Map<string, string> }>();

/**
 * The text of some header fields of each email, decoded and in lower case. It has no entry for an
 * email whose fields the server withholds, or whose encoding only the other headers can tell.
 */
export async function readHeaderFields(
	session: ImapSession,
	uids: string[],
	names: string[],
): Promise<Map<string, string>> {
	const last = lastRead.get(session.place!);
	const texts = last?.names === names.join() ? last.texts : new Map<string, string>();
	lastRead.set(session.place!, { names: names.join(), texts });
	const unread = uids.filter((uid) => !texts.has(uid));
	for await (const { uid, headers } of fetchPastDamage(session, unread, { headers: names })) {
		if (!headers || !isUtf8(headers) || isStandIn(headers)) continue;
		texts.set(String(uid), fold(await decode(headers)));
	}
	return texts;
}

/** For each query, those of `uids` whose headers may hold its texts. */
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
	return headerTexts(query).flatMap(([name, text]) => {
		// A name may be quoted or folded between its words, and a domain may be spelled in punycode.
		const pieces =
			name === 'from' || name === 'to'
				? fold(text)
						.replace(/@\S*([^ -~]|xn--)\S*/g, '@')
						.match(/[\w@.+-]+/g)
				: fold(text).match(/[!-~]+( [!-~]+)*/g);
		return (pieces ?? []).map((piece) => ({ name, piece }));
	});
}

async function decode(fields: Buffer): Promise<string> {
	const raw = fields.toString('latin1');
	if (!NEEDS_DECODING.test(raw)) return raw;
	const { headers } = await parseHead(fields, { encoding: 'auto', preferMessageEncoding: true });
	return headers.map(({ value }) => value).join('\n');
}
