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
import { messageLimit } from './uidSets';

export interface ConnectOptions {
	/** A connection of its own, which is neither taken from the pool nor given to it. */
	dedicated?: boolean;
	/** `begin` selects a folder and may be repeated, so it can also be what tests a kept connection. */
	selects?: boolean;
}

/**
 * Gets a signed-in connection and does `begin`, which takes over the session. If `begin` throws, the
 * link is dropped.
 */
export async function connectImap<T>(
	account: MailboxAccount,
	context: ConnectionContext,
	begin: (session: ImapSession) => Promise<T>,
	{ dedicated, selects }: ConnectOptions = {},
): Promise<T> {
	const attempt = async (): Promise<T> => {
		if (!dedicated) return await borrow(account, context, begin, selects);
		const session = new ImapSession((await openConnection(account, context)).client, account);
		return await abortOnFailure(session, begin(session));
	};
	const isNotConnected = ({ response = '' }: MailError): boolean => NOT_CONNECTED.test(response);
	// A watcher has pauses of its own, and a test of the connection is to show what happens.
	const mayPass = dedicated ? isNotConnected : isBriefFault;
	const retries = { times: 2, firstMs: 400, mayPass, signal: context.signal };
	return await withRetries(attempt, retries).catch((error: MailError) => {
		throw isNotConnected(error) ? loginRefused(account, error.response!) : error;
	});
}

/**
 * If the first commands fail on a kept connection, the pool gives them again on a new one. That goes
 * for a refusal too, as a server can tell in any words that a sign-in has run out.
 */
async function borrow<T>(
	account: MailboxAccount,
	context: ConnectionContext,
	begin: (session: ImapSession) => Promise<T>,
	selects = false,
): Promise<T> {
	const lease = await connectionPool.lease(account, context, openConnection);
	let session!: ImapSession;
	let result!: T;
	const first = async (isKept: boolean): Promise<void> => {
		if (selects) result = await begin(session);
		else if (isKept) await reset(session);
		// `begin` may have put up with a refusal, which a new connection need not get.
		if (selects && isKept && !session.place) throw refused('open the folder');
	};
	try {
		await lease.begin(async ({ client }, isKept) => {
			session = new ImapSession(client, account);
			await abortOnFailure(session, first(isKept));
		});
	} finally {
		// A session that has ended will never give its connection back.
		if (session.usable) session.lease = lease;
		else lease.release();
	}
	return selects ? result : await abortOnFailure(session, begin(session));
}

async function abortOnFailure<T>(session: ImapSession, work: Promise<T>): Promise<T> {
	return await work.catch((error: unknown) => {
		session.abort();
		throw error;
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
): Promise<Reusable & { client: ImapClient }> {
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
		if (client.capabilities.has('UIDONLY') && messageLimit(client) < Infinity) {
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
