import { type Retries, withRetries } from '../backOff';
import { MailError, toMailError } from '../errors';
import { pipeline } from './pipeline';
import { Pop3Session } from './Pop3Session';
import type { Reply } from './ReplyParser';

/** A server may take a moment to notice that a link is gone, and holds the lock until then. */
const LOCK_RETRIES: Retries = {
	times: 7,
	firstMs: 80,
	mayPass: ({ code }) => code === 'MAILBOX_LOCKED',
};
const LEAVE_TIMEOUT_MS = 3000;

/**
 * Ends `session` and deletes `uids`, which it lists. Some servers hide or drop retrieved mail at
 * QUIT, and not all say so. So a session that retrieved mail which is to stay ends without QUIT,
 * and a second one, which retrieves nothing, deletes.
 */
export async function commit(
	session: Pop3Session,
	uids: string[],
	signal: AbortSignal,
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

	const context = { ...session.context, signal, onStep: undefined };
	const open = (): Promise<Pop3Session> => new Pop3Session(session.account, context).open();
	const fresh = await withRetries(open, { ...LOCK_RETRIES, signal });
	// Copies that share a UIDL are named by position. If one has gone, a name may now mean another.
	const same = uids.filter((uid) => fresh.listing.copiesOf(uid) >= session.listing.copiesOf(uid));
	await deleteAndQuit(fresh, same);
}

/** Ends the session with the mailbox unchanged. No reply matters, so a dead link is dropped soon. */
async function leave({ connection, retrieved }: Pop3Session): Promise<void> {
	const timer = setTimeout(() => connection.destroy(), LEAVE_TIMEOUT_MS);
	const send = (line: string): Promise<Reply | void> => connection.send({ line }).catch(() => {});
	if (retrieved.size === 0) void send('QUIT');
	// Without RSET, Dovecot marks what was retrieved as read, even when the link just ends. But where
	// it is set to know LAST (RFC 1460), RSET clears every read mark in the inbox. RSET is waited for,
	// as a busy Dovecot can notice the end of the link before it reads the command.
	else if ((await send('LAST'))?.status === 'refused') await send('RSET');
	await connection.hangUp();
	clearTimeout(timer);
}

/** Whether QUIT cannot make the server hide an email that was retrieved and is to stay. */
function mayQuit(session: Pop3Session, uids: string[]): boolean {
	const deleted = new Set(uids);
	if ([...session.retrieved].every((uid) => deleted.has(uid))) return true;
	// A login delay rules out a second session, so trust the server if it does not announce EXPIRE 0.
	return session.loginDelaySeconds > 0 && !session.expiresAtOnce;
}

async function deleteAndQuit({ connection, listing }: Pop3Session, uids: string[]): Promise<void> {
	const replies = pipeline(connection, [...uids, undefined], (uid) => ({
		line: uid === undefined ? 'QUIT' : `DELE ${listing.numberOf(uid)}`,
	}));
	let kept: string[] = [];
	let response = '';
	for await (const [uid, { status, line }] of replies) {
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
