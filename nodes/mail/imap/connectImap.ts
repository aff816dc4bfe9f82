import type { ImapFlowError } from 'imapflow';

import { isBriefFault, withRetries } from '../backOff';
import { cancelled, type MailError } from '../errors';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { connectionPool, type Reusable } from '../net/ConnectionPool';
import { connectSocket } from '../net/connectSocket';
import { loginRefused, withLogin } from '../net/login';
import { ImapClient } from './ImapClient';
import { imapError, NOT_CONNECTED, refusalOf, refused } from './imapError';
import { ImapSession } from './ImapSession';

export interface ConnectOptions {
	/** A connection of its own, which is neither taken from the pool nor given to it. */
	dedicated?: boolean;
	/** Opens a folder. It may be repeated, so it is also what tests a kept connection. */
	select?(session: ImapSession): Promise<void>;
}

type Connection = Reusable & { client: ImapClient };

export async function connectImap(
	account: MailboxAccount,
	context: ConnectionContext,
	{ dedicated, select }: ConnectOptions = {},
): Promise<ImapSession> {
	// If this fails on a kept connection, the pool repeats it on a new one. That goes for a refusal
	// too, as a server can tell in any words that a sign-in has run out.
	async function begin({ client }: Connection, isKept = false): Promise<ImapSession> {
		const session = new ImapSession(client, account);
		try {
			if (select) await select(session);
			else if (isKept) await reset(session);
			// `select` may have put up with a refusal, which a new connection need not get.
			if (select && isKept && !session.place) throw refused('open the folder');
			return session;
		} catch (error) {
			session.abort();
			throw error;
		}
	}

	async function attempt(): Promise<ImapSession> {
		if (dedicated) return await begin(await openConnection(account, context));
		const lease = await connectionPool.lease(account, context, openConnection);
		let session: ImapSession | undefined;
		try {
			return (session = await lease.begin(begin));
		} finally {
			// A session that has ended will never give its connection back.
			if (session?.usable) session.lease = lease;
			else lease.release();
		}
	}

	const isNotConnected = ({ response = '' }: MailError): boolean => NOT_CONNECTED.test(response);
	// A watcher has pauses of its own, and a test of the connection is to show what happens.
	const mayPass = dedicated ? isNotConnected : isBriefFault;
	const retries = { times: 2, firstMs: 400, mayPass, signal: context.signal };
	return await withRetries(attempt, retries).catch((error: MailError) => {
		throw isNotConnected(error) ? loginRefused(account, error.response!) : error;
	});
}

/** Tests the link, and leaves the last folder: imapflow may CLOSE, and so expunge, one that it renames. */
async function reset(session: ImapSession): Promise<void> {
	const { mailbox } = session.client;
	if (mailbox) await session.run('leave the folder', (client) => client.unselect());
	// Without UNSELECT a folder is left by a command that is meant to fail, which tests nothing.
	if (!mailbox || !session.client.offers('UNSELECT')) await session.ping();
}

async function openConnection(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<Connection> {
	const client = await withLogin(account, (secret) => signIn(account, secret, context));
	return {
		client,
		get usable(): boolean {
			return client.usable && !client.byeReason;
		},
		close: () => new ImapSession(client, account).close(),
		abort: () => client.close(),
	};
}

async function signIn(
	account: MailboxAccount,
	secret: string,
	context: ConnectionContext,
): Promise<ImapClient> {
	const socket = await connectSocket(account, context);
	const client = new ImapClient(socket, account, secret, context);
	const session = new ImapSession(client, account);
	try {
		const explain = (error: ImapFlowError): never => {
			throw signInError(error, client, account);
		};
		await session.run('sign in', () => client.connect().then(() => true, explain));
		if (client.capabilities.has('UIDONLY') && client.messageLimit < Infinity) {
			await session.run('show whole folders', () => client.enableUidOnly());
		}
	} catch (error) {
		throw session.fail(error as MailError);
	}
	session.finish(cancelled());
	context.onStep?.('signIn', account.login.user);
	context.onStep?.('capabilities', [...client.capabilities.keys()].join(' '));
	// imapflow would put the personal prefix before every path, those of shared folders too.
	client.namespace = { ...client.namespace!, prefix: '' };
	return client;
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
