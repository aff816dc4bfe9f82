import { isBusy } from '../../errors/isBusy';
import type { ConnectionContext, MailboxAccount } from '../account';
import { signIn } from './signIn';

/** Signs in to POP3 and leaves at once, after which the provider lets this address send. */
export async function popBeforeSmtp(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<void> {
	try {
		const { connection } = await signIn(account, { ...context, onStep: undefined });
		// The sign-in is all that counts, so a rude goodbye is no failure.
		await connection.send({ line: 'QUIT' }).catch(() => {});
		connection.destroy();
	} catch (error) {
		// A busy mailbox means that the password was right, and that it was just used.
		if (!isBusy(error)) throw error;
	}
}
