import { on } from 'node:events';
import type { Socket } from 'node:net';
import { setImmediate, setTimeout } from 'node:timers/promises';

import type { Folder, StoredMail } from './Folder';
import type { ImapServer } from './ImapServer';
import { parseCommand } from './syntax';

/** Turns of the event loop without input, after which a client in this process must be waiting. */
const QUIET_TURNS = 50;

/** One client: its bytes, and the folder as it has been told of it. */
export class Connection {
	signedIn = false;
	folder?: Folder;
	readOnly = false;
	idling = false;
	/** RFC 9586: responses name emails by UID. */
	uidOnly = false;
	/** The mails that this session knows of. New ones are out of its sight until `sync`. */
	view: StoredMail[] = [];
	readonly recent = new Set<StoredMail>();
	private input!: AsyncIterator<Buffer[]>;
	private pending: Buffer = Buffer.alloc(0);
	private readonly held: Array<string | Buffer> = [];

	constructor(
		public socket: Socket,
		readonly server: ImapServer,
		public secure: boolean,
	) {
		this.use(socket);
	}

	use(socket: Socket) {
		this.socket = socket.on('error', () => {});
		this.pending = Buffer.alloc(0);
		this.input = on(socket, 'data', { close: ['close'] });
	}

	send(line: string) {
		if (this.server.faults.holdReplies) this.held.push(`${line}\r\n`);
		else this.socket.write(`${line}\r\n`);
	}

	bye(text: string) {
		this.socket.end(`* BYE ${text}\r\n`);
	}

	/** Waits while the client does not read. */
	async write(bytes: Buffer) {
		if (this.server.faults.holdReplies) this.held.push(bytes);
		else await new Promise((resolve) => this.socket.write(bytes, resolve));
	}

	async readLine() {
		while (!this.pending.includes('\r\n')) {
			this.pending = Buffer.concat([this.pending, await this.receive()]);
		}
		return (await this.read(this.pending.indexOf('\r\n') + 2)).toString().slice(0, -2);
	}

	async readCommand() {
		const literals: Buffer[] = [];
		for (let text = ''; ;) {
			const line = await this.readLine();
			text += line;
			const [, size, plus] = /\{(\d+)(\+?)\}$/.exec(line) ?? [];
			if (!size) return parseCommand(text, literals);
			if (!plus) this.send('+ Go ahead');
			literals.push(await this.read(Number(size)));
		}
	}

	select(folder?: Folder, readOnly = false) {
		this.folder?.watchers.delete(this.notify);
		Object.assign(this, { folder, readOnly, view: [] });
		this.recent.clear();
		folder?.watchers.add(this.notify);
		this.takeNewMail();
	}

	/** Tells the client what has left the folder and what has come. */
	sync() {
		if (!this.folder) return;
		const present = new Set(this.folder.mails);
		const kept: StoredMail[] = [];
		for (const mail of this.view) {
			if (present.has(mail)) kept.push(mail);
			else this.send(this.uidOnly ? `* VANISHED ${mail.uid}` : `* ${kept.length + 1} EXPUNGE`);
		}
		this.takeNewMail();
		if (this.view.length > kept.length) this.send(`* ${this.view.length} EXISTS`);
	}

	private takeNewMail() {
		const { partialView = Infinity } = this.uidOnly ? {} : this.server.options;
		this.view = (this.folder?.mails ?? []).slice(-partialView);
		for (const mail of this.view.filter(({ recent }) => recent)) {
			this.recent.add(mail);
			mail.recent = this.readOnly;
		}
	}

	private readonly notify = () => {
		if (this.idling && !this.server.faults.silentIdle) this.sync();
	};

	private async read(size: number) {
		const chunks = [this.pending];
		for (let length = this.pending.length; length < size; length += chunks.at(-1)!.length) {
			chunks.push(await this.receive());
		}
		const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
		this.pending = bytes.subarray(size);
		return bytes.subarray(0, size);
	}

	private async receive() {
		const next = this.input.next();
		if (this.held.length > 0) await this.replyUnless(next);
		const { done, value } = await next;
		if (done) throw new Error('The client has gone');
		return value[0];
	}

	private async replyUnless(input: Promise<unknown>) {
		const came = input.then(() => true);
		for (let turn = 0; turn < QUIET_TURNS; turn++) {
			// A loaded kernel can be late with bytes that are written.
			const pause = turn === QUIET_TURNS / 2 ? setTimeout(10, false) : setImmediate(false);
			if (await Promise.race([came, pause])) return;
		}
		this.server.roundTrips++;
		const replies = this.held.splice(0);
		if (this.server.faults.holdReplies === 'lastFirst') {
			const tagged = replies.filter((reply) => /^[\dA-F]+ (OK|NO|BAD) /.test(String(reply)));
			const others = replies.filter((reply) => !tagged.includes(reply));
			replies.splice(0, Infinity, ...others, ...tagged.reverse());
		}
		for (const reply of replies) this.socket.write(reply);
	}
}
