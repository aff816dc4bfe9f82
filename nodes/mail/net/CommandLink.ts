import type { Socket } from 'node:net';

import type { MailError } from '../errors';
import type { ConnectionContext, Endpoint } from './account';
import { linkError, noGreeting } from './connectionError';

interface Waiter<Reply> {
	resolve(reply: Reply): void;
	reject(error: MailError): void;
	/** The longest silence while this reply is the next one. */
	timeoutMs: number;
}

/**
 * A socket on which each command gets one reply, in order, as in SMTP and POP3. After a failure,
 * every call fails with it.
 */
export abstract class CommandLink<Reply> {
	protected readonly end = new AbortController();
	/** Aborted, with the MailError as its reason, once the link is gone. */
	readonly ended = this.end.signal;
	protected readonly waiters: Array<Waiter<Reply>> = [];
	private deadline?: NodeJS.Timeout;
	private lastChance?: NodeJS.Immediate;

	constructor(
		readonly socket: Socket,
		readonly endpoint: Endpoint,
		protected readonly context: ConnectionContext,
	) {
		const lost = (error?: unknown): void => this.fail(linkError(error, endpoint));
		socket.on('data', (chunk: Buffer) => this.receive(chunk));
		socket.on('error', lost).on('end', lost);
		socket.on('close', () => lost());
		if (socket.destroyed) lost(socket.errored);
	}

	get usable(): boolean {
		return !this.ended.aborted;
	}

	assertUsable(): void {
		this.ended.throwIfAborted();
	}

	/** Stops reading, and hands the socket over, as for STARTTLS. What was not read is left behind. */
	release(): Socket {
		this.assertUsable();
		return this.socket.removeAllListeners('data');
	}

	protected abstract receive(chunk: Buffer): void;

	protected async firstReply(timeoutMs: number): Promise<Reply> {
		return await this.nextReply(timeoutMs).catch((error: MailError) => {
			throw error.code === 'TIMEOUT' ? noGreeting(this.endpoint) : error;
		});
	}

	protected async nextReply(timeoutMs: number): Promise<Reply> {
		this.assertUsable();
		return await new Promise((resolve, reject) => {
			if (this.waiters.push({ resolve, reject, timeoutMs }) === 1) this.restartDeadline();
		});
	}

	/** What is written in one tick leaves in one packet. */
	protected write(data: string | Buffer): void {
		if (!this.usable) return;
		if (!this.socket.writableCorked) {
			this.socket.cork();
			process.nextTick(() => this.socket.uncork());
		}
		this.socket.write(data);
	}

	/** There is none while the socket is paused, as the server then cannot be heard. */
	protected restartDeadline(): void {
		clearTimeout(this.deadline);
		clearImmediate(this.lastChance);
		if (this.waiters.length === 0 || this.socket.isPaused()) return;
		const [{ timeoutMs }] = this.waiters;
		const giveUp = (): void => this.timeOut(timeoutMs);
		// After a blocked event loop, timers run before sockets are read: let waiting data in first.
		this.deadline = setTimeout(() => (this.lastChance = setImmediate(giveUp)), timeoutMs);
	}

	protected timeOut(afterMs: number): void {
		this.fail(linkError(new Error(`timeout after ${afterMs / 1000} s`), this.endpoint));
	}

	protected fail(error: MailError): void {
		// In this order, as a TLS socket can emit 'close' from inside `destroy`.
		this.end.abort(error);
		this.socket.destroy();
		for (const { reject } of this.waiters.splice(0)) reject(this.ended.reason as MailError);
		this.restartDeadline();
	}
}
