import { fetchListedHeaders } from '../mailbox/fetchListed';
import { matchesFlags } from '../mailbox/filter';
import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import { screenEntries, screenMails } from '../mailbox/select';
import { parseHead } from '../parse/parseMessages';
import { DAY_MS } from './clock';
import { fetchMarks, headerOf, marksOf } from './fingerprint';
import { type Email, type Folder, FRESH_START, type Ledger } from './ledger/Ledger';
import type { UidList } from './ledger/seenUids';
import type { TriggerSettings } from './triggerSettings';

const RECENT_RANGES_KEPT = 20;
/** For a server whose clock is behind ours. */
const CLOCK_MARGIN_MS = DAY_MS;
/** The same, where passing an email over is reported. */
const SMALL_CLOCK_MARGIN_MS = 10 * 60_000;

export interface Candidate {
	email: Email;
	entry: MailEntry;
}

export interface Screened {
	wanted: Candidate[];
	/** Still listed, though the server does not tell enough about them. */
	withheld: Email[];
}

export function flagged(entries: MailEntry[], flag: string): string[] {
	return entries
		.filter(({ flags }) => matchesFlags({ withFlags: [flag] }, flags))
		.map(({ uid }) => uid);
}

function isKnownAsNew({ isWanted, age }: Email): boolean {
	return Boolean(isWanted) || age === 'new';
}

/** Decides which of one open folder's emails the workflow is to get, and finishes the others. */
export class Screening {
	/** Whether it has taken an email of an unfamiliar listing for old by its time alone. */
	hasPassedOver = false;

	constructor(
		private readonly mailbox: Mailbox,
		private readonly folder: Folder,
		private readonly ledger: Ledger,
		private readonly settings: TriggerSettings,
		private readonly now: number,
	) {}

	/** The UIDs that have turned up since the last call, and how many the server listed. */
	async listNew(): Promise<{ uids: string[]; listed: number }> {
		const { mailbox, folder, ledger, settings } = this;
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
		return { uids: folder.seen.admit(listed, this.now), listed: listed.length };
	}

	/** An email that has passed once is not filtered again: its workflow may have marked it since. */
	async screen(emails: Email[]): Promise<Screened> {
		const withheld: Email[] = [];
		const listed = await this.describe(emails, withheld);
		this.noteClockLag(listed.at(-1)?.entry.receivedDate);
		await this.displaceMovedWaiting(listed);
		const fresh = await this.withoutKnown(listed, withheld);
		const wanted = await this.matching(fresh, withheld);
		const last = listed.at(-1);
		const needsMarks = last?.email.state === 'finished' && !last.email.fingerprint;
		if (needsMarks) {
			// By the last UID's fingerprint, the trigger notices if a restored server gives it out again.
			const marks = await fetchMarks(this.mailbox, [last.entry]);
			this.ledger.finish(Object.assign(last.email, marks.get(last.entry.uid)));
		}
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
	async accepts(mail: RawMail, user: string): Promise<boolean | undefined> {
		const { filter, parse } = this.settings;
		if (this.mailbox.traits.listsSentMail) {
			const { addresses, headers } = await parseHead(headerOf(mail.bytes), parse);
			const own = user.toLowerCase().replace(/^recent:/, '');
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
		const { mailbox, folder, ledger } = this;
		const seen = folder.seen as UidList;
		// A server's search can be wrong either way, so the flags themselves are read.
		const found = await mailbox.search({ withFlags: [flag] });
		const entries = await mailbox.describe([...found, ...seen.absentFrom(found)]);
		const uids = flagged(entries, flag);
		const present = new Set(entries.map(({ uid }) => uid));
		for (const uid of seen.absentFrom(uids)) {
			seen.release(uid);
			if (present.has(uid)) ledger.finished.delete(ledger.finishedKey(folder, uid));
		}
		return uids;
	}

	private async describe(emails: Email[], withheld: Email[]): Promise<Candidate[]> {
		const { mailbox } = this;
		const entries = await mailbox.describe(emails.map(({ uid }) => uid));
		const entryOf = new Map(entries.map((entry) => [entry.uid, entry]));
		const missing = emails.filter(({ uid }) => !entryOf.has(uid));
		if (missing.length > 0) {
			const lowest = Math.min(...missing.map(({ uid }) => Number(uid)));
			const query = mailbox.traits.ascendingUids ? { afterUid: lowest - 1 } : {};
			const listed = new Set(await mailbox.search(query));
			for (const email of missing) {
				if (listed.has(email.uid)) withheld.push(email);
				else this.ledger.displace(email);
			}
		}
		return emails.flatMap((email) => {
			const entry = entryOf.get(email.uid);
			return entry ? [{ email, entry }] : [];
		});
	}

	/** An email older than the margin tells nothing. Stored with the folder's next change. */
	private noteClockLag(received?: Date): void {
		const { row } = this.folder;
		const lag = this.now - (received?.getTime() ?? -Infinity);
		if (lag < (row.clockLagMs ?? CLOCK_MARGIN_MS)) row.clockLagMs = Math.max(0, lag);
	}

	/** A waiting email that a person moves out and back has a new UID, and must not start again. */
	private async displaceMovedWaiting(candidates: Candidate[]): Promise<void> {
		const sizes = new Set<number | undefined>(candidates.map(({ entry }) => entry.size));
		const alike = [...this.ledger.emails].filter(
			({ state, folderId, displacedAt, size }) =>
				state === 'waiting' && folderId === this.folder.id && !displacedAt && sizes.has(size),
		);
		if (alike.length > 0) await this.describe(alike, []);
	}

	/** Takes out the email that is from before the start, or is known under another UID. */
	private async withoutKnown(candidates: Candidate[], withheld: Email[]): Promise<Candidate[]> {
		const { mailbox, folder, ledger, settings } = this;
		const hasOtherFolders = settings.otherFolders.length > 0;
		const open = [...ledger.emails].filter(({ folderId, displacedAt }) =>
			folderId === folder.id ? displacedAt : hasOtherFolders,
		);
		const finished = this.finishedElsewhere(hasOtherFolders);
		const sizes = new Set(open.map(({ size }) => size));
		const isSuspect = ({ email, entry }: Candidate): boolean => {
			if (isKnownAsNew(email)) return false;
			if (hasOtherFolders || finished.size > 0 || sizes.has(entry.size)) return true;
			if (this.isUnfamiliar(email)) return true;
			return this.isSorting(email) && (!entry.receivedDate || settings.flag !== undefined);
		};
		const suspects = new Set(candidates.filter(isSuspect));
		const headers = new Map<string, Buffer>();
		const entries = [...suspects].map(({ entry }) => entry);
		await fetchListedHeaders(mailbox, entries, ({ uid }, bytes) => void headers.set(uid, bytes));

		const fresh: Candidate[] = [];
		for (const candidate of candidates) {
			const { email, entry } = candidate;
			const bytes = headers.get(entry.uid);
			if (suspects.has(candidate) && !bytes) {
				withheld.push(email);
				continue;
			}
			if (bytes) Object.assign(email, marksOf(entry, bytes));
			const index = bytes ? open.findIndex((one) => one.fingerprint === email.fingerprint) : -1;
			// Each match is used up, so that a second, identical email is delivered.
			const former = index === -1 && bytes && finished.get(email.fingerprint as string)?.pop();
			if (index !== -1) this.rebind(open.splice(index, 1)[0], email);
			else if (former) this.finishKnown(email, former);
			else if (!isKnownAsNew(email) && (await this.isOld(candidate, bytes))) this.finishOld(email);
			else fresh.push(candidate);
		}
		return fresh;
	}

	/** By fingerprint, the keys of the finished emails that could turn up here under a new UID. */
	private finishedElsewhere(hasOtherFolders: boolean): Map<string, string[]> {
		const { folder, ledger } = this;
		const keys = new Map<string, string[]>();
		const { numbering, isUnfamiliar } = folder.row;
		if (!hasOtherFolders && numbering === 0 && !isUnfamiliar) return keys;
		const here = ledger.finishedPrefix(folder);
		for (const [key, [fingerprint]] of ledger.finished) {
			if (key.startsWith(here) && !isUnfamiliar) continue;
			if (!hasOtherFolders && !key.startsWith(folder.id)) continue;
			keys.set(fingerprint, [...(keys.get(fingerprint) ?? []), key]);
		}
		return keys;
	}

	private finishKnown(email: Email, formerKey: string): void {
		const { folder, ledger } = this;
		ledger.finished.delete(formerKey);
		ledger.finish(email);
		// A migration can go on adding old email long after the folder is back.
		if (folder.row.sortsUntil) ledger.updateFolder(folder, { sortsUntil: this.now + DAY_MS });
	}

	/** Where its time of receipt will tell again, its fingerprint need not push out another. */
	private finishOld(email: Email): void {
		const beforeStart = this.folder.row.start - (email.receivedAt ?? 0);
		const isInMargin = beforeStart > 0 && beforeStart <= CLOCK_MARGIN_MS;
		if (!this.settings.flag && !isInMargin) email.fingerprint = undefined;
		this.ledger.finish(email, 'old');
	}

	/** The unfinished email `known` has turned up as `found`, and goes on where it was. */
	private rebind(known: Email, found: Email): void {
		const { ledger } = this;
		if (!known.key) ledger.update(known, {});
		const isMovedBack = known.parked && known.state === 'givenUp';
		const { folderId, uid, displacedAt } = known;
		const numbering = ledger.folders.get(folderId)?.row.numbering ?? 0;
		ledger.update(known, {
			origin: known.origin ?? (displacedAt ? undefined : { folderId, numbering, uid }),
			folderId: found.folderId,
			uid: found.uid,
			displacedAt: undefined,
			parked: undefined,
			...(isMovedBack && FRESH_START),
		});
		ledger.forget(found);
	}

	private isSorting({ age }: Email): boolean {
		return this.folder.row.sortsUntil !== undefined || age === 'unknown';
	}

	private isUnfamiliar({ age }: Email): boolean {
		return Boolean(this.folder.row.isUnfamiliar) || age === 'unfamiliar';
	}

	private async isOld({ email, entry }: Candidate, headers?: Buffer): Promise<boolean> {
		const { row } = this.folder;
		const head =
			entry.receivedDate || !headers ? undefined : await parseHead(headers, this.settings.parse);
		const sent = head?.date && head.date.getTime() <= this.now ? head.date : undefined;
		const received = (entry.receivedDate ?? head?.receivedDate ?? sent)?.getTime();
		if (this.isSorting(email)) {
			// Finished email is listed again only after a renumbering. Until then, UIDs tell it apart.
			const forgottenBefore = (row.numbering > 0 && row.forgottenBefore) || 0;
			// Email of unknown age counts as old: servers put the time on all that they receive.
			return (received ?? 0) < Math.max(row.horizon, forgottenBefore);
		}
		if (this.isUnfamiliar(email)) {
			// Such a listing is nearly always new email, so only the server's own word makes one old.
			const isOld = (head?.receivedDate?.getTime() ?? Infinity) < row.start - SMALL_CLOCK_MARGIN_MS;
			this.hasPassedOver ||= isOld;
			return isOld;
		}
		// Email that a person moves in from another watched folder may be too old for a fingerprint.
		const { otherFolders, flag } = this.settings;
		const mayBeMoved =
			otherFolders.length > 0 &&
			!flag &&
			[...this.ledger.folders.values()].some((one) => one.row.hasUnknownOld);
		return mayBeMoved && (received ?? Infinity) < row.start - CLOCK_MARGIN_MS;
	}

	private async matching(candidates: Candidate[], withheld: Email[]): Promise<Candidate[]> {
		const { mailbox, folder, settings } = this;
		const { filter, parse } = settings;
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
