import { parseServerMessageId } from 'nodemailer/lib/smtp-connection/server-message-id';

import { MailError } from '../errors';
import { sortReplies } from '../send/refusal';
import type { Envelope, Handover, Offer, SendTransport } from '../send/SendTransport';
import { isPositive, type SmtpReply } from './reply';
import { SmtpLink } from './SmtpLink';

/** RFC 5321, 4.5.3.2.6: giving up sooner turns a slow virus scan into an unknown outcome. */
const HANDOVER_TIMEOUT_MS = 600_000;
/**
 * After so many envelopes in a row that led to no email, a new session is quicker: Postfix then
 * delays each further reply by a second, and Exim soon drops the link.
 */
const MAX_FRUITLESS_ENVELOPES = 5;
const WRITE_BYTES = 64 * 1024;
/** Every server must take this many (RFC 5321, 4.5.3.1.8), and Gmail takes no more. */
const MAX_RECIPIENTS = 100;

/**
 * With PIPELINING an email takes one round trip, as the next envelope follows the last email's final
 * dot (RFC 2920, 3.1). Only one email is ever past its last byte without a reply.
 */
export class SmtpSession extends SmtpLink implements SendTransport {
	/** What the server has offered, in upper case, each with its parameters. */
	extensions = new Map<string, string[]>();
	/** Envelopes since the last email. */
	private envelopes = 0;

	get overlaps(): boolean {
		return this.extensions.has('PIPELINING');
	}

	objection({ international, isEightBit, bytes }: Envelope): MailError | undefined {
		if (international && !this.extensions.has('SMTPUTF8')) {
			const message =
				'An address has non-ASCII characters before its @, and the server does not offer SMTPUTF8';
			const advice = 'Use an ASCII address for that person, or another server.';
			return new MailError('SMTPUTF8_UNAVAILABLE', message, { advice });
		}
		if (isEightBit && !this.extensions.has('8BITMIME')) {
			const message = 'The email holds 8-bit text, and the server does not offer 8BITMIME';
			return new MailError('NOT_SUPPORTED', message, {
				advice: 'Save the email as quoted-printable or base64, or use another server.',
			});
		}
		const limit = Number(this.extensions.get('SIZE')?.[0]);
		if (!(limit > 0 && bytes > limit)) return undefined;
		const message = `The email has at least ${bytes} bytes, and the server takes at most ${limit}`;
		return new MailError('EMAIL_TOO_LARGE', message, {
			advice: 'Attach less. Files grow by a third when they are encoded for email.',
		});
	}

	async offer(envelope: Envelope): Promise<Offer> {
		const objection = this.objection(envelope);
		if (objection) throw objection;
		if (this.envelopes++ > 0) await this.command('RSET');

		const receipt = envelope.deliveryReceipt && this.extensions.has('DSN');
		const parameters = [
			envelope.isEightBit && 'BODY=8BITMIME',
			envelope.international && 'SMTPUTF8',
			receipt && 'RET=HDRS',
		].filter(Boolean);
		const mail = [`MAIL FROM:<${envelope.sender}>`, ...parameters].join(' ');
		const notify = receipt ? ' NOTIFY=SUCCESS,FAILURE,DELAY' : '';
		const recipients = envelope.recipients.slice(0, MAX_RECIPIENTS);
		const rcpts = recipients.map((address) => `RCPT TO:<${address}>${notify}`);
		const lines = [mail, ...rcpts, 'DATA'];
		const replies = await (this.overlaps ? this.together(lines) : this.inTurn(lines));
		const offer = sortReplies(recipients, replies);
		// RFC 2920, 3.1: a server may take DATA although it refused every recipient.
		if (offer.taken.length === 0 && replies.at(-1)?.code === 354) this.abort();
		if (offer.taken.length === 0 && this.envelopes >= MAX_FRUITLESS_ENVELOPES) await this.close();
		return { ...offer, lacksReceipt: envelope.deliveryReceipt && !receipt };
	}

	async send(chunks: Buffer[]): Promise<{ handover: Promise<Handover> }> {
		// What ended the link before the email began says nothing about the email.
		this.assertUsable();
		for (const piece of stuffDots(chunks)) {
			this.write(piece);
			if (this.socket.writableLength >= WRITE_BYTES) await this.flush();
			// A server may refuse an email without waiting for its end. Sending it again would not help.
			const reply = this.unaskedReply;
			if (reply && reply.code >= 500) return { handover: Promise.resolve({ reply }) };
			this.assertUsable();
		}
		this.envelopes = 0;
		// From the final dot on, the server may have the email.
		const handover = this.command('.', '', HANDOVER_TIMEOUT_MS).then((reply) => ({
			reply,
			messageId: parseServerMessageId(reply.text, this.endpoint.host),
		}));
		return { handover };
	}

	private async together(lines: string[]): Promise<SmtpReply[]> {
		const asked = lines.map(async (line) => await this.command(line));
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
			replies.push(await this.command(lines[replies.length]));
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
