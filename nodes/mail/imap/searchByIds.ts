import type { SearchObject } from 'imapflow';

import type { ImapSession } from './ImapSession';
import { searchUnion } from './search';
import { messageLimit, uidSets } from './uidSets';

/** Keeps a command line near 1,000 octets. */
const MAX_KEYS_LENGTH = 800;
const KEY_OVERHEAD = 'OR HEADER IN-REPLY-TO "" '.length;

/** Mail with one of the message IDs in one of the headers, and perhaps more. */
export async function searchByMessageIds(
	session: ImapSession,
	headers: string[],
	messageIds: string[],
): Promise<string[]> {
	const terms = messageIds.flatMap((id) =>
		headers.map((name) => ({ length: id.length, key: { header: { [name]: id } } })),
	);
	return await searchAny(session, terms);
}

export async function searchByGmailThreads(
	session: ImapSession,
	threadIds: string[],
): Promise<string[]> {
	const terms = threadIds.map((threadId) => ({ length: threadId.length, key: { threadId } }));
	return await searchAny(session, terms);
}

/** Gmail's conversation for each mail (X-GM-THRID). */
export async function gmailThreadIds(
	session: ImapSession,
	uids: string[],
): Promise<Map<string, string>> {
	const threadIds = new Map<string, string>();
	for (const { text } of uidSets(uids, messageLimit(session.client))) {
		const rows = await session.run('tell the threads', (client) =>
			client.fetchAll(text, { threadId: true }, { uid: true }),
		);
		for (const { uid, threadId } of rows) if (threadId) threadIds.set(String(uid), threadId);
	}
	return threadIds;
}

async function searchAny(
	session: ImapSession,
	terms: Array<{ length: number; key: SearchObject }>,
): Promise<string[]> {
	const searches: SearchObject[] = [];
	for (let next = 0; next < terms.length;) {
		const or: SearchObject[] = [];
		for (let length = 0; next < terms.length && length < MAX_KEYS_LENGTH; next++) {
			or.push(terms[next].key);
			length += terms[next].length + KEY_OVERHEAD;
		}
		searches.push({ or });
	}
	return await searchUnion(session, searches);
}
