import { closest } from 'fastest-levenshtein';
import type { ImapFlowError, ListResponse, StatusObject, StatusQuery } from 'imapflow';

import { MailError } from '../errors';
import { hasFlag } from './flags';
import { folderChanged, refused, unlessRefused } from './imapError';
import type { ImapSession } from './ImapSession';

const FOLDERS_IN_ADVICE = 20;
const MARKS = ['\\All', '\\Archive', '\\Drafts', '\\Junk', '\\Sent', '\\Trash'];

/** Those who ask while a listing is under way share it. */
export async function listFolders(session: ImapSession): Promise<ListResponse[]> {
	return await (session.listing ??= list(session).finally(() => (session.listing = undefined)));
}

/** A folder whose status the server refuses has none. */
export async function listWithStatus(
	session: ImapSession,
	query: StatusQuery,
): Promise<ListResponse[]> {
	if (session.client.capabilities.has('LIST-STATUS')) return await list(session, query);
	const folders = await list(session);
	await session.allTogether(folders.filter(holdsMail), async (folder) => {
		folder.status = await folderStatus(session, folder.path, query).catch(unlessRefused);
	});
	return folders;
}

async function list(session: ImapSession, statusQuery?: StatusQuery): Promise<ListResponse[]> {
	const folders = await listQuickly(session, statusQuery);
	// imapflow takes every folder for subscribed unless LIST itself has named some that are.
	if (folders.every(({ subscribed }) => subscribed)) {
		const paths = await session
			.run('list the subscriptions', (client) => client.subscriptions())
			.catch(unlessRefused);
		for (const folder of folders) {
			folder.subscribed = folder.path === 'INBOX' || (paths?.has(folder.pathAsListed) ?? true);
		}
	}
	return folders;
}

/** Takes one round trip, and does not know which folders are subscribed. */
async function listQuickly(
	session: ImapSession,
	statusQuery?: StatusQuery,
): Promise<ListResponse[]> {
	const listed = await session.run('list the folders', (client) => client.list({ statusQuery }));
	const folders = listed.filter(
		({ flags }) => !flags.has('\\NonExistent') || flags.has('\\HasChildren'),
	);
	// imapflow guesses by name unless the server announces SPECIAL-USE. Exchange marks without it.
	for (const mark of MARKS) {
		const marked = folders.filter((folder) => hasFlag([...folder.flags], mark));
		if (marked.length === 0 || marked.some(({ specialUse }) => specialUse === mark)) continue;
		for (const folder of folders) if (folder.specialUse === mark) folder.specialUse = undefined;
		marked[0].specialUse = mark;
	}
	return folders;
}

/** False for a mere level of the hierarchy, such as `[Gmail]`. */
export function holdsMail(folder: ListResponse): boolean {
	return !hasFlag([...folder.flags], '\\Noselect');
}

/** `sent`, `trash` and so on (RFC 6154), by the server's mark or else the folder's name; or `''`. */
export function specialUseOf({ specialUse = '' }: ListResponse): string {
	return specialUse.slice(1).toLowerCase();
}

/** `path` as this server spells it: with its separator for `/`, inside the personal namespace. */
export function serverPath({ client }: ImapSession, path: string): string {
	const { prefix = '', delimiter } = client.namespaces?.personal[0] ?? {};
	const spelled = path
		.split('/')
		.map((level) => level.trim())
		.filter(Boolean)
		.join(delimiter ?? '/');
	return spelled.toUpperCase().startsWith(prefix.toUpperCase()) ? spelled : prefix + spelled;
}

function inboxInCapitals(path: string): string {
	return path.toUpperCase() === 'INBOX' ? 'INBOX' : path;
}

/** The folder of this very name, allowing only for how the server spells paths. */
export function namedFolder(
	session: ImapSession,
	folders: ListResponse[],
	typed: string,
): ListResponse | undefined {
	return (
		folders.find(({ path }) => path === inboxInCapitals(typed)) ??
		folders.find(({ path }) => path === serverPath(session, typed))
	);
}

export function foldPath(path: string): string {
	return path.normalize().toLowerCase();
}

/** The folders that a person may mean by `typed`: also in another case, or by a special use. */
export function meantFolders(
	session: ImapSession,
	folders: ListResponse[],
	typed: string,
): ListResponse[] {
	const named = namedFolder(session, folders, typed);
	if (named) return [named];
	const spellings = [typed, serverPath(session, typed)].map(foldPath);
	const alike = folders.filter(({ path }) => spellings.includes(foldPath(path)));
	const use = foldPath(typed).replace(/^\\/, '');
	return alike.length > 0 || !use ? alike : folders.filter((one) => specialUseOf(one) === use);
}

export async function mailFolders(session: ImapSession): Promise<ListResponse[]> {
	return (await listFolders(session)).filter(holdsMail);
}

export async function findFolder(
	session: ImapSession,
	typed: string,
	field?: string,
): Promise<string> {
	const folders = await mailFolders(session);
	const meant = meantFolders(session, folders, typed);
	if (meant.length === 1) return meant[0].path;
	throw folderNotFound(typed, meant.length > 0 ? meant : folders, field);
}

export async function findSpecialFolder(
	session: ImapSession,
	use: 'sent' | 'drafts' | 'trash',
): Promise<string> {
	const folders = (await listQuickly(session)).filter(holdsMail);
	const folder = folders.find((one) => specialUseOf(one) === use);
	if (folder) return folder.path;
	const name = use[0].toUpperCase() + use.slice(1);
	throw new MailError('FOLDER_NOT_FOUND', `The account has no ${name} folder`, {
		advice: `Create a folder named ${name}. In Gmail's settings, let that label show in IMAP.`,
	});
}

/** `field` is the label of the parameter that names the folder. */
export function folderNotFound(
	typed: string,
	candidates: ListResponse[],
	field = 'Folder',
): MailError {
	// By its last level too, so that "Invoices" leads to "Archive/2026/Invoices".
	const spellings = new Map<string, string>();
	for (const { name, path } of candidates)
		spellings.set(foldPath(name), path).set(foldPath(path), path);
	const nearest = spellings.get(closest(foldPath(typed), [...spellings.keys()]));
	const paths = candidates.slice(0, FOLDERS_IN_ADVICE).map(({ path }) => path);
	const more = candidates.length > paths.length ? ', ...' : '';
	const suggestion = nearest ? `. The closest is "${nearest}"` : '';
	const message = `There is no folder named "${typed}" for '${field}'${suggestion}`;
	const advice = `Create it, or use one of these: ${paths.join(', ')}${more}.`;
	return new MailError('FOLDER_NOT_FOUND', message, { advice });
}

/** Tries `typed` as it is, and looks for the folder only if the server refuses that. */
export async function withFolder<T>(
	session: ImapSession,
	typed: string,
	command: (path: string) => Promise<T>,
	field?: string,
): Promise<T> {
	const tried = inboxInCapitals(typed);
	try {
		return await command(tried);
	} catch (error) {
		if ((error as MailError).code !== 'COMMAND_REFUSED') throw error;
		const path = await findFolder(session, typed, field);
		if (path === tried) throw error;
		return await command(path);
	}
}

export async function folderStatus(
	session: ImapSession,
	path: string,
	query: StatusQuery,
): Promise<StatusObject> {
	const task = `tell the status of "${path}"`;
	return await session.run(task, (client) =>
		client.status(path, query).catch((error: ImapFlowError) => {
			throw error.code === 'NotFound' ? refused(task, 'NO [NONEXISTENT]') : error;
		}),
	);
}

/** Ends the session if its folder is gone. Some servers go on serving such a folder, as empty. */
export async function verifyFolder(session: ImapSession): Promise<void> {
	const { folder, uidValidity } = session.place!;
	const asking = folderStatus(session, folder, { uidValidity: true });
	const status = await asking.catch((error: MailError) => {
		// A server may refuse STATUS for the selected folder (RFC 3501, 6.3.10).
		if (!error.response?.includes('[NONEXISTENT]')) return unlessRefused(error);
		throw session.fail(folderChanged(folder, 'was deleted or renamed'));
	});
	if (status?.uidValidity && String(status.uidValidity) !== uidValidity) {
		throw session.fail(folderChanged(folder, 'was replaced'));
	}
}
