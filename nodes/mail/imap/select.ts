import type { MailboxObject } from 'imapflow';

import type { MailError } from '../errors';
import { type MailboxPlace, type OpenOptions, placeOf } from '../mailbox/mailbox';
import { folderChanged, unlessRefused } from './imapError';
import type { ImapSession } from './ImapSession';
import { folderStatus, withFolder } from './list';

/** From this size on, opening a folder can cost more than a round trip: Dovecot rereads a maildir. */
const LARGE_FOLDER = 5000;

export async function selectFolder(
	session: ImapSession,
	typed: string,
	{ readOnly = false, watchFlags = false, field }: OpenOptions = {},
): Promise<MailboxPlace> {
	const { client, account } = session;
	const kept = readOnly && !session.place ? await keptFolder(session, typed) : undefined;
	session.place = undefined;
	session.hasOlderView = kept !== undefined;
	const open = (path: string): Promise<MailboxObject> => {
		client.assumeListed(path);
		return session.run(`open "${path}"`, () => client.mailboxOpen(path, { readOnly }));
	};
	const { path, uidValidity } = kept ?? (await withFolder(session, typed, open, field));
	session.hearsFlags = watchFlags;
	client.complained = false;
	return (session.place = placeOf(account, path, uidValidity?.toString()));
}

/**
 * A large folder that the connection's last session left open for reading, if it is still the same
 * one, and the server has told this connection of every email that came since.
 */
async function keptFolder(session: ImapSession, path: string): Promise<MailboxObject | undefined> {
	const { client } = session;
	const folder = client.mailbox;
	if (!folder || folder.path !== path || !folder.readOnly || folder.exists < LARGE_FOLDER)
		return undefined;
	// A copy, as imapflow changes `folder` with each reply.
	const before = { ...folder };
	await session.ping();
	const { exists } = folder;
	const query = { uidValidity: true, uidNext: true, messages: true };
	const status = await folderStatus(session, path, query).catch(unlessRefused);
	if (!status || status.uidValidity !== folder.uidValidity || client.complained) return undefined;
	// The count alone stays the same when one email comes and another goes.
	const sawArrivals = status.uidNext! - before.uidNext <= Math.max(exists - before.exists, 0);
	return status.messages === exists && sawArrivals ? folder : undefined;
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

/** Surer than `verifyFolder`, as a server may answer STATUS from the folder that it has open. */
export async function selectAgain(session: ImapSession): Promise<void> {
	const { folder } = session.place!;
	const { client } = session;
	const readOnly = client.mailbox && client.mailbox.readOnly;
	// The session ends by itself if the reply has another UIDVALIDITY.
	await session
		.run(`open "${folder}"`, () => client.mailboxOpen(folder, { readOnly }))
		.catch((error: MailError) => {
			const isGone = error.code === 'COMMAND_REFUSED';
			throw session.fail(isGone ? folderChanged(folder, 'was deleted or renamed') : error);
		});
	client.complained = false;
	session.hasOlderView = false;
}
