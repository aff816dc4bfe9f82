import type { ImapFlowError } from 'imapflow';

import { sleep } from '../async';
import type { MailError } from '../errors';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { connectSocket } from '../net/connectSocket';
import { loginRefused } from '../net/loginAdvice';
import { withLogin } from '../net/xoauth2';
import { ImapClient } from './ImapClient';
import { imapError, NOT_CONNECTED, refusalOf } from './imapError';
import { ImapSession } from './ImapSession';

const NOT_CONNECTED_PAUSES_MS = [250, 1000];

/** Signs in and does `begin`, which takes over the session. If `begin` throws, the link is dropped. */
export async function connectImap<T>(
	account: MailboxAccount,
	context: ConnectionContext,
	begin: (session: ImapSession) => Promise<T>,
): Promise<T> {
	for (let attempt = 0; ; attempt++) {
		let session: ImapSession | undefined;
		try {
			session = await withLogin(account, (secret) => signIn(account, secret, context));
			return await begin(session);
		} catch (error) {
			session?.abort();
			const response = (error as MailError).response ?? '';
			if (!NOT_CONNECTED.test(response)) throw error;
			if (attempt === NOT_CONNECTED_PAUSES_MS.length) throw loginRefused(account, response);
			// The next connection reports a cancellation.
			await sleep(NOT_CONNECTED_PAUSES_MS[attempt], context.signal);
		}
	}
}

async function signIn(
	account: MailboxAccount,
	secret: string,
	context: ConnectionContext,
): Promise<ImapSession> {
	const socket = await connectSocket(account, context);
	const client = new ImapClient(socket, account, secret, context);
	const session = new ImapSession(client, account);
	await session
		.run('sign in', async () => {
			await client.connect().catch((error: ImapFlowError) => {
				throw signInError(error, client, account);
			});
			return true;
		})
		.catch((error: MailError) => {
			throw session.fail(error);
		});
	context.onStep?.('signIn', account.login.user);
	context.onStep?.('capabilities', [...client.capabilities.keys()].join(' '));
	// imapflow would put the personal prefix before every path, those of shared folders too.
	client.namespace = { ...client.namespace!, prefix: '' };
	return session;
}

function signInError(error: ImapFlowError, client: ImapClient, account: MailboxAccount): MailError {
	if (error.message === 'Unsupported authentication mechanism') {
		return loginRefused(account, 'The server does not offer XOAUTH2');
	}
	const failure = imapError(error, 'sign in', client, account);
	return error.authenticationFailed && failure.code === 'COMMAND_REFUSED'
		? loginRefused(account, refusalOf(error, client)!)
		: failure;
}
