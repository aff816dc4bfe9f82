import { matchesFlags } from '../mailbox/filter';
import type { MailEntry } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import { screenEntries, screenMails } from '../mailbox/select';
import { parseHead } from '../parse/parseMessages';
import { stillListed, uidsOf } from './EmailFinder';
import { fetchMarks, headerOf } from './fingerprint';
import type { Email } from './ledger/Ledger';
import type { UidList } from './ledger/seenUids';
import type { Candidate, OldOrNew, OpenFolder } from './OldOrNew';
import { type WatcherContext, WatcherPart } from './WatcherPart';

const RECENT_RANGES_KEPT = 20;

export function flagged(entries: MailEntry[], flag: string): string[] {
	return uidsOf(entries.filter(({ flags }) => matchesFlags({ withFlags: [flag] }, flags)));
}

/** Decides which of one open folder's emails the workflow is to get, and finishes the others. */
export class Screening extends WatcherPart {
	constructor(
		context: WatcherContext,
		private readonly open: OpenFolder,
		private readonly oldOrNew: OldOrNew,
	) {
		super(context);
	}

	/** The UIDs that have turned up since the last call, and how many the server listed. */
	async listNew(): Promise<{ uids: string[]; listed: number }> {
		const { ledger, settings } = this;
		const { mailbox, folder } = this.open;
		const { afterUid } = folder.seen;
		const listed = await (settings.flag
			? this.listFlagged(settings.flag)
			: mailbox.search({ afterUid }));
		if (settings.filter.status === 'recent' && listed.length > 0) {
			// No later session would see these as recent, so they are saved before anything is delivered.
			const recent = flagged(await mailbox.describe(listed), '\\Recent').map(Number);
			const ranges = [...(folder.row.recent ?? [])];
			if (recent.length > 0) ranges.push([recent[0], recent[recent.length - 1]]);
			ledger.updateFolder(folder, { recent: ranges.slice(-RECENT_RANGES_KEPT) });
			await ledger.rows.save();
		}
		return { uids: folder.seen.admit(listed, this.clock.now()), listed: listed.length };
	}

	/** `withheld` emails are still listed, though the server does not tell enough about them. */
	async screen(emails: Email[]): Promise<{ wanted: Candidate[]; withheld: Email[] }> {
		const withheld: Email[] = [];
		const listed = await this.describe(emails, withheld);
		await this.displaceMoved(listed);
		const fresh = await this.oldOrNew.newAmong(this.open, listed, withheld);
		const wanted = await this.matching(fresh, withheld);
		const last = listed.at(-1);
		if (last?.email.state === 'finished' && !last.email.fingerprint) {
			// By the last UID's fingerprint, the trigger notices if a restored server gives it out again.
			const marks = await fetchMarks(this.open.mailbox, [last.entry]);
			this.ledger.finish(Object.assign(last.email, marks.get(last.entry.uid)));
		}
		if (this.settings.flag) this.dropEarlierFlaggings(wanted);
		for (const { email } of wanted) {
			email.isWanted = true;
			this.ledger.emails.add(email);
		}
		return { wanted, withheld };
	}

	/**
	 * What only the downloaded email can tell. Deciding it here leaves no execution without items.
	 * Undefined if the filter has to see a body that is too large to download.
	 */
	async accepts(mail: RawMail): Promise<boolean | undefined> {
		const { filter, parse } = this.settings;
		if (this.open.mailbox.traits.listsSentMail) {
			const { addresses, headers } = await parseHead(headerOf(mail.bytes), parse);
			const own = this.session.account.login.user.toLowerCase().replace(/^recent:/, '');
			const isOwn = addresses.from.some(({ address }) =>
				[own, `${own}@gmail.com`].includes(address.toLowerCase()),
			);
			// Gmail adds Delivered-To to all that arrives, also to email that the account sent to itself.
			if (isOwn && !headers.some(({ name }) => name === 'delivered-to')) return false;
		}
		const { matching, undecided } = await screenMails([mail], filter, parse);
		return undecided.length > 0 ? undefined : matching.length > 0;
	}

	/** Forgets each email whose flag was removed, so that setting it again counts. */
	private async listFlagged(flag: string): Promise<string[]> {
		const { ledger } = this;
		const { mailbox, folder } = this.open;
		const seen = folder.seen as UidList;
		// A server's search can be wrong either way, so the flags themselves are read.
		const found = await mailbox.search({ withFlags: [flag] });
		const entries = await mailbox.describe([...found, ...seen.absentFrom(found)]);
		const uids = flagged(entries, flag);
		const present = new Set(uidsOf(entries));
		for (const uid of seen.absentFrom(uids)) {
			seen.release(uid);
			if (present.has(uid)) ledger.finished.delete(ledger.finishedKey(folder, uid));
		}
		return uids;
	}

	private async describe(emails: Email[], withheld: Email[]): Promise<Candidate[]> {
		const { mailbox } = this.open;
		const entries = await mailbox.describe(uidsOf(emails));
		const entryOf = new Map(entries.map((entry) => [entry.uid, entry]));
		const missing = emails.filter(({ uid }) => !entryOf.has(uid));
		const listed = await stillListed(mailbox, uidsOf(missing));
		for (const email of missing) {
			if (listed.has(email.uid)) withheld.push(email);
			else this.ledger.displace(email);
		}
		return emails.flatMap((email) => {
			const entry = entryOf.get(email.uid);
			return entry ? [{ email, entry }] : [];
		});
	}

	/** An unfinished email that a person moves out and back has a new UID, and must not start twice. */
	private async displaceMoved(candidates: Candidate[]): Promise<void> {
		const sizes = new Set(candidates.flatMap(({ email, entry }) => (email.key ? [] : entry.size)));
		const alike = this.rowsHere().filter(
			({ state, size = -1 }) => state !== 'givenUp' && state !== 'finished' && sizes.has(size),
		);
		if (alike.length > 0) await this.describe(alike, []);
	}

	/** A new flagging takes the place of an earlier one that has failed, so that only one runs. */
	private dropEarlierFlaggings(wanted: Candidate[]): void {
		const uids = new Set(wanted.flatMap(({ email }) => (email.key ? [] : email.uid)));
		for (const email of this.rowsHere()) {
			const hasFailed = ['pending', 'retrying', 'givenUp'].includes(email.state);
			if (hasFailed && uids.has(email.uid)) this.ledger.forget(email);
		}
	}

	/** The emails that have a row and, as far as it knows, a UID in this folder. */
	private rowsHere(): Email[] {
		return [...this.ledger.emails].filter(
			({ key, folderId, displacedAt }) => key && folderId === this.open.folder.id && !displacedAt,
		);
	}

	/** An email that has passed once is not filtered again: its workflow may have marked it since. */
	private async matching(candidates: Candidate[], withheld: Email[]): Promise<Candidate[]> {
		const { mailbox, folder } = this.open;
		const { filter, parse } = this.settings;
		let entries = candidates.filter(({ email }) => !email.isWanted).map(({ entry }) => entry);
		for (const entry of entries) {
			const uid = Number(entry.uid);
			const wasRecent = folder.row.recent?.some(([low, high]) => low <= uid && uid <= high);
			if (wasRecent && !entry.flags.includes('\\Recent')) entry.flags.push('\\Recent');
		}
		if (filter.gmailSearch && entries.length > 0) {
			const uids = entries.map(({ uid }) => Number(uid));
			const range = { afterUid: Math.min(...uids) - 1, upToUid: Math.max(...uids) };
			const found = new Set(await mailbox.search({ gmailSearch: filter.gmailSearch, ...range }));
			entries = entries.filter(({ uid }) => found.has(uid));
		}
		const screened = await screenEntries(mailbox, entries, filter, parse);
		const matching = new Set(screened.matching);
		return candidates.filter(({ email, entry }) => {
			if (email.isWanted || matching.has(entry)) return true;
			if (screened.undecided.some(({ uid }) => uid === entry.uid)) withheld.push(email);
			else this.ledger.finish(email);
			return false;
		});
	}
}
