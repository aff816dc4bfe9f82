import type { ListResponse } from 'imapflow';

import { MailError } from '../../errors/MailError';
import type { ImapSession } from './ImapSession';
import { folderNotFound, holdsMail, listFolders, namedFolder, serverPath } from './list';
import { folderStatus } from './status';

/** A folder that exists already is no error, so that a workflow can make sure of it on each run. */
export async function createFolder(
	session: ImapSession,
	typed: string,
): Promise<{ folder: string; created: boolean }> {
	const existing = namedFolder(session, (await listFolders(session)).filter(holdsMail), typed);
	if (existing) return { folder: existing.path, created: false };
	const folder = serverPath(session, typed);
	const { created } = await session.run(`create "${folder}"`, (client) =>
		client.mailboxCreate(folder),
	);
	return { folder, created };
}

export async function renameFolder(
	session: ImapSession,
	typed: string,
	newTyped: string,
): Promise<{ folder: string; previousFolder: string }> {
	const { folder, subfolders, others } = await changeableFolder(session, typed);
	const newPath = serverPath(session, newTyped);
	if (namedFolder(session, others, newTyped)) {
		throw new MailError('FOLDER_EXISTS', `There is a folder named "${newPath}" already`, {
			advice: 'Choose another name, or move the emails instead.',
		});
	}
	await session.run(`rename "${folder.path}"`, async (client) => {
		await client.mailboxRename(folder.path, newPath);
		// Subscriptions keep the old names (RFC 9051, 6.3.6), and mail programs show only those.
		for (const { path } of [folder, ...subfolders].filter(({ subscribed }) => subscribed)) {
			await client.mailboxSubscribe(newPath + path.slice(folder.path.length));
			await client.mailboxUnsubscribe(path);
		}
		return true;
	});
	return { folder: newPath, previousFolder: folder.path };
}

export async function deleteFolder(
	session: ImapSession,
	typed: string,
	{ withMail }: { withMail: boolean },
): Promise<{ folder: string; emails: number }> {
	const { folder, subfolders } = await changeableFolder(session, typed);
	const { path } = folder;
	// Some servers would take the subfolders along, mail and all.
	if (subfolders.length > 0) {
		throw new MailError('FOLDER_NOT_EMPTY', `The folder "${path}" has subfolders`, {
			advice: `Delete them first, such as "${subfolders[0].path}".`,
		});
	}
	const emails = holdsMail(folder)
		? (await folderStatus(session, path, { messages: true })).messages!
		: 0;
	if (emails !== 0 && !withMail) {
		throw new MailError('FOLDER_NOT_EMPTY', `The folder "${path}" holds email (${emails})`, {
			advice: "Move the email away first, or turn on 'Delete Emails Too'.",
		});
	}
	await session.run(`delete "${path}"`, async (client) => {
		await client.mailboxDelete(path);
		if (folder.subscribed) await client.mailboxUnsubscribe(path);
		return true;
	});
	return { folder: path, emails };
}

/** Takes no near match, as what follows cannot be undone. */
async function changeableFolder(
	session: ImapSession,
	typed: string,
): Promise<{ folder: ListResponse; subfolders: ListResponse[]; others: ListResponse[] }> {
	const folders = await listFolders(session);
	const folder = namedFolder(session, folders, typed);
	if (!folder) throw folderNotFound(typed, folders);
	// RENAME would move all its mail away (RFC 9051, 6.3.6).
	if (folder.path === 'INBOX') {
		throw new MailError('INVALID_SETTING', 'INBOX cannot be renamed or deleted', {
			advice: 'Choose another folder.',
		});
	}
	const others = folders.filter((other) => other !== folder);
	const subfolders = others.filter(({ path }) => path.startsWith(folder.path + folder.delimiter));
	return { folder, subfolders, others };
}
