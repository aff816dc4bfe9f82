/*
 * A folder is listed anew at its start, after a renumbering or a restore, and on another host. Then
 * an email with a known fingerprint is skipped, one that was received before the folder's cut-off is
 * skipped, and every other is delivered. At any other time a new UID or flag is new, whatever its
 * date, unless the email has only moved here from another watched folder.
 */
import { fetchListedHeaders } from '../mailbox/fetchListed';
import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import { parseHead } from '../parse/parseMessages';
import { marksOf } from './fingerprint';
import type { Email, Folder } from './ledger/Ledger';
import { oldEmailListed } from './reports';
import { DAY_MS } from './triggerSettings';
import { WatcherPart } from './WatcherPart';

/** How far a server's clock may be behind ours. */
const CLOCK_MARGIN_MS = DAY_MS;
/** The same, where a skipped email is reported. */
const SMALL_CLOCK_MARGIN_MS = 10 * 60_000;

export interface OpenFolder {
	mailbox: Mailbox;
	folder: Folder;
}

export interface Candidate {
	email: Email;
	entry: MailEntry;
}

/** Decides whether the email under a UID that the ledger has not seen is new. */
export class OldOrNew extends WatcherPart {
	private readonly hasOtherFolders = this.settings.otherFolders.length > 0;
	private hasReported = false;

	/** The cut-off that Start From gives a trigger which starts at `now`. */
	cutOffFrom(now: number): number {
		const { startFrom } = this.settings;
		if (startFrom === 'beginning') return 0;
		const time = startFrom === 'now' ? now : startFrom.getTime();
		// Servers tell the arrival time in whole seconds.
		return time - (time % 1000);
	}

	/** The folder's UIDs have lost their meaning. A migration can take a day to put all email back. */
	noteRenumbering(folder: Folder): void {
		const { ledger, settings } = this;
		// The cut-off takes the place of the fingerprints that the ledger has had to evict.
		const evictedBefore = Math.min(ledger.evictedBefore, folder.row.caughtUpAt ?? 0);
		this.relist(folder, settings.flag ? 0 : evictedBefore, this.clock.now() + DAY_MS);
	}

	/** The credential names another server, which may have another mailbox. Email is new from `since`. */
	noteOtherServer(folder: Folder, since: number): void {
		const cutOff = since > 0 ? this.cutOffFrom(since) : 0;
		this.relist(folder, cutOff, folder.row.relisting?.until ?? 0);
	}

	/** A POP3 listing has none of the known UIDs. The server may have hidden its email until now. */
	suspectRelisting(folder: Folder): void {
		if (folder.row.start === 0 || folder.row.relisting) return;
		this.ledger.updateFolder(folder, { relisting: { until: 0, isSuspected: true } });
	}

	/** Every UID that the folder lists has been screened. */
	noteScreened(folder: Folder): void {
		const { relisting } = folder.row;
		this.hasReported = false;
		if (!relisting || relisting.until > this.clock.now()) return;
		// Under Flag Added, the arrival time does not tell whether a later flag is new.
		if (this.settings.flag) folder.row.cutOff = 0;
		this.ledger.updateFolder(folder, { relisting: undefined });
	}

	/** Returns the new candidates and finishes the rest. Those it cannot tell of go to `withheld`. */
	async newAmong(
		{ mailbox, folder }: OpenFolder,
		candidates: Candidate[],
		withheld: Email[],
	): Promise<Candidate[]> {
		const { ledger, settings } = this;
		const unfinished = [...ledger.emails].filter(({ folderId, displacedAt }) =>
			folderId === folder.id ? displacedAt : this.hasOtherFolders,
		);
		const finished = this.finishedElsewhere(folder);
		const sizes = new Set(unfinished.map(({ size }) => size));
		const isNew = ({ email }: Candidate): boolean => email.isWanted || email.relisting === false;
		const needsHeaders = ({ email, entry }: Candidate): boolean => {
			if (this.hasOtherFolders || finished.size > 0 || sizes.has(entry.size)) return true;
			const isRelisted = Boolean(email.relisting || folder.row.relisting);
			return isRelisted && (!entry.receivedDate || settings.flag !== undefined);
		};
		const asked = new Set(candidates.filter((one) => !isNew(one) && needsHeaders(one)));
		const entries = [...asked].map(({ entry }) => entry);
		const headers = new Map<string, Buffer>();
		await fetchListedHeaders(mailbox, entries, ({ uid }, bytes) => void headers.set(uid, bytes));

		const fresh: Candidate[] = [];
		for (const candidate of candidates) {
			const { email, entry } = candidate;
			const bytes = headers.get(entry.uid);
			if (asked.has(candidate) && !bytes) {
				withheld.push(email);
				continue;
			}
			const { fingerprint = '' } = bytes ? Object.assign(email, marksOf(entry, bytes)) : {};
			// Each match is used up, so that a second, identical email is delivered.
			const index = unfinished.findIndex((one) => one.fingerprint === fingerprint);
			const formerKey = index === -1 && finished.get(fingerprint)?.pop();
			if (index !== -1) ledger.resume(unfinished.splice(index, 1)[0], email);
			else if (formerKey) this.finishKnown(folder, email, formerKey);
			else if (isNew(candidate) || !(await this.isOld(folder, candidate, bytes)))
				fresh.push(candidate);
			else this.finishOld(folder, email);
		}
		return fresh;
	}

	private relist(folder: Folder, earliest: number, until: number): void {
		const cutOff = Math.max(folder.row.cutOff, earliest);
		this.ledger.updateFolder(folder, { cutOff, relisting: { until } });
	}

	/** By fingerprint, the keys of the finished emails that could turn up here under a new UID. */
	private finishedElsewhere(folder: Folder): Map<string, string[]> {
		const keys = new Map<string, string[]>();
		const isSuspected = folder.row.relisting?.isSuspected;
		if (!this.hasOtherFolders && folder.row.numbering === 0 && !isSuspected) return keys;
		const here = this.ledger.finishedPrefix(folder);
		for (const [key, [fingerprint]] of this.ledger.finished) {
			if (key.startsWith(here) && !isSuspected) continue;
			if (!this.hasOtherFolders && !key.startsWith(folder.id)) continue;
			keys.set(fingerprint, [...(keys.get(fingerprint) ?? []), key]);
		}
		return keys;
	}

	private finishKnown(folder: Folder, email: Email, formerKey: string): void {
		this.ledger.finished.delete(formerKey);
		this.ledger.finish(email);
		// A migration can go on adding old email long after the folder is back.
		if (folder.row.relisting?.until) this.relist(folder, 0, this.clock.now() + DAY_MS);
	}

	/** Stores no fingerprint if the date alone shows that the email is old: the list is capped. */
	private finishOld(folder: Folder, email: Email): void {
		const beforeStart = folder.row.start - (email.receivedAt ?? 0);
		const isInMargin = beforeStart > 0 && beforeStart <= CLOCK_MARGIN_MS;
		if (!this.settings.flag && !isInMargin) email.fingerprint = undefined;
		this.ledger.finish(email, 'old');
	}

	private async isOld(
		{ row }: Folder,
		{ email, entry }: Candidate,
		headers?: Buffer,
	): Promise<boolean> {
		const { ledger, settings, ports } = this;
		const relisting = email.relisting || row.relisting;
		if (!relisting) {
			// Email that a person moves in from another watched folder may be too old for a fingerprint.
			if (!this.hasOtherFolders || settings.flag) return false;
			const mayBeMoved = [...ledger.folders.values()].some((one) => one.row.hasUnknownOld);
			return mayBeMoved && Number(entry.receivedDate) < row.start - CLOCK_MARGIN_MS;
		}
		const head =
			entry.receivedDate || !headers ? undefined : await parseHead(headers, settings.parse);
		const received = entry.receivedDate ?? head?.receivedDate;
		if (relisting.isSuspected) {
			// Such a listing is nearly always new email, so only the Received header makes one old.
			const isOld = (received?.getTime() ?? Infinity) < row.start - SMALL_CLOCK_MARGIN_MS;
			if (isOld && !this.hasReported) ports.report(oldEmailListed());
			this.hasReported ||= isOld;
			return isOld;
		}
		const sent = head?.date && head.date.getTime() <= this.clock.now() ? head.date : undefined;
		// Email of unknown age counts as old: servers put the time on all that they receive.
		return ((received ?? sent)?.getTime() ?? 0) < row.cutOff;
	}
}
