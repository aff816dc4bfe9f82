import type { MailError } from '../errors';
import { ImapMailbox } from '../imap/ImapMailbox';
import type { ImapSession } from '../imap/ImapSession';
import { holdsMail, listWithStatus, specialUseOf } from '../imap/list';
import { selectFolder } from '../imap/select';
import { downloadBatch, downloadMails, inBatches, WITHHELD } from '../mailbox/download';
import { fetchListedHeaders } from '../mailbox/fetchListed';
import type { Mailbox, MailboxPlace, MailEntry } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import type { Message } from '../message';
import { parseHead, parseMessages } from '../parse/parseMessages';
import type { OpenWait } from './OpenWait';
import { answeredIds, returnedToken } from './token';
import type { Request } from './waits';

const PARSE = { encoding: 'auto', preferMessageEncoding: true, detailed: true };
const DOWNLOAD = { maxBytes: 50 * 1024 * 1024 };
/** How far the server's clock may be behind ours. */
const CLOCK_SLACK_MS = 24 * 60 * 60 * 1000;
/** An email that answers no known request is kept in mind this long, for waits that begin later. */
const REMEMBERED_MS = 60 * 60 * 1000;
const WITHHELD_PAUSE_MS = 60_000;

type Match = [OpenWait, Request];

/** How far a folder has been read. */
interface Cursor {
	uidValidity: string;
	lastUid: number;
	/** The UIDs up to there whose headers the server did not hand over. */
	withheld: string[];
}

/** An email whose headers say that it answers something. */
interface Sighting {
	place: MailboxPlace;
	entry: MailEntry;
	ids: string[];
	seenAt: number;
	notBefore?: number;
	/** The waits that have already considered it. */
	offeredTo: Set<OpenWait>;
}

/**
 * Finds the answers to all open waits of one mailbox. It reads each new email's headers once and
 * matches them here, as servers search headers unreliably. It changes nothing in the mailbox.
 */
export class ReplyFinder {
	private readonly cursors = new Map<string, Cursor>();
	private sightings: Sighting[] = [];
	/** Email that arrived from this time on is read. */
	private since = Infinity;
	/** Email that was seen before this time may have been forgotten. */
	private forgottenUpTo = 0;
	private readonly known = new WeakSet<OpenWait>();
	private selected?: ImapMailbox;

	/** Whether the last folder that was opened is this one. */
	isOpen(mailbox: Mailbox): boolean {
		return this.selected === mailbox;
	}

	/** Starts afresh, and says so, if a new wait's answer can be among email that was passed over. */
	cover(waits: OpenWait[]): boolean {
		// Waits that begin together are listed in any order, which the slack for the clock allows for.
		const coveredFrom = Math.max(this.since - REMEMBERED_MS, this.forgottenUpTo);
		const isCovered = waits.every((open) => this.known.has(open) || open.wait.since >= coveredFrom);
		for (const open of waits) this.known.add(open);
		if (isCovered) return false;
		this.since = waits.reduce((earliest, { wait }) => Math.min(earliest, wait.since), Infinity);
		this.forgottenUpTo = 0;
		this.cursors.clear();
		this.sightings = [];
		this.selected = undefined;
		return true;
	}

	/** Reads the headers of the folder's new email, and leaves the folder open. */
	async scan(session: ImapSession, folder: string): Promise<Mailbox> {
		const mailbox = await this.open(session, folder);
		const { place, nextUid = 1 } = mailbox;
		const cursor = this.cursors.get(folder);
		const { lastUid: afterUid = 0, withheld: unread = [] } =
			cursor?.uidValidity === place.uidValidity ? cursor : {};
		const since = new Date(this.since - CLOCK_SLACK_MS);
		const uids = await mailbox.search(afterUid > 0 ? { afterUid } : { since });
		const listed = await mailbox.describe([...unread, ...uids]);
		const entries = listed.filter((entry) => !isOlder(entry, this.since));

		const found: Sighting[] = [];
		const bounces: MailEntry[] = [];
		const note = (entry: MailEntry, ids: string[]): void => {
			if (ids.length > 0)
				found.push({ place, entry, ids, seenAt: Date.now(), offeredTo: new Set() });
		};
		const headless = await fetchListedHeaders(mailbox, entries, async (entry, bytes) => {
			const head = await parseHead(bytes, PARSE);
			if (head.kind === 'bounce') bounces.push(entry);
			else note(entry, answeredIds(head));
		});
		// Only its body tells which email a bounce is about.
		for await (const mail of downloadMails(mailbox, bounces, DOWNLOAD.maxBytes)) {
			const id = returnedToken(mail.bytes) ?? (await parse(mail)).detail?.bounce?.originalMessageId;
			note(mail.entry, id ? [id] : []);
		}
		this.sightings = this.sightings.concat(found);
		const lastUid = Math.max(afterUid, nextUid - 1, Number(uids.at(-1) ?? 0));
		const withheld = headless.map(({ uid }) => uid);
		this.cursors.set(folder, { uidValidity: place.uidValidity, lastUid, withheld });
		return mailbox;
	}

	/** Scans each other folder that has new email, as a rule or a trigger may have moved an answer. */
	async scanOtherFolders(session: ImapSession): Promise<void> {
		const folders = await listWithStatus(session, { uidNext: true, uidValidity: true });
		for (const folder of folders.filter(holdsMail)) {
			const { path, status } = folder;
			if (path === 'INBOX' || ['sent', 'drafts'].includes(specialUseOf(folder))) continue;
			const {
				uidValidity = String(status?.uidValidity),
				lastUid = 0,
				withheld = [],
			} = this.cursors.get(path) ?? {};
			const isUnchanged =
				String(status?.uidValidity) === uidValidity && status?.uidNext === lastUid + 1;
			if (isUnchanged && withheld.length === 0) continue;
			await this.scan(session, path).catch(unlessFolderIsGone);
		}
	}

	/** Offers each email to the waits that it may answer, oldest first. False if one had moved away. */
	async offer(session: ImapSession, waits: OpenWait[]): Promise<boolean> {
		const requestsById = indexRequests(waits);
		const arrival = ({ entry }: Sighting): number => Number(entry.receivedDate ?? 0);
		const due = new Map<Sighting, Match[]>();
		for (const sighting of this.sightings.sort((a, b) => arrival(a) - arrival(b))) {
			const matches = sighting.ids
				.flatMap((id) => requestsById.get(id) ?? [])
				.filter(([open]) => !sighting.offeredTo.has(open))
				.filter(([open]) => !isOlder(sighting.entry, open.wait.since));
			// The pause after a withheld email ends early for the last look.
			const notBefore = sighting.notBefore ?? 0;
			const isDue = matches.some(([{ dueAt }]) => Date.now() >= Math.min(notBefore, dueAt));
			if (isDue) due.set(sighting, matches);
		}

		const gone = new Set<Sighting>();
		for await (const [sighting, mail] of this.download(session, [...due.keys()])) {
			if (!mail) gone.add(sighting);
			else if (mail.incomplete === WITHHELD) sighting.notBefore = Date.now() + WITHHELD_PAUSE_MS;
			else {
				const [matches, message] = [due.get(sighting)!, await parse(mail)];
				for (const [open, request] of matches) await open.consider(request, mail, message);
				for (const [open] of matches) sighting.offeredTo.add(open);
			}
		}
		const forgottenUpTo = (this.forgottenUpTo = Date.now() - REMEMBERED_MS);
		this.sightings = this.sightings.filter((one) => one.seenAt > forgottenUpTo && !gone.has(one));
		return gone.size === 0;
	}

	/** In the order given. Neighbours in one folder share a round trip. */
	private async *download(
		session: ImapSession,
		sightings: Sighting[],
	): AsyncIterable<[Sighting, RawMail | undefined]> {
		for (let next = 0; next < sightings.length;) {
			const { place } = sightings[next];
			const entries: MailEntry[] = [];
			for (let at = next; isSamePlace(sightings[at]?.place, place); at++) {
				entries.push(sightings[at].entry);
			}
			for (const batch of inBatches(entries, DOWNLOAD)) {
				const mails = await this.downloadFrom(session, place, batch);
				for (const { uid } of batch) {
					yield [sightings[next++], mails.find(({ entry }) => entry.uid === uid)];
				}
			}
		}
	}

	private async downloadFrom(
		session: ImapSession,
		place: MailboxPlace,
		entries: MailEntry[],
	): Promise<RawMail[]> {
		try {
			const mailbox = await this.open(session, place.folder);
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

	private async open(session: ImapSession, folder: string): Promise<ImapMailbox> {
		if (this.selected?.session === session && this.selected.place.folder === folder) {
			return this.selected;
		}
		this.selected = undefined;
		const place = await selectFolder(session, folder, { readOnly: true });
		return (this.selected = new ImapMailbox(session, place));
	}
}

function indexRequests(waits: OpenWait[]): Map<string, Match[]> {
	const index = new Map<string, Match[]>();
	for (const open of waits) {
		for (const request of open.unanswered) {
			for (const id of [request.token, ...request.messageIds]) {
				index.set(id, [...(index.get(id) ?? []), [open, request]]);
			}
		}
	}
	return index;
}

function isSamePlace(one: MailboxPlace | undefined, other: MailboxPlace): boolean {
	return one?.folder === other.folder && one.uidValidity === other.uidValidity;
}

function isOlder({ receivedDate }: MailEntry, time: number): boolean {
	return receivedDate !== undefined && receivedDate.getTime() < time - CLOCK_SLACK_MS;
}

async function parse({ bytes }: RawMail): Promise<Message> {
	let parsed!: Message;
	for await (parsed of parseMessages([bytes], PARSE));
	return parsed;
}

/** A folder can be deleted at any time, or be listed although the account may not read it. */
function unlessFolderIsGone(error: MailError): undefined {
	if (error.code !== 'FOLDER_NOT_FOUND' && error.code !== 'COMMAND_REFUSED') throw error;
	return undefined;
}
