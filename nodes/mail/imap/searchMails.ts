import { isUtf8 } from 'node:buffer';
import type { SearchObject } from 'imapflow';

import { fold } from '../mailbox/filter';
import type { MailboxPlace, SearchQuery } from '../mailbox/mailbox';
import { isStandIn } from '../mailbox/standIn';
import { parseHead } from '../parse/parseMessages';
import { fetchPastDamage } from './fetch';
import type { ImapSession } from './ImapSession';
import { searchUids } from './search';
import { headerAlternatives, headerTexts, searchCriteria } from './searchCriteria';

/** For each query, the headers of this many emails are read, whatever the server makes of them. */
const ALWAYS_READ = 500;
/** Keeps a command line near 1,000 octets. */
const MAX_KEYS_LENGTH = 800;
/** More finds than this for each ID suggest that the server ignored or refused the search. */
const USUAL_FINDS = 50;
/** Raw text that has none of these reads the same once it is decoded. */
const NEEDS_DECODING = /=\?|[^\t-\r -~]/;

/** Headers never change, so a search that is repeated in an open folder reads only new email. */
const lastRead = new WeakMap<MailboxPlace, { names: string; texts: Map<string, string> }>();

/** The candidates for each query. Only a single query may have UID bounds. */
export async function searchMails(
	session: ImapSession,
	queries: SearchQuery[],
): Promise<string[][]> {
	const uids = await findCandidates(session, queries);
	const conditions = queries.map(headerConditions);
	const names = [...new Set(conditions.flat().map(({ name }) => name))];
	if (names.length === 0) return queries.map(() => [...uids]);
	const texts = await readHeaderFields(session, uids, names);
	return conditions.map((all) =>
		uids.filter((uid) => all.every(({ piece }) => texts.get(uid)?.includes(piece) ?? true)),
	);
}

/**
 * Reading a header is surer than the server's search of it, but costs time and bandwidth for each
 * email. So where there are many, the server picks among all but the newest.
 */
async function findCandidates(session: ImapSession, queries: SearchQuery[]): Promise<string[]> {
	const { client } = session;
	const isSingle = queries.length === 1;
	const find = (searches: SearchObject[]): Promise<string[]> =>
		searchUids(session, searches, queries[0]);
	// The server would go through the folder for each address, where one reading serves them all.
	const criteria = (query: SearchQuery, base?: SearchObject): SearchObject =>
		searchCriteria(client, isSingle ? query : { ...query, from: undefined, to: undefined }, base);
	const searches = queries.map((query) => criteria(query));
	const alternatives = queries.map((query) => headerAlternatives(client, query));
	const most = ALWAYS_READ * queries.length;
	const { exists = 0, uidNext = 0 } = client.mailbox || {};
	const { afterUid = 0 } = queries[0];
	const areFew = exists <= most || (uidNext > 0 && uidNext - afterUid <= most);
	if (areFew || alternatives.flat().length === 0) return await find(searches);

	// The other filters may leave few enough.
	if (searches.every((keys) => Object.keys(keys).length > 0)) {
		const uids = await find(searches);
		if (uids.length <= most) return uids;
	}
	// Courier tells no UIDNEXT, and Yahoo takes no sequence numbers.
	const newest = uidNext > 0 ? { uid: `${uidNext - most}:*` } : { seq: `${exists - most + 1}:*` };
	return await find(
		alternatives.map((any, at) =>
			any.length > 0 ? criteria(queries[at], { or: [newest, ...any] }) : searches[at],
		),
	);
}

/**
 * The text of some header fields of each email, decoded and in lower case. It has no entry for an
 * email whose fields the server withholds, or whose encoding only the other headers can tell.
 */
async function readHeaderFields(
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

/**
 * The emails with one of the message IDs in one of the headers, and perhaps more. Yahoo, Gmail and
 * Outlook fail to search References, so there that header is read from each email, or from each
 * that was received after `since`.
 */
export async function searchByMessageIds(
	session: ImapSession,
	headers: string[],
	messageIds: string[],
	since?: Date,
): Promise<string[]> {
	const { client } = session;
	const searchable = headers.filter((name) => !(client.isLargeProvider && name === 'References'));
	// No command can carry a control character, and one such ID must not fail the others.
	const sendable = messageIds.filter((id) => !/\p{Cc}/u.test(id));
	const keys = sendable.flatMap((id) => searchable.map((name) => ({ header: { [name]: id } })));
	const found = await searchAny(session, keys);
	const unsearched =
		searchable.length < headers.length && messageIds.length > 0
			? await searchUids(session, [searchCriteria(client, { since })])
			: [];
	if (unsearched.length === 0 && found.length <= USUAL_FINDS * messageIds.length) return found;

	const candidates = [...new Set([...found, ...unsearched])].sort((a, b) => Number(a) - Number(b));
	const texts = await readHeaderFields(session, candidates, headers);
	const words = (text: string): string[] => text.toLowerCase().match(/[^\s<>,:]+/g) ?? [];
	const wanted = new Set(messageIds.flatMap(words));
	return candidates.filter(
		(uid) => !texts.has(uid) || words(texts.get(uid)!).some((word) => wanted.has(word)),
	);
}

/** The emails that may match any of the keys, in as many commands as those need. */
export async function searchAny(session: ImapSession, keys: SearchObject[]): Promise<string[]> {
	const searches: Array<{ or: SearchObject[] }> = [];
	let room = 0;
	for (const key of keys) {
		if (room <= 0) {
			searches.push({ or: [] });
			room = MAX_KEYS_LENGTH;
		}
		searches.at(-1)!.or.push(key);
		// In the command, a key is about as long as its JSON.
		room -= JSON.stringify(key).length;
	}
	return await searchUids(session, searches);
}
