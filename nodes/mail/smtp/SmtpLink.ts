import { StringDecoder } from 'node:string_decoder';

import { MailError, withoutSecrets } from '../errors';
import { CommandLink } from '../net/CommandLink';
import { linkError } from '../net/connectionError';
import { type SmtpReply, smtpReply } from './reply';

const REPLY_TIMEOUT_MS = 120_000;
const GREETING_TIMEOUT_MS = 30_000;
const MAX_REPLY_CHARACTERS = 64 * 1024;

/** Commands and replies on one socket. Replies come in order, so commands may be pipelined. */
export class SmtpLink extends CommandLink<SmtpReply> {
	/** A reply that no command was waiting for, which has ended the link. */
	protected unaskedReply?: SmtpReply;
	private readonly secrets: string[] = [];
	private readonly decoder = new StringDecoder();
	private unread = '';
	private lines: string[] = [];
	private replyLength = 0;

	async greeting(): Promise<SmtpReply> {
		return await this.firstReply(this.context.timeoutMs ?? GREETING_TIMEOUT_MS);
	}

	/** `secret` is appended to the command, and kept out of the trace and of later replies. */
	async command(line: string, secret = '', timeoutMs = REPLY_TIMEOUT_MS): Promise<SmtpReply> {
		if (secret) this.secrets.push(secret);
		this.context.trace?.(`C: ${line}${secret && '***'}`);
		this.write(`${line}${secret}\r\n`);
		return await this.nextReply(this.context.timeoutMs ?? timeoutMs);
	}

	/** Sends QUIT without waiting: its reply changes nothing. */
	async close(): Promise<void> {
		if (this.ended.aborted) return;
		this.context.trace?.('C: QUIT');
		this.release().end('QUIT\r\n');
		this.end.abort(linkError(undefined, this.endpoint));
		setTimeout(() => this.socket.destroy(), 1000).unref();
	}

	abort(): void {
		this.fail(linkError(undefined, this.endpoint));
	}

	/** Resolves once the system has taken what was written, or the link has failed. */
	protected async flush(): Promise<void> {
		const { timeoutMs = REPLY_TIMEOUT_MS } = this.context;
		const stalled = setTimeout(() => this.timeOut(timeoutMs), timeoutMs);
		await new Promise((resolve) => this.socket.write('', resolve));
		clearTimeout(stalled);
	}

	protected receive(chunk: Buffer): void {
		const lines = (this.unread + this.decoder.write(chunk)).split('\n');
		this.unread = lines.pop() ?? '';
		for (const line of lines) {
			if (!this.ended.aborted) this.receiveLine(line.trimEnd());
		}
		if (this.replyLength + this.unread.length > MAX_REPLY_CHARACTERS) {
			this.failProtocol('a reply without end');
		}
	}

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
		const message = `The server ${host}:${port} does not answer in SMTP`;
		const advice = "Check 'Host' and 'Port': SMTP uses 465 with TLS, and 587 or 25 with STARTTLS.";
		this.fail(new MailError('PROTOCOL_ERROR', message, { advice, response: what.slice(0, 200) }));
	}
}
