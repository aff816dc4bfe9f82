import type { ListResponse } from 'imapflow';

import { toMailError } from '../errors';
import { holdsMail, listFolders, specialUseOf } from '../imap/list';
import type { AccountSession } from './AccountSession';
import { findMessageIds } from './locate';
import type { MailEntry } from './mailbox';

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

async function mailFolders(connection: AccountSession): Promise<ListResponse[]> {
	return (await listFolders(await connection.imap())).filter(holdsMail);
}

/** The inbox, Sent, Archive and All Mail, as far as the account has them. */
export async function usualFolders(connection: AccountSession): Promise<string[]> {
	return withUses(await mailFolders(connection), USUAL_USES);
}

/** Lists the folders only if the first ones did not hold every email. */
async function* foldersToSearch(
	connection: AccountSession,
	first: string[],
): AsyncIterable<string> {
	if (connection.account.protocol === 'pop3') return yield 'INBOX';
	yield* new Set([...first, 'INBOX']);
	const folders = await mailFolders(connection);
	const usual = withUses(folders, USUAL_USES);
	// Gmail's own folders are labels, whose emails are all in All Mail.
	const isCovered =
		(await connection.imap()).client.isGmail && withUses(folders, ['all']).length > 0;
	const own = isCovered ? [] : folders.filter((one) => !specialUseOf(one)).map(({ path }) => path);
	const rest = [...usual, ...own.slice(0, MAX_OWN_FOLDERS), ...withUses(folders, LAST_USES)];
	yield* rest.filter((path) => path !== 'INBOX' && !first.includes(path));
}

/**
 * For each Message-ID (with its angle brackets) that is found, its copies in the first folder that
 * has it. The order is `first`, the usual folders, the account's own, then Drafts, Junk and Trash.
 */
export async function findByMessageId(
	connection: AccountSession,
	messageIds: string[],
	first: string[] = [],
): Promise<Map<string, FoundMail[]>> {
	const found = new Map<string, FoundMail[]>();
	const missing = new Set(messageIds);
	for await (const typed of foldersToSearch(connection, first)) {
		const mailbox = await connection.mailbox(typed, 'read').catch((error: unknown) => {
			// Nobody asked for this folder, so one that is gone or closed to us is passed over.
			if (!['FOLDER_NOT_FOUND', 'COMMAND_REFUSED'].includes(toMailError(error).code)) throw error;
		});
		if (!mailbox) continue;
		const { folder } = mailbox.place;
		for (const [id, entries] of await findMessageIds(mailbox, [...missing])) {
			found.set(
				id,
				entries.map((entry) => ({ folder, entry })),
			);
			missing.delete(id);
		}
		if (missing.size === 0) break;
	}
	return found;
}
