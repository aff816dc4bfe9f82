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
	return account.protocol === 'pop3'
		? await openPop3Mailbox(account, context, folder)
		: await openImapMailbox(account, folder, context, options);
}
