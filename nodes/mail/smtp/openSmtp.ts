import { isBusy } from '../errors';
import type { ConnectionContext, MailboxAccount, SmtpAccount } from '../net/account';
import { withLogin } from '../net/xoauth2';
import { signIn as signInToPop3 } from '../pop3/signIn';
import type { SendTransport } from '../send/SendTransport';
import { greet, type GreetedLink } from './greet';
import { signIn } from './signIn';
import { SmtpSession } from './SmtpSession';

export async function openSmtp(
	account: SmtpAccount,
	context: ConnectionContext,
): Promise<SendTransport> {
	const { link, extensions } = await openSignedIn(account, context);
	const offers = Array.from(extensions, (offer) => offer.flat().join(' '));
	context.onStep?.('capabilities', offers.sort().join(', '));
	return new SmtpSession(link, extensions, account.host);
}

async function openSignedIn(
	account: SmtpAccount,
	context: ConnectionContext,
): Promise<GreetedLink> {
	const { login } = account;
	if (login.type === 'popBeforeSmtp') await popBeforeSmtp(login.pop3, context);
	if (login.type === 'none' || login.type === 'popBeforeSmtp') return await greet(account, context);

	return await withLogin({ ...account, login }, async (secret) => {
		const greeted = await greet(account, context);
		if (account.signInOptional && !greeted.extensions.has('AUTH')) return greeted;
		try {
			await signIn(greeted, { ...account, login }, secret);
		} catch (error) {
			greeted.link.abort();
			throw error;
		}
		context.onStep?.('signIn', login.user);
		return greeted;
	});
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
