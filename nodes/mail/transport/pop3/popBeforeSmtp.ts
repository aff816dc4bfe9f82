import { toMailError } from '../../errors/MailError';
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
		// Both mean that the password was right, and that the account signed in a moment ago.
		const { code } = toMailError(error);
		if (code !== 'MAILBOX_LOCKED' && code !== 'LOGIN_DELAYED') throw error;
	}
}
