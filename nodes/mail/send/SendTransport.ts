import type { MailError } from '../errors';
import type { SmtpReply } from '../smtp/reply';
import type { Offer } from './refusal';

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

export interface Handover {
	reply: SmtpReply;
	/** The Message-ID that the server put in place of ours. */
	messageId?: string;
}

/** One signed-in connection that takes email: an SMTP session, or the Drafts folder. */
export interface SendTransport {
	/** False once the link is gone. */
	readonly usable: boolean;
	/** Whether `offer` may be called while the last email's handover is still awaited. */
	readonly overlaps: boolean;
	/** How many handovers may be awaited at a time, if more than one. */
	readonly maxHandovers?: number;
	/** Set where the connection is on loan from a pool. `release` hands it back without closing it. */
	readonly pooled?: { readonly isAwaited: boolean; release(): void };
	/** In one envelope. */
	readonly maxRecipients: number;
	/** Why the server cannot take such an email, as far as it has told in advance. */
	objection(envelope: Envelope): MailError | undefined;
	/** Delivers nothing, so it is always safe to repeat. */
	offer(envelope: Envelope): Promise<Offer>;
	/**
	 * Rejects if the link breaks before the last byte: nothing went. If `handover` rejects, the email
	 * may have gone. The chunks end with CRLF.
	 */
	send(chunks: Buffer[]): Promise<{ handover: Promise<Handover> }>;
	/** Never rejects. */
	close(): Promise<void>;
	abort(): void;
}
