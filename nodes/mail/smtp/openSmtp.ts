import { isBusy } from '../errors';
import type { ConnectionContext, MailboxAccount, SmtpAccount } from '../net/account';
import { signIn as signInToPop3 } from '../pop3/signIn';
import type { SendTransport } from '../send/SendTransport';
import { greet } from './greet';
import { signIn } from './signIn';
import { SmtpSession } from './SmtpSession';

export async function openSmtp(
	account: SmtpAccount,
	context: ConnectionContext,
): Promise<SendTransport> {
	const { login } = account;
	if (login.type === 'popBeforeSmtp') await popBeforeSmtp(login.pop3, context);
	const { link, extensions } = await (login.type === 'none' || login.type === 'popBeforeSmtp'
		? greet(account, context)
		: signIn({ ...account, login }, context));
	const offers = Array.from(extensions, (offer) => offer.flat().join(' '));
	context.onStep?.('capabilities', offers.sort().join(', '));
	return new SmtpSession(link, extensions, account.host);
}

/** Connects and signs in, and sends nothing. */
export async function verifySmtp(account: SmtpAccount, context: ConnectionContext): Promise<void> {
	const session = await openSmtp(account, context);
	await session.close();
}

/** Signs in to POP3 and leaves at once, after which the provider lets this address send. */
export async function popBeforeSmtp(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<void> {
	try {
		const { connection } = await signInToPop3(account, { ...context, onStep: undefined });
		// The sign-in is all that counts, so a QUIT that fails does not matter.
		await connection.send({ line: 'QUIT' }).catch(() => {});
		connection.destroy();
	} catch (error) {
		// A busy mailbox means that the password was right, and that it was just used.
		if (!isBusy(error)) throw error;
	}
}
