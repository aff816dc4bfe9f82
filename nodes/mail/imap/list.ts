import type { ListResponse, StatusQuery } from 'imapflow';

import { MailError } from '../errors';
import type { ImapSession } from './ImapSession';
import { folderStatus } from './status';

export type SpecialUse = 'sent' | 'drafts' | 'trash';

const FOLDERS_IN_ADVICE = 20;

const listings = new WeakMap<ImapSession, Promise<ListResponse[]>>();

/** Those who ask while a listing is under way share it. */
export async function listFolders(session: ImapSession): Promise<ListResponse[]> {
	if (!listings.has(session)) {
		const listing = list(session).finally(() => listings.delete(session));
		listings.set(session, listing);
	}
	return await listings.get(session)!;
}

/** A folder whose status the server refuses has none. */
export async function listWithStatus(
	session: ImapSession,
	query: StatusQuery,
): Promise<ListResponse[]> {
	if (session.client.capabilities.has('LIST-STATUS')) return await list(session, query);
	const folders = await list(session);
	await session.allTogether(folders.filter(holdsMail), async (folder) => {
		folder.status = await folderStatus(session, folder.path, query).catch((error: MailError) => {
			if (error.code !== 'COMMAND_REFUSED') throw error;
			return undefined;
		});
	});
	return folders;
}

async function list(session: ImapSession, statusQuery?: StatusQuery): Promise<ListResponse[]> {
	const folders = await session.run('list the folders', (client) => client.list({ statusQuery }));
	return folders.filter(({ flags }) => !flags.has('\\NonExistent') || flags.has('\\HasChildren'));
}

/** False for a mere level of the hierarchy, such as `[Gmail]`. */
export function holdsMail({ flags }: ListResponse): boolean {
	return ![...flags].some((flag) => flag.toLowerCase() === '\\noselect');
}

/** `sent`, `trash` and so on (RFC 6154), by the server's mark or else the folder's name; or `''`. */
export function specialUseOf({ specialUse = '' }: ListResponse): string {
	return specialUse.slice(1).toLowerCase();
}

/** `path` as this server spells it: with its separator for `/`, inside the personal namespace. */
export function serverPath({ client }: ImapSession, path: string): string {
	const { prefix = '', delimiter } = client.namespaces?.personal[0] ?? {};
	const spelled = path.replace(/^\/+|\/+$/g, '').replaceAll('/', delimiter ?? '/');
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

/** The folder that a person means by `typed`: also in another case, or by its special use. */
async function findFolder(session: ImapSession, typed: string): Promise<string> {
	const folders = (await listFolders(session)).filter(holdsMail);
	const named = namedFolder(session, folders, typed);
	if (named) return named.path;

	const fold = (path: string): string => path.normalize().toLowerCase();
	const spellings = [typed, serverPath(session, typed)].map(fold);
	const alike = folders.filter(({ path }) => spellings.includes(fold(path)));
	const use = fold(typed).replace(/^\\/, '');
	const matches = alike.length > 0 ? alike : folders.filter((one) => specialUseOf(one) === use);
	if (matches.length === 1 && use) return matches[0].path;
	throw folderNotFound(typed, alike.length > 0 ? alike : folders);
}

export async function findSpecialFolder(session: ImapSession, use: SpecialUse): Promise<string> {
	const folders = (await listFolders(session)).filter(holdsMail);
	const folder = folders.find((one) => specialUseOf(one) === use);
	if (folder) return folder.path;
	const name = use[0].toUpperCase() + use.slice(1);
	throw new MailError('FOLDER_NOT_FOUND', `The account has no ${name} folder`, {
		advice: `Create a folder named ${name}. In Gmail's settings, let that label show in IMAP.`,
	});
}

export function folderNotFound(typed: string, candidates: ListResponse[]): MailError {
	const paths = candidates.slice(0, FOLDERS_IN_ADVICE).map(({ path }) => path);
	const more = candidates.length > paths.length ? ', ...' : '';
	return new MailError('FOLDER_NOT_FOUND', `There is no folder named "${typed}"`, {
		advice: `Create it, or use one of these: ${paths.join(', ')}${more}.`,
	});
}

/** Tries `typed` as it is, and looks for the folder only if the server refuses that. */
export async function withFolder<T>(
	session: ImapSession,
	typed: string,
	command: (path: string) => Promise<T>,
): Promise<T> {
	const tried = inboxInCapitals(typed);
	try {
		return await command(tried);
	} catch (error) {
		if ((error as MailError).code !== 'COMMAND_REFUSED') throw error;
		const path = await findFolder(session, typed);
		if (path === tried) throw error;
		return await command(path);
	}
}
