import { once } from 'node:events';

import { KeyedMutex } from '../async';
import { cancelled, MailError, withoutSecrets } from '../errors';
import { CommandLink } from '../net/CommandLink';
import { linkError, wrongProtocol } from '../net/connectionError';
import { CONNECT_TIMEOUT_MS } from '../net/connectSocket';
import { type Command, protocolError, type Reply, ReplyParser } from './ReplyParser';

const REPLY_TIMEOUT_MS = 60_000;
const NO_COMMAND: Command = { line: '' };

export class Pop3Connection extends CommandLink<Reply> {
	/** Whether a command may go out before the last one is answered. */
	pipelining = false;
	private readonly parser = new ReplyParser();
	private readonly unanswered: Command[] = [];
	private readonly turns = new KeyedMutex();
	private readonly timeoutMs = this.context.timeoutMs ?? REPLY_TIMEOUT_MS;

	async greeting(): Promise<Reply> {
		const explain: Command['explain'] = (line) => wrongProtocol('POP3', line, this.endpoint);
		this.unanswered.push({ ...NO_COMMAND, explain });
		return await this.firstReply(Math.min(this.timeoutMs, CONNECT_TIMEOUT_MS));
	}

	/** A refusal is a reply; only a broken conversation rejects. */
	async send(command: Command): Promise<Reply> {
		const ask = async (): Promise<Reply> => {
			this.assertUsable();
			this.context.trace?.(`C: ${withoutSecrets(command.line, command.secrets)}`);
			this.unanswered.push(command);
			this.write(`${command.line}\r\n`);
			return await this.nextReply(this.timeoutMs);
		};
		return await (this.pipelining ? ask() : this.turns.run(ask));
	}

	/** From now on, an idle link gets a NOOP. If that fails, the next call reports it. */
	keepAlive(): void {
		this.assertUsable();
		const timer = setInterval(() => {
			if (this.waiters.length === 0) this.send({ line: 'NOOP' }).catch(() => {});
		}, this.timeoutMs / 2);
		this.ended.addEventListener('abort', () => clearInterval(timer));
	}

	holdReading(held: boolean): void {
		if (held === this.socket.isPaused()) return;
		if (held) this.socket.pause();
		else this.socket.resume();
		this.restartDeadline();
	}

	/** Ends the link without QUIT. The server's own close tells that the mailbox is unlocked. */
	async hangUp(): Promise<void> {
		if (!this.usable) return;
		this.release().end();
		await once(this.ended, 'abort');
	}

	destroy(): void {
		this.fail(cancelled());
	}

	protected receive(chunk: Buffer): void {
		try {
			this.parser.push(chunk);
			for (let reply; (reply = this.parser.next(this.unanswered[0] ?? NO_COMMAND));) {
				const command = this.unanswered.shift();
				this.deliver(reply);
				// RFC 2595, 4: what followed in plain text may be forged, and goes with this parser.
				if (command?.startsTls && reply.status === 'ok') return void this.release();
			}
		} catch (error) {
			this.fail(linkError(error, this.endpoint));
		} finally {
			this.restartDeadline();
		}
	}

	private deliver(reply: Reply): void {
		const { line, body, status } = reply;
		this.context.trace?.(`S: ${line}${body.length > 0 ? ` (${body.length} bytes follow)` : ''}`);
		const waiter = this.waiters.shift();
		if (waiter) return waiter.resolve(reply);
		if (status !== 'refused') throw protocolError('sent a reply that nothing had asked for');
		throw new MailError('CONNECTION_LOST', `The POP3 server ended the session: ${line}`, {
			advice: 'Try again.',
			response: line,
		});
	}
}
