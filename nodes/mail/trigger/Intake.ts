import { MailError, toMailError } from '../errors';
import { downloadMails } from '../mailbox/download';
import { isMailOfAccount, mailId } from '../mailbox/mailbox';
import type { Dispatcher } from './Dispatcher';
import { findEmail } from './findEmail';
import { fetchHeaders, marksOf } from './fingerprint';
import { type Email, type Folder, isInErrorFolder } from './ledger/Ledger';
import { endRelisting } from './oldOrNew';
import { LARGE_EMAIL_BYTES } from './Runs';
import { accepts, listNew, screen, uidsOf } from './screening';
import { giveUpMissing, giveUpUnread, putOff } from './setbacks';
import type { WatchedFolders } from './WatchedFolders';
import { type OpenFolder, type WatcherContext, WatcherPart } from './WatcherPart';

const SCREENED_AT_ONCE = 250;
/** An email on which the link breaks this often in a row is put off, so that later email flows. */
const MAX_BREAKS = 3;
/** Gmail lists about 250 emails at a time. */
const CLOGGED_LISTING = 200;

/**
 * Takes pending email from the server to the dispatcher, as fast as the workflow takes it. A UID is
 * queued in its folder, then screened to an email with an `entry`, and then given its `download`.
 */
export class Intake extends WatcherPart {
	/** What is left of this interval's cap. On a schedule, retries need not wait for a poll time. */
	private allowance = this.settings.maxPerInterval;
	private breaks = { uid: '', count: 0 };
	/** After a break, this many emails go one by one, as any of them can be the cause. */
	private singly = 0;
	private isClogged = false;

	constructor(
		context: WatcherContext,
		private readonly folders: WatchedFolders,
		private readonly dispatcher: Dispatcher,
	) {
		super(context);
	}

	get isEmpty(): boolean {
		return !this.nextFolder && this.wanted.length === 0;
	}

	/** Whether more new email can be downloaded in this interval. */
	get hasMore(): boolean {
		return this.allowance > 0 && !this.isEmpty;
	}

	get hasWork(): boolean {
		return (this.dispatcher.room !== undefined && this.hasMore) || this.nextRetry !== undefined;
	}

	beginInterval(): void {
		this.allowance = this.settings.maxPerInterval - this.dispatcher.waiting.length;
	}

	/** Looks for new email in the folder. */
	async check(path: string): Promise<void> {
		const now = this.clock.now();
		const open = await this.folders.open(path);
		const [listed] = await Promise.all([listNew(open), this.session.confirmAccount()]);
		endRelisting(open);
		// Stored with the next review, so that a check that finds nothing costs no write of its own.
		open.folder.row.lastCheck = now;
		if (this.isEmpty && this.dispatcher.waiting.length === 0) open.folder.row.caughtUpAt = now;
		const wasClogged = this.isClogged;
		const isFull = open.mailbox.traits.dropsRetrieved && listed >= CLOGGED_LISTING;
		this.isClogged = isFull && this.isEmpty && this.ledger.isAtRest;
		if (!this.isClogged || wasClogged) return;
		const message = `The POP3 server lists ${listed} emails that were filtered out, flagged or given up, and may hide newer ones behind them`;
		const advice = 'Delete or archive those emails in a mail program, or use IMAP.';
		this.ports.report(new MailError('LISTING_CLOGGED', message, { advice }));
	}

	async step(): Promise<void> {
		const { nextRetry, nextFolder } = this;
		const email = nextRetry ?? this.wanted[0];
		const open = await this.folders.open(email ? this.ledger.pathOf(email) : nextFolder!.row.path);
		if (!email) await this.screenNext(open);
		else if (!nextRetry) await this.downloadNext(open);
		else if (this.isDueAgain(email)) await this.downloadAgain(open, email);
	}

	private get nextFolder(): Folder | undefined {
		return [...this.folders.watched.values()].find(({ queued }) => queued.length > 0);
	}

	private get wanted(): Email[] {
		return this.folders.emailsWhere(({ entry }) => entry);
	}

	private get nextRetry(): Email | undefined {
		if (this.allowance <= 0 || this.dispatcher.retry) return undefined;
		return this.folders.emailsWhere((email) => this.isDueAgain(email))[0];
	}

	private isDueAgain(email: Email): boolean {
		if (email.state !== 'pending' || email.dueAt || email.entry || email.download) return false;
		if (!email.displacedAt) return true;
		// A POP3 server in trouble lists too little, so there a retry waits for the sweep to decide.
		if (this.ledger.protocol === 'pop3' && email.attempts > 0) return false;
		// A displaced email is looked for if it was downloaded before. Else a check has to list it.
		return email.id !== undefined && !isInErrorFolder(email);
	}

	private async screenNext(open: OpenFolder): Promise<void> {
		const { id, queued } = open.folder;
		const emails = queued
			.splice(0, this.singly > 0 ? 1 : SCREENED_AT_ONCE)
			.map((uid): Email => ({ folderId: id, uid, state: 'pending', attempts: 0 }));
		const left = (): Email[] => emails.filter(({ key, state }) => !key && state === 'pending');
		await screen(open, emails).catch((error: unknown) => {
			this.noteBreak(error, left());
			queued.unshift(...uidsOf(left()));
			throw error;
		});
		this.singly -= emails.length;
		endRelisting(open);
	}

	private async downloadNext(open: OpenFolder): Promise<void> {
		const { mails = 0, bytes = 0 } = this.dispatcher.room ?? {};
		const wanted = this.wanted.filter(({ folderId }) => folderId === open.folder.id);
		const emails: Email[] = [];
		let total = 0;
		for (const email of wanted.slice(0, this.singly > 0 ? 1 : Math.min(mails, this.allowance))) {
			// A large email goes alone, so that a crash during its download is its own.
			const isLarge = Math.max(email.entry!.size, wanted[0].entry!.size) > LARGE_EMAIL_BYTES;
			if (total >= bytes || (isLarge && emails.length > 0)) break;
			total += email.entry!.size;
			emails.push(email);
		}
		await this.download(open, emails).catch((error: unknown) => {
			const left = emails.filter(({ entry }) => entry);
			this.noteBreak(error, left);
			throw error;
		});
		this.singly -= emails.length;
	}

	private async downloadAgain(open: OpenFolder, email: Email): Promise<void> {
		try {
			if (!email.displacedAt) {
				await screen(open, [email]);
				return await this.download(open, [email]);
			}
			const found = await findEmail(this.folders, email);
			if (email.state !== 'pending') return;
			if (!found) return giveUpMissing(open, email);
			// The email runs again from where it lies now, and is not moved for that.
			email.entry = found.entry;
			await this.download({ ...open, mailbox: found.mailbox }, [email]);
		} catch (error) {
			email.entry = undefined;
			if (!isBlocked(error)) putOff(open, email);
			throw error;
		}
	}

	/** n8n can run out of memory over a large email, and only what was written before tells of that. */
	private async download(open: OpenFolder, emails: Email[]): Promise<void> {
		const { ledger, settings, mailbox, folder } = open;
		const entry = emails[0]?.entry;
		if (!entry || entry.size <= LARGE_EMAIL_BYTES || entry.size > settings.maxMessageBytes)
			return await this.take(open, emails);
		const [email] = emails;
		const tries = folder.row.download?.uid === entry.uid ? folder.row.download.tries : 0;
		try {
			ledger.updateFolder(folder, { download: { uid: entry.uid, tries: tries + 1 } });
			await ledger.rows.save();
			if (tries < Math.max(settings.maxAttempts, 2)) return await this.take(open, emails);
			const headers = (await fetchHeaders(mailbox, [entry])).get(entry) ?? Buffer.alloc(0);
			Object.assign(email, marksOf(entry, headers), { attempts: email.attempts + tries });
			const reason = 'n8n stopped each time that it downloaded this email';
			giveUpUnread(open, email, { bytes: headers, reason, remedy: 'Give n8n more memory' });
		} finally {
			ledger.updateFolder(folder, { download: undefined });
		}
	}

	private async take(open: OpenFolder, emails: Email[]): Promise<void> {
		const asked = new Map(emails.filter(({ entry }) => entry).map((one) => [one.entry!, one]));
		const { restore } = open.folder.row;
		const mails = downloadMails(open.mailbox, [...asked.keys()], this.settings.maxMessageBytes);
		for await (const mail of mails) {
			const { entry, place, bytes } = mail;
			const email = asked.get(entry)!;
			// A server's header block can differ from the top of the whole email, and is what gets compared.
			if (!email.fingerprint) Object.assign(email, marksOf(entry, bytes));
			// Actions refuse an item whose ID names another account, as it does after a change of host.
			if (!email.id || !isMailOfAccount(email.id, place.accountKey)) {
				// Where a restored server reuses a UID, the ID still differs from the earlier email's.
				email.id = mailId(place, restore ? `${entry.uid}/${restore}` : entry.uid);
			}
			const isAccepted = email.attempts > 0 || (await accepts(open, mail));
			if (!email.entry) continue;
			if (isAccepted === undefined) {
				// It may or may not match, so it is neither delivered nor passed over in silence.
				const reason = `The Body filter cannot be applied. ${mail.incomplete}`;
				giveUpUnread(open, email, { bytes, reason, remedy: "Raise 'Max Email Size'" });
			} else if (isAccepted) {
				this.allowance--;
				Object.assign(email, { entry: undefined, download: { mail, at: this.clock.now() } });
				this.dispatcher.buffer.add(email);
			} else {
				this.ledger.finish(email);
			}
		}
		for (const email of emails) if (email.entry) putOff(open, email);
	}

	private noteBreak(error: unknown, left: Email[]): void {
		if (isBlocked(error) || left.length === 0) return;
		const [{ uid }] = left;
		this.singly = Math.max(this.singly, left.length);
		this.breaks = { uid, count: this.breaks.uid === uid ? this.breaks.count + 1 : 1 };
		if (this.breaks.count >= MAX_BREAKS) putOff(this.context, left[0]);
	}
}

/** A block of the whole account is no fault of the email that was being asked for. */
function isBlocked(error: unknown): boolean {
	return toMailError(error).code === 'BANDWIDTH_EXCEEDED';
}
