import { withRetries } from '../backOff';
import { MailError, toMailError } from '../errors';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { expiresAtOnce, loginDelaySeconds } from './capabilities';
import { pipeline } from './pipeline';
import type { Pop3Connection } from './Pop3Connection';
import { Pop3Session } from './Pop3Session';

/** A server may take a moment to notice that a link is gone, and holds the lock until then. */
const LOCK_RETRIES = { times: 7, firstMs: 80 };
const LEAVE_TIMEOUT_MS = 3000;

/**
 * Ends `session` and deletes `uids`, which it lists. Some servers hide or drop retrieved mail at
 * QUIT, and not all say so. So a session that retrieved mail which is to stay ends without QUIT,
 * and a second one, which retrieves nothing, deletes.
 */
export async function commit(
	session: Pop3Session,
	uids: string[],
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<void> {
	if (uids.length === 0) return await leave(session);
	if (mayQuit(session, uids)) {
		try {
			return await deleteAndQuit(session, uids);
		} catch (error) {
			if (toMailError(error).category !== 'connection') throw error;
		}
	}
	await leave(session);

	const fresh = await withRetries(
		() => Pop3Session.open(account, { ...context, onStep: undefined }),
		{
			...LOCK_RETRIES,
			mayPass: ({ code }) => code === 'MAILBOX_LOCKED',
			signal: context.signal,
		},
	);
	// Copies that share a UIDL are named by position. If one has gone, a name may now mean another.
	const same = uids.filter((uid) => fresh.listing.copiesOf(uid) >= session.listing.copiesOf(uid));
	await deleteAndQuit(fresh, same);
}

/** Ends the session with the mailbox unchanged. No reply matters, so a dead link is dropped soon. */
async function leave({ connection, retrieved }: Pop3Session): Promise<void> {
	const timer = setTimeout(() => connection.destroy(), LEAVE_TIMEOUT_MS);
	const send = (line: string): Promise<unknown> => connection.send({ line }).catch(() => {});
	if (retrieved.size === 0) void send('QUIT');
	// Waited for, as a busy Dovecot can notice the end of the link before it reads the command.
	else if (await resetsOnlyThisSession(connection)) await send('RSET');
	await connection.hangUp();
	clearTimeout(timer);
}

/**
 * Without RSET, Dovecot marks what was retrieved as read, even when the link just ends. But where
 * it is set to know LAST (RFC 1460), RSET clears every read mark in the inbox.
 */
async function resetsOnlyThisSession(connection: Pop3Connection): Promise<boolean> {
	const reply = await connection.send({ line: 'LAST' }).catch(() => undefined);
	return reply?.status === 'refused';
}

/** Whether QUIT cannot make the server hide an email that was retrieved and is to stay. */
function mayQuit({ listing, retrieved, capabilities }: Pop3Session, uids: string[]): boolean {
	const deleted = new Set(uids.map((uid) => listing.numberOf(uid)));
	if ([...retrieved].every((number) => deleted.has(number))) return true;
	// A login delay rules out a second session, so trust the server if it does not announce EXPIRE 0.
	return loginDelaySeconds(capabilities) > 0 && !expiresAtOnce(capabilities);
}

async function deleteAndQuit({ connection, listing }: Pop3Session, uids: string[]): Promise<void> {
	const requests = [
		...uids.map((uid) => ({ uid, command: { line: `DELE ${listing.numberOf(uid)}` } })),
		{ uid: undefined, command: { line: 'QUIT' } },
	];
	let kept: string[] = [];
	let response = '';
	for await (const [{ uid }, { status, line }] of pipeline(connection, requests)) {
		if (status === 'ok') continue;
		response = line;
		// RFC 1939, 6: after a refused QUIT, any of them may still be there.
		if (uid === undefined) kept = uids;
		else kept.push(uid);
	}
	connection.destroy();
	if (kept.length === 0) return;
	const message = `The POP3 server refused to delete ${kept.length} of ${uids.length} emails`;
	throw new MailError('COMMAND_REFUSED', `${message}: ${response}`, {
		advice: 'They may still be on the server. Check that the account is allowed to delete email.',
		response,
		details: { uids: kept },
	});
}
