import { UTF_8 } from '../../charset/charset';
import { fileNameParameter, headerBlock } from '../../compose/headers';
import { base64Lines, encodedPart, type MimePart, multipart } from '../../compose/mimeParts';
import type { Header } from '../../compose/outgoingMail';
import { type FileSource, nameAfterSubject, toFile } from '../content/file';
import type { TextPart } from '../content/TextPart';
import { contentTypeOf, readHeaderBlock } from '../header/headerBlock';
import { checkLimit, type ParseContext } from '../ParseContext';
import { readCompoundFile, type Storage } from './compoundFile';
import { msgHeaders } from './msgHeaders';
import { Properties, PROPERTY, unlessDamaged } from './properties';

const SIGNATURE = 'd0cf11e0a1b11ae1';
const VALUE_STREAM = /^__substg1\.0_([\dA-F]{4})([\dA-F]{4})$/i;
const FIXED_STREAM = '__properties_version1.0';
const INNER_STORAGE = '__substg1.0_3701000D';
/** An object that is embedded in an RTF body, such as a PDF, keeps its file in one of these. */
const OBJECT_STREAMS = ['CONTENTS', 'Package', '\x01Ole10Native'];
const FIXED_ENTRY_BYTES = 16;
/** The types of integers and of times, whose values lie in the fixed stream itself. */
const FIXED_TYPES = new Set([0x03, 0x40]);
/** The length of the fixed stream's header depends on its owner (MS-OXMSG, section 2.4.1). */
const HEADER_BYTES = { message: 32, attachedMessage: 24, other: 8 };
/** Such an attachment is a MIME part with its headers. */
const CLEAR_SIGNED = 'multipart/signed';

interface MsgFile extends FileSource {
	/** An attached email that was written here, and so needs no transfer encoding. */
	isWritten?: boolean;
}

/** Word and Excel files have the same container, but no streams of these names. */
export function isMsg(bytes: Buffer): boolean {
	return bytes.toString('hex', 0, 8) === SIGNATURE && bytes.includes('__substg1.0_', 0, 'utf16le');
}

/**
 * Writes an Outlook .msg file (MS-OXMSG) as MIME. It is then read as any other email is, and an
 * email attached to it can be handed over as an .eml. A damaged file gives undefined.
 */
export function msgToMime(bytes: Buffer, context: ParseContext, depth: number): Buffer | undefined {
	return unlessDamaged(() =>
		writeMessage(readCompoundFile(bytes), HEADER_BYTES.message, context, depth),
	);
}

function fill(properties: Properties, { streams }: Storage, headerBytes: number): Properties {
	const fixed = streams.get(FIXED_STREAM) ?? Buffer.alloc(0);
	for (let at = headerBytes; at + FIXED_ENTRY_BYTES <= fixed.length; at += FIXED_ENTRY_BYTES) {
		const type = fixed.readUInt16LE(at);
		const value = fixed.subarray(at + 8, at + FIXED_ENTRY_BYTES);
		if (FIXED_TYPES.has(type)) properties.set(fixed.readUInt16LE(at + 2), { type, value });
	}
	for (const [name, value] of streams) {
		const [, id, type] = VALUE_STREAM.exec(name) ?? [];
		if (id) properties.set(parseInt(id, 16), { type: parseInt(type, 16), value });
	}
	return properties;
}

function storagesOf({ storages }: Storage, prefix: string): Storage[] {
	const named = [...storages].filter(([name]) => name.startsWith(prefix));
	return named.sort(([left], [right]) => (left < right ? -1 : 1)).map(([, storage]) => storage);
}

function writeMessage(
	storage: Storage,
	headerBytes: number,
	context: ParseContext,
	depth: number,
): Buffer {
	checkLimit('depth', depth);
	if (!storage.streams.has(FIXED_STREAM)) throw new RangeError('The properties are missing');
	const message = fill(new Properties(context), storage, headerBytes);
	const propertiesOf = (owner: Storage): Properties =>
		fill(new Properties(context, message), owner, HEADER_BYTES.other);
	const rtf = message.rtfBody(true);
	const texts = message.bodies().concat(rtf.text ?? []);
	const attachments = storagesOf(storage, '__attach');
	checkLimit('parts', attachments.length);
	const files = attachments.flatMap((owner) => filesOf(owner, propertiesOf(owner), depth));
	// No part can hold these boundaries: base64 has no `_`, and an attached email has another depth.
	const group = (subtype: string, parts: MimePart[]): MimePart[] =>
		parts.length > 0 ? [multipart(subtype, parts, `msg_${depth}_${subtype}`)] : [];
	// What was signed is the email. Outlook's own copy of the body serves where that has none.
	const signed = files.find((file) => isSignedEmail(file, message));
	const bodies = [...(signed ? [filePart(signed)] : []), ...texts.map(textPart)];
	const others = files.filter((file) => file !== signed).concat(rtf.file ?? []);
	const [root] = group('mixed', [...group('alternative', bodies), ...others.map(filePart)]);
	const recipients = storagesOf(storage, '__recip').map(propertiesOf);
	const head = `${msgHeaders(message, recipients)}${headerBlock(root?.headers ?? [])}\r\n`;
	return context.unpacked(Buffer.concat([Buffer.from(head), ...(root?.chunks ?? [])]));
}

/** Outlook keeps a signed or encrypted email whole, as one attachment (MS-OXOSMIME). */
function isSignedEmail({ fileName, contentType }: MsgFile, message: Properties): boolean {
	const isSmime = /^$|\.SMIME/i.test(message.text(PROPERTY.messageClass));
	const isWrapped = isSmime && /pkcs7-mime|smime\.p7m/i.test(contentType + fileName);
	return isWrapped || contentType === CLEAR_SIGNED;
}

function filesOf(attachment: Storage, properties: Properties, depth: number): MsgFile[] {
	const { context } = properties;
	const described = properties.describeAttachment();
	const inner = attachment.storages.get(INNER_STORAGE);
	if (inner?.streams.has(FIXED_STREAM)) {
		const content = writeMessage(inner, HEADER_BYTES.attachedMessage, context, depth + 1);
		const fileName = nameAfterSubject(described.fileName.replace(/\.msg$/i, ''), 'eml');
		return [{ fileName, contentType: 'message/rfc822', content, isWritten: true }];
	}
	const embedded = OBJECT_STREAMS.map((name) => inner?.streams.get(name)).find(Boolean);
	const content = properties.get(PROPERTY.data)?.value ?? embedded;
	if (content) return [{ ...described, content }];
	context.warn(`The .msg file does not hold the content of "${described.fileName.slice(0, 100)}"`);
	return [];
}

function textPart({ contentType, content }: TextPart): MimePart {
	return base64Part([['Content-Type', `${contentType}; charset=utf-8`]], Buffer.from(content));
}

function filePart(source: MsgFile): MimePart {
	if (source.contentType === CLEAR_SIGNED) {
		const { headers, bodyStart } = readHeaderBlock(source.content);
		const type: Header = ['Content-Type', contentTypeOf(headers)];
		return { headers: [type], chunks: [source.content.subarray(bodyStart)] };
	}
	const { fileName, contentType, contentId, content } = toFile(source);
	const type = contentType.startsWith('multipart/') ? 'application/octet-stream' : contentType;
	const headers: Header[] = [
		['Content-Type', type],
		['Content-Disposition', `attachment; ${fileNameParameter(fileName.toWellFormed(), UTF_8)}`],
	];
	if (contentId) headers.push(['Content-ID', `<${contentId}>`]);
	// In base64, emails within emails would grow by a third at each level.
	return source.isWritten ? { headers, chunks: [content] } : base64Part(headers, content);
}

function base64Part(headers: Header[], content: Buffer): MimePart {
	return encodedPart(headers, 'base64', [base64Lines(content)]);
}
