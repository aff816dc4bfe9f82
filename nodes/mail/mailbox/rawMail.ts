import { freeBuffer } from '../freeMemory';
import type { MailboxPlace, MailEntry } from './mailbox';

/** A downloaded mail, before parsing. */
export interface RawMail {
	place: MailboxPlace;
	entry: MailEntry;
	/** The whole mail, or only its header block where `incomplete` is set. */
	bytes: Buffer;
	/** Why the body was not downloaded. */
	incomplete?: string;
}

/** Frees the bytes without waiting for the garbage collector. Call it once the items are made. */
export function freeMail({ bytes }: RawMail): void {
	freeBuffer(bytes);
}
