export interface Address {
	name: string;
	address: string;
}

export type AddressField = 'from' | 'to' | 'cc' | 'bcc' | 'replyTo';

export const MESSAGE_KINDS = [
	'message',
	'bounce',
	'complaint',
	'readReceipt',
	'autoReply',
	'notification',
	'list',
	'calendar',
	'reaction',
] as const;

export type MessageKind = (typeof MESSAGE_KINDS)[number];

export const BODY_TYPES = ['text', 'html', 'markdown', 'firstText', 'plainOnly'] as const;

export type BodyType = (typeof BODY_TYPES)[number];

export interface ParseOptions {
	/** `auto`, `JISAutoDetect` or a charset's name. */
	encoding: string;
	preferMessageEncoding: boolean;
	/** The default is `text`. */
	bodyType?: BodyType;
	/** Whether to work out `Message.detail` and the files' hashes. */
	detailed?: boolean;
	/** Asks for `detail.compactText`, of at most so many characters. 0 is no limit. */
	compactLength?: number;
	/** Gives the files inside attached mails in place of the .eml. */
	unpackAttachedMessages?: boolean;
	/** Puts inline images into the HTML as `data:` URLs. */
	embedImages?: boolean;
}

/** What the header block alone tells. */
export interface MessageHead {
	/** Decoded and unfolded, in order, with lower-case names. */
	headers: Array<{ name: string; value: string }>;
	messageId: string;
	/** From the Date header. */
	date: Date | null;
	/** From the newest Received header. */
	receivedDate: Date | null;
	subject: string;
	addresses: Record<AddressField, Address[]>;
	/** References, else In-Reply-To, each with its angle brackets. */
	references: string[];
	kind: MessageKind;
}

/** The mail that a file came in. */
export interface Provenance {
	from: Address[];
	date: Date | null;
	subject: string;
}

export interface MessageFile {
	/** Never empty, and without any directory part. */
	fileName: string;
	contentType: string;
	content: Buffer;
	/** The charset that the file's part declares. */
	charset?: string;
	/** An image that the HTML shows. */
	inline: boolean;
	contentId: string;
	/** The Content-Location, by which the HTML can name an image too. */
	location?: string;
	sha256?: string;
	/** The attached mail that the file was unpacked from. */
	origin?: Provenance;
}

export interface BodyPart {
	contentType: string;
	content: string;
}

export interface Bounce {
	originalMessageId: string;
	recipients: Array<{ recipient: string; action: string; status: string; diagnostic: string }>;
}

export interface MessageDetail {
	text: string;
	html: string;
	newText: string;
	/** The words for Output = Compact. */
	compactText?: string;
	/** The end of `newText`, where that is a signature. */
	signature: string;
	bodyParts: BodyPart[];
	bounce: Bounce | null;
}

export interface Message extends MessageHead {
	/** The body that `bodyType` chose. */
	body: BodyPart;
	files: MessageFile[];
	detail?: MessageDetail;
	warnings: string[];
	/** Empty, or why the mail could not be read whole. The head is filled even then. */
	unreadable: string;
	/** Unreadable only for its encryption or S/MIME wrapping, which another program may open. */
	isSealed?: boolean;
}

/** RFC 5322's specials, and the separators that people type between addresses. */
const NEEDS_QUOTES = /[()<>[\]:;@\\,."、，；]/;

/** `Name <address>`, which reads back as the same single address. */
export function formatAddress({ name, address }: Address): string {
	const phrase = NEEDS_QUOTES.test(name) ? `"${name.replace(/["\\]/g, '\\$&')}"` : name;
	return name && address ? `${phrase} <${address}>` : address || phrase;
}
