import type { ListResponse } from 'imapflow';

import { MailError } from '../errors';
import type { ImapSession } from './ImapSession';
import {
	folderNotFound,
	folderStatus,
	foldPath,
	holdsMail,
	listFolders,
	meantFolders,
	namedFolder,
	serverPath,
	withFolder,
} from './list';

/** Makes a change that has passed its checks. */
export type Change<Result> = () => Promise<Result>;

/**
 * A folder that exists already is no error, so that a workflow can make sure of it on each run. That
 * goes for any folder that the path finds, as a new `invoices` would take the emails of `Invoices`.
 */
export async function prepareCreate(
	session: ImapSession,
	typed: string,
	field = 'Path',
): Promise<Change<{ folder: string; created: boolean }>> {
	const folders = await listFolders(session);
	const existing = meantFolders(session, folders.filter(holdsMail), typed);
	if (existing.length > 1) throw folderNotFound(typed, existing, field);
	if (existing.length === 1) return async () => ({ folder: existing[0].path, created: false });
	const folder = newPathOf(session, folders, typed);
	return () =>
		session.run(`create "${folder}"`, async (client) => {
			const { created } = await client.mailboxCreate(folder);
			return { folder, created };
		});
}

export async function prepareRename(
	session: ImapSession,
	typed: string,
	newTyped: string,
): Promise<Change<{ folder: string; previousFolder: string }>> {
	const { folder, subfolders, others } = await changeableFolder(session, typed);
	const newPath = newPathOf(session, others, newTyped);
	const [twin] = meantFolders(session, others, newTyped);
	if (twin) {
		throw new MailError('FOLDER_EXISTS', `'New Path' means "${twin.path}", which exists already`, {
			advice: 'Choose another name, or move the emails instead.',
		});
	}
	const subscribed = [folder, ...subfolders].filter((one) => one.subscribed);
	return () =>
		session.run(`rename "${folder.path}"`, async (client) => {
			await client.mailboxRename(folder.path, newPath);
			// Subscriptions keep the old names (RFC 9051, 6.3.6), and mail programs show only those.
			await Promise.all(
				subscribed.flatMap(({ path }) => [
					client.mailboxSubscribe(newPath + path.slice(folder.path.length)),
					client.mailboxUnsubscribe(path),
				]),
			);
			return { folder: newPath, previousFolder: folder.path };
		});
}

export async function prepareDelete(
	session: ImapSession,
	typed: string,
	{ withMail }: { withMail: boolean },
): Promise<Change<{ folder: string; emails: number; deleted: true }>> {
	const { folder, subfolders } = await changeableFolder(session, typed);
	const { path } = folder;
	// Some servers would take the subfolders along, emails and all.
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
	return () =>
		session.run(`delete "${path}"`, async (client) => {
			await client.mailboxDelete(path);
			if (folder.subscribed) await client.mailboxUnsubscribe(path);
			return { folder: path, emails, deleted: true };
		});
}

/** Spells the folders above a new one as they exist, so that `archive/2026` makes no second Archive. */
function newPathOf(session: ImapSession, folders: ListResponse[], typed: string): string {
	const path = serverPath(session, typed).normalize();
	const [parent] = folders
		.filter(({ path: above, delimiter }) =>
			foldPath(path + delimiter).startsWith(foldPath(above + delimiter)),
		)
		.map((folder) => folder.path)
		.sort((a, b) => b.length - a.length || Number(path.startsWith(b)) - Number(path.startsWith(a)));
	return parent ? parent + path.slice(parent.normalize().length) : path;
}

/** Whether the paths may be one folder, or one may lie in the other, so that order matters. */
export function areRelated(session: ImapSession, typed: string, otherTyped: string): boolean {
	const [shorter, longer] = [typed, otherTyped]
		.map((path) => foldPath(serverPath(session, path)))
		.sort((a, b) => a.length - b.length);
	// Any sign may be the separator, as each namespace has its own.
	return longer.startsWith(shorter) && !/^[\p{L}\p{N}]/u.test(longer.slice(shorter.length));
}

/** Takes no near match, as what follows cannot be undone. */
async function changeableFolder(
	session: ImapSession,
	typed: string,
): Promise<{ folder: ListResponse; subfolders: ListResponse[]; others: ListResponse[] }> {
	const folders = await listFolders(session);
	const folder = namedFolder(session, folders, typed);
	if (!folder) throw folderNotFound(typed, folders);
	// RENAME would move all its emails away (RFC 9051, 6.3.6).
	if (folder.path === 'INBOX') {
		throw new MailError('INVALID_SETTING', 'INBOX cannot be renamed or deleted', {
			advice: 'Choose another folder.',
		});
	}
	const others = folders.filter((other) => other !== folder);
	const subfolders = others.filter(({ path }) => path.startsWith(folder.path + folder.delimiter));
	return { folder, subfolders, others };
}

/** A value is `null` where the server sets no limit of that kind. */
export async function folderQuota(session: ImapSession, typed: string): Promise<object> {
	if (![...session.client.capabilities.keys()].some((name) => name.startsWith('QUOTA'))) {
		throw new MailError('NOT_SUPPORTED', 'This server does not report quotas', {
			advice: "Look the quota up in the provider's settings.",
		});
	}
	const { path, storage, message } = await withFolder(session, typed, (candidate) =>
		session.run(`tell the quota of "${candidate}"`, (client) => client.getQuota(candidate)),
	);
	const { usage = null, limit = null } = storage ?? {};
	return {
		folder: path,
		usedBytes: usage,
		limitBytes: limit,
		usedPercent: usage !== null && limit ? Math.round((1000 * usage) / limit) / 10 : null,
		usedEmails: message?.usage ?? null,
		limitEmails: message?.limit ?? null,
	};
}
