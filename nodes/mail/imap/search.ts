import type { SearchObject } from 'imapflow';

import { overlookedRefusal } from './imapError';
import type { ImapSession } from './ImapSession';
import { messageLimit, uidSets } from './uidSets';

/** The UIDs above `afterUid` that match, ascending. */
export async function searchUids(
	session: ImapSession,
	criteria: SearchObject,
	{ afterUid = 0, upToUid = Infinity } = {},
): Promise<string[]> {
	const limit = messageLimit(session.client);
	if (limit === Infinity)
		return (await searchRange(session, criteria, afterUid + 1, upToUid)).map(String);

	const all = await listRange(session, limit, afterUid + 1, upToUid);
	if (Object.keys(criteria).length === 0) return all.map(String);
	const found: number[][] = [];
	for (const [low, high] of pages(all, limit)) {
		found.push(await searchRange(session, criteria, low, high));
	}
	return found.flat().map(String);
}

/** The UIDs that match any of `searches`, ascending. */
export async function searchUnion(
	session: ImapSession,
	searches: SearchObject[],
): Promise<string[]> {
	const limit = messageLimit(session.client);
	const ranges =
		limit === Infinity ? [undefined] : pages(await listRange(session, limit, 1), limit);
	const all = ranges.flatMap((range) =>
		searches.map((criteria) => (range ? { uid: range.join(':'), ...criteria } : criteria)),
	);
	const found = await session.allTogether(all, (criteria) => search(session, criteria));
	return [...new Set(found.flat())].sort((a, b) => a - b).map(String);
}

/** The lowest and the highest of each `limit` UIDs. */
function pages(uids: number[], limit: number): Array<[number, number]> {
	return Array.from({ length: Math.ceil(uids.length / limit) }, (_, page) => [
		uids[page * limit],
		uids[Math.min((page + 1) * limit, uids.length) - 1],
	]);
}

/** Those of `uids` that are still in the folder. */
export async function existingUids(session: ImapSession, uids: string[]): Promise<string[]> {
	const found: number[][] = [];
	for (const { text } of uidSets(uids, messageLimit(session.client))) {
		found.push(await search(session, { uid: text }));
	}
	return found.flat().map(String);
}

/** A server with a limit looks at that many mails and answers OK, so ask for those it left. */
async function listRange(
	session: ImapSession,
	limit: number,
	low: number,
	high = Infinity,
): Promise<number[]> {
	if (low > high) return [];
	const page = await searchRange(session, {}, low, high);
	if (page.length < limit) return page;
	const below = await listRange(session, limit, low, page[0] - 1);
	return below.concat(page, await listRange(session, limit, page.at(-1)! + 1, high));
}

async function searchRange(
	session: ImapSession,
	criteria: SearchObject,
	low: number,
	high = Infinity,
): Promise<number[]> {
	if (low === 1 && high === Infinity) return await search(session, criteria);
	// `low:*` holds the last mail even when its UID is lower (RFC 9051, 6.4.8).
	const uid = `${low}:${high === Infinity ? '*' : high}`;
	return (await search(session, { uid, ...criteria })).filter((found) => found >= low);
}

async function search(session: ImapSession, criteria: SearchObject): Promise<number[]> {
	const task = 'search the folder';
	return await session.run(task, async (client) => {
		const found = await client.search(criteria, { uid: true });
		const refusal = overlookedRefusal(task, client);
		if (refusal) throw refusal;
		return found;
	});
}
