import type { Mailbox, SearchQuery } from './mailbox';

type Query = Omit<SearchQuery, 'afterUid' | 'upToUid'>;

const FIRST_PAGE_EMAILS = 1000;
const GROWTH = 8;

/**
 * The UIDs that `search` would give, in pages and in the order asked. A large folder is searched in
 * growing ranges of UIDs, so a caller that stops early does not pay for the folder's size.
 */
export async function* searchPages(
	mailbox: Mailbox,
	query: Query,
	newestFirst: boolean,
): AsyncGenerator<string[]> {
	const cuts = pageCuts(mailbox, newestFirst);
	const pages = [undefined, ...cuts].map((afterUid, at) => ({
		...query,
		afterUid,
		upToUid: cuts.at(at),
	}));
	for (const page of newestFirst ? pages.reverse() : pages) {
		const uids = await mailbox.search(page);
		yield newestFirst ? uids.reverse() : uids;
	}
}

/** The UIDs at which one page ends and the next begins, ascending. */
function pageCuts({ count = 0, nextUid = 0 }: Mailbox, newestFirst: boolean): number[] {
	const cuts: number[] = [];
	// Deleted email leaves gaps, so a page is as wide as its emails take on average.
	for (let emails = FIRST_PAGE_EMAILS; nextUid > 0 && emails * 2 < count; emails *= GROWTH) {
		const width = Math.ceil((emails * nextUid) / count);
		cuts.push(newestFirst ? nextUid - width : width);
	}
	return cuts.sort((a, b) => a - b);
}

/** What `search` would give for each query, in as few round trips as the protocol allows. */
export async function searchEach(mailbox: Mailbox, queries: Query[]): Promise<string[][]> {
	// The caller cannot confirm the other keys, or only by downloading each candidate.
	const canShare = ({ body, gmailSearch }: Query): boolean => !body && !gmailSearch;
	const sharing = queries.filter(canShare);
	const shared = (sharing.length > 1 && (await mailbox.searchTogether?.(sharing))) || [];
	const found: string[][] = [];
	for (const query of queries) {
		found.push((canShare(query) && shared.shift()) || (await mailbox.search(query)));
	}
	return found;
}
