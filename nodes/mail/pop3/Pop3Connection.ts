import type { Socket } from 'node:net';

import { cancelled, MailError, withoutSecrets } from '../errors';
import type { ConnectionContext, Endpoint } from '../net/account';
import { linkError, noGreeting, wrongProtocol } from '../net/connectionError';
import { CONNECT_TIMEOUT_MS } from '../net/connectSocket';
import { type Command, protocolError, type Reply, ReplyParser } from './ReplyParser';

const REPLY_TIMEOUT_MS = 60_000;
const NO_COMMAND: Command = { line: '' };

interface Exchange {
	command: Command;
	resolve(reply: Reply): void;
	reject(error: MailError): void;
}

/** Pairs commands with their replies on one socket. After a failure, every call fails with it. */
export class Pop3Connection {
	/** Whether a command may go out before the last one is answered. */
	pipelining = false;
	private readonly end = new AbortController();
	/** Aborted, with the MailError as its reason, once the link is gone. */
	readonly ended = this.end.signal;
	private readonly parser = new ReplyParser();
	private readonly unsent: Exchange[] = [];
	private readonly unanswered: Exchange[] = [];
	private readonly timeoutMs: number;
	private keepsAlive = false;
	/** Set anew at each sign of life. */
	private silence?: NodeJS.Timeout;
	private lastChance?: NodeJS.Immediate;

	constructor(
		private readonly socket: Socket,
		private readonly endpoint: Endpoint,
		private readonly context: ConnectionContext,
	) {
		this.timeoutMs = context.timeoutMs ?? REPLY_TIMEOUT_MS;
		const lost = (error?: unknown): void => this.fail(linkError(error, endpoint));
		socket.on('data', (chunk: Buffer) => this.receive(chunk));
		socket.on('error', lost).on('close', () => lost());
		if (socket.destroyed) lost(socket.errored);
	}

	async greeting(): Promise<Reply> {
		this.ended.throwIfAborted();
		const limitMs = Math.min(this.timeoutMs, CONNECT_TIMEOUT_MS);
		this.onSilence(limitMs, () => this.fail(noGreeting(this.endpoint)));
		return await new Promise((resolve, reject) => {
			const explain: Command['explain'] = (line) => wrongProtocol('POP3', line, this.endpoint);
			this.unanswered.push({ command: { ...NO_COMMAND, explain }, resolve, reject });
		});
	}

	/** A refusal is a reply; only a broken conversation rejects. */
	async send(command: Command): Promise<Reply> {
		this.ended.throwIfAborted();
		return await new Promise((resolve, reject) => {
			this.unsent.push({ command, resolve, reject });
			if (this.pipelining || this.unanswered.length === 0) this.advance();
		});
	}

	/** From now on, sends NOOP whenever the link has been idle for half the time-out. */
	keepAlive(): void {
		this.keepsAlive = true;
		this.watch();
	}

	/** Pauses the socket, and with it the time-out, as the server then cannot be heard. */
	holdReading(held: boolean): void {
		if (held === this.socket.isPaused()) return;
		if (held) this.socket.pause();
		else this.socket.resume();
		this.watch();
	}

	/** Ends the link without QUIT. The server's own close tells that the mailbox is unlocked. */
	async hangUp(): Promise<void> {
		if (this.ended.aborted) return;
		this.socket.removeAllListeners('data').end();
		this.onSilence(this.timeoutMs, () => this.destroy());
		await new Promise((resolve) => this.ended.addEventListener('abort', resolve));
	}

	destroy(): void {
		this.fail(cancelled());
	}

	private advance(): void {
		const sendable = this.pipelining ? this.unsent.length : 1 - this.unanswered.length;
		for (const exchange of this.unsent.splice(0, sendable)) {
			this.unanswered.push(exchange);
			this.write(exchange.command);
		}
		this.watch();
	}

	private write(command: Command): void {
		this.context.trace?.(`C: ${withoutSecrets(command.line, command.secrets)}`);
		// Commands of the same tick share one packet.
		if (!this.socket.writableCorked) {
			this.socket.cork();
			process.nextTick(() => this.socket.uncork());
		}
		this.socket.write(`${command.line}\r\n`);
	}

	private receive(chunk: Buffer): void {
		try {
			this.parser.push(chunk);
			clearImmediate(this.lastChance);
			for (let hasReplied = false; ;) {
				const command = this.unanswered[0]?.command ?? NO_COMMAND;
				const reply = this.parser.next(command);
				// Most chunks only add to a body, which calls for no command and no new timer.
				if (!reply) return hasReplied ? this.advance() : void this.silence?.refresh();
				hasReplied = true;
				this.deliver(reply);
				if (command.startsTls && reply.status === 'ok') {
					// RFC 2595, 4: what followed in plain text may be forged, and goes with this parser.
					this.socket.removeAllListeners('data');
					return this.stopTimer();
				}
			}
		} catch (error) {
			this.fail(linkError(error, this.endpoint));
		}
	}

	private deliver(reply: Reply): void {
		const { line, body, status } = reply;
		this.context.trace?.(`S: ${line}${body.length > 0 ? ` (${body.length} bytes follow)` : ''}`);
		const exchange = this.unanswered.shift();
		if (exchange) return exchange.resolve(reply);
		if (status !== 'refused') throw protocolError('sent a reply that nothing had asked for');
		throw new MailError('CONNECTION_LOST', `The POP3 server ended the session: ${line}`, {
			advice: 'Try again.',
			response: line,
		});
	}

	private watch(): void {
		if (this.ended.aborted || this.socket.isPaused()) return this.stopTimer();
		if (this.unanswered.length > 0) {
			const silent = (): Error => new Error(`timeout after ${this.timeoutMs / 1000} s`);
			return this.onSilence(this.timeoutMs, () => this.fail(linkError(silent(), this.endpoint)));
		}
		if (!this.keepsAlive) return this.stopTimer();
		// A failed NOOP ends the connection, which the next call reports.
		this.onSilence(this.timeoutMs / 2, () => void this.send({ line: 'NOOP' }).catch(() => {}));
	}

	private onSilence(limitMs: number, act: () => void): void {
		this.stopTimer();
		// After a blocked event loop, timers run before sockets are read: let waiting data in first.
		this.silence = setTimeout(() => (this.lastChance = setImmediate(act)), limitMs);
	}

	private stopTimer(): void {
		clearTimeout(this.silence);
		this.silence = undefined;
		clearImmediate(this.lastChance);
	}

	private fail(error: MailError): void {
		if (this.ended.aborted) return;
		this.stopTimer();
		// In this order, as a TLS socket can emit 'close' from inside `destroy`.
		this.end.abort(error);
		this.socket.destroy();
		for (const { reject } of [...this.unanswered.splice(0), ...this.unsent.splice(0)])
			reject(error);
	}
}
