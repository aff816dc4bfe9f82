import type { Socket } from 'node:net';
import { StringDecoder } from 'node:string_decoder';

import { MailError, withoutSecrets } from '../errors';
import type { ConnectionContext, Endpoint } from '../net/account';
import { linkError, noGreeting } from '../net/connectionError';
import { type SmtpReply, smtpReply } from './reply';

const REPLY_TIMEOUT_MS = 120_000;
const GREETING_TIMEOUT_MS = 30_000;
const MAX_REPLY_CHARACTERS = 64 * 1024;

interface Waiter {
	resolve(reply: SmtpReply): void;
	reject(error: MailError): void;
	timeoutMs: number;
}

/** Commands and replies on one socket. Replies come in order, so commands may be pipelined. */
export class SmtpLink {
	/** A reply that no command was waiting for, which has ended the link. */
	unaskedReply?: SmtpReply;
	private readonly waiters: Waiter[] = [];
	private readonly secrets: string[] = [];
	private readonly decoder = new StringDecoder();
	private unread = '';
	private lines: string[] = [];
	private replyLength = 0;
	private failure?: MailError;
	private deadline?: NodeJS.Timeout;

	constructor(
		private readonly socket: Socket,
		private readonly endpoint: Endpoint,
		private readonly context: ConnectionContext,
	) {
		const lost = (error?: unknown): void => this.fail(linkError(error, endpoint));
		socket.on('data', this.receive).on('error', lost).on('end', lost);
		socket.on('close', () => lost());
	}

	get usable(): boolean {
		return !this.failure;
	}

	get localAddress(): string {
		return this.socket.localAddress ?? '127.0.0.1';
	}

	async greeting(): Promise<SmtpReply> {
		try {
			return await this.nextReply(GREETING_TIMEOUT_MS);
		} catch (error) {
			throw (error as MailError).code === 'TIMEOUT' ? noGreeting(this.endpoint) : error;
		}
	}

	/** `secret` is appended to the command, and kept out of the trace and of later replies. */
	async command(line: string, secret = ''): Promise<SmtpReply> {
		if (secret) this.secrets.push(secret);
		this.context.trace?.(`C: ${line}${secret && '***'}`);
		const reply = this.nextReply();
		this.write(`${line}${secret}\r\n`);
		return await reply;
	}

	/** Resolves once the system has taken the bytes, which the server may be slow to read. */
	async writeData(bytes: Buffer): Promise<void> {
		const stalled = setTimeout(this.timeOut, this.context.timeoutMs ?? REPLY_TIMEOUT_MS);
		await new Promise((resolve) => this.socket.write(bytes, resolve));
		clearTimeout(stalled);
		this.assertUsable();
	}

	/** Sends the last bytes of an email. From here on the server may have it. */
	async endData(bytes: Buffer, timeoutMs: number): Promise<SmtpReply> {
		this.context.trace?.('C: (the email) .');
		const reply = this.nextReply(timeoutMs);
		this.write(bytes);
		return await reply;
	}

	assertUsable(): void {
		if (this.failure) throw this.failure;
	}

	/** Hands the socket over for STARTTLS. Plain text that came after the reply is left behind. */
	release(): Socket {
		this.assertUsable();
		return this.socket.off('data', this.receive);
	}

	/** Sends QUIT without waiting: its reply changes nothing. */
	quit(): void {
		if (this.failure) return;
		this.context.trace?.('C: QUIT');
		this.failure = linkError(undefined, this.endpoint);
		this.socket.off('data', this.receive).end('QUIT\r\n');
		setTimeout(() => this.socket.destroy(), 1000).unref();
	}

	abort(): void {
		this.fail(linkError(undefined, this.endpoint));
	}

	/** What is written in one tick leaves in one packet. */
	private write(data: string | Buffer): void {
		if (this.failure) return;
		this.socket.cork();
		this.socket.write(data);
		process.nextTick(() => this.socket.uncork());
	}

	private async nextReply(timeoutMs = REPLY_TIMEOUT_MS): Promise<SmtpReply> {
		this.assertUsable();
		return await new Promise((resolve, reject) => {
			this.waiters.push({ resolve, reject, timeoutMs: this.context.timeoutMs ?? timeoutMs });
			if (this.waiters.length === 1) this.restartDeadline();
		});
	}

	private restartDeadline(): void {
		clearTimeout(this.deadline);
		if (this.waiters[0]) this.deadline = setTimeout(this.timeOut, this.waiters[0].timeoutMs);
	}

	private readonly timeOut = (): void => this.fail(linkError(new Error('timeout'), this.endpoint));

	private readonly receive = (chunk: Buffer): void => {
		const lines = (this.unread + this.decoder.write(chunk)).split('\n');
		this.unread = lines.pop() ?? '';
		for (const line of lines) {
			if (!this.failure) this.receiveLine(line.trimEnd());
		}
		if (this.replyLength + this.unread.length > MAX_REPLY_CHARACTERS) {
			this.failProtocol('a reply without end');
		}
	};

	private receiveLine(received: string): void {
		const line = withoutSecrets(received, this.secrets);
		this.context.trace?.(`S: ${line}`);
		if (!/^[2-5]\d\d([ -]|$)/.test(line)) return this.failProtocol(line);
		this.lines.push(line.slice(4));
		this.replyLength += line.length;
		if (line[3] === '-') return;

		const reply = smtpReply(Number(line.slice(0, 3)), this.lines);
		this.lines = [];
		this.replyLength = 0;
		const waiter = this.waiters.shift();
		if (waiter) waiter.resolve(reply);
		else this.unaskedReply = reply;
		this.restartDeadline();
		// 421 ends the session (RFC 5321, 3.8), and a reply that nobody asked for would shift all others.
		if (reply.code === 421 || !waiter) {
			this.fail(linkError(new Error(reply.text), this.endpoint));
		}
	}

	private failProtocol(what: string): void {
		const { host, port } = this.endpoint;
		this.fail(
			new MailError('PROTOCOL_ERROR', `The server ${host}:${port} does not answer in SMTP`, {
				advice: "Check 'Host' and 'Port': SMTP uses 465 with TLS, and 587 or 25 with STARTTLS.",
				response: what.slice(0, 200),
			}),
		);
	}

	private fail(error: MailError): void {
		this.failure ??= error;
		clearTimeout(this.deadline);
		this.socket.destroy();
		for (const waiter of this.waiters.splice(0)) waiter.reject(this.failure);
	}
}
