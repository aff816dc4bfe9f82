import type { Mailbox, SearchQuery } from './mailbox';

const FIRST_WINDOW = 1000;
const GROWTH = 8;

/**
 * The UIDs that `search` would give, in pages and in the order asked. Newest first, a large folder
 * is searched in growing windows of UIDs, so a caller that stops early does not pay for its size.
 */
export async function* searchPages(
	mailbox: Mailbox,
	query: SearchQuery,
	newestFirst: boolean,
): AsyncGenerator<string[]> {
	if (!newestFirst) return yield await mailbox.search(query);
	const { count = 0, nextUid = 0 } = mailbox;
	const floor = query.afterUid ?? 0;
	let { upToUid } = query;
	// Deleted email leaves gaps, so a window is as wide as that many emails take on average.
	let width = Math.ceil((FIRST_WINDOW * nextUid) / count);
	for (; count > 2 * FIRST_WINDOW && width > 0 && nextUid - width > floor; width *= GROWTH) {
		const afterUid = nextUid - width;
		yield (await mailbox.search({ ...query, afterUid, upToUid })).reverse();
		upToUid = Math.min(afterUid, upToUid ?? Infinity);
	}
	yield (await mailbox.search({ ...query, upToUid })).reverse();
}
