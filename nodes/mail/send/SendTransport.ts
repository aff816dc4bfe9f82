import type { MailError } from '../errors';
import type { Reusable } from '../net/ConnectionPool';
import type { SmtpReply } from '../smtp/reply';

export interface Envelope {
	sender: string;
	recipients: string[];
	bytes: number;
	/** An address in the envelope or the headers has a local part that is not ASCII. */
	international: boolean;
	/** The email holds bytes that are not ASCII. Unknown until it is composed. */
	isEightBit?: boolean;
	deliveryReceipt: boolean;
}

export interface Refusal {
	/** The recipient who did not get the email. */
	address: string;
	reply: SmtpReply;
	/** What the server refused. */
	of: 'sender' | 'recipient' | 'email';
}

/** What the server said to an envelope. */
export interface Offer {
	/** How many recipients it had nothing against. */
	agreed: number;
	/** Those for whom it now awaits the email. If there are any, the caller must `send` or `abort`. */
	taken: string[];
	refusals: Refusal[];
	/** A delivery receipt was wanted, but cannot be asked for. */
	lacksReceipt?: boolean;
}

export interface Handover {
	reply: SmtpReply;
	/** The Message-ID that the server put in place of ours. */
	messageId?: string;
}

/** One signed-in connection that takes email: an SMTP session, or the Drafts folder. */
export interface SendTransport extends Reusable {
	/** Whether `offer` may be called while the last email's handover is still awaited. */
	readonly overlaps: boolean;
	/** How many handovers may be awaited at a time, if more than one. */
	readonly maxHandovers?: number;
	/** Why the server cannot take such an email, as far as it has told in advance. */
	objection?(envelope: Envelope): MailError | undefined;
	/** Delivers nothing, so it is always safe to repeat. It may leave some recipients for later. */
	offer(envelope: Envelope): Promise<Offer>;
	/**
	 * Rejects if the link breaks before the last byte: nothing went. If `handover` rejects, the email
	 * may have gone. The chunks end with CRLF.
	 */
	send(chunks: Buffer[]): Promise<{ handover: Promise<Handover> }>;
}
