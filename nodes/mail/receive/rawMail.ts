import type { MailboxPlace, MailEntry } from '../transport/mailbox';

/** A downloaded mail, before parsing. */
export interface RawMail {
	place: MailboxPlace;
	entry: MailEntry;
	/** The whole mail, or only its header block where `incomplete` is set. */
	bytes: Buffer;
	/** Why the body was not downloaded. */
	incomplete?: string;
}
