import type { FileSource } from '../content/file';
import { TextPart } from '../content/TextPart';
import type { ParseContext } from '../ParseContext';
import { decompressRtf, readRtf } from './rtf';

export const STRING_UTF16 = 0x1f;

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
/** Outlook keeps the tags inside the RTF that it makes from HTML (MS-OXRTFEX). */
const FROM_HTML = /^\{\\rtf1[^{]*\\fromhtml1/;

/** Undefined where a structure ends early, as Buffer's readers report, or contradicts itself. */
export function unlessDamaged<Result>(read: () => Result): Result | undefined {
	try {
		return read();
	} catch (error) {
		if ((error as Error).name === 'RangeError') return undefined;
		throw error;
	}
}

/**
 * The MAPI properties (MS-OXPROPS) of a message, or of a recipient or attachment of `message`.
 * winmail.dat and .msg files alike consist of these.
 */
export class Properties extends Map<number, { type: number; value: Buffer }> {
	constructor(
		readonly context: ParseContext,
		private readonly message?: Properties,
	) {
		super();
	}

	number(id: number): number {
		const value = this.get(id)?.value;
		return value && value.length >= 4 ? value.readUInt32LE(0) : 0;
	}

	text(id: number): string {
		const { type, value } = this.get(id) ?? {};
		if (!value) return '';
		this.context.spend('textBytes', value.length);
		const codePage = (this.message ?? this).codePageOf(id);
		const text =
			type === STRING_UTF16
				? value.toString('utf16le')
				: this.context.charsets.read(value, codePage ? `cp${codePage}` : '');
		return text.split('\0', 1)[0];
	}

	/** The plain text and the HTML, each where there is one. */
	bodies(): TextPart[] {
		return Object.entries({ 'text/plain': PROPERTY.body, 'text/html': PROPERTY.html })
			.filter(([, id]) => this.has(id))
			.map(([type, id]) => new TextPart(type, () => this.context.withLineFeeds(this.text(id))));
	}

	/**
	 * What the RTF body adds: the HTML that Outlook has wrapped in it, or else, with `needsText`, its
	 * text and the RTF as a file, which keeps the pictures.
	 */
	rtfBody(needsText: boolean): { text?: TextPart; file?: FileSource } {
		const { context } = this;
		const compressed = this.get(PROPERTY.compressedRtf);
		if (!compressed || this.has(PROPERTY.html)) return {};
		const content = decompressRtf(compressed.value, context);
		// A large one is mostly pictures, and must not make the mail unreadable.
		const start = content.subarray(0, MAX_RTF_TEXT_BYTES);
		const isCut = start.length < content.length;
		if (FROM_HTML.test(content.toString('latin1', 0, 256)) && !isCut)
			return { text: new TextPart('text/html', () => readRtf(content, 'html', context)) };
		if (!needsText || this.has(PROPERTY.body)) return {};
		if (isCut) context.warn('The text may be cut: body.rtf holds it all');
		const text = new TextPart('text/plain', () => readRtf(start, 'text', context));
		return { text, file: { fileName: 'body.rtf', content } };
	}

	describeAttachment(): Omit<FileSource, 'content'> {
		const { longName, shortName, displayName, mediaType, contentId } = PROPERTY;
		return {
			fileName: this.text(longName) || this.text(shortName) || this.text(displayName),
			contentType: /^[\w.+-]+\/[\w.+-]+/.exec(this.text(mediaType))?.[0].toLowerCase(),
			contentId: this.text(contentId),
		};
	}

	/** 0 leaves the charset to be guessed. */
	private codePageOf(id: number): number {
		const internet = this.number(PROPERTY.internetCodePage);
		const own = this.number(PROPERTY.codePage);
		if (id === PROPERTY.html) return internet || own;
		return own || (WINDOWS_CODE_PAGES[internet] ?? internet);
	}
}
