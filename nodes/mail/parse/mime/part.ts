import libmime from 'libmime';

import { contentTypeOf, headerValue, type RawHeader, readHeaderBlock } from '../header/headerBlock';
import { joinSections, mainValue, readParameters, textParameter } from '../header/parameters';
import { checkLimit, ENCRYPTED, type ParseContext } from '../ParseContext';
import { readCms } from './smime';
import { preambleOf, splitMultipart } from './splitMultipart';
import { decodeTransfer } from './transferEncoding';

const OCTET_STREAM = 'application/octet-stream';
const META_CHARSET = /<meta\s[^<>]{0,200}charset\s?=\s?["']?([\w:.-]{1,40})/i;
const META_BYTES = 4096;
const LEAD_BYTES = 200;
const NO_HEADERS = Buffer.from('\r\n');
const LF = 0x0a;
const CR = 0x0d;

/** A MIME entity, with the tree of its parts. Attached mails are not opened: they stay leaves. */
export class Part {
	readonly headers: RawHeader[];
	/** The lower-case media type. */
	type: string;
	readonly parameters: Map<string, string>;
	/** A view of the mail's bytes, still in its transfer encoding. */
	readonly body: Buffer;
	children: Part[] = [];

	constructor(
		bytes: Buffer,
		readonly context: ParseContext,
		readonly depth = 0,
		defaultType = 'text/plain',
	) {
		checkLimit('depth', depth);
		context.spend('parts', 1);
		const { headers, bodyStart } = readHeaderBlock(bytes);
		checkLimit('headerBytes', bodyStart);
		context.spend('totalHeaderBytes', bodyStart);
		this.headers = headers;
		const contentType = contentTypeOf(headers);
		this.type = mediaType(mainValue(contentType), defaultType);
		this.parameters = readParameters(contentType);
		this.body = bytes.subarray(bodyStart);

		if (this.type.startsWith('multipart/')) this.readChildren();
		else if (this.type.startsWith('text/')) context.charsets.noteMailCharset(this.charset);
		else if (this.isSmime()) this.unwrapSmime();
		if (isEncrypted(this)) context.unreadable ||= ENCRYPTED;
	}

	header(name: string): string {
		return headerValue(this.headers, name);
	}

	get charset(): string {
		return this.parameters.get('charset')?.replace(/^3D(?=.)|^charset=|[(;,].*/gi, '') ?? '';
	}

	get leaves(): Part[] {
		return this.children.length > 0 ? this.children.flatMap(({ leaves }) => leaves) : [this];
	}

	get fileName(): string {
		const [type, disposition] = [contentTypeOf(this.headers), this.header('content-disposition')];
		const nameIn = (value: string, parameter: string): string =>
			/name/i.test(value) ? textParameter(value, parameter, this.context.charsets).trim() : '';
		return (
			nameIn(disposition, 'filename') ||
			nameIn(type, 'name') ||
			nameIn(disposition, 'name') ||
			nameIn(type, 'filename')
		);
	}

	content(): Buffer {
		return decodeTransfer(this.body, this.header('content-transfer-encoding'), this.context);
	}

	/** As `content`, but plain text that is wrongly labelled base64 is left as it is. */
	textContent(): Buffer {
		const isBase64 = /base64/i.test(this.header('content-transfer-encoding'));
		const isWords = isBase64 && /^\s*(\S{1,20} +){3}\S/.test(this.body.toString('latin1', 0, 100));
		return isWords ? this.body : this.content();
	}

	/** The decoded text, with `\n` for every line break. */
	text(content = this.textContent()): string {
		const { context, type, parameters } = this;
		context.spend('textBytes', content.length);
		const label = this.charset || (type === 'text/html' ? metaCharset(content) : '');
		const lines = context.withLineFeeds(context.charsets.read(content, label));
		const isFlowed = type === 'text/plain' && parameters.get('format')?.toLowerCase() === 'flowed';
		if (!isFlowed) return lines;
		return libmime.decodeFlowed(lines, parameters.get('delsp')?.toLowerCase() === 'yes');
	}

	private child(bytes: Buffer, defaultType?: string): Part {
		return new Part(bytes, this.context, this.depth + 1, defaultType);
	}

	private readChildren(): void {
		const { context, parameters } = this;
		const boundary =
			parameters.get('boundary') ?? joinSections(parameters, 'boundary', context.charsets);
		const defaultType = this.type === 'multipart/digest' ? 'message/rfc822' : 'text/plain';
		const split = (body: Buffer): Part[] =>
			Array.from(splitMultipart(body, boundary, context), (bytes) =>
				this.child(bytes, defaultType),
			);

		this.children = split(this.body);
		// RFC 2045 forbids it, but some gateways encode a multipart as a whole.
		if (this.children.length === 0) this.children = split(context.unpacked(this.content()));
		// A multipart in which no part is found is shown as text, so that nothing is lost.
		if (this.children.length === 0) this.type = 'text/plain';
		// Scripts and old servers write their text before the first part.
		const preamble = this.depth === 0 && preambleOf(this.body);
		if (preamble && !this.leaves.some(({ type }) => type.startsWith('text/')))
			this.children.unshift(this.child(Buffer.concat([NO_HEADERS, preamble])));
	}

	/** The email's own S/MIME wrapping, as against a signed document such as `invoice.xml.p7m`. */
	private isSmime(): boolean {
		const isLabelled = /^application\/(x-)?pkcs7-mime$/.test(this.type);
		const mayBe =
			this.type === OCTET_STREAM && this.headers.some(({ value }) => /p7m/i.test(value));
		if (!isLabelled && !mayBe) return false;
		const name = this.fileName;
		const isWholeMail = !name || (this.depth === 0 && !/\.\w+\.p7m$/i.test(name));
		return /^smime\.p7m$/i.test(name) || (isLabelled && isWholeMail);
	}

	/** What is signed becomes the only child. Anything else stays a file. */
	private unwrapSmime(): void {
		const { context } = this;
		const content = readCms(this.content());
		if (content === 'encrypted') context.unreadable ||= ENCRYPTED;
		if (content === 'damaged') context.unreadable ||= "The email's S/MIME content is damaged";
		if (typeof content === 'string') return;
		// Without -text, OpenSSL signs a text or a file as it is, with no headers.
		const isEntity = contentTypeOf(readHeaderBlock(content).headers) !== '';
		const isFile = !isEntity && /^%PDF|\0/.test(content.toString('latin1', 0, LEAD_BYTES));
		const entity = isEntity ? content : Buffer.concat([NO_HEADERS, content]);
		this.children = [this.child(context.unpacked(entity), isFile ? OCTET_STREAM : 'text/plain')];
	}
}

/** PGP/MIME (RFC 3156), also after Exchange has relabelled it, and Microsoft's protected messages. */
function isEncrypted({ type, body }: Part): boolean {
	// A file such as invoice.pdf.gpg has this type too, but is longer than the version line.
	if (type === 'application/pgp-encrypted') return body.length < 64;
	return type === 'multipart/encrypted' || type === 'application/x-microsoft-rpmsg-message';
}

function mediaType(written: string, defaultType: string): string {
	const type = /^[\w.+-]+\/[\w.+-]+/.exec(written)?.[0];
	if (type) return type;
	if (written.startsWith('multipart')) return 'multipart/mixed';
	if (written === 'html') return 'text/html';
	return /^(text\/?|plain)?$/.test(written) ? defaultType : OCTET_STREAM;
}

export function metaCharset(html: Buffer): string {
	const label = META_CHARSET.exec(html.toString('latin1', 0, META_BYTES))?.[1] ?? '';
	// A tag that could be read as ASCII is not in UTF-16, whatever it says.
	return /^(utf-?16|unicode)/i.test(label) ? '' : label;
}

/** Mends what saving a mail as a file can do: a byte order mark, empty first lines, CR for CRLF. */
export function mendSavedMail(bytes: Buffer): Buffer {
	const start = bytes.toString('latin1', 0, LEAD_BYTES);
	const lead = /^(?:\xef\xbb\xbf)?(?:[\r\n]+(?=[\w-]+: |From ))?/.exec(start);
	const mail = bytes.subarray(lead?.[0].length);
	if (mail.includes(LF) || !mail.includes(CR)) return mail;
	const mended = Buffer.from(mail);
	for (let index = 0; index < mended.length; index++) if (mended[index] === CR) mended[index] = LF;
	return mended;
}
