import { MailError } from '../errors';
import { connectImap } from '../imap/connectImap';
import { ImapMailbox } from '../imap/ImapMailbox';
import { selectFolder } from '../imap/select';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { openPop3Mailbox } from '../pop3/openPop3Mailbox';
import type { Mailbox, OpenOptions } from './mailbox';

/** Over IMAP, the connection is borrowed from the pool, and `close` gives it back. */
export async function openMailbox(
	account: MailboxAccount,
	folder: string,
	context: ConnectionContext,
	options?: OpenOptions,
): Promise<Mailbox> {
	if (account.protocol === 'imap') return await openImapMailbox(account, folder, context, options);
	if (folder.toUpperCase() === 'INBOX') return await openPop3Mailbox(account, context);
	throw new MailError('NOT_SUPPORTED', `POP3 cannot open the folder "${folder}"`, {
		advice: "POP3 has only the inbox. Set 'Folder' to INBOX, or use IMAP.",
	});
}

export async function openImapMailbox(
	account: MailboxAccount,
	folder: string,
	context: ConnectionContext,
	options?: OpenOptions,
): Promise<Mailbox> {
	return await connectImap(
		account,
		context,
		async (session) => new ImapMailbox(session, await selectFolder(session, folder, options)),
		{ dedicated: options?.dedicated, selects: true },
	);
}
