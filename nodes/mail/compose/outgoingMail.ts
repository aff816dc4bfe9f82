import type { Charset } from '../charset/charset';
import type { Address, AddressField, BodyPart } from '../message';

export interface OutgoingFile {
	fileName: string;
	contentType: string;
	size: number;
	/** Set for an image that the HTML shows. */
	contentId?: string;
	/** Called when the mail is composed, so that only the files in flight are in memory. */
	read(): Promise<Buffer>;
}

export type Header = [name: string, value: string];

export interface OutgoingMail {
	/** `from` is never empty, and the domains are ASCII. */
	addresses: Record<AddressField, Address[]>;
	subject: string;
	body: BodyPart;
	files: OutgoingFile[];
	headers: Header[];
	charset: Charset;
	/** An invitation, as iCalendar text. */
	calendar?: string;
	bounceAddress?: string;
	deliveryReceipt?: boolean;
}

/** Each once, whatever its case. */
export function recipientsOf({ addresses: { to, cc, bcc } }: OutgoingMail): string[] {
	const recipients = new Map<string, string>();
	for (const { address } of [...to, ...cc, ...bcc]) {
		if (!recipients.has(address.toLowerCase())) recipients.set(address.toLowerCase(), address);
	}
	return [...recipients.values()];
}
