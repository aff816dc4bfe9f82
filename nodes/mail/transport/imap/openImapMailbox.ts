import type { ConnectionContext, MailboxAccount } from '../account';
import type { Mailbox, OpenOptions } from '../mailbox';
import { connectImap } from './connectImap';
import { ImapMailbox } from './ImapMailbox';
import { selectFolder } from './select';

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
	);
}
