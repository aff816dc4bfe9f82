import type { CharsetOptions } from '../message';
import { parseHead } from '../parse/parseMessages';
import { fetchAllHeaders } from './fetchListed';
import { type MailFilter, matchesEntry, matchesHead, needsHead } from './filter';
import type { Mailbox, MailEntry, SearchQuery } from './mailbox';

const PAGE_SIZE = 1000;

/** The part of the filter that a server can narrow down. `selectMails` confirms its answer. */
export function toSearchQuery(filter: MailFilter): SearchQuery {
	const { from, to, kinds: _kinds, ...query } = filter;
	return {
		...query,
		...(from?.length === 1 && { from: from[0] }),
		...(to?.length === 1 && { to: to[0] }),
	};
}

/** The entries that pass the filter. Fetches headers only where the filter needs them. */
export async function matchingEntries(
	mailbox: Mailbox,
	entries: MailEntry[],
	filter: MailFilter,
	charset: CharsetOptions,
): Promise<MailEntry[]> {
	const candidates = entries.filter((entry) => matchesEntry(filter, entry));
	const undecided = candidates.filter((entry) => needsHead(filter, entry));
	const unconfirmed = new Set(undecided);
	await fetchAllHeaders(mailbox, undecided, async (entry, bytes) => {
		if (matchesHead(filter, entry, await parseHead(bytes, charset))) unconfirmed.delete(entry);
	});
	return candidates.filter((entry) => !unconfirmed.has(entry));
}

/** Pages of the mails that pass the filter, in the order of `uids`. Gives no empty page. */
export async function* selectMails(
	mailbox: Mailbox,
	uids: string[],
	filter: MailFilter,
	charset: CharsetOptions,
): AsyncIterable<MailEntry[]> {
	for (let start = 0; start < uids.length; start += PAGE_SIZE) {
		const listed = await mailbox.describe(uids.slice(start, start + PAGE_SIZE));
		const page = await matchingEntries(mailbox, listed, filter, charset);
		if (page.length > 0) yield page;
	}
}
