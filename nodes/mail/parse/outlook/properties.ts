import type { FileSource } from '../content/file';
import { withLineFeeds } from '../content/partText';
import { TextPart } from '../content/view';
import type { ParseContext } from '../ParseContext';
import { decompressRtf } from './compressedRtf';
import { holdsHtml, readRtf } from './rtf';

/* Outlook keeps a message as MAPI properties (MS-OXPROPS), in winmail.dat and in .msg files alike. */

export interface Property {
	type: number;
	value: Buffer;
}

export type Properties = Map<number, Property>;

export const STRING_UTF16 = 0x1f;
export const OBJECT = 0x0d;

export const PROPERTY = {
	messageClass: 0x001a,
	subject: 0x0037,
	submitTime: 0x0039,
	authorName: 0x0042,
	authorAddress: 0x0065,
	transportHeaders: 0x007d,
	recipientType: 0x0c15,
	senderName: 0x0c1a,
	senderAddress: 0x0c1f,
	deliveryTime: 0x0e06,
	body: 0x1000,
	compressedRtf: 0x1009,
	html: 0x1013,
	messageId: 0x1035,
	references: 0x1039,
	inReplyTo: 0x1042,
	displayName: 0x3001,
	address: 0x3003,
	data: 0x3701,
	shortName: 0x3704,
	longName: 0x3707,
	mediaType: 0x370e,
	contentId: 0x3712,
	smtpAddress: 0x39fe,
	internetCodePage: 0x3fde,
	codePage: 0x3ffd,
	creatorAddress: 0x4023,
	senderSmtpAddress: 0x5d01,
	authorSmtpAddress: 0x5d02,
	creatorSmtpAddress: 0x5d0a,
};

/** Windows' code page for the languages of an Internet one. ASCII and UTF-8 tell of none. */
const WINDOWS_CODE_PAGES: Record<number, number> = {
	...{ 20127: 0, 65001: 0, 50220: 932, 50221: 932, 50222: 932, 51932: 932, 51949: 949 },
	...{ 20866: 1251, 21866: 1251, 28595: 1251, 28592: 1250, 28597: 1253, 28605: 1252 },
};
const MAX_RTF_TEXT_BYTES = 8 * 1024 * 1024;

export function numberOf(properties: Properties, id: number): number {
	const value = properties.get(id)?.value;
	return value && value.length >= 4 ? value.readUInt32LE(0) : 0;
}

/** Reads the texts of one message, of its recipients and of its attachments, in the message's code page. */
export class MapiMessage {
	constructor(
		readonly properties: Properties,
		private readonly context: ParseContext,
	) {}

	text(id: number, owner = this.properties): string {
		const property = owner.get(id);
		if (!property) return '';
		const { type, value } = property;
		this.context.spend('textBytes', value.length);
		const codePage = this.codePageOf(id);
		const text =
			type === STRING_UTF16
				? value.toString('utf16le')
				: this.context.charsets.read(value, codePage ? `cp${codePage}` : '');
		return text.split('\0', 1)[0];
	}

	/** The plain text and the HTML, each where there is one. */
	bodies(): TextPart[] {
		const body = (contentType: string, id: number): TextPart[] =>
			this.properties.has(id)
				? [new TextPart(contentType, () => withLineFeeds(this.text(id), this.context))]
				: [];
		return [...body('text/plain', PROPERTY.body), ...body('text/html', PROPERTY.html)];
	}

	/**
	 * What the RTF body adds: the HTML that Outlook has wrapped in it, or else, with `needsText`, its
	 * text and the RTF as a file, which keeps the pictures.
	 */
	rtfBody(needsText: boolean): { text?: TextPart; file?: FileSource } {
		const { properties, context } = this;
		const compressed = properties.get(PROPERTY.compressedRtf);
		if (!compressed || properties.has(PROPERTY.html)) return {};
		const content = decompressRtf(compressed.value, context);
		// A large one is mostly pictures, and must not make the mail unreadable.
		const start = content.subarray(0, MAX_RTF_TEXT_BYTES);
		const isCut = start.length < content.length;
		if (holdsHtml(content) && !isCut) {
			return { text: new TextPart('text/html', () => readRtf(content, 'html', context)) };
		}
		if (!needsText || properties.has(PROPERTY.body)) return {};
		if (isCut) context.warn('The text may be cut: body.rtf holds it all');
		return {
			text: new TextPart('text/plain', () => readRtf(start, 'text', context)),
			file: { name: 'body.rtf', content },
		};
	}

	/** 0 leaves the charset to be guessed. */
	private codePageOf(id: number): number {
		const internet = numberOf(this.properties, PROPERTY.internetCodePage);
		const own = numberOf(this.properties, PROPERTY.codePage);
		return id === PROPERTY.html
			? internet || own
			: own || (WINDOWS_CODE_PAGES[internet] ?? internet);
	}

	describe(attachment: Properties): Omit<FileSource, 'content'> {
		const field = (id: number): string => this.text(id, attachment);
		return {
			name: field(PROPERTY.longName) || field(PROPERTY.shortName) || field(PROPERTY.displayName),
			contentType: /^[\w.+-]+\/[\w.+-]+/.exec(field(PROPERTY.mediaType))?.[0].toLowerCase(),
			contentId: field(PROPERTY.contentId),
		};
	}
}
