import type { SearchObject } from 'imapflow';

import type { ImapSession } from './ImapSession';
import { searchUids } from './search';
import { searchCriteria } from './searchCriteria';
import { readHeaderFields } from './searchMails';

/** Keeps a command line near 1,000 octets. */
const MAX_KEYS_LENGTH = 800;
/** More finds than this for each ID suggest that the server ignored or refused the search. */
const USUAL_FINDS = 50;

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
