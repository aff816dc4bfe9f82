import type { EventEmitter } from 'node:events';
import type { ImapFlowError, ListResponse } from 'imapflow';

import { sleep } from '../async';
import { cancelled, type MailError } from '../errors';
import type { MailboxPlace } from '../mailbox/mailbox';
import type { MailboxAccount } from '../net/account';
import type { Lease, Reusable } from '../net/ConnectionPool';
import type { ImapClient } from './ImapClient';
import { folderChanged, imapError, refused } from './imapError';
import { withPipelining } from './PipeliningClient';

/** How many commands are pipelined at once, and so how many a broken link can leave unanswered. */
export const COMMANDS_AT_ONCE = 25;

/**
 * One user's time on a connection, which it keeps alive, and on which every failure is a MailError.
 * Once it has ended, nothing done with it reaches the connection, which may serve another session.
 */
export class ImapSession {
	/** Set by each EXISTS until a search clears it, so that none is missed between two waits. */
	announced = false;
	/** Whether a change of flags counts as news too. */
	hearsFlags = false;
	/** The selected folder. */
	place?: MailboxPlace;
	/** A listing of the folders that is under way. */
	listing?: Promise<ListResponse[]>;
	/** Set where the connection is the pool's, to which `close` gives it back. */
	lease?: Lease<Reusable>;
	private readonly listeners: Array<[event: string, listener: (value: never) => void]> = [
		['error', (error: Error): unknown => this.fail(this.explain(error, 'go on'))],
		['close', (): unknown => this.fail(this.explain(new Error(), 'go on'))],
		['exists', (): void => this.announce()],
		['flags', (): unknown => this.hearsFlags && this.announce()],
		['uidValidity', (current: string): void => this.checkUidValidity(current)],
	];
	private failure?: MailError;
	private running = 0;
	/** A FETCH that its consumer left goes on arriving until the server has sent it all. */
	private abandonedFetch = false;
	private keepAlive?: NodeJS.Timeout;
	/** Set during `waitForNews`. */
	private waiting?: AbortController;

	constructor(
		readonly client: ImapClient,
		readonly account: MailboxAccount,
	) {
		for (const [event, listener] of this.listeners)
			(client as EventEmitter).on(event, listener as () => void);
	}

	get usable(): boolean {
		return !this.failure && this.client.usable && !this.client.byeReason;
	}

	/** `task` completes the error message "The server refused to". A falsy result is a refusal too. */
	async run<T>(
		task: string,
		command: (client: ImapClient) => Promise<T | false | undefined>,
	): Promise<T> {
		this.begin();
		try {
			const result = await command(this.client);
			if (!result) throw this.client.lastLoggedError ?? refused(task);
			this.abandonedFetch = false;
			return result;
		} catch (error) {
			throw this.explain(error, task);
		} finally {
			this.end();
		}
	}

	/**
	 * Does `work` for all values at once, with its commands pipelined. Nothing else may use the
	 * session meanwhile.
	 */
	async together<Value, Result>(
		values: Value[],
		work: (value: Value) => Promise<Result>,
	): Promise<Array<PromiseSettledResult<Result>>> {
		const all = (): Promise<Array<PromiseSettledResult<Result>>> =>
			Promise.allSettled(values.map(work));
		return await (this.failure ? all() : withPipelining(this.client, all));
	}

	/** `together` for any number of values, in batches. Throws the first failure. */
	async allTogether<Value, Result>(
		values: Value[],
		work: (value: Value) => Promise<Result>,
	): Promise<Result[]> {
		const results: Result[] = [];
		for (let next = 0; next < values.length; next += COMMANDS_AT_ONCE) {
			for (const result of await this.together(values.slice(next, next + COMMANDS_AT_ONCE), work)) {
				if (result.status === 'rejected') throw result.reason;
				results.push(result.value);
			}
		}
		return results;
	}

	/** While the consumer holds a response, the socket is paused and imapflow's deadline does not run. */
	async *stream<T>(
		task: string,
		command: (client: ImapClient) => AsyncIterable<T>,
	): AsyncGenerator<T> {
		this.begin();
		try {
			this.abandonedFetch = true;
			yield* command(this.client);
			this.abandonedFetch = false;
		} catch (error) {
			throw this.explain(error, task);
		} finally {
			this.end();
		}
	}

	/** Also makes the server tell of new mail, which some leave out of a search until it has. */
	async ping(): Promise<void> {
		await this.run('answer', (client) => client.ping());
	}

	/** Hears of new mail through IDLE (RFC 2177). imapflow ends that before the next command. */
	async waitForNews(timeoutMs: number, signal?: AbortSignal): Promise<void> {
		if (!this.announced && !this.failure && !signal?.aborted) {
			const waiting = (this.waiting = new AbortController());
			const wake = (): void => waiting.abort();
			signal?.addEventListener('abort', wake);
			this.listen();
			await sleep(timeoutMs, waiting.signal);
			signal?.removeEventListener('abort', wake);
			this.waiting = undefined;
		}
		if (this.failure) throw this.failure;
	}

	/** Gives the connection back, or sends LOGOUT. Never CLOSE, which expunges what others flagged. */
	async close(): Promise<void> {
		// In IDLE the connection would go on taking `\Recent` from new email.
		if (this.lease && this.isAtRest && this.client.idling) await this.ping().catch(() => {});
		if (this.isAtRest && this.lease) {
			this.finish(cancelled());
			return this.lease.release();
		}
		if (this.isAtRest) await this.client.logout().catch(() => {});
		this.abort();
	}

	abort(): void {
		this.fail(cancelled());
	}

	/** Drops the link. Whatever waits on it, now or later, gets the first such error. */
	fail(error: MailError): MailError {
		if (this.failure) return this.failure;
		this.finish(error);
		this.client.close();
		this.lease?.release();
		return error;
	}

	/** Lets go of the connection, and leaves it as it is. */
	finish(reason: MailError): void {
		this.failure = reason;
		clearTimeout(this.keepAlive);
		this.waiting?.abort();
		for (const [event, listener] of this.listeners)
			(this.client as EventEmitter).off(event, listener as () => void);
	}

	private get isAtRest(): boolean {
		return this.usable && !this.running && !this.abandonedFetch;
	}

	private announce(): void {
		this.announced = true;
		this.waiting?.abort();
	}

	/** Enters IDLE if someone waits. A link that breaks in it is reported through `fail`. */
	private listen(): void {
		if (this.waiting && this.client.offers('IDLE')) this.client.idle().catch(() => {});
	}

	private checkUidValidity(current: string): void {
		const { place } = this;
		if (place && current !== place.uidValidity)
			this.fail(folderChanged(place.folder, 'was replaced'));
	}

	private explain(error: unknown, task: string): MailError {
		return this.failure ?? imapError(error as ImapFlowError, task, this.client, this.account);
	}

	private begin(): void {
		if (this.failure) throw this.failure;
		this.running++;
		this.client.lastLoggedError = undefined;
		clearTimeout(this.keepAlive);
	}

	/**
	 * imapflow takes any silence of `timeoutMs` for a fault, so a quiet link is probed in half that
	 * time. The probe also finds a dead link, and restarts IDLE long before its 29 minutes are up.
	 */
	private end(): void {
		if (--this.running > 0 || this.failure) return;
		const probe = (): void =>
			void this.ping().then(
				() => this.listen(),
				(error: MailError) => this.fail(error),
			);
		this.keepAlive = setTimeout(probe, this.client.timeoutMs / 2).unref();
	}
}
