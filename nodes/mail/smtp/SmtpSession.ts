import { parseServerMessageId } from 'nodemailer/lib/smtp-connection/server-message-id';

import { MailError } from '../errors';
import { type Offer, sortReplies } from '../send/refusal';
import type { Envelope, Handover, SendTransport } from '../send/SendTransport';
import { isPositive, type SmtpReply } from './reply';
import type { SmtpLink } from './SmtpLink';

/** RFC 5321, 4.5.3.2.6: giving up sooner turns a slow virus scan into an unknown outcome. */
const HANDOVER_TIMEOUT_MS = 600_000;
/**
 * After so many envelopes in a row that led to no email, a new session is quicker: Postfix then
 * delays each further reply by a second, and Exim soon drops the link.
 */
const MAX_FRUITLESS_ENVELOPES = 5;
const WRITE_BYTES = 64 * 1024;
const END_OF_DATA = Buffer.from('.\r\n');

/** The server's extensions in upper case, each with its parameters. */
export type Extensions = Map<string, string[]>;

/**
 * With PIPELINING an email takes one round trip, as the next envelope follows the last email's final
 * dot (RFC 2920, 3.1). Only one email is ever past its last byte without a reply.
 */
export class SmtpSession implements SendTransport {
	readonly overlaps: boolean;
	/** Every server must take this many (RFC 5321, 4.5.3.1.8), and Gmail takes no more. */
	readonly maxRecipients = 100;
	/** Envelopes since the last email. */
	private envelopes = 0;

	constructor(
		private readonly link: SmtpLink,
		private readonly extensions: Extensions,
		private readonly host: string,
	) {
		this.overlaps = extensions.has('PIPELINING');
	}

	get usable(): boolean {
		return this.link.usable && this.envelopes < MAX_FRUITLESS_ENVELOPES;
	}

	objection({ international, isEightBit, bytes }: Envelope): MailError | undefined {
		if (international && !this.extensions.has('SMTPUTF8')) {
			return new MailError(
				'SMTPUTF8_UNAVAILABLE',
				'An address has non-ASCII characters before its @, and the server does not offer SMTPUTF8',
				{ advice: 'Use an ASCII address for that person, or another server.' },
			);
		}
		if (isEightBit && !this.extensions.has('8BITMIME')) {
			const message = 'The email holds 8-bit text, and the server does not offer 8BITMIME';
			return new MailError('NOT_SUPPORTED', message, {
				advice: 'Save the email as quoted-printable or base64, or use another server.',
			});
		}
		const limit = Number(this.extensions.get('SIZE')?.[0]);
		if (limit > 0 && bytes > limit) {
			return new MailError(
				'EMAIL_TOO_LARGE',
				`The email has at least ${bytes} bytes, and the server takes at most ${limit}`,
				{ advice: 'Attach less. Files grow by a third when they are encoded for email.' },
			);
		}
		return undefined;
	}

	async offer(envelope: Envelope): Promise<Offer> {
		const objection = this.objection(envelope);
		if (objection) throw objection;
		if (this.envelopes++ > 0) await this.link.command('RSET');

		const receipt = envelope.deliveryReceipt && this.extensions.has('DSN');
		const parameters = [
			envelope.isEightBit && 'BODY=8BITMIME',
			envelope.international && 'SMTPUTF8',
			receipt && 'RET=HDRS',
		].filter(Boolean);
		const mail = [`MAIL FROM:<${envelope.sender}>`, ...parameters].join(' ');
		const notify = receipt ? ' NOTIFY=SUCCESS,FAILURE,DELAY' : '';
		const rcpts = envelope.recipients.map((address) => `RCPT TO:<${address}>${notify}`);
		const lines = [mail, ...rcpts, 'DATA'];
		const replies = await (this.overlaps ? this.together(lines) : this.inTurn(lines));
		const offer = sortReplies(envelope.recipients, replies);
		// RFC 2920, 3.1: a server may take DATA although it refused every recipient.
		if (offer.taken.length === 0 && replies.at(-1)?.code === 354) this.link.abort();
		return { ...offer, lacksReceipt: envelope.deliveryReceipt && !receipt };
	}

	async send(chunks: Buffer[]): Promise<{ handover: Promise<Handover> }> {
		// What ended the link before the email began says nothing about the email.
		this.link.assertUsable();
		let rest: Buffer[];
		try {
			rest = await this.upload(chunks);
		} catch (error) {
			// A server may refuse an email without waiting for its end. Sending it again would not help.
			const reply = this.link.unaskedReply;
			if (reply && reply.code >= 500) return { handover: Promise.resolve({ reply }) };
			throw error;
		}
		this.link.assertUsable();
		this.envelopes = 0;
		const ended = this.link.endData(Buffer.concat([...rest, END_OF_DATA]), HANDOVER_TIMEOUT_MS);
		return {
			handover: ended.then((reply) => ({
				reply,
				messageId: parseServerMessageId(reply.text, this.host),
			})),
		};
	}

	async close(): Promise<void> {
		this.link.quit();
	}

	abort(): void {
		this.link.abort();
	}

	/** Returns the last bytes, which go together with the final dot. */
	private async upload(chunks: Buffer[]): Promise<Buffer[]> {
		let batch: Buffer[] = [];
		let bytes = 0;
		for (const piece of stuffDots(chunks)) {
			batch.push(piece);
			bytes += piece.length;
			if (bytes < WRITE_BYTES) continue;
			await this.link.writeData(Buffer.concat(batch));
			[batch, bytes] = [[], 0];
		}
		return batch;
	}

	private async together(lines: string[]): Promise<SmtpReply[]> {
		const asked = lines.map(async (line) => await this.link.command(line));
		const answers = await Promise.allSettled(asked);
		const replies = answers.filter((one) => one.status === 'fulfilled').map(({ value }) => value);
		// A server may hang up once it has refused the email. Else a missing reply is a broken link.
		const last = replies.at(-1);
		if (last?.code !== 421 && !refusesAll(replies, lines)) await Promise.all(asked);
		return lines.map((_, at) => replies[at] ?? last);
	}

	private async inTurn(lines: string[]): Promise<SmtpReply[]> {
		const replies: SmtpReply[] = [];
		while (replies.length < lines.length && !refusesAll(replies, lines)) {
			replies.push(await this.link.command(lines[replies.length]));
		}
		return replies;
	}
}

/** Whether the replies so far to MAIL, each RCPT and DATA refuse the sender or every recipient. */
function refusesAll([sender, ...rest]: SmtpReply[], lines: string[]): boolean {
	if (!sender) return false;
	return !isPositive(sender) || (rest.length >= lines.length - 2 && !rest.some(isPositive));
}

const DOT = Buffer.from('.');
const LINE_FEED = 0x0a;

/** Doubles each dot that starts a line (RFC 5321, 4.5.2), wherever the chunks are cut. */
export function* stuffDots(chunks: Buffer[]): Generator<Buffer> {
	let atLineStart = true;
	for (const chunk of chunks.filter(({ length }) => length > 0)) {
		if (atLineStart && chunk[0] === DOT[0]) yield DOT;
		let start = 0;
		for (let at = chunk.indexOf('\n.'); at !== -1; at = chunk.indexOf('\n.', start)) {
			yield chunk.subarray(start, at + 2);
			start = at + 1;
		}
		yield chunk.subarray(start);
		atLineStart = chunk.at(-1) === LINE_FEED;
	}
}
