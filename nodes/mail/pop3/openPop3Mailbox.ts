import { sleep } from '../async';
import { MailError } from '../errors';
import {
	type MailAction,
	type Mailbox,
	type MailboxPlace,
	type MailboxTraits,
	type MailContent,
	type MailEntry,
	placeOf,
	type SearchQuery,
} from '../mailbox/mailbox';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { expiresAtOnce, loginDelaySeconds } from './capabilities';
import { commit } from './commit';
import { Pop3Session } from './Pop3Session';

export async function openPop3Mailbox(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<Mailbox> {
	return new Pop3Mailbox(await Pop3Session.open(account, context), account, context);
}

class Pop3Mailbox implements Mailbox {
	readonly place: MailboxPlace;
	readonly traits: MailboxTraits;
	private readonly toDelete = new Set<string>();
	/** Also reaches the second session that `close` may open. */
	private readonly aborter = new AbortController();
	private closing?: Promise<void>;

	constructor(
		private readonly session: Pop3Session,
		private readonly account: MailboxAccount,
		private readonly context: ConnectionContext,
	) {
		const { capabilities } = session;
		this.place = placeOf(account, 'INBOX');
		this.traits = {
			ascendingUids: false,
			snapshot: true,
			notifies: false,
			dropsRetrieved: expiresAtOnce(capabilities) && !/^recent:/i.test(account.login.user),
			loginDelaySeconds: loginDelaySeconds(capabilities),
			listsSentMail: /\bGpop\b/.test(session.greeting),
		};
	}

	get usable(): boolean {
		return !this.session.connection.ended.aborted;
	}

	get count(): number {
		return this.session.listing.size;
	}

	async search(query: SearchQuery = {}): Promise<string[]> {
		const { status = 'all', gmailSearch, withFlags, withoutFlags, afterUid } = query;
		if (status !== 'all' || withFlags?.length || withoutFlags?.length) {
			throw imapOnly('filter by status or flags');
		}
		if (gmailSearch || afterUid !== undefined) throw imapOnly('search on the server');
		this.session.connection.ended.throwIfAborted();
		return this.session.listing.uids();
	}

	async describe(uids: string[]): Promise<MailEntry[]> {
		const mails = this.numbered(uids.map((uid) => ({ uid })));
		const numbers = mails.map(({ number }) => number);
		const sizes = await this.session.sizes.of(numbers, this.session.listing.size);
		return mails.map(({ uid, number }) => ({ uid, size: sizes.get(number) ?? 0, flags: [] }));
	}

	async *fetchHeaders(uids: string[]): AsyncGenerator<MailContent> {
		const mails = this.numbered(uids.map((uid) => ({ uid })));
		for await (const [{ uid }, bytes] of this.session.headers(mails)) yield { uid, bytes };
	}

	async *fetch(entries: MailEntry[]): AsyncGenerator<MailContent> {
		const mails = this.numbered(entries);
		for await (const [{ uid }, bytes] of this.session.retrieve(mails)) yield { uid, bytes };
	}

	async checkAction({ type }: MailAction): Promise<void> {
		if (type !== 'delete') throw imapOnly(type === 'move' ? 'move emails' : 'mark emails');
	}

	async apply(action: MailAction, uids: string[]): Promise<undefined> {
		await this.checkAction(action);
		if (this.closing) this.session.connection.ended.throwIfAborted();
		for (const { uid } of this.numbered(uids.map((uid) => ({ uid })))) this.toDelete.add(uid);
	}

	async waitForMail(timeoutMs: number, signal?: AbortSignal): Promise<void> {
		const { ended } = this.session.connection;
		await sleep(timeoutMs, signal ? AbortSignal.any([ended, signal]) : ended);
		if (!signal?.aborted) ended.throwIfAborted();
	}

	async close(): Promise<void> {
		await (this.closing ??= this.commitDeletions());
	}

	abort(): void {
		this.aborter.abort();
		this.session.connection.destroy();
	}

	private async commitDeletions(): Promise<void> {
		const { session, account, context } = this;
		const abort = (): void => this.abort();
		if (context.signal?.aborted) abort();
		context.signal?.addEventListener('abort', abort);
		try {
			await commit(session, [...this.toDelete], account, {
				...context,
				signal: this.aborter.signal,
			});
		} finally {
			context.signal?.removeEventListener('abort', abort);
			abort();
		}
	}

	/** Adds each email's message number, which commands take, and leaves out those not listed. */
	private numbered<T extends { uid: string }>(mails: T[]): Array<T & { number: number }> {
		return mails.flatMap((mail) => {
			const number = this.session.listing.numberOf(mail.uid);
			return number === undefined ? [] : { ...mail, number };
		});
	}
}

function imapOnly(task: string): MailError {
	return new MailError('NOT_SUPPORTED', `POP3 cannot ${task}`, {
		advice: 'POP3 can only list, download and delete emails. Change the setting, or use IMAP.',
	});
}
