import { downloadMails } from '../mailbox/download';
import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import type { Dispatcher, Room } from './Dispatcher';
import type { FolderLedger } from './ledger/folderLedger';
import type { TriggerPorts } from './ports';
import { withheld } from './reports';
import type { Retries, Retry } from './Retries';
import { describeListed, screen } from './screening';
import type { TriggerSettings } from './triggerSettings';

const SCREENED_AT_ONCE = 250;
/** A mail on which the session breaks this often in a row is set aside, so that later mail flows. */
const MAX_BREAKS = 3;
const REPORT_AT_FAILED_DOWNLOAD = 3;

/** Takes open mail from the server to the dispatcher, as fast as the workflow takes it. */
export class Intake {
	private unscreened: string[] = [];
	private wanted: MailEntry[] = [];
	/** What is left of this interval's cap. */
	private allowance = 0;
	private breaks = { uid: '', count: 0 };
	/** After a break, this many mails go one by one, as any of them can be the cause. */
	private singly = 0;

	constructor(
		private readonly ledger: FolderLedger,
		private readonly retries: Retries,
		private readonly dispatcher: Dispatcher,
		private readonly settings: TriggerSettings,
		private readonly ports: TriggerPorts,
	) {}

	get isEmpty(): boolean {
		return this.unscreened.length + this.wanted.length === 0;
	}

	/** Whether more new mail can be downloaded in this interval. */
	get hasMore(): boolean {
		return this.allowance > 0 && !this.isEmpty;
	}

	/** When `step` next has something to do, unless mail arrives or an execution ends. */
	get dueAt(): number {
		if (this.hasMore && this.dispatcher.room) return 0;
		return this.allowance > 0 && this.dispatcher.takesRetry ? this.retries.nextDueAt : Infinity;
	}

	beginInterval(): void {
		this.allowance = this.settings.maxPerInterval - this.dispatcher.waiting;
	}

	add(uid: string): void {
		this.unscreened.push(uid);
	}

	async step(mailbox: Mailbox): Promise<void> {
		const retry = this.dispatcher.takesRetry ? this.retries.takeDue() : undefined;
		const { room } = this.dispatcher;
		if (retry) await this.downloadAgain(mailbox, retry);
		else if (this.wanted.length === 0) await this.screenNext(mailbox);
		else if (room) await this.downloadNext(mailbox, room);
	}

	private async screenNext(mailbox: Mailbox): Promise<void> {
		const uids = this.unscreened.slice(0, this.singly > 0 ? 1 : SCREENED_AT_ONCE);
		try {
			const screened = await screen(mailbox, uids, this.ledger, this.settings);
			this.wanted = screened.wanted;
			for (const uid of screened.withheld) this.setAside(mailbox, firstTry(uid));
		} catch (error) {
			this.singly = Math.max(this.singly, uids.length);
			if (this.brokeTooOften(uids[0]))
				this.setAside(mailbox, firstTry(this.unscreened.shift() as string));
			throw error;
		}
		this.unscreened.splice(0, uids.length);
		this.singly -= uids.length;
	}

	private async downloadNext(mailbox: Mailbox, room: Room): Promise<void> {
		const asked = new Set<string>();
		const most = this.singly > 0 ? 1 : Math.min(room.mails, this.allowance);
		let bytes = 0;
		for (const { uid, size } of this.wanted) {
			if (asked.size >= most || bytes >= room.bytes) break;
			asked.add(uid);
			bytes += size;
		}
		const done = new Set<string>();
		try {
			const entries = this.wanted.slice(0, asked.size);
			for await (const mail of downloadMails(mailbox, entries, this.settings.maxMessageBytes)) {
				asked.delete(mail.entry.uid);
				done.add(mail.entry.uid);
				this.singly--;
				this.allowance--;
				this.dispatcher.add({ mail, attempt: 1 });
			}
		} catch (error) {
			const [next] = asked;
			this.singly = Math.max(this.singly, asked.size);
			asked.clear();
			if (next !== undefined && this.brokeTooOften(next)) asked.add(next);
			throw error;
		} finally {
			for (const uid of asked) this.setAside(mailbox, firstTry(uid));
			this.wanted = this.wanted.filter(({ uid }) => !done.has(uid) && !asked.has(uid));
		}
	}

	private async downloadAgain(mailbox: Mailbox, retry: Retry): Promise<void> {
		let isDone = false;
		try {
			// A mail that has run before may since have been read, and must not be filtered out for it.
			const screened = await (retry.failedAttempts > 0
				? describeListed(mailbox, [retry.uid], this.ledger)
				: screen(mailbox, [retry.uid], this.ledger, this.settings));
			isDone = screened.wanted.length + screened.withheld.length === 0;
			for await (const mail of downloadMails(
				mailbox,
				screened.wanted,
				this.settings.maxMessageBytes,
			)) {
				isDone = true;
				this.allowance--;
				this.dispatcher.add({ mail, attempt: retry.failedAttempts + 1 });
			}
		} finally {
			if (!isDone) this.setAside(mailbox, retry);
		}
	}

	private brokeTooOften(uid: string): boolean {
		this.breaks = { uid, count: this.breaks.uid === uid ? this.breaks.count + 1 : 1 };
		return this.breaks.count >= MAX_BREAKS;
	}

	private setAside(mailbox: Mailbox, retry: Retry): void {
		if (retry.failedDownloads + 1 === REPORT_AT_FAILED_DOWNLOAD) {
			this.ports.report(withheld(retry.uid, mailbox.place.folder));
		}
		this.retries.afterFailedDownload(retry);
	}
}

function firstTry(uid: string): Retry {
	return { uid, failedAttempts: 0, failedDownloads: 0 };
}
