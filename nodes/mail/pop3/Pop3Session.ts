import { digest } from '../digest';
import { MailError } from '../errors';
import type { MailContent, MailEntry } from '../mailbox/mailbox';
import { isStandIn } from '../mailbox/standIn';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { bandwidthBlock } from '../net/connectionError';
import { Listing, readListing } from './Listing';
import { pipeline } from './pipeline';
import type { Pop3Connection } from './Pop3Connection';
import { commandRefused, passingRefusal } from './refusal';
import type { Command, Reply } from './ReplyParser';
import { askCapabilities, type Capabilities, signIn } from './signIn';

/** About two million mails. */
const MAX_LISTING_BYTES = 128 * 1024 * 1024;
/** How far a mail may exceed its listed size before the server is taken for broken. */
const MAX_UNLISTED_BYTES = 256 * 1024 * 1024;
const USUAL_HEADER_BYTES = 8 * 1024;
/** For up to this many emails, LIST of all is about as quick as LIST of one. */
const SMALL_MAILBOX = 1000;

/** A signed-in connection and the mails that it sees. It never sends DELE or QUIT. */
export class Pop3Session {
	connection!: Pop3Connection;
	readonly listing = new Listing();
	/** The UIDs for which RETR went out, whether or not the reply was read. */
	protected readonly retrieved = new Set<string>();
	protected greeting = '';
	private capabilities: Capabilities = new Map();
	/** By message number. They are estimates: no reply is ever checked or cut by them. */
	private readonly sizes = new Map<number, number>();
	private hasAllSizes = false;

	constructor(
		readonly account: MailboxAccount,
		readonly context: ConnectionContext,
	) {}

	/** RFC 2449, 6.7: such a server may delete at QUIT whatever was retrieved. */
	protected get expiresAtOnce(): boolean {
		return this.capabilities.get('EXPIRE')?.[0] === '0';
	}

	protected get loginDelaySeconds(): number {
		return wholeNumber(this.capabilities.get('LOGIN-DELAY')?.[0]);
	}

	async open(): Promise<this> {
		const { connection, capabilities: before, greeting } = await signIn(this.account, this.context);
		this.connection = connection;
		this.greeting = greeting;
		try {
			connection.pipelining = before.has('PIPELINING');
			// Gmail offers PIPELINING only now, and EXPIRE and LOGIN-DELAY may differ for each user.
			const [after, uidl] = await Promise.all([
				askCapabilities(connection),
				connection.send({ line: 'UIDL', maxBodyBytes: MAX_LISTING_BYTES }),
			]);
			this.capabilities = new Map([...before, ...after]);
			connection.pipelining = this.capabilities.has('PIPELINING');
			connection.keepAlive();
			await this.identify(uidl);
			const offers = Array.from(this.capabilities, (offer) => offer.flat().join(' '));
			this.context.onStep?.('capabilities', offers.join(', ') || 'none listed');
			return this;
		} catch (error) {
			connection.destroy();
			throw error;
		}
	}

	/** Asks for the sizes of a few mails of a large mailbox one by one, and else for all at once. */
	async describe(uids: string[]): Promise<MailEntry[]> {
		const { connection, listing, sizes } = this;
		const listed = uids.filter((uid) => listing.has(uid));
		const numbers = this.hasAllSizes ? [] : listed.map((uid) => listing.numberOf(uid));
		const missing = numbers.filter((number) => !sizes.has(number));
		const few = connection.pipelining ? 200 : 10;
		if (listing.size > SMALL_MAILBOX && sizes.size + missing.length <= few) {
			const list = (number: number): Command => ({ line: `LIST ${number}` });
			for await (const [number, { line }] of pipeline(connection, missing, list)) {
				const size = /^\+OK\s+\d+\s+(\d+)/i.exec(line)?.[1];
				if (size) sizes.set(number, wholeNumber(size));
			}
		}
		if (missing.some((number) => !sizes.has(number))) await this.listAllSizes();
		return listed.map((uid) => ({ uid, size: sizes.get(listing.numberOf(uid)) ?? 0, flags: [] }));
	}

	/** Leaves out what the server withholds, or sends a stand-in for. */
	async *fetch(mails: Array<{ uid: string; size?: number }>): AsyncGenerator<MailContent> {
		const { connection, listing } = this;
		const listed = mails.filter(({ uid }) => listing.has(uid));
		const replies = pipeline(connection, listed, ({ uid, size = 0 }) => {
			this.retrieved.add(uid);
			const line = `RETR ${listing.numberOf(uid)}`;
			return { line, expectedBytes: size, maxBodyBytes: size + MAX_UNLISTED_BYTES };
		});
		let withheld = false;
		for await (const [{ uid }, { status, line, body }] of replies) {
			const blocked = status !== 'ok' && bandwidthBlock(line);
			if (blocked) throw blocked;
			if (status !== 'ok') withheld = true;
			else if (!isStandIn(body)) yield { uid, bytes: body };
		}
		// A server that is about to hang up also says -ERR. NOOP then fails as a lost connection.
		if (withheld) await connection.send({ line: 'NOOP' });
	}

	/** Takes the whole mail where TOP is missing or refused. */
	async *fetchHeaders(uids: string[]): AsyncGenerator<MailContent> {
		const { connection, listing } = this;
		const listed = uids.filter((uid) => listing.has(uid));
		const replies = pipeline(connection, listed, (uid) => top(listing.numberOf(uid)));
		const refused: Array<{ uid: string }> = [];
		for await (const [uid, { status, body }] of replies) {
			if (status !== 'ok') refused.push({ uid });
			else if (!isStandIn(body)) yield { uid, bytes: headerBytes(body) };
		}
		for await (const { uid, bytes } of this.fetch(refused))
			yield { uid, bytes: headerBytes(bytes) };
	}

	private async listAllSizes(): Promise<void> {
		const reply = await this.connection.send({ line: 'LIST', maxBodyBytes: MAX_LISTING_BYTES });
		if (reply.status !== 'ok') throw commandRefused('list the mailbox', reply.line);
		await readListing(reply.body, (number, size) => this.sizes.set(number, wholeNumber(size)));
		this.hasAllSizes = true;
	}

	private async identify({ status, line, body }: Reply): Promise<void> {
		const { connection, listing } = this;
		if (status === 'ok')
			return await readListing(body, (number, uidl) => listing.add(number, uidl));
		// Where UIDL usually works, naming the emails by digest this once would make them all look new.
		if (this.capabilities.has('UIDL') || passingRefusal(line)) {
			throw commandRefused('list the mailbox', line);
		}
		await this.listAllSizes();
		for await (const [number, reply] of pipeline(connection, [...this.sizes.keys()], top)) {
			if (reply.status !== 'ok') throw passingRefusal(reply.line) ?? noIdentity(reply.line);
			listing.add(number, headerDigest(headerBytes(reply.body)));
		}
	}
}

function top(number: number): Command {
	const line = `TOP ${number} 0`;
	return { line, expectedBytes: USUAL_HEADER_BYTES, maxBodyBytes: MAX_UNLISTED_BYTES };
}

/** Up to and with the first empty line. */
function headerBytes(mail: Buffer): Buffer {
	if (mail[0] === 0x0d && mail[1] === 0x0a) return mail.subarray(0, 2);
	const crlf = mail.indexOf('\n\r\n');
	const block = crlf === -1 ? mail : mail.subarray(0, crlf + 3);
	const lf = block.indexOf('\n\n');
	const headers = lf === -1 ? block : block.subarray(0, lf + 2);
	// A copy, so that the body can be freed.
	return headers.length < mail.length ? Buffer.from(headers) : mail;
}

/** 0 for anything else. */
function wholeNumber(text = ''): number {
	const number = Number.parseInt(text, 10);
	return Number.isSafeInteger(number) && number > 0 ? number : 0;
}

function noIdentity(response: string): MailError {
	return new MailError('NOT_SUPPORTED', 'The POP3 server offers neither UIDL nor TOP', {
		advice: 'Its emails cannot be told apart from one session to the next. Use IMAP instead.',
		response,
	});
}

/** Lines that servers with mbox files rewrite as mail is read. */
const BOOKKEEPING = /^(Status|X-Status|X-Keywords|X-UID|X-IMAP(base)?|Content-Length):.*\r?\n/gim;

/** Takes the place of a UIDL. The server's own Received line tells two deliveries apart. */
function headerDigest(headers: Buffer): string {
	return digest(headers.toString('latin1').replace(BOOKKEEPING, ''), 40);
}
