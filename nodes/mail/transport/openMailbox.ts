import { MailError } from '../errors/MailError';
import type { ConnectionContext, MailboxAccount } from './account';
import { openImapMailbox } from './imap/openImapMailbox';
import type { Mailbox, OpenOptions } from './mailbox';
import { openPop3Mailbox } from './pop3/openPop3Mailbox';

/** Connects and signs in. */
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
