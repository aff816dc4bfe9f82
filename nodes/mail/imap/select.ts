import { MailError } from '../errors';
import type { MailboxPlace, OpenOptions } from '../mailbox/mailbox';
import { accountKey } from '../net/account';
import type { ImapSession } from './ImapSession';
import { withFolder } from './list';
import { folderStatus } from './status';

export async function selectFolder(
	session: ImapSession,
	typed: string,
	{ readOnly = false }: OpenOptions = {},
): Promise<MailboxPlace> {
	const { client, account } = session;
	client.removeAllListeners('uidValidity');
	const { path, uidValidity } = await withFolder(session, typed, (candidate) => {
		client.assumeListed(candidate);
		return session.run(`open "${candidate}"`, () => client.mailboxOpen(candidate, { readOnly }));
	});
	const place = {
		accountKey: accountKey(account),
		folder: path,
		uidValidity: String(uidValidity ?? ''),
	};
	client.on('uidValidity', (current: string) => {
		if (current !== place.uidValidity) session.fail(folderChanged(path, 'was replaced'));
	});
	return place;
}

/** Ends the session if its folder is gone. Some servers go on serving such a folder, as empty. */
export async function verifyFolder(session: ImapSession, place: MailboxPlace): Promise<void> {
	try {
		const { uidValidity } = await folderStatus(session, place.folder, { uidValidity: true });
		if (uidValidity && String(uidValidity) !== place.uidValidity) {
			throw session.fail(folderChanged(place.folder, 'was replaced'));
		}
	} catch (error) {
		const { code, response } = error as MailError;
		// A server may refuse STATUS for the selected folder (RFC 3501, 6.3.10).
		if (code !== 'COMMAND_REFUSED') throw error;
		if (response?.includes('[NONEXISTENT]')) {
			throw session.fail(folderChanged(place.folder, 'was deleted or renamed'));
		}
	}
}

/** Surer than `verifyFolder`, as a server may answer STATUS from the folder that it has open. */
export async function selectAgain(session: ImapSession, { folder }: MailboxPlace): Promise<void> {
	const { client } = session;
	const readOnly = client.mailbox && client.mailbox.readOnly;
	// Another UIDVALIDITY in the reply ends the session, through the listener of `selectFolder`.
	await session
		.run(`open "${folder}"`, () => client.mailboxOpen(folder, { readOnly }))
		.catch((error: MailError) => {
			const isGone = error.code === 'COMMAND_REFUSED';
			throw session.fail(isGone ? folderChanged(folder, 'was deleted or renamed') : error);
		});
	client.complained = false;
}

function folderChanged(folder: string, what: string): MailError {
	return new MailError('FOLDER_CHANGED', `The folder "${folder}" ${what} while it was open`, {
		advice: 'Check that the folder is still there, and try again.',
	});
}
