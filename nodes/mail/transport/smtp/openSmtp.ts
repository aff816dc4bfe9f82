import type { ConnectionContext, SmtpAccount } from '../account';
import type { Outlet } from '../outlet';
import { popBeforeSmtp } from '../pop3/popBeforeSmtp';
import { withLogin } from '../xoauth2';
import { greet, type GreetedLink } from './greet';
import { signIn } from './signIn';
import { SmtpSession } from './SmtpSession';

export async function openSmtp(account: SmtpAccount, context: ConnectionContext): Promise<Outlet> {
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
