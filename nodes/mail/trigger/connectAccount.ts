import { ImapMailbox } from '../imap/ImapMailbox';
import { findFolder, holdsMail, listFolders, specialUseOf } from '../imap/list';
import { selectFolder } from '../imap/select';
import type { OpenOptions } from '../mailbox/mailbox';
import { openMailbox } from '../mailbox/openMailbox';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import type { Connection } from './ports';

const NOT_INCOMING = ['sent', 'drafts', 'trash', 'all'];

export async function connectAccount(
	account: MailboxAccount,
	folder: string,
	context: ConnectionContext,
	options: OpenOptions,
): Promise<Connection> {
	const first = await openMailbox(account, folder, context, { ...options, dedicated: true });
	// The settings allow POP3 no other folder, so there these methods are never called.
	const { session } = first as ImapMailbox;
	return {
		first,
		select: async (path) => new ImapMailbox(session, await selectFolder(session, path, options)),
		findFolder: async (typed) => await findFolder(session, typed),
		incomingFolders: async () =>
			(await listFolders(session))
				.filter((one) => holdsMail(one) && !NOT_INCOMING.includes(specialUseOf(one)))
				.map(({ path }) => path),
	};
}
