import { type Retries, withRetries } from '../backOff';
import { MailError, toMailError } from '../errors';
import {
	type MailAction,
	type Mailbox,
	type MailboxTraits,
	placeOf,
	type SearchQuery,
} from '../mailbox/mailbox';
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

export class Pop3Mailbox extends Pop3Session implements Mailbox {
	readonly place = placeOf(this.account, 'INBOX');
	private readonly toDelete = new Set<string>();
	/** Also reaches the second session that `close` may open. */
	private readonly aborter = new AbortController();
	private closing?: Promise<void>;

	get traits(): MailboxTraits {
		return {
			ascendingUids: false,
			snapshot: true,
			notifies: false,
			dropsRetrieved: this.expiresAtOnce && !/^recent:/i.test(this.account.login.user),
			loginDelaySeconds: this.loginDelaySeconds,
			listsSentMail: /\bGpop\b/.test(this.greeting),
		};
	}

	get usable(): boolean {
		return this.connection.usable;
	}

	get count(): number {
		return this.listing.size;
	}

	async search(query: SearchQuery = {}): Promise<string[]> {
		const { status = 'all', gmailSearch, withFlags, withoutFlags, afterUid } = query;
		if (status !== 'all' || withFlags?.length || withoutFlags?.length) {
			throw imapOnly('filter by status or flags');
		}
		if (gmailSearch || afterUid !== undefined) throw imapOnly('search on the server');
		this.connection.assertUsable();
		return this.listing.uids();
	}

	async checkAction({ type }: MailAction): Promise<void> {
		if (type !== 'delete') throw imapOnly(type === 'move' ? 'move emails' : 'mark emails');
	}

	async apply(action: MailAction, uids: string[]): Promise<undefined> {
		await this.checkAction(action);
		if (this.closing) this.connection.assertUsable();
		for (const uid of uids) if (this.listing.has(uid)) this.toDelete.add(uid);
	}

	async close(): Promise<void> {
		await (this.closing ??= this.commit().finally(() => this.abort()));
	}

	abort(): void {
		this.aborter.abort();
		this.connection.destroy();
	}

	/**
	 * Some servers hide or drop retrieved email at QUIT, and not all say so. So a session that retrieved
	 * email which is to stay ends without QUIT, and a second one, which retrieves nothing, deletes.
	 */
	private async commit(): Promise<void> {
		const { account, context, aborter, listing } = this;
		const uids = [...this.toDelete];
		if (uids.length > 0 && this.mayQuit) {
			try {
				return await deleteAndQuit(this, uids);
			} catch (error) {
				if (toMailError(error).category !== 'connection') throw error;
			}
		}
		await this.leave();
		if (uids.length === 0) return;

		const signal = AbortSignal.any(
			[aborter.signal, context.signal].filter((one) => one !== undefined),
		);
		const open = (): Promise<Pop3Session> =>
			new Pop3Session(account, { ...context, signal, onStep: undefined }).open();
		const fresh = await withRetries(open, { ...LOCK_RETRIES, signal });
		// Copies that share a UIDL are named by position. If one has gone, a name may now mean another.
		const same = uids.filter((uid) => fresh.listing.copiesOf(uid) >= listing.copiesOf(uid));
		await deleteAndQuit(fresh, same);
	}

	/** Whether QUIT cannot make the server hide an email that was retrieved and is to stay. */
	private get mayQuit(): boolean {
		if ([...this.retrieved].every((uid) => this.toDelete.has(uid))) return true;
		// A login delay rules out a second session, so trust the server if it does not announce EXPIRE 0.
		return this.loginDelaySeconds > 0 && !this.expiresAtOnce;
	}

	/** Ends the session with the mailbox unchanged. No reply matters, so a dead link is dropped soon. */
	private async leave(): Promise<void> {
		const { connection, retrieved } = this;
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
}

function imapOnly(task: string): MailError {
	return new MailError('NOT_SUPPORTED', `POP3 cannot ${task}`, {
		advice: 'POP3 can only list, download and delete emails. Change the setting, or use IMAP.',
	});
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
