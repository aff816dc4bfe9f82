import libmime from 'libmime';

import { type FileSource, nameAfterSubject, toFile } from '../content/file';
import type { TextPart } from '../content/view';
import { readHeaderBlock } from '../header/headerBlock';
import { checkLimit, type ParseContext } from '../ParseContext';
import { isCompoundFile, readCompoundFile, type Storage } from './compoundFile';
import { Damaged, tolerateDamage } from './Cursor';
import { MapiMessage, numberOf, type Properties, PROPERTY } from './properties';

const VALUE_STREAM = /^__substg1\.0_([\dA-F]{4})([\dA-F]{4})$/i;
const FIXED_STREAM = '__properties_version1.0';
const INNER_STORAGE = '__substg1.0_3701000D';
const FIXED_ENTRY_BYTES = 16;
/** The types of integers and of times, whose values lie in the fixed stream itself. */
const FIXED_TYPES = new Set([0x03, 0x40]);
/** The length of the fixed stream's header depends on its owner (MS-OXMSG, section 2.4.1). */
const HEADER_BYTES = { message: 32, attachedMessage: 24, other: 8 };
const RECIPIENT_HEADERS = ['To', 'Cc', 'Bcc'];
const MS_FROM_1601_TO_1970 = 11_644_473_600_000;
const BASE64_LINE_BYTES = 57;

interface MsgFile extends FileSource {
	/** An attached email that was written here, and so needs no transfer encoding. */
	isWritten?: boolean;
}

/** Word and Excel files have the same container, but no streams of these names. */
export function isMsg(bytes: Buffer): boolean {
	return isCompoundFile(bytes) && bytes.includes('__substg1.0_', 0, 'utf16le');
}

/**
 * Writes an Outlook .msg file (MS-OXMSG) as MIME. It is then read as any other email is, and an
 * email attached to it can be handed over as an .eml. A damaged file gives undefined.
 */
export function msgToMime(bytes: Buffer, context: ParseContext, depth: number): Buffer | undefined {
	let mail: Buffer | undefined;
	tolerateDamage({ isWhole: true }, () => {
		mail = writeMessage(readCompoundFile(bytes), HEADER_BYTES.message, context, depth);
	});
	return mail;
}

function propertiesOf({ streams }: Storage, headerBytes = HEADER_BYTES.other): Properties {
	const properties: Properties = new Map();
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
	if (!storage.streams.has(FIXED_STREAM)) throw new Damaged();
	const message = new MapiMessage(propertiesOf(storage, headerBytes), context);
	const rtf = message.rtfBody(true);
	const texts = [...message.bodies(), ...(rtf.text ? [rtf.text] : [])];
	const attachments = storagesOf(storage, '__attach');
	checkLimit('parts', attachments.length);
	const files = attachments.flatMap((attachment) => filesOf(attachment, message, context, depth));
	const parts = [
		...(texts.length > 0 ? [multipart('alternative', texts.map(textPart), depth)] : []),
		...[...files, ...(rtf.file ? [rtf.file] : [])].map(filePart),
	];
	const head = headerLines(
		message,
		storagesOf(storage, '__recip').map((owner) => propertiesOf(owner)),
	);
	const mail = Buffer.concat([
		Buffer.from([...head, 'MIME-Version: 1.0', ''].join('\r\n')),
		parts.length > 0 ? multipart('mixed', parts, depth) : Buffer.from('\r\n'),
	]);
	context.spend('unpackedBytes', mail.length);
	return mail;
}

function filesOf(
	attachment: Storage,
	message: MapiMessage,
	context: ParseContext,
	depth: number,
): MsgFile[] {
	const properties = propertiesOf(attachment);
	const described = message.describe(properties);
	const inner = attachment.storages.get(INNER_STORAGE);
	if (inner?.streams.has(FIXED_STREAM)) {
		const content = writeMessage(inner, HEADER_BYTES.attachedMessage, context, depth + 1);
		const name = nameAfterSubject(described.name.replace(/\.msg$/i, ''), 'eml');
		return [{ name, contentType: 'message/rfc822', content, isWritten: true }];
	}
	// An object that is embedded in an RTF body, such as a PDF, keeps its file in one of these.
	const content =
		properties.get(PROPERTY.data)?.value ??
		['CONTENTS', 'Package', '\x01Ole10Native']
			.map((name) => inner?.streams.get(name))
			.find(Boolean);
	if (content) return [{ ...described, content }];
	context.warn(`The .msg file does not hold the content of "${described.name.slice(0, 100)}"`);
	return [];
}

/** The headers with which the email was received, if Outlook kept them, else ones made from its fields. */
function headerLines(message: MapiMessage, recipients: Properties[]): string[] {
	const kept = message.text(PROPERTY.transportHeaders).replace(/^Microsoft Mail Internet.*\s+/, '');
	const received = readHeaderBlock(Buffer.from(kept)).headers.filter(
		({ name }) => !/^(content-|mime-version$)/.test(name),
	);
	const party = (nameId: number, addressIds: number[], owner?: Properties): string => {
		// Inside Exchange an address is a directory path, which is of no use elsewhere.
		const address = addressIds
			.map((id) => message.text(id, owner))
			.find((text) => /^[^\s<>,]+@[^\s<>,]+$/.test(text));
		const name = message.text(nameId, owner);
		const phrase = name && name !== address ? libmime.encodeWord(name, 'B', 52) : '';
		return address ? `${phrase} <${address}>`.trim() : phrase;
	};
	const own = {
		From: party(
			message.properties.has(PROPERTY.authorName) ? PROPERTY.authorName : PROPERTY.senderName,
			[
				PROPERTY.authorSmtpAddress,
				PROPERTY.authorAddress,
				PROPERTY.senderSmtpAddress,
				PROPERTY.senderAddress,
			],
		),
		...Object.fromEntries(
			RECIPIENT_HEADERS.map((name, index) => [
				name,
				recipients
					.filter((owner) => (numberOf(owner, PROPERTY.recipientType) & 3 || 1) === index + 1)
					.map((owner) =>
						party(PROPERTY.displayName, [PROPERTY.smtpAddress, PROPERTY.address], owner),
					)
					.join(', '),
			]),
		),
		Subject: libmime.encodeWords(message.text(PROPERTY.subject), 'B', 52),
		Date: dateOf(message, PROPERTY.submitTime) || dateOf(message, PROPERTY.deliveryTime),
		'Message-ID': message.text(PROPERTY.messageId),
		'In-Reply-To': message.text(PROPERTY.inReplyTo),
		References: message.text(PROPERTY.references),
	};
	const names = new Set(received.map(({ name }) => name));
	return [
		...received.map(({ name, value }) => headerLine(name, Buffer.from(value, 'latin1').toString())),
		...Object.entries(own)
			.filter(([name, value]) => value && !names.has(name.toLowerCase()))
			.map(([name, value]) => headerLine(name, value)),
	];
}

function headerLine(name: string, value: string): string {
	return `${name}: ${value.replace(/[\r\n]+/g, ' ')}`;
}

function dateOf({ properties }: MapiMessage, id: number): string {
	const value = properties.get(id)?.value;
	const ticks = value?.length === 8 ? value.readBigUInt64LE() : 0n;
	return ticks ? new Date(Number(ticks / 10_000n) - MS_FROM_1601_TO_1970).toUTCString() : '';
}

function textPart({ contentType, content }: TextPart): Buffer {
	return base64Part([`Content-Type: ${contentType}; charset=utf-8`], Buffer.from(content));
}

function filePart(source: MsgFile): Buffer {
	// Outlook keeps a clear-signed email as one attachment, which is a MIME part with its headers.
	if (source.contentType === 'multipart/signed') return source.content;
	const { fileName, contentType, contentId, content } = toFile(source);
	const name = encodeURIComponent(fileName.toWellFormed()).replaceAll("'", '%27');
	const write = source.isWritten ? unencodedPart : base64Part;
	return write(
		[
			`Content-Type: ${contentType.startsWith('multipart/') ? 'application/octet-stream' : contentType}`,
			`Content-Disposition: attachment; filename*=utf-8''${name}`,
			...(contentId ? [`Content-ID: <${contentId}>`] : []),
		],
		content,
	);
}

/** In base64, emails within emails would grow by a third at each level. */
function unencodedPart(headers: string[], content: Buffer): Buffer {
	return Buffer.concat([Buffer.from(`${headers.join('\r\n')}\r\n\r\n`), content]);
}

function base64Part(headers: string[], content: Buffer): Buffer {
	const lines = [...headers, 'Content-Transfer-Encoding: base64', ''];
	for (let at = 0; at < content.length; at += BASE64_LINE_BYTES) {
		lines.push(content.toString('base64', at, at + BASE64_LINE_BYTES));
	}
	return Buffer.from(`${lines.join('\r\n')}\r\n`);
}

function multipart(subtype: string, parts: Buffer[], depth: number): Buffer {
	// No part can hold this boundary: base64 has no `_`, and an attached email has another depth.
	const boundary = `msg_${depth}_${subtype}`;
	return Buffer.concat([
		Buffer.from(`Content-Type: multipart/${subtype}; boundary=${boundary}\r\n`),
		...parts.flatMap((part) => [Buffer.from(`\r\n--${boundary}\r\n`), part]),
		Buffer.from(`\r\n--${boundary}--\r\n`),
	]);
}
