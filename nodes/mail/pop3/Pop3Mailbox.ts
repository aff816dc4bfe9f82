import { sleep } from '../async';
import { MailError } from '../errors';
import {
	type MailAction,
	type Mailbox,
	type MailboxTraits,
	placeOf,
	type SearchQuery,
} from '../mailbox/mailbox';
import { commit } from './commit';
import { Pop3Session } from './Pop3Session';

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
		return !this.connection.ended.aborted;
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
		this.connection.ended.throwIfAborted();
		return this.listing.uids();
	}

	async checkAction({ type }: MailAction): Promise<void> {
		if (type !== 'delete') throw imapOnly(type === 'move' ? 'move emails' : 'mark emails');
	}

	async apply(action: MailAction, uids: string[]): Promise<undefined> {
		await this.checkAction(action);
		if (this.closing) this.connection.ended.throwIfAborted();
		for (const uid of uids) if (this.listing.has(uid)) this.toDelete.add(uid);
	}

	async waitForMail(timeoutMs: number, signal?: AbortSignal): Promise<void> {
		const { ended } = this.connection;
		await sleep(timeoutMs, signal ? AbortSignal.any([ended, signal]) : ended);
		if (!signal?.aborted) ended.throwIfAborted();
	}

	async close(): Promise<void> {
		await (this.closing ??= this.commitDeletions());
	}

	abort(): void {
		this.aborter.abort();
		this.connection.destroy();
	}

	private async commitDeletions(): Promise<void> {
		const { signal } = this.context;
		const abort = (): void => this.abort();
		if (signal?.aborted) abort();
		signal?.addEventListener('abort', abort);
		try {
			await commit(this, [...this.toDelete], this.aborter.signal);
		} finally {
			signal?.removeEventListener('abort', abort);
			abort();
		}
	}
}

function imapOnly(task: string): MailError {
	return new MailError('NOT_SUPPORTED', `POP3 cannot ${task}`, {
		advice: 'POP3 can only list, download and delete emails. Change the setting, or use IMAP.',
	});
}
