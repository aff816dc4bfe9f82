import { toMailError } from '../errors';
import { downloadMails } from '../mailbox/download';
import { fetchListedHeaders } from '../mailbox/fetchListed';
import { isMailOfAccount, mailId } from '../mailbox/mailId';
import type { Dispatcher } from './Dispatcher';
import { marksOf, summaryOf } from './fingerprint';
import { type Email, type Folder, isInErrorFolder } from './ledger/Ledger';
import type { Candidate, OpenFolder } from './OldOrNew';
import { notDeliverable, withheld } from './reports';
import { LARGE_EMAIL_BYTES } from './Runs';
import { Screening } from './Screening';
import type { WatchedFolders } from './WatchedFolders';
import { type WatcherContext, WatcherPart } from './WatcherPart';

const SCREENED_AT_ONCE = 250;
/** An email on which the link breaks this often in a row is put off, so that later email flows. */
const MAX_BREAKS = 3;
const REPORT_AT_POSTPONEMENT = 3;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;

interface Listing {
	folder: Folder;
	/** The folder gets another when its UIDs lose their meaning. */
	seen: Folder['seen'];
	uids: string[];
}

/** Takes pending email from the server to the dispatcher, as fast as the workflow takes it. */
export class Intake extends WatcherPart {
	private unscreened: Listing[] = [];
	/** Of folders that are not watched for now. */
	private setAside: Listing[] = [];
	private wanted: Candidate[] = [];
	/** Emails with a row that are due for another try. */
	private readonly again = new Set<Email>();
	/** An email's entry here ends with any change to it, which voids its place in every queue. */
	private readonly current = new WeakMap<Email, Candidate>();
	/** What is left of this interval's cap. On a schedule, retries need not wait for a poll time. */
	private allowance = this.settings.maxPerInterval;
	private breaks = { uid: '', count: 0 };
	/** After a break, this many emails go one by one, as any of them can be the cause. */
	private singly = 0;

	constructor(
		context: WatcherContext,
		private readonly folders: WatchedFolders,
		private readonly dispatcher: Dispatcher,
	) {
		super(context);
	}

	get isEmpty(): boolean {
		return this.unscreened.length + this.wanted.length === 0;
	}

	/** Whether more new email can be downloaded in this interval. */
	get hasMore(): boolean {
		return this.allowance > 0 && !this.isEmpty;
	}

	get hasWork(): boolean {
		return this.takesAgain || (this.hasMore && this.dispatcher.room !== undefined);
	}

	/** How many emails wait their turn, and so have no row yet. */
	queuedIn(folder: Folder): number {
		const listings = this.unscreened.filter((one) => one.folder === folder);
		const screened = [...this.ledger.emails].filter(
			(one) => !one.key && one.folderId === folder.id,
		);
		return listings.reduce((sum, { uids }) => sum + uids.length, screened.length);
	}

	beginInterval(): void {
		this.allowance = this.settings.maxPerInterval - this.dispatcher.waiting;
	}

	noteUpdate(email: Email): void {
		this.current.delete(email);
		this.again.delete(email);
		// A displaced email is looked for if it was downloaded before. Else a check has to list it.
		const isInReach = !email.displacedAt || (email.id && !isInErrorFolder(email));
		const isDue = email.state === 'pending' && !email.dueAt && isInReach;
		if (isDue && this.folders.pathOf(email.folderId)) this.again.add(email);
	}

	/** Looks for new email in the folder, and returns how many emails the server listed. */
	async check(path: string): Promise<number> {
		const open = await this.folders.open(path);
		const { folder } = open;
		const { uids, listed } = await this.screening(open).listNew();
		this.unscreened.push(...this.setAside.filter((one) => one.folder === folder));
		this.setAside = this.setAside.filter((one) => one.folder !== folder);
		if (uids.length > 0) this.unscreened.push({ folder, seen: folder.seen, uids });
		else this.noteScreened(folder);
		return listed;
	}

	async step(): Promise<void> {
		if (this.takesAgain) await this.downloadAgain();
		else if (this.wanted.length === 0) await this.screenNext();
		else await this.downloadNext();
	}

	private get takesAgain(): boolean {
		return this.again.size > 0 && this.allowance > 0 && this.dispatcher.takesRetry;
	}

	private screening(open: OpenFolder): Screening {
		return new Screening(this.context, open, this.folders.oldOrNew);
	}

	private async screen(open: OpenFolder, emails: Email[]): Promise<Candidate[]> {
		const screened = await this.screening(open).screen(emails);
		for (const email of screened.withheld) this.putOff(email);
		for (const candidate of screened.wanted) this.current.set(candidate.email, candidate);
		return screened.wanted;
	}

	private async screenNext(): Promise<void> {
		const [{ folder, seen, uids }] = this.unscreened;
		const open = await this.folders.openIfWatched(folder.id);
		if (!open) this.setAside.push(this.unscreened[0]);
		if (!open || seen !== folder.seen) return void this.unscreened.shift();
		const emails = uids
			.slice(0, this.singly > 0 ? 1 : SCREENED_AT_ONCE)
			.map((uid): Email => ({ folderId: folder.id, uid, state: 'pending', attempts: 0 }));
		try {
			this.wanted = await this.screen(open, emails);
			this.singly -= uids.splice(0, emails.length).length;
		} catch (error) {
			if (this.brokeTooOften(error, emails)) this.putOff(emails[0]);
			// Those that were dealt with before the break must not be screened a second time.
			const left = emails.filter(({ key, state }) => !key && state === 'pending');
			uids.splice(0, emails.length, ...left.map(({ uid }) => uid));
			throw error;
		} finally {
			if (uids.length === 0) this.unscreened.shift();
		}
		this.noteScreened(folder);
	}

	private noteScreened(folder: Folder): void {
		if (!this.unscreened.some((one) => one.folder === folder))
			this.folders.oldOrNew.noteScreened(folder);
	}

	private async downloadNext(): Promise<void> {
		const { room } = this.dispatcher;
		const open = await this.folders.openIfWatched(this.wanted[0].email.folderId);
		this.wanted = this.wanted.filter((one) => open && this.current.get(one.email) === one);
		if (!open || !room) return;
		const most = this.singly > 0 ? 1 : Math.min(room.mails, this.allowance);
		let count = 0;
		for (let bytes = 0; count < Math.min(most, this.wanted.length) && bytes < room.bytes; count++) {
			const { size } = this.wanted[count].entry;
			// A large email goes alone, so that a crash during its download is its own.
			if (count > 0 && Math.max(size, this.wanted[0].entry.size) > LARGE_EMAIL_BYTES) break;
			bytes += size;
		}
		const asked = byUid(this.wanted.slice(0, count));
		try {
			await this.download(open, asked);
		} catch (error) {
			const left = [...asked.values()];
			this.wanted.splice(0, count, ...left);
			const emails = left.map(({ email }) => email);
			if (this.brokeTooOften(error, emails)) this.putOff(emails[0]);
			throw error;
		}
		this.wanted.splice(0, count);
		this.singly -= count;
	}

	private async downloadAgain(): Promise<void> {
		const [email] = this.again;
		const open = await this.folders.openIfWatched(email.folderId);
		if (!this.again.delete(email) || !open) return;
		try {
			if (email.displacedAt) return await this.downloadMoved(open, email);
			await this.download(open, byUid(await this.screen(open, [email])));
		} catch (error) {
			if (isBlocked(error)) this.noteUpdate(email);
			else this.putOff(email);
			throw error;
		}
	}

	/** The email runs again from where it lies now, and is not moved for that. */
	private async downloadMoved({ folder }: OpenFolder, email: Email): Promise<void> {
		const { finder } = this.folders;
		const found = await finder.find(email);
		if (email.state !== 'pending') return;
		this.again.delete(email);
		if (!found) {
			// A POP3 server in trouble lists too little, so there a retry waits for the sweep to decide.
			if (this.ledger.protocol === 'imap' || email.attempts === 0) finder.giveUp(email);
			return;
		}
		const candidate = { email, entry: found.entry };
		this.current.set(email, candidate);
		await this.download({ mailbox: found.mailbox, folder }, byUid([candidate]));
	}

	/** Removes from `asked`, which is by UID, each email that has come. */
	private async download(open: OpenFolder, asked: Map<string, Candidate>): Promise<void> {
		const { ledger, settings } = this;
		const [first] = asked.values();
		const { uid, size = 0 } = first?.entry ?? {};
		const isLarge = size > LARGE_EMAIL_BYTES && size <= settings.maxMessageBytes;
		if (!isLarge) return await this.take(open, asked);
		// n8n can run out of memory over a large email, and only what was written before tells of that.
		const { download } = open.folder.row;
		const tries = download?.uid === uid ? download.tries : 0;
		try {
			if (tries >= Math.max(settings.maxAttempts, 2))
				return await this.giveUpLarge(open, first, tries);
			ledger.updateFolder(open.folder, { download: { uid, tries: tries + 1 } });
			await ledger.rows.save();
			await this.take(open, asked);
		} finally {
			ledger.updateFolder(open.folder, { download: undefined });
		}
	}

	private async take(open: OpenFolder, asked: Map<string, Candidate>): Promise<void> {
		const entries = [...asked.values()].map(({ entry }) => entry);
		const screening = this.screening(open);
		const { restore } = open.folder.row;
		for await (const mail of downloadMails(open.mailbox, entries, this.settings.maxMessageBytes)) {
			const { uid } = mail.entry;
			const candidate = asked.get(uid) as Candidate;
			const { email } = candidate;
			// A server's header block can differ from the top of the whole email, and is what gets compared.
			if (!email.fingerprint) Object.assign(email, marksOf(mail.entry, mail.bytes));
			// Actions refuse an item whose ID names another account, as it does after a change of host.
			if (!email.id || !isMailOfAccount(email.id, mail.place.accountKey)) {
				// Where a restored server reuses a UID, the ID still differs from the earlier email's.
				email.id = mailId(mail.place, restore ? `${uid}/${restore}` : uid);
			}
			const isAccepted =
				email.attempts > 0 ||
				(!(await this.ports.isForWait(mail)) && (await screening.accepts(mail)));
			asked.delete(uid);
			if (isAccepted === false) this.ledger.finish(email);
			if (isAccepted === undefined) {
				// It may or may not match, so it is neither delivered nor passed over in silence.
				const reason = `The Body filter cannot be applied. ${mail.incomplete}`;
				this.giveUp(email, mail.bytes, reason, "Raise 'Max Email Size'");
			}
			if (!isAccepted) continue;
			this.allowance--;
			const isCurrent = (): boolean => this.current.get(email) === candidate;
			this.dispatcher.add({ email, mail, isCurrent });
		}
		for (const { email } of asked.values()) this.putOff(email);
	}

	private async giveUpLarge(open: OpenFolder, candidate: Candidate, tries: number): Promise<void> {
		const { email, entry } = candidate;
		let headers: Buffer = Buffer.alloc(0);
		await fetchListedHeaders(open.mailbox, [entry], (_, bytes) => void (headers = bytes));
		Object.assign(email, marksOf(entry, headers), { attempts: email.attempts + tries });
		const reason = 'n8n stopped each time that it downloaded this email';
		this.giveUp(email, headers, reason, 'Give n8n more memory');
	}

	private giveUp(email: Email, bytes: Buffer, reason: string, remedy: string): void {
		const summary = summaryOf(bytes, this.settings.parse);
		this.ledger.update(email, { state: 'givenUp', summary, reason });
		this.ports.report(notDeliverable(email, this.ledger.pathOf(email), remedy));
	}

	private brokeTooOften(error: unknown, emails: Email[]): boolean {
		if (isBlocked(error) || emails.length === 0) return false;
		const [{ uid }] = emails;
		this.singly = Math.max(this.singly, emails.length);
		this.breaks = { uid, count: this.breaks.uid === uid ? this.breaks.count + 1 : 1 };
		return this.breaks.count >= MAX_BREAKS;
	}

	private putOff(email: Email): void {
		if (email.state !== 'pending' || email.dueAt) return;
		// A relisting ends without it, and it may be from before the start.
		email.relisting ??= this.ledger.folders.get(email.folderId)?.row.relisting;
		const error = withheld(email.uid, this.ledger.pathOf(email));
		this.ledger.postpone(email, error.message, LONGEST_POSTPONEMENT_MS);
		if (email.postponements === REPORT_AT_POSTPONEMENT) this.ports.report(error);
	}
}

function byUid(candidates: Candidate[]): Map<string, Candidate> {
	return new Map(candidates.map((one) => [one.entry.uid, one]));
}

/** A block of the whole account is no fault of the email that was being asked for. */
function isBlocked(error: unknown): boolean {
	return toMailError(error).code === 'BANDWIDTH_EXCEEDED';
}
