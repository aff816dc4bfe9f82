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
import type { OpenWait } from './OpenWait';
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
	private sightings: Sighting[] = [];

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
		const due = this.sightings.filter(({ notBefore }) => isLast || notBefore <= Date.now());
		const done = new Set<Sighting>();
		let isComplete = true;
		for await (const [sighting, mail] of this.download(
			due.sort((a, b) => arrival(a) - arrival(b)),
		)) {
			if (mail?.incomplete === WITHHELD) {
				sighting.notBefore = Date.now() + withheldPause(++sighting.timesWithheld);
				continue;
			}
			done.add(sighting);
			isComplete &&= mail !== undefined;
			const message = mail && (await parse(mail));
			for (const [open, token] of message ? sighting.matches : [])
				await open.consider(token, mail!, message!);
		}
		this.sightings = this.sightings.filter((one) => !done.has(one));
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
			const matches = ids
				.flatMap((id) => this.requests.get(id) ?? [])
				.filter(([{ wait }]) => !isOlder(entry, wait.since));
			if (matches.length === 0) return;
			this.sightings.push({ place: mailbox.place, entry, matches, timesWithheld: 0, notBefore: 0 });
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

	/** In the order given. Neighbours in one folder share a round trip. */
	private async *download(sightings: Sighting[]): AsyncIterable<[Sighting, RawMail | undefined]> {
		for (let next = 0; next < sightings.length;) {
			const { place } = sightings[next];
			const entries: MailEntry[] = [];
			for (let at = next; isSamePlace(sightings[at]?.place, place); at++) {
				entries.push(sightings[at].entry);
			}
			for (const batch of inBatches(entries, DOWNLOAD)) {
				const mails = await this.downloadFrom(place, batch);
				for (const { uid } of batch) {
					yield [sightings[next++], mails.find(({ entry }) => entry.uid === uid)];
				}
			}
		}
	}

	private async downloadFrom(place: MailboxPlace, entries: MailEntry[]): Promise<RawMail[]> {
		try {
			const mailbox = await this.session.mailbox(place.folder, 'read');
			return isSamePlace(mailbox.place, place)
				? await downloadBatch(mailbox, entries, DOWNLOAD)
				: [];
		} catch (error) {
			unlessFolderIsGone(error as MailError);
			// The refusal may pass, and then the folder is read anew.
			this.cursors.delete(place.folder);
			return [];
		}
	}
}

function isSamePlace(one: MailboxPlace | undefined, other: MailboxPlace): boolean {
	return one?.folder === other.folder && one.uidValidity === other.uidValidity;
}

function isOlder({ receivedDate }: MailEntry, time: number): boolean {
	return receivedDate !== undefined && receivedDate.getTime() < time - CLOCK_SLACK_MS;
}

/** A folder can be deleted at any time, or be listed although the account may not read it. */
function unlessFolderIsGone(error: MailError): undefined {
	if (error.code !== 'FOLDER_NOT_FOUND' && error.code !== 'COMMAND_REFUSED') throw error;
	return undefined;
}
