import type { SearchObject } from 'imapflow';

import type { MailError } from '../errors';
import { fetchSet } from './fetch';
import { overlookedRefusal } from './imapError';
import type { ImapSession } from './ImapSession';

/** The lowest and the highest UID. The highest may be Infinity. */
type Range = [low: number, high: number];

/**
 * The UIDs within the bounds that may match any of `searches`, ascending. Some servers ignore search
 * keys and others refuse them, so the answer can be as much as every UID within the bounds.
 */
export async function searchUids(
	session: ImapSession,
	searches: SearchObject[],
	{ afterUid = 0, upToUid = Infinity } = {},
): Promise<string[]> {
	const bounds: Range = [afterUid + 1, upToUid];
	if (searches.every((criteria) => Object.keys(criteria).length > 0)) {
		const distinct = [...new Map(searches.map((one) => [JSON.stringify(one), one])).values()];
		const all = (await withinLimit(session, bounds)).flatMap((range) =>
			distinct.map((criteria) => ({ ...rangeKey(range), ...criteria })),
		);
		// A pipelined search's finds can come with another's reply, so only their union is of use.
		const found =
			all.length === 1
				? [await trySearch(session, all[0])]
				: await session.allTogether(all, (criteria) => trySearch(session, criteria));
		if (found.every((uids) => uids !== undefined)) {
			const union = [...new Set(found.flat())].sort((a, b) => a - b);
			return within(bounds, union).map(String);
		}
	}
	return (await listUids(session, bounds)).map(String);
}

/** Splits `range` so that no part holds more emails than one command may touch. */
async function withinLimit(session: ImapSession, range: Range): Promise<Range[]> {
	const limit = session.client.messageLimit;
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
	const part = within([low, high], await listRange(session, [low, high]));
	if (part.length < session.client.messageLimit) return part;
	const below = await listUids(session, [low, part[0] - 1]);
	return below.concat(part, await listUids(session, [part.at(-1)! + 1, high]));
}

/** The UIDs in a range, and perhaps others. FETCH tells them where SEARCH is refused. */
async function listRange(session: ImapSession, range: Range): Promise<number[]> {
	const key = rangeKey(range);
	const found = await trySearch(session, key);
	if (found) return found;
	// Proton Bridge refuses `n:*` in an empty folder, for SEARCH and FETCH alike.
	if (session.client.mailbox && session.client.mailbox.exists === 0) return [];
	const uids = new Set<number>();
	for await (const { uid } of fetchSet(session, key.uid ?? '1:*', { uid: true })) {
		if (uid) uids.add(uid);
	}
	return [...uids].sort((a, b) => a - b);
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
async function trySearch(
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
