import type { SearchObject } from 'imapflow';

import type { MailError } from '../errors';
import { fetchSet } from './fetch';
import { overlookedRefusal } from './imapError';
import type { ImapSession } from './ImapSession';
import { messageLimit, uidSets } from './uidSets';

/** The lowest and the highest UID. The highest may be Infinity. */
type Range = [low: number, high: number];

const WHOLE_FOLDER: Range = [1, Infinity];

/**
 * The UIDs within the bounds that may match, ascending. Some servers ignore search keys and others
 * refuse them, so the answer can be as much as every UID within the bounds.
 */
export async function searchUids(
	session: ImapSession,
	criteria: SearchObject,
	{ afterUid = 0, upToUid = Infinity } = {},
): Promise<string[]> {
	const whole: Range = [afterUid + 1, upToUid];
	if (Object.keys(criteria).length === 0) return (await listUids(session, whole)).map(String);
	const found: number[][] = [];
	for (const range of await withinLimit(session, whole)) {
		found.push((await trySearch(session, criteria, range)) ?? (await listUids(session, range)));
	}
	return found.flat().map(String);
}

/** As `searchUids`, for the emails that match any of `searches`, which are pipelined. */
export async function searchUnion(
	session: ImapSession,
	searches: SearchObject[],
): Promise<string[]> {
	if (searches.some((criteria) => Object.keys(criteria).length === 0)) {
		return await searchUids(session, {});
	}
	const ranges = await withinLimit(session, WHOLE_FOLDER);
	const distinct = [...new Map(searches.map((one) => [JSON.stringify(one), one])).values()];
	const all = ranges.flatMap((range) => distinct.map((criteria) => ({ criteria, range })));
	// A pipelined search's finds can come with another's reply, so they are not held to its range.
	const found = await session.allTogether(all, ({ criteria, range }) =>
		trySearchKeys(session, { ...rangeKey(range), ...criteria }),
	);
	if (found.includes(undefined)) return await searchUids(session, {});
	return [...new Set(found.flat() as number[])].sort((a, b) => a - b).map(String);
}

/** Those of `uids` that are still in the folder. */
export async function existingUids(session: ImapSession, uids: string[]): Promise<string[]> {
	const existing: string[][] = [];
	for (const set of uidSets(uids, messageLimit(session.client))) {
		const found = new Set(await listSet(session, { uid: set.text }));
		existing.push(set.uids.filter((uid) => found.has(Number(uid))));
	}
	return existing.flat();
}

/** Splits `range` so that no part holds more emails than one command may touch. */
async function withinLimit(session: ImapSession, range: Range): Promise<Range[]> {
	const limit = messageLimit(session.client);
	if (limit === Infinity) return [range];
	const uids = await listUids(session, range);
	return Array.from({ length: Math.ceil(uids.length / limit) }, (_, part) => [
		uids[part * limit],
		uids[Math.min((part + 1) * limit, uids.length) - 1],
	]);
}

/** A server with a limit looks at that many emails and answers OK, so ask for those that it left. */
async function listUids(session: ImapSession, [low, high]: Range): Promise<number[]> {
	if (low > high) return [];
	const part = within([low, high], await listSet(session, rangeKey([low, high])));
	if (part.length < messageLimit(session.client)) return part;
	const below = await listUids(session, [low, part[0] - 1]);
	return below.concat(part, await listUids(session, [part.at(-1)! + 1, high]));
}

/** The UIDs in a set, and perhaps others. FETCH tells them where SEARCH is refused. */
async function listSet(session: ImapSession, key: { uid?: string }): Promise<number[]> {
	const found = await trySearchKeys(session, key);
	if (found) return found;
	// Proton Bridge refuses `n:*` in an empty folder, for SEARCH and FETCH alike.
	if (session.client.mailbox && session.client.mailbox.exists === 0) return [];
	const uids = new Set<number>();
	for await (const { uid } of fetchSet(session, key.uid ?? '1:*', { uid: true })) {
		if (uid) uids.add(uid);
	}
	return [...uids].sort((a, b) => a - b);
}

async function trySearch(
	session: ImapSession,
	criteria: SearchObject,
	range: Range,
): Promise<number[] | undefined> {
	const found = await trySearchKeys(session, { ...rangeKey(range), ...criteria });
	return found && within(range, found);
}

function rangeKey([low, high]: Range): { uid?: string } {
	if (high !== Infinity) return { uid: `${low}:${high}` };
	return low === 1 ? {} : { uid: `${low}:*` };
}

/** `low:*` holds the last email even when its UID is lower (RFC 9051, 6.4.8). */
function within([low, high]: Range, uids: number[]): number[] {
	return uids.filter((uid) => uid >= low && uid <= high);
}

/** Undefined if the server refuses. A refused Gmail search throws, as no caller can check it instead. */
async function trySearchKeys(
	session: ImapSession,
	criteria: SearchObject,
): Promise<number[] | undefined> {
	const task = 'search the folder';
	try {
		return await session.run(task, async (client) => {
			const found = await client.search(criteria, { uid: true });
			const refusal = overlookedRefusal(task, client);
			if (refusal) throw refusal;
			return found;
		});
	} catch (error) {
		const isRefusal = ['COMMAND_REFUSED', 'SERVER_UNAVAILABLE'].includes((error as MailError).code);
		if (!isRefusal || criteria.gmraw) throw error;
		return undefined;
	}
}
