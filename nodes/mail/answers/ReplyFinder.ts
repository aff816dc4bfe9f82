import { isDeepStrictEqual } from 'node:util';

import { digest } from '../digest';
import type { MailError } from '../errors';
import { holdsMail, listWithStatus, specialUseOf } from '../imap/list';
import type { AccountSession } from '../mailbox/AccountSession';
import { downloadBatch, downloadMails, inBatches, WITHHELD } from '../mailbox/download';
import { fetchListedHeaders } from '../mailbox/fetchListed';
import { type CursorStart, FolderCursor, withheldPause } from '../mailbox/FolderCursor';
import type { Mailbox, MailboxPlace, MailEntry } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import { accountKey, type MailboxAccount } from '../net/account';
import { parseHead } from '../parse/parseMessages';
import { isolated, type OpenWait } from './OpenWait';
import { PARSE, parse } from './replies';
import { ancestorsOf, isRequest, returnedToken, tokenOf } from './token';
import type { Wait } from './waits';

const DOWNLOAD = { maxBytes: 50 * 1024 * 1024 };
/** How far the server's clock may be behind ours. */
const CLOCK_SLACK_MS = 24 * 60 * 60 * 1000;

type Match = [open: OpenWait, token: string];

/** An email whose headers say that it answers an open request. */
interface Sighting {
	place: MailboxPlace;
	entry: MailEntry;
	matches: Match[];
	timesWithheld: number;
	notBefore: number;
}

export function accountDigest(account: MailboxAccount): string {
	return digest([accountKey(account), account.port], 16);
}

/** How far each folder goes in which an answer can lie. Where the server does not tell, from 0. */
export async function folderEnds(session: AccountSession): Promise<NonNullable<Wait['folders']>> {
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
export class ReplyFinder {
	private readonly cursors = new Map<string, FolderCursor>();
	private waits: OpenWait[] = [];
	/** By token and by Message-ID. */
	private requests = new Map<string, Match[]>();
	private readonly sightings = new Set<Sighting>();

	constructor(private readonly session: AccountSession) {}

	/** Call before each look. A wait that is new here can have been answered already. */
	lookFor(waits: OpenWait[]): void {
		const known = new Set(this.waits);
		for (const open of waits.filter((one) => !known.has(one) && one.unanswered.length > 0)) {
			for (const [folder, cursor] of this.cursors) cursor.rewind(this.startOf(open, folder));
		}
		this.waits = waits;
		this.requests = new Map();
		for (const open of waits) {
			for (const { token, messageIds } of open.unanswered) {
				for (const id of [token, ...messageIds]) {
					this.requests.set(id, [...(this.requests.get(id) ?? []), [open, token]]);
				}
			}
		}
	}

	/** Reads the headers of the folder's new email, and leaves the folder open. */
	async scan(folder: string, isLast: boolean): Promise<Mailbox> {
		const mailbox = await this.session.mailbox(folder, 'read');
		await this.cursorOf(folder).read(mailbox, (uids) => this.readHeaders(mailbox, uids), {
			isLast,
		});
		return mailbox;
	}

	/** Scans each other folder that has new email, as a rule or a trigger may have moved an answer. */
	async scanOtherFolders(isLast: boolean): Promise<void> {
		for (const [path, end] of Object.entries(await folderEnds(this.session))) {
			if (path === 'INBOX' || this.cursorOf(path).isAtEnd(end.uidValidity, end.afterUid + 1))
				continue;
			await this.scan(path, isLast).catch(unlessFolderIsGone);
		}
	}

	/** Offers each email to the waits that it may answer, oldest first. False if one had moved away. */
	async offer(isLast: boolean): Promise<boolean> {
		const arrival = ({ entry }: Sighting): number => Number(entry.receivedDate ?? 0);
		const due = [...this.sightings].filter(({ notBefore }) => isLast || notBefore <= Date.now());
		due.sort((a, b) => arrival(a) - arrival(b));
		let isComplete = true;
		while (due.length > 0) {
			const batch = firstBatch(due);
			const mails = await this.download(due[0].place, batch);
			for (const sighting of due.splice(0, batch.length)) {
				const mail = mails.find(({ entry }) => entry.uid === sighting.entry.uid);
				if (mail?.incomplete === WITHHELD) {
					sighting.notBefore = Date.now() + withheldPause(++sighting.timesWithheld);
					continue;
				}
				if (mail) await offerTo(sighting.matches, mail);
				else isComplete = false;
				this.sightings.delete(sighting);
			}
		}
		return isComplete;
	}

	private startOf({ wait }: OpenWait, folder: string): CursorStart & { since: Date } {
		const isSameAccount = wait.account === accountDigest(this.session.account);
		const end = isSameAccount ? wait.folders?.[folder] : undefined;
		return { ...end, since: new Date(wait.since - CLOCK_SLACK_MS) };
	}

	private cursorOf(folder: string): FolderCursor {
		if (!this.cursors.has(folder)) {
			const starts = this.waits.map((open) => this.startOf(open, folder));
			const cursor = new FolderCursor(starts[0]);
			for (const start of starts) cursor.rewind(start);
			this.cursors.set(folder, cursor);
		}
		return this.cursors.get(folder)!;
	}

	/** Returns the UIDs whose headers the server did not hand over. */
	private async readHeaders(mailbox: Mailbox, uids: string[]): Promise<string[]> {
		const note = (entry: MailEntry, ids: string[]): void => {
			const arrivedBy = Number(entry.receivedDate ?? Infinity) + CLOCK_SLACK_MS;
			const named = ids.flatMap((id) => this.requests.get(id) ?? []);
			const matches = named.filter(([{ wait }]) => arrivedBy >= wait.since);
			if (matches.length === 0) return;
			this.sightings.add({ place: mailbox.place, entry, matches, timesWithheld: 0, notBefore: 0 });
		};
		const bounces: MailEntry[] = [];
		const entries = await mailbox.describe(uids);
		const headless = await fetchListedHeaders(mailbox, entries, async (entry, bytes) => {
			const head = await parseHead(bytes, PARSE);
			const token = tokenOf(head);
			if (head.kind === 'bounce') bounces.push(entry);
			else if (!isRequest(head)) note(entry, token ? [token] : ancestorsOf(head));
		});
		// Only its body tells which email a bounce is about.
		for await (const mail of downloadMails(mailbox, bounces, DOWNLOAD.maxBytes)) {
			const id = returnedToken(mail.bytes) ?? (await parse(mail)).detail?.bounce?.originalMessageId;
			note(mail.entry, id ? [id] : []);
		}
		return headless.map(({ uid }) => uid);
	}

	private async download(place: MailboxPlace, entries: MailEntry[]): Promise<RawMail[]> {
		try {
			const mailbox = await this.session.mailbox(place.folder, 'read');
			if (mailbox.place.uidValidity !== place.uidValidity) return [];
			return await downloadBatch(mailbox, entries, DOWNLOAD);
		} catch (error) {
			unlessFolderIsGone(error as MailError);
			// The refusal may pass, and then the folder is read anew.
			this.cursors.delete(place.folder);
			return [];
		}
	}
}

/** Neighbours in one folder share a round trip. */
function firstBatch(sightings: Sighting[]): MailEntry[] {
	const end = sightings.findIndex(({ place }) => !isDeepStrictEqual(place, sightings[0].place));
	const entries = sightings.slice(0, end < 0 ? undefined : end).map(({ entry }) => entry);
	const [batch] = inBatches(entries, DOWNLOAD);
	return batch;
}

async function offerTo(matches: Match[], mail: RawMail): Promise<void> {
	const message = await parse(mail);
	for (const [open, token] of matches)
		await isolated(open.log, message.messageId, () => open.consider(token, mail, message));
}

/** A folder can be deleted at any time, or be listed although the account may not read it. */
function unlessFolderIsGone(error: MailError): undefined {
	if (error.code !== 'FOLDER_NOT_FOUND' && error.code !== 'COMMAND_REFUSED') throw error;
	return undefined;
}
