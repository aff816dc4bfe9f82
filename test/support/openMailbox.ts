import { AccountSession } from '../../nodes/mail/mailbox/AccountSession';
import type { ConnectionContext, MailboxAccount } from '../../nodes/mail/net/account';

/** One folder in a session of its own, which ends when the mailbox is closed or aborted. */
export async function openMailbox(
	account: MailboxAccount,
	folder: string,
	context: ConnectionContext,
	{ readOnly = false, ...options }: { readOnly?: boolean; dedicated?: boolean } = {},
) {
	const session = new AccountSession(account, context, options);
	return await session.mailbox(folder, readOnly ? 'read' : 'write').catch((error) => {
		session.abort();
		throw error;
	});
}
