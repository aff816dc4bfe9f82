import type { Charset } from '../charset/charset';
import { digest } from '../digest';
import { MailError } from '../errors';
import type { Address, AddressField, BodyPart } from '../message';

/** Attachments and inline images of one email. */
export const MAX_FILES = 1000;

export function tooManyFiles(): MailError {
	return new MailError('INVALID_INPUT', `The email has more than ${MAX_FILES} attachments`, {
		advice: 'Pack them into an archive, or send several emails.',
	});
}

export interface OutgoingFile {
	fileName: string;
	contentType: string;
	size: number;
	/** Set for a file that is made here. It tells two of one size apart. */
	digest?: string;
	/** Set for an image that the HTML shows. */
	contentId?: string;
	/** Called when the email is composed, so that only the files in flight are in memory. */
	read(): Promise<Buffer>;
}

export interface OutgoingBody extends BodyPart {
	/** The text part of an HTML body. Without it, that part is made from the HTML. */
	text?: string;
}

export type Header = [name: string, value: string];

/** An email that is already written. Its body and most of its headers go as they are. */
export interface ExistingMail {
	/** Empty if it needs one. */
	messageId: string;
	/** Of all its bytes. */
	digest: string;
	/** The headers that are written anew from the `OutgoingMail`, such as a From that it lacks. */
	rewritten: string[];
	read(): Promise<Buffer>;
}

export interface OutgoingMail {
	/** `from` is never empty, and the domains are ASCII. */
	addresses: Record<AddressField, Address[]>;
	subject: string;
	body: OutgoingBody;
	files: OutgoingFile[];
	headers: Header[];
	charset: Charset;
	/** An invitation, as iCalendar text. */
	calendar?: string;
	bounceAddress?: string;
	deliveryReceipt?: boolean;
	/** Goes in place of `body` and `files`. It may hold 8-bit bytes. */
	existing?: ExistingMail;
}

export type Content = Pick<OutgoingMail, 'body' | 'files'>;

/**
 * The same for two emails that read the same, whoever gets them. Files count by name and size.
 * References is left out, as each forward puts a mark of its own there. Stored keys hold this.
 */
export function contentDigest(mail: OutgoingMail): string {
	if (mail.existing) return mail.existing.digest;
	const { addresses, subject, body, calendar } = mail;
	const headers = mail.headers.filter(([name]) => name !== 'References');
	const files = mail.files.map((file) => [file.fileName, file.digest ?? file.size]);
	const senders = [addresses.from, addresses.replyTo];
	const parts = [senders, subject, body.contentType, body.content, calendar, headers, files];
	return digest(parts, 32);
}

/** Each recipient once, whatever the case of the address. */
export function recipientsOf({ addresses: { to, cc, bcc } }: OutgoingMail): string[] {
	const recipients = new Map<string, string>();
	for (const { address } of [...to, ...cc, ...bcc]) {
		if (!recipients.has(address.toLowerCase())) recipients.set(address.toLowerCase(), address);
	}
	return [...recipients.values()];
}
