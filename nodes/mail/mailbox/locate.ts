import type { ListResponse } from 'imapflow';

import { MailError } from '../errors';
import { unlessFolderRefused } from '../imap/imapError';
import { ImapMailbox } from '../imap/ImapMailbox';
import { mailFolders, specialUseOf } from '../imap/list';
import { searchByMessageIds } from '../imap/searchMails';
import type { AccountSession } from './AccountSession';
import { fetchHeads } from './download';
import {
	isMailOfAccount,
	type Mailbox,
	type MailboxPlace,
	type MailEntry,
	mailId,
} from './mailbox';

/** Where an email is in several folders, the first of them counts. */
const USUAL_USES = ['inbox', 'sent', 'archive', 'all'];
const LAST_USES = ['drafts', 'junk', 'trash'];
/** Each folder costs two round trips for an ID that is nowhere. */
const MAX_OWN_FOLDERS = 50;

/** What a received item says of its email. A field that the item lacks is `undefined`. */
export interface Origin {
	id?: string;
	folder?: string;
	/** The node's Folder is not spelled as the item's is, so it may be another folder. */
	folderOverridden: boolean;
	messageId?: string;
}

export interface UidAddress {
	uid: string;
	/** Empty if it is not known. */
	uidValidity: string;
	/** What the item that gave the UID says of the email. */
	origin?: Origin;
}

export interface IdAddress {
	messageId: string;
	/** Where to look first, when no folder is named. */
	likelyFolder?: string;
}

export type MailAddress = UidAddress | IdAddress;

/** For each address, the email that it means (a Message-ID can mean copies), or why there is none. */
export async function locate(
	mailbox: Mailbox,
	addresses: MailAddress[],
): Promise<Array<MailEntry[] | MailError>> {
	const byUid = addresses.filter((address) => 'uid' in address);
	const entries = await mailbox.describe([...new Set(byUid.map(({ uid }) => uid))]);
	const doubtful = new Set(byUid.filter((one) => isDoubtful(mailbox, one)).map(({ uid }) => uid));
	const toConfirm = entries.filter(({ uid }) => doubtful.has(uid));
	const headed = await fetchHeads(mailbox, toConfirm);
	const entryOf = new Map(entries.map((entry) => [entry.uid, entry]));
	const headOf = new Map(headed.map(({ entry, head }) => [entry.uid, head]));
	const messageIds = addresses.flatMap((address) => ('uid' in address ? [] : address.messageId));
	const copiesOf = await findInFolder(mailbox, messageIds);

	return addresses.map((address) => {
		if (!('uid' in address)) {
			const { messageId } = address;
			return copiesOf.get(messageId) ?? emailNotFound(mailbox.place, `Message-ID ${messageId}`);
		}
		const { uid, origin } = address;
		const entry = entryOf.get(uid);
		const fault = placeFault(mailbox.place, address);
		if (fault || !entry) return fault ?? emailNotFound(mailbox.place, `UID ${uid}`);
		const agrees =
			!isDoubtful(mailbox, address) || origin!.messageId === headOf.get(uid)?.messageId;
		return agrees ? [entry] : mismatch(`UID ${uid} names another email here than the item's`);
	});
}

export function emailNotFound({ folder }: MailboxPlace, name: string): MailError {
	return new MailError('EMAIL_NOT_FOUND', `There is no email with ${name} in "${folder}"`, {
		advice: 'It may have been moved or deleted. Check the folder, or get the email again.',
	});
}

function mismatch(message: string): MailError {
	return new MailError('EMAIL_MISMATCH', message, {
		advice: "Use the credential with which the item was received, and leave 'Folder' empty.",
	});
}

function placeFault(place: MailboxPlace, address: UidAddress): MailError | undefined {
	const { uid, uidValidity, origin } = address;
	if (origin?.id && !isMailOfAccount(origin.id, place.accountKey)) {
		return mismatch(`The item with UID ${uid} was received from another account`);
	}
	// Folders can share a UIDVALIDITY, as they often do on Exchange.
	if (origin?.folderOverridden && origin.folder !== place.folder) {
		return mismatch(`The item's UID ${uid} is one of "${origin.folder}", not of "${place.folder}"`);
	}
	if (!uidValidity || uidValidity === place.uidValidity) return undefined;
	const message = `UID ${uid} belongs to UIDVALIDITY ${uidValidity}, which "${place.folder}" does not have`;
	return new MailError('UID_OUTDATED', message, {
		advice: 'The folder was rebuilt, or the item is from another account. Get the email again.',
	});
}

/** An item's ID proves the place at which it was received. Anywhere else its Message-ID must agree. */
function isDoubtful({ place }: Mailbox, { uid, origin }: UidAddress): boolean {
	return Boolean(origin?.messageId) && origin!.id !== mailId(place, uid);
}

export interface FoundMail {
	folder: string;
	entry: MailEntry;
}

function withUses(folders: ListResponse[], uses: string[]): string[] {
	return uses.flatMap((use) => folders.find((one) => specialUseOf(one) === use)?.path ?? []);
}

/** The inbox, Sent, Archive and All Mail, as far as the account has them. */
export async function usualFolders(session: AccountSession): Promise<string[]> {
	return withUses(await mailFolders(await session.imap()), USUAL_USES);
}

/** Lists the folders only if the first ones did not hold every email. */
async function* foldersToSearch(session: AccountSession, first: string[]): AsyncIterable<string> {
	if (session.account.protocol === 'pop3') return yield 'INBOX';
	yield* new Set([...first, 'INBOX']);
	const folders = await mailFolders(await session.imap());
	const usual = withUses(folders, USUAL_USES);
	// Gmail's own folders are labels, whose emails are all in All Mail.
	const isCovered = (await session.imap()).client.isGmail && withUses(folders, ['all']).length > 0;
	const own = isCovered ? [] : folders.filter((one) => !specialUseOf(one)).map(({ path }) => path);
	const rest = [...usual, ...own.slice(0, MAX_OWN_FOLDERS), ...withUses(folders, LAST_USES)];
	yield* rest.filter((path) => path !== 'INBOX' && !first.includes(path));
}

/**
 * For each Message-ID (with its angle brackets) that is found, its copies in the first folder that
 * has it. The order is `first`, the usual folders, the account's own, then Drafts, Junk and Trash.
 */
export async function findByMessageId(
	session: AccountSession,
	messageIds: string[],
	first: string[] = [],
): Promise<Map<string, FoundMail[]>> {
	const found = new Map<string, FoundMail[]>();
	const missing = new Set(messageIds);
	for await (const typed of foldersToSearch(session, first)) {
		// Nobody asked for this folder, so one that is gone or closed to us is passed over.
		const mailbox = await session.mailbox(typed, 'read').catch(unlessFolderRefused);
		if (!mailbox) continue;
		const { folder } = mailbox.place;
		for (const [id, entries] of await findInFolder(mailbox, [...missing])) {
			const copies = entries.map((entry) => ({ folder, entry }));
			found.set(id, copies);
			missing.delete(id);
		}
		if (missing.size === 0) break;
	}
	return found;
}

/** The copies of each Message-ID in this folder. The server's search only proposes candidates. */
export async function findInFolder(
	mailbox: Mailbox,
	ids: string[],
): Promise<Map<string, MailEntry[]>> {
	const copies = new Map<string, MailEntry[]>();
	if (ids.length === 0) return copies;
	const candidates =
		mailbox instanceof ImapMailbox
			? await searchByMessageIds(mailbox.session, ['Message-ID'], [...new Set(ids)])
			: await mailbox.search();
	const wanted = new Set(ids);
	for (const { entry, head } of await fetchHeads(mailbox, await mailbox.describe(candidates))) {
		if (!wanted.has(head.messageId)) continue;
		copies.set(head.messageId, [...(copies.get(head.messageId) ?? []), entry]);
	}
	return copies;
}
