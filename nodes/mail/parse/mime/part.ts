import { contentTypeOf, headerValue, type RawHeader, readHeaderBlock } from '../header/headerBlock';
import { joinSections, mainValue, readParameters } from '../header/parameters';
import { checkLimit, ENCRYPTED, type ParseContext } from '../ParseContext';
import { readCms } from './smime';
import { preambleOf, splitMultipart } from './splitMultipart';
import { decodeTransfer } from './transferEncoding';

export interface Part {
	headers: RawHeader[];
	/** The lower-case media type. */
	type: string;
	parameters: Map<string, string>;
	/** A view of the mail's bytes, still in its transfer encoding. */
	body: Buffer;
	children: Part[];
	depth: number;
}

/** Reads a MIME entity into a tree of parts. Attached mails are not opened: they stay leaves. */
export function readPart(
	bytes: Buffer,
	context: ParseContext,
	depth = 0,
	defaultType = 'text/plain',
): Part {
	checkLimit('depth', depth);
	context.spend('parts', 1);
	const { headers, bodyStart } = readHeaderBlock(bytes);
	checkLimit('headerBytes', bodyStart);
	context.spend('totalHeaderBytes', bodyStart);

	const contentType = contentTypeOf(headers);
	const part: Part = {
		headers,
		type: mediaType(mainValue(contentType), defaultType),
		parameters: readParameters(contentType),
		body: bytes.subarray(bodyStart),
		children: [],
		depth,
	};
	if (part.type.startsWith('multipart/')) readChildren(part, context);
	else if (part.type.startsWith('text/')) context.charsets.noteMailCharset(charsetOf(part));
	else if (isSmime(part)) unwrapSmime(part, context);
	if (isEncrypted(part)) context.unreadable ||= ENCRYPTED;
	return part;
}

/** The email's own S/MIME wrapping, as against a signed document such as `invoice.xml.p7m`. */
function isSmime({ type, parameters, headers, depth }: Part): boolean {
	const isLabelled = /^application\/(x-)?pkcs7-mime$/.test(type);
	if (!isLabelled && type !== 'application/octet-stream') return false;
	const disposition = readParameters(headerValue(headers, 'content-disposition'));
	const name =
		parameters.get('name') ??
		disposition.get('filename') ??
		disposition.get('filename*')?.replace(/^.*'/, '');
	return (
		/^smime\.p7m$/i.test(name ?? '') ||
		(isLabelled && (!name || (depth === 0 && !/\.\w+\.p7m$/i.test(name))))
	);
}

/** What is signed becomes the part's only child. Anything else stays a file. */
function unwrapSmime(part: Part, context: ParseContext): void {
	const content = readCms(contentOf(part, context));
	if (content === 'encrypted') context.unreadable ||= ENCRYPTED;
	else if (content === 'damaged') context.unreadable ||= "The email's S/MIME content is damaged";
	else if (content !== 'none') {
		context.spend('unpackedBytes', content.length);
		part.children = [readPart(asEntity(content), context, part.depth + 1)];
	}
}

/** Without -text, OpenSSL signs a text or a file as it is, with no headers. */
function asEntity(content: Buffer): Buffer {
	if (contentTypeOf(readHeaderBlock(content).headers)) return content;
	const isFile = /^%PDF|\0/.test(content.toString('latin1', 0, LEAD_BYTES));
	const header = `Content-Type: ${isFile ? 'application/octet-stream' : 'text/plain'}\r\n\r\n`;
	return Buffer.concat([Buffer.from(header), content]);
}

/** PGP/MIME (RFC 3156), also after Exchange has relabelled it, and Microsoft's protected messages. */
function isEncrypted({ type, body }: Part): boolean {
	// A file such as invoice.pdf.gpg has this type too, but is longer than the version line.
	if (type === 'application/pgp-encrypted') return body.length < 64;
	return type === 'multipart/encrypted' || type === 'application/x-microsoft-rpmsg-message';
}

export function contentOf(part: Part, context: ParseContext): Buffer {
	return decodeTransfer(part.body, headerValue(part.headers, 'content-transfer-encoding'), context);
}

/** As `contentOf`, but plain text that is wrongly labelled base64 is left as it is. */
export function textContentOf(part: Part, context: ParseContext): Buffer {
	const isBase64 = /base64/i.test(headerValue(part.headers, 'content-transfer-encoding'));
	const isWords = isBase64 && /^\s*(\S{1,20} +){3}\S/.test(part.body.toString('latin1', 0, 100));
	return isWords ? part.body : contentOf(part, context);
}

export function charsetOf(part: Part): string {
	return part.parameters.get('charset')?.replace(/^3D(?=.)|^charset=|[(;,].*/gi, '') ?? '';
}

export function leavesOf(part: Part): Part[] {
	return part.children.length > 0 ? part.children.flatMap(leavesOf) : [part];
}

function mediaType(written: string, defaultType: string): string {
	const type = /^[\w.+-]+\/[\w.+-]+/.exec(written)?.[0];
	if (type) return type;
	if (written.startsWith('multipart')) return 'multipart/mixed';
	if (written === 'html') return 'text/html';
	return /^(text\/?|plain)?$/.test(written) ? defaultType : 'application/octet-stream';
}

function readChildren(part: Part, context: ParseContext): void {
	const boundary =
		part.parameters.get('boundary') ?? joinSections(part.parameters, 'boundary', context.charsets);
	const defaultType = part.type === 'multipart/digest' ? 'message/rfc822' : 'text/plain';
	const split = (body: Buffer): Part[] =>
		Array.from(splitMultipart(body, boundary, context), (bytes) =>
			readPart(bytes, context, part.depth + 1, defaultType),
		);

	part.children = split(part.body);
	if (part.children.length === 0) {
		// RFC 2045 forbids it, but some gateways encode a multipart as a whole.
		const decoded = contentOf(part, context);
		context.spend('unpackedBytes', decoded.length);
		part.children = split(decoded);
	}
	// A multipart in which no part is found is shown as text, so that nothing is lost.
	if (part.children.length === 0) part.type = 'text/plain';
	else if (part.depth === 0) showPreamble(part);
}

/** Scripts and old servers write their text before the first part. */
function showPreamble(root: Part): void {
	const body = preambleOf(root.body);
	if (!body || leavesOf(root).some(({ type }) => type.startsWith('text/'))) return;
	const text = { headers: [], type: 'text/plain', parameters: new Map<string, string>() };
	root.children.unshift({ ...text, body, children: [], depth: 1 });
}

const LF = 0x0a;
const CR = 0x0d;
const LEAD_BYTES = 200;

/** Mends what saving a mail as a file can do: a byte order mark, empty first lines, CR for CRLF. */
export function mendSavedMail(bytes: Buffer): Buffer {
	const lead = /^(?:\xef\xbb\xbf)?(?:[\r\n]+(?=[\w-]+: |From ))?/.exec(
		bytes.toString('latin1', 0, LEAD_BYTES),
	);
	const mail = bytes.subarray(lead?.[0].length);
	if (mail.includes(LF) || !mail.includes(CR)) return mail;
	const mended = Buffer.from(mail);
	for (let index = 0; index < mended.length; index++) if (mended[index] === CR) mended[index] = LF;
	return mended;
}
