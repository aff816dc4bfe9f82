import { MailError } from '../errors';
import type { ParseOptions } from '../message';
import { parseHead, parseMessages } from '../parse/parseMessages';
import { fetchListed } from './download';
import {
	type MailFilter,
	matchesContent,
	matchesEntry,
	matchesHead,
	needsHead,
	toSearchQuery,
} from './filter';
import type { Mailbox, MailEntry, RawMail, SearchQuery } from './mailbox';

const MAX_UIDS_AT_ONCE = 2000;
const FIRST_PAGE_EMAILS = 1000;
const PAGE_GROWTH = 8;

/** What a filter made of some mails, in their order. A mail in neither list does not match. */
export interface Screened<T> {
	matching: T[];
	/** The server withholds what the filter has to see, or the mail is too large to download. */
	undecided: T[];
}

/** Without a trusted checker every result is `unknown`, so the filter would match all or nothing. */
export function assertFilterApplies({ place }: Mailbox, filter: MailFilter): void {
	if (!filter.senderCheck || place.trustedChecker) return;
	throw new MailError('INVALID_SETTING', "The 'Sender Check' filter has no server to trust", {
		advice: "Fill 'Trusted Checker' in the credential, or remove the filter.",
	});
}

/** Fetches and parses each header block once, and only where some filter needs it. */
async function screenEach(
	mailbox: Mailbox,
	lists: Array<{ entries: MailEntry[]; filter: MailFilter }>,
	options: ParseOptions,
): Promise<Array<Screened<MailEntry>>> {
	const screenings = lists.map(({ entries, filter }) => {
		assertFilterApplies(mailbox, filter);
		const candidates = entries.filter((entry) => matchesEntry(filter, entry));
		const unconfirmed = new Set(candidates.filter((entry) => needsHead(filter, entry)));
		return { filter, candidates, unconfirmed };
	});
	const needed = new Set(screenings.flatMap(({ unconfirmed }) => [...unconfirmed]));
	const withheld = await fetchListed(mailbox, [...needed], async (entry, bytes) => {
		const head = await parseHead(bytes, options);
		for (const { filter, unconfirmed } of screenings) {
			if (!unconfirmed.has(entry)) continue;
			if (matchesHead(filter, entry, head, mailbox.place)) unconfirmed.delete(entry);
		}
	});
	const withheldUids = new Set(withheld.map(({ uid }) => uid));
	return screenings.map(({ candidates, unconfirmed }) => ({
		matching: candidates.filter((entry) => !unconfirmed.has(entry)),
		undecided: [...unconfirmed].filter(({ uid }) => withheldUids.has(uid)),
	}));
}

/** Applies the filter but for body text and kind, which need the whole mail, and Gmail's search. */
export async function screenEntries(
	mailbox: Mailbox,
	entries: MailEntry[],
	filter: MailFilter,
	options: ParseOptions,
): Promise<Screened<MailEntry>> {
	return (await screenEach(mailbox, [{ entries, filter }], options))[0];
}

/** Applies the part of the filter that needs the downloaded mail: its body text and its kind. */
export async function screenMails(
	mails: RawMail[],
	filter: MailFilter,
	{ encoding, preferMessageEncoding }: ParseOptions,
): Promise<Screened<RawMail>> {
	if (!filter.body && !filter.kinds) return { matching: mails, undecided: [] };
	const screened: Screened<RawMail> = { matching: [], undecided: [] };
	const options = { encoding, preferMessageEncoding, detailed: Boolean(filter.body) };
	const sources = mails.map(({ bytes }) => bytes);
	let index = 0;
	for await (const message of parseMessages(sources, options)) {
		const mail = mails[index++];
		if (filter.body && mail.incomplete) screened.undecided.push(mail);
		else if (matchesContent(filter, message)) screened.matching.push(mail);
	}
	return screened;
}

/**
 * The mails of a folder that pass `screenEntries`, found as they are needed. It looks at as many
 * candidates as are wanted at first, and at ever more as candidates turn out not to match.
 */
export class Selection {
	/** Confirmed, and not yet taken. */
	selected: MailEntry[] = [];
	/** The UIDs of mails that were passed over because the filter could not be applied to them. */
	readonly undecided: string[] = [];
	private candidates: string[] = [];
	private examined = 0;

	/** `pages` gives the candidates' UIDs, in the order in which mails are wanted. */
	constructor(
		readonly mailbox: Mailbox,
		readonly filter: MailFilter,
		private readonly pages: AsyncIterator<string[]> | Iterator<string[]>,
	) {}

	static search(mailbox: Mailbox, filter: MailFilter, newestFirst: boolean): Selection {
		assertFilterApplies(mailbox, filter);
		return new Selection(mailbox, filter, searchPages(mailbox, toSearchQuery(filter), newestFirst));
	}

	/**
	 * Goes on until each selection, all of one mailbox, holds `count` mails or has no candidate
	 * left. They share their round trips.
	 */
	static async fill(
		wanted: Array<{ selection: Selection; count: number }>,
		options: ParseOptions,
	): Promise<void> {
		for (;;) {
			const round: Array<{ selection: Selection; uids: string[] }> = [];
			for (const { selection, count } of wanted) {
				const uids = await selection.nextCandidates(Math.min(count, MAX_UIDS_AT_ONCE));
				if (uids.length > 0) round.push({ selection, uids });
			}
			if (round.length === 0) return;

			const { mailbox } = round[0].selection;
			const described = await mailbox.describe([...new Set(round.flatMap(({ uids }) => uids))]);
			const byUid = new Map(described.map((entry) => [entry.uid, entry]));
			const lists = round.map(({ selection: { filter }, uids }) => ({
				filter,
				entries: uids.flatMap((uid) => byUid.get(uid) ?? []),
			}));
			for (const [index, screened] of (await screenEach(mailbox, lists, options)).entries()) {
				round[index].selection.selected.push(...screened.matching);
				round[index].selection.undecided.push(...screened.undecided.map(({ uid }) => uid));
			}
		}
	}

	/** Removes and gives up to `count` mails. It gives none only at the end. */
	async take(count: number, options: ParseOptions): Promise<MailEntry[]> {
		if (this.selected.length === 0) await Selection.fill([{ selection: this, count }], options);
		return this.selected.splice(0, count);
	}

	async mayHaveMore(): Promise<boolean> {
		return this.selected.length > 0 || (await this.hasCandidates());
	}

	private async hasCandidates(): Promise<boolean> {
		while (this.candidates.length === 0) {
			const page = await this.pages.next();
			if (page.done) return false;
			this.candidates = [...page.value];
		}
		return true;
	}

	private async nextCandidates(wanted: number): Promise<string[]> {
		if (this.selected.length >= wanted || !(await this.hasCandidates())) return [];
		const count = Math.min(Math.max(wanted, this.examined * 3), MAX_UIDS_AT_ONCE);
		const uids = this.candidates.splice(0, count);
		this.examined += uids.length;
		return uids;
	}
}

type Query = Omit<SearchQuery, 'afterUid' | 'upToUid'>;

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
	for (let emails = FIRST_PAGE_EMAILS; nextUid > 0 && emails * 2 < count; emails *= PAGE_GROWTH) {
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
