import { MAX_LISTING_BYTES, readListing } from './Listing';
import { pipeline } from './pipeline';
import type { Pop3Connection } from './Pop3Connection';
import { commandRefused } from './refusal';

/** For up to this many emails, LIST of all is about as quick as LIST of one. */
const SMALL_MAILBOX = 1000;

/** The sizes that LIST gives. They are estimates: no reply is ever checked or cut by them. */
export class Sizes {
	private readonly known = new Map<number, number>();
	private complete = false;

	constructor(private readonly connection: Pop3Connection) {}

	/** Asks for a few mails of a large mailbox one by one, and else for all at once. */
	async of(numbers: number[], mailboxSize: number): Promise<ReadonlyMap<number, number>> {
		const missing = numbers.filter((number) => !this.known.has(number));
		if (this.complete || missing.length === 0) return this.known;
		const few = this.connection.pipelining ? 200 : 10;
		if (mailboxSize <= SMALL_MAILBOX || this.known.size + missing.length > few) {
			return await this.all();
		}
		const requests = missing.map((number) => ({ number, command: { line: `LIST ${number}` } }));
		for await (const [{ number }, { line }] of pipeline(this.connection, requests)) {
			const size = /^\+OK\s+\d+\s+(\d+)/i.exec(line)?.[1];
			if (size) this.known.set(number, sizeFrom(size));
		}
		return missing.every((number) => this.known.has(number)) ? this.known : await this.all();
	}

	async all(): Promise<ReadonlyMap<number, number>> {
		const reply = await this.connection.send({ line: 'LIST', maxBodyBytes: MAX_LISTING_BYTES });
		if (reply.status !== 'ok') throw commandRefused('list the mailbox', reply.line);
		await readListing(reply.body, (number, size) => this.known.set(number, sizeFrom(size)));
		this.complete = true;
		return this.known;
	}
}

function sizeFrom(text: string): number {
	const size = Number.parseInt(text, 10);
	return Number.isSafeInteger(size) && size > 0 ? size : 0;
}
