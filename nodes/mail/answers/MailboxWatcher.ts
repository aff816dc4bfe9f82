import { systemClock } from '../async';
import { digest } from '../digest';
import type { MailError } from '../errors';
import { unlessFolderRefused } from '../imap/imapError';
import { holdsMail, listWithStatus, specialUseOf } from '../imap/list';
import { AccountSession } from '../mailbox/AccountSession';
import { downloadBatch, fetchListed, inBatches, WITHHELD } from '../mailbox/download';
import { FolderCursor } from '../mailbox/FolderCursor';
import { Follower } from '../mailbox/Follower';
import type { Mailbox, MailboxPlace, MailEntry, RawMail } from '../mailbox/mailbox';
import { Outage } from '../mailbox/Outage';
import { accountKey, type ConnectionContext, type MailboxAccount } from '../net/account';
import { parseHead, parseOne } from '../parse/parseMessages';
import { isolated, type Log, type OpenWait } from './OpenWait';
import { PARSE } from './replies';
import { answeredIds, returnedToken } from './token';
import type { FolderEnds, Wait } from './waits';

/** The server tells of new email only in the inbox. The other folders are checked this often. */
const ALL_FOLDERS_MS = { whenQuiet: 60_000, afterNews: 2000 };
/** For a server without IDLE. */
const POLL_MS = 3000;
const DOWNLOAD = { maxBytes: 50 * 1024 * 1024 };
/** How far the server's clock may be behind ours. */
const CLOCK_SLACK_MS = 24 * 60 * 60 * 1000;

export interface WatcherHost {
	/** Reads the credential that these waits share. */
	readAccount(waits: Wait[]): Promise<MailboxAccount>;
	context: ConnectionContext;
	log: Log;
}

/** A bounce, or an email whose headers name an open request, that is yet to be downloaded. */
interface Candidate {
	place: MailboxPlace;
	entry: MailEntry;
	wasWithheld?: boolean;
}

type Match = [open: OpenWait, token: string];

export function accountDigest(account: MailboxAccount): string {
	return digest([accountKey(account), account.port], 16);
}

/** How far each folder goes in which an answer can lie. Where the server does not tell, from 0. */
export async function folderEnds(session: AccountSession): Promise<FolderEnds> {
	const folders = await listWithStatus(await session.imap(), { uidNext: true, uidValidity: true });
	return Object.fromEntries(
		folders
			.filter((one) => holdsMail(one) && !['sent', 'drafts'].includes(specialUseOf(one)))
			.map(({ path, status }) => [
				path,
				{ uidValidity: String(status?.uidValidity), afterUid: (status?.uidNext ?? 1) - 1 },
			]),
	);
}

/**
 * Finds the answers to all open waits of one mailbox. It reads each new email's headers and matches
 * them here, as servers search headers unreliably. It changes nothing in the mailbox.
 */
export class MailboxWatcher {
	readonly follower: Follower;
	readonly outage: Outage;
	private readonly session: AccountSession;
	private readonly cursors = new Map<string, FolderCursor>();
	private readonly candidates = new Set<Candidate>();
	/** Those of the current look. */
	private waits: OpenWait[] = [];
	/** Their unanswered requests, by token and by Message-ID. */
	private requests = new Map<string, Match[]>();
	private allFoldersAt = 0;

	/** Watches until its follower is over. `assigned` is never empty. */
	constructor(
		private readonly host: WatcherHost,
		private assigned: OpenWait[],
	) {
		const { log, context } = host;
		const report = ({ message }: Error): void =>
			log('warn', `The mailbox cannot be read: ${message}`);
		this.outage = new Outage({ clock: systemClock, report, log });
		const readAccount = (): Promise<MailboxAccount> =>
			host.readAccount(this.assigned.map(({ wait }) => wait));
		this.session = new AccountSession(readAccount, context, { dedicated: true });
		this.follower = new Follower(this.session);
		const onFailure = (error: MailError): number =>
			this.follower.isOver ? 0 : this.outage.note(error);
		void this.follower
			.follow({ step: () => this.look(), onFailure })
			.then(() => this.session.abort());
	}

	watch(waits: OpenWait[]): void {
		this.assigned = waits;
		this.follower.wake();
	}

	private async look(): Promise<void> {
		const { session } = this;
		const startedAt = Date.now();
		const account = accountDigest(await session.confirmAccount());
		this.takeWaits();
		const isLast = startedAt >= this.nextDue;
		const looksEverywhere = isLast || startedAt >= this.allFoldersAt;

		const inbox = await this.scan('INBOX', isLast);
		if (looksEverywhere) await this.scanOtherFolders(isLast);
		if (!(await this.readCandidates(looksEverywhere))) this.allFoldersAt = 0;
		else if (looksEverywhere) {
			for (const open of this.waits) open.looked = { at: startedAt, account };
			this.allFoldersAt = Date.now() + ALL_FOLDERS_MS.whenQuiet;
		}
		this.outage.end();

		const pollAt = inbox.traits.notifies ? Infinity : Date.now() + POLL_MS;
		const until = Math.min(this.allFoldersAt, this.nextDue, pollAt);
		// A trigger can move new email away before we have seen it.
		if (!(await this.follower.rest(until, 'INBOX')) || (await session.imap()).announced) {
			this.allFoldersAt = Math.min(this.allFoldersAt, Date.now() + ALL_FOLDERS_MS.afterNews);
		}
	}

	/** The next time at which a wait needs a look in all folders, before a reminder or its end. */
	private get nextDue(): number {
		return this.waits
			.filter(({ isReady }) => !isReady)
			.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), Infinity);
	}

	private takeWaits(): void {
		const known = new Set(this.waits);
		this.waits = this.assigned;
		this.requests = new Map();
		for (const open of this.waits) {
			for (const [token, ids] of open.unanswered) {
				for (const id of ids)
					this.requests.set(id, [...(this.requests.get(id) ?? []), [open, token]]);
			}
			if (known.has(open) || open.unanswered.size === 0) continue;
			// A wait that is new here can have been answered already.
			for (const [folder, cursor] of this.cursors) cursor.rewind(this.startOf(open.wait, folder));
		}
	}

	private startOf({ account, folders, since }: Wait, folder: string): { since: Date } {
		const end = account === accountDigest(this.session.account) ? folders?.[folder] : undefined;
		return { ...end, since: new Date(since - CLOCK_SLACK_MS) };
	}

	private cursorOf(folder: string): FolderCursor {
		if (!this.cursors.has(folder)) {
			const starts = this.waits.map(({ wait }) => this.startOf(wait, folder));
			const cursor = new FolderCursor(starts[0]);
			for (const start of starts) cursor.rewind(start);
			this.cursors.set(folder, cursor);
		}
		return this.cursors.get(folder)!;
	}

	/** Reads the headers of the folder's new email, and leaves the folder open. */
	private async scan(folder: string, isLast: boolean): Promise<Mailbox> {
		const mailbox = await this.session.mailbox(folder, 'read');
		const noteCandidate = async (entry: MailEntry, bytes: Buffer): Promise<void> => {
			const head = await parseHead(bytes, PARSE);
			// Only its body tells which email a bounce is about.
			if (head.kind === 'bounce' || this.matches(answeredIds(head), entry).length > 0)
				this.candidates.add({ place: mailbox.place, entry });
		};
		const readHeaders = async (uids: string[]): Promise<string[]> => {
			const entries = await mailbox.describe(uids);
			const withheld = await fetchListed(mailbox, entries, noteCandidate);
			return withheld.map(({ uid }) => uid);
		};
		await this.cursorOf(folder).read(mailbox, readHeaders, { isLast });
		return mailbox;
	}

	/** Scans each other folder that has new email, as a rule or a trigger may have moved an answer. */
	private async scanOtherFolders(isLast: boolean): Promise<void> {
		for (const [path, end] of Object.entries(await folderEnds(this.session))) {
			if (path === 'INBOX' || this.cursorOf(path).isAtEnd(end.uidValidity, end.afterUid + 1))
				continue;
			await this.scan(path, isLast).catch(unlessFolderRefused);
		}
	}

	private matches(ids: string[], { receivedDate }: MailEntry): Match[] {
		const arrivedBy = Number(receivedDate ?? Infinity) + CLOCK_SLACK_MS;
		const named = ids.flatMap((id) => this.requests.get(id) ?? []);
		return named.filter(([{ wait }]) => arrivedBy >= wait.since);
	}

	/** Oldest first, whatever their folders. Returns false if one had moved away. */
	private async readCandidates(alsoWithheld: boolean): Promise<boolean> {
		const due = [...this.candidates].filter(({ wasWithheld }) => alsoWithheld || !wasWithheld);
		due.sort((a, b) => Number(a.entry.receivedDate ?? 0) - Number(b.entry.receivedDate ?? 0));
		let isComplete = true;
		while (due.length > 0) {
			const batch = firstBatch(due);
			const mails = await this.download(due[0].place, batch);
			for (const candidate of due.splice(0, batch.length)) {
				const mail = mails.find(({ entry }) => entry.uid === candidate.entry.uid);
				candidate.wasWithheld = mail?.incomplete === WITHHELD;
				if (candidate.wasWithheld) continue;
				if (mail) await this.offer(mail);
				else isComplete = false;
				this.candidates.delete(candidate);
			}
		}
		return isComplete;
	}

	private async download(place: MailboxPlace, entries: MailEntry[]): Promise<RawMail[]> {
		try {
			const mailbox = await this.session.mailbox(place.folder, 'read');
			if (mailbox.place.uidValidity !== place.uidValidity) return [];
			return await downloadBatch(mailbox, entries, DOWNLOAD);
		} catch (error) {
			unlessFolderRefused(error as MailError);
			// The refusal may pass, and then the folder is read anew.
			this.cursors.delete(place.folder);
			return [];
		}
	}

	private async offer(mail: RawMail): Promise<void> {
		const message = await parseOne(mail.bytes, PARSE);
		const ids =
			message.kind === 'bounce'
				? [returnedToken(mail.bytes) ?? message.detail?.bounce?.originalMessageId ?? '']
				: answeredIds(message);
		for (const [open, token] of this.matches(ids, mail.entry))
			await isolated(this.host.log, message.messageId, () => open.consider(token, mail, message));
	}
}

/** Neighbours in one folder share a round trip. */
function firstBatch(candidates: Candidate[]): MailEntry[] {
	const end = candidates.findIndex(({ place }) => place !== candidates[0].place);
	const entries = candidates.slice(0, end < 0 ? undefined : end).map(({ entry }) => entry);
	const [batch] = inBatches(entries, DOWNLOAD);
	return batch;
}
