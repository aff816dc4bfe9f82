import { digest } from '../digest';
import { MailError } from '../errors';
import { isStandIn } from '../mailbox/standIn';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { bandwidthBlock } from '../net/connectionError';
import { headerBytes } from '../net/headerBytes';
import { askCapabilities, type Capabilities, describeCapabilities } from './capabilities';
import { Listing, MAX_LISTING_BYTES, readListing } from './Listing';
import { pipeline, type Request } from './pipeline';
import type { Pop3Connection } from './Pop3Connection';
import { commandRefused, passingRefusal } from './refusal';
import type { Reply } from './ReplyParser';
import { signIn } from './signIn';
import { Sizes } from './Sizes';

/** How far a mail may exceed its listed size before the server is taken for broken. */
const MAX_UNLISTED_BYTES = 256 * 1024 * 1024;
const USUAL_HEADER_BYTES = 8 * 1024;

export interface Numbered {
	number: number;
	size?: number;
}

/** A signed-in connection and the mails that it sees. It never sends DELE or QUIT. */
export class Pop3Session {
	readonly listing = new Listing();
	readonly sizes: Sizes;
	/** Message numbers for which RETR went out, whether or not the reply was read. */
	readonly retrieved = new Set<number>();

	private constructor(
		readonly connection: Pop3Connection,
		readonly capabilities: Capabilities,
		readonly greeting: string,
	) {
		this.sizes = new Sizes(connection);
	}

	static async open(account: MailboxAccount, context: ConnectionContext): Promise<Pop3Session> {
		const { connection, capabilities: before, greeting } = await signIn(account, context);
		try {
			connection.pipelining = before.has('PIPELINING');
			// Gmail offers PIPELINING only now, and EXPIRE and LOGIN-DELAY may differ for each user.
			const [after, uidl] = await Promise.all([
				askCapabilities(connection),
				connection.send({ line: 'UIDL', maxBodyBytes: MAX_LISTING_BYTES }),
			]);
			const session = new Pop3Session(connection, new Map([...before, ...after]), greeting);
			connection.pipelining = session.capabilities.has('PIPELINING');
			connection.keepAlive();
			await session.identify(uidl);
			context.onStep?.('capabilities', describeCapabilities(session.capabilities));
			return session;
		} catch (error) {
			connection.destroy();
			throw error;
		}
	}

	/** Leaves out what the server withholds, or sends a stand-in for. */
	async *retrieve<T extends Numbered>(mails: T[]): AsyncGenerator<[T, Buffer]> {
		let withheld = false;
		for await (const [{ mail }, reply] of pipeline(this.connection, this.retrievals(mails))) {
			const blocked = reply.status !== 'ok' && bandwidthBlock(reply.line);
			if (blocked) throw blocked;
			if (reply.status !== 'ok') withheld = true;
			else if (!isStandIn(reply.body)) yield [mail, reply.body];
		}
		// A server that is about to hang up also says -ERR. NOOP then fails as a lost connection.
		if (withheld) await this.connection.send({ line: 'NOOP' });
	}

	/** Takes the whole mail where TOP is missing or refused. */
	async *headers<T extends Numbered>(mails: T[]): AsyncGenerator<[T, Buffer]> {
		const refused: T[] = [];
		for await (const [{ mail }, reply] of pipeline(this.connection, mails.map(top))) {
			if (reply.status !== 'ok') refused.push(mail);
			else if (!isStandIn(reply.body)) yield [mail, headerBytes(reply.body)];
		}
		for await (const [mail, bytes] of this.retrieve(refused)) yield [mail, headerBytes(bytes)];
	}

	private *retrievals<T extends Numbered>(mails: T[]): Generator<Request & { mail: T }> {
		for (const mail of mails) {
			const { number, size = 0 } = mail;
			this.retrieved.add(number);
			const command = { line: `RETR ${number}`, maxBodyBytes: size + MAX_UNLISTED_BYTES };
			yield { mail, command, expectedBytes: size };
		}
	}

	private async identify({ status, line, body }: Reply): Promise<void> {
		const { listing } = this;
		if (status === 'ok')
			return await readListing(body, (number, uidl) => listing.add(number, uidl));
		// Where UIDL usually works, naming the emails by digest this once would make them all look new.
		if (this.capabilities.has('UIDL') || passingRefusal(line)) {
			throw commandRefused('list the mailbox', line);
		}
		const mails = Array.from((await this.sizes.all()).keys(), (number) => ({ number }));
		for await (const [{ mail }, reply] of pipeline(this.connection, mails.map(top))) {
			if (reply.status !== 'ok') throw passingRefusal(reply.line) ?? noIdentity(reply.line);
			listing.add(mail.number, headerDigest(headerBytes(reply.body)));
		}
	}
}

function top<T extends Numbered>(mail: T): Request & { mail: T } {
	const command = { line: `TOP ${mail.number} 0`, maxBodyBytes: MAX_UNLISTED_BYTES };
	return { mail, command, expectedBytes: USUAL_HEADER_BYTES };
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
