import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

import { APOP_TIMESTAMP, Authorization, withoutRecent } from './Authorization';
import type { Pop3Server } from './index';
import { multiline, Transaction } from './Maildrop';
import { capabilitiesOf, type Pop3Command, type Pop3Fault } from './options';

/** One connection: reads lines, answers them in order, and plays the scripted faults. */
export class Session {
	private socket!: Socket;
	private readonly authorization: Authorization;
	private transaction?: Transaction;
	private user?: string;
	private input = '';
	private work = Promise.resolve();
	private unanswered = 0;
	private silent = false;
	private idleTimer?: NodeJS.Timeout;

	constructor(
		private readonly server: Pop3Server,
		private readonly tcp: Socket,
		private readonly number: number,
	) {
		this.authorization = new Authorization(server.options);
		this.listen(server.options.security === 'tls' ? this.secured() : tcp);
		this.enqueue(undefined);
	}

	private get secure() {
		return this.socket instanceof TLSSocket;
	}

	private secured() {
		this.tcp.removeAllListeners('data');
		return new TLSSocket(this.tcp, { isServer: true, secureContext: this.server.secureContext });
	}

	private listen(socket: Socket) {
		this.socket = socket;
		socket.on('error', () => socket.destroy());
		socket.on('end', () => this.finish(this.server.options.lockLingerMs));
		socket.on('close', () => this.finish(this.server.options.lockLingerMs));
		socket.on('data', (chunk: Buffer) => {
			const lines = (this.input + chunk.toString()).split(/\r?\n/);
			this.input = lines.pop()!;
			for (const line of lines) this.enqueue(line);
		});
	}

	private enqueue(line: string | undefined) {
		const { server } = this;
		this.unanswered++;
		server.deepestPipeline = Math.max(server.deepestPipeline, this.unanswered);
		this.work = this.work.then(async () => {
			clearTimeout(this.idleTimer);
			if (!this.silent) await this.serve(this.parse(line));
			this.unanswered--;
			if (this.silent || !server.options.idleTimeoutMs) return;
			this.idleTimer = setTimeout(() => {
				this.socket.write('-ERR Disconnected for inactivity.\r\n');
				this.cut('close');
			}, server.options.idleTimeoutMs);
		});
	}

	private parse(line: string | undefined): Pop3Command {
		const word = line === undefined ? 'GREETING' : line.split(' ')[0].toUpperCase();
		const verb = this.authorization.awaited ? 'SASL' : word;
		return {
			connection: this.number,
			verb,
			line: line ?? '',
			user: this.user,
			secure: this.secure,
		};
	}

	private async serve(command: Pop3Command) {
		if (command.verb !== 'GREETING') this.server.commands.push(command);
		const fault: Pop3Fault = this.server.options.fault?.(command) || {};
		await fault.wait;
		if (this.silent) return;
		if (fault.reply !== undefined) {
			this.authorization.awaited = undefined;
			this.socket.write(`${fault.reply}\r\n`);
			return fault.cut && this.cut(fault.cut);
		}
		if (fault.cut && fault.afterBytes === undefined && !fault.rewrite) return this.cut(fault.cut);

		const reply = Buffer.from(`${await this.run(command)}\r\n`, 'latin1');
		this.socket.write(fault.rewrite?.(reply) ?? reply.subarray(0, fault.afterBytes));
		const cut = fault.cut ?? (command.verb === 'QUIT' ? 'close' : undefined);
		if (cut) this.cut(cut);
		else if (command.verb === 'STLS' && reply[0] === 0x2b) this.listen(this.secured());
	}

	private async run({ verb, line }: Pop3Command): Promise<string> {
		const { options } = this.server;
		const offered = capabilitiesOf(options, !!this.user, this.secure);
		if (verb === 'GREETING')
			return `+OK ${options.gmail ? 'Gpop ' : ''}ready${options.apop ? ` ${APOP_TIMESTAMP}` : ''}`;
		if (verb === 'CAPA') return options.capabilities === null ? '-ERR what?' : multiline(offered);
		if (verb !== 'SASL' && Buffer.byteLength(line) > 253) return '-ERR line too long';
		if (['TOP', 'UIDL', 'USER', 'STLS'].includes(verb) && !offered.includes(verb)) {
			return '-ERR unknown command';
		}
		if (verb === 'STLS') return '+OK begin TLS';
		if (this.transaction) {
			const reply = this.transaction.run(verb, line.split(' ').slice(1));
			if (verb === 'QUIT') this.unlock();
			return reply;
		}
		if (verb === 'QUIT') return '+OK bye';
		const outcome = await this.authorization.run(verb, line);
		return typeof outcome === 'string' ? outcome : this.open(outcome.name);
	}

	private open(name: string) {
		const { options } = this.server;
		const user = withoutRecent(name, options);
		const drop = this.server.maildrop(user);
		if (this.silent) return '-ERR gone';
		if (drop.locked && options.locking !== false) return '-ERR [IN-USE] mailbox is locked';
		if (performance.now() - drop.lastLoginAt < (options.loginDelayMs ?? 0)) {
			return '-ERR [LOGIN-DELAY] wait before the next login';
		}
		drop.locked = true;
		drop.lastLoginAt = performance.now();
		this.server.logins++;
		this.user = user;
		this.transaction = new Transaction(drop, options, user !== name);
		return '+OK signed in';
	}

	private cut(how: 'close' | 'reset' | 'stall') {
		this.silent = true;
		if (how === 'close') this.socket.end();
		if (how === 'reset') this.socket.write('', () => this.tcp.resetAndDestroy());
	}

	private finish(lingerMs = 0) {
		this.silent = true;
		clearTimeout(this.idleTimer);
		if (lingerMs > 0) setTimeout(() => this.unlock(), lingerMs).unref();
		else this.unlock();
	}

	private unlock() {
		if (this.transaction) this.transaction.drop.locked = false;
		this.transaction = undefined;
	}
}
