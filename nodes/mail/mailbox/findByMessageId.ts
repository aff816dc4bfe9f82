import type { ListResponse } from 'imapflow';

import type { MailError } from '../errors';
import { isFolderRefusal } from '../imap/imapError';
import { ImapMailbox } from '../imap/ImapMailbox';
import { mailFolders, specialUseOf } from '../imap/list';
import { searchByMessageIds } from '../imap/searchByIds';
import type { AccountSession } from './AccountSession';
import { fetchHeads } from './fetchHeads';
import type { Mailbox, MailEntry } from './mailbox';

/** Where an email is in several folders, the first of them counts. */
const USUAL_USES = ['inbox', 'sent', 'archive', 'all'];
const LAST_USES = ['drafts', 'junk', 'trash'];
/** Each folder costs two round trips for an ID that is nowhere. */
const MAX_OWN_FOLDERS = 50;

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
		const mailbox = await session.mailbox(typed, 'read').catch((error: MailError) => {
			// Nobody asked for this folder, so one that is gone or closed to us is passed over.
			if (!isFolderRefusal(error)) throw error;
		});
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
