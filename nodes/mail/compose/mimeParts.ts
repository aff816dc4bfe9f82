import { isAscii, isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import * as quotedPrintable from 'nodemailer/lib/qp';

import type { Charset } from '../charset/charset';
import { encodeText } from '../charset/encodeText';
import type { BodyPart } from '../message';
import { fileNameParameter, headerBlock, MAX_LINE_LENGTH, nameParameter } from './headers';
import type { Header, OutgoingFile } from './outgoingMail';

export interface MimePart {
	headers: Header[];
	chunks: Buffer[];
}

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+/;
const OCTET_STREAM = 'application/octet-stream';
const ENCODED_LINE = 76;
/** About 128 KB are encoded between two turns of the event loop. In base64, these are whole lines. */
const RUN_BYTES = 57 * 2300;

/** Every email is 7-bit on the wire, so no relay has a reason to recode it and break its signature. */
export async function textPart(
	{ contentType, content }: BodyPart,
	charset: Charset,
): Promise<MimePart> {
	const type = `${contentType}; charset=${charset.label}${methodParameter(contentType, content)}`;
	const headers: Header[] = [['Content-Type', type]];
	const runs = await crlfRuns(content, charset);
	if (runs.every(isSevenBit)) return encodedPart(headers, '7bit', runs);
	const bytes = Buffer.concat(runs);
	// For a long text, quoted-printable is too slow to be worth its legibility.
	const quoted = bytes.length <= RUN_BYTES && quotedPrintable.encode(bytes);
	if (!quoted || quoted.length >= (bytes.length * 4) / 3) return await binaryPart(headers, bytes);
	// A soft break ends the last line without adding to the text. Each line leaves room for it.
	const lines =
		quotedPrintable.wrap(quoted, ENCODED_LINE - 1) + (quoted.endsWith('\n') ? '' : '=\r\n');
	return encodedPart(headers, 'quoted-printable', [Buffer.from(lines)]);
}

export async function filePart(file: OutgoingFile, charset: Charset): Promise<MimePart> {
	const { fileName, contentId } = file;
	const bytes = await file.read();
	// Readers open an attached email in place, if it can go as it is.
	const mail = isMailFile(file) && (await crlfRuns(bytes));
	const goesAsMail = mail && mail.every(isSevenBit);
	const type = goesAsMail ? 'message/rfc822' : fileType(file.contentType, bytes);
	const disposition = contentId ? 'inline' : 'attachment';
	const headers: Header[] = [
		['Content-Type', `${type}; ${nameParameter(fileName, charset)}`],
		['Content-Disposition', `${disposition}; ${fileNameParameter(fileName, charset)}`],
	];
	if (contentId) headers.push(['Content-ID', `<${contentId}>`]);
	return goesAsMail ? encodedPart(headers, '7bit', mail) : await binaryPart(headers, bytes);
}

/** A single part needs no wrapper. */
export function multipart(
	subtype: string,
	parts: MimePart[],
	boundary = `=_${randomUUID()}`,
): MimePart {
	if (parts.length === 1) return parts[0];
	const chunks = parts.flatMap((part, at) => [
		Buffer.from(`${at > 0 ? '\r\n' : ''}--${boundary}\r\n${headerBlock(part.headers)}\r\n`),
		...part.chunks,
	]);
	chunks.push(Buffer.from(`\r\n--${boundary}--\r\n`));
	return { headers: [['Content-Type', `multipart/${subtype}; boundary="${boundary}"`]], chunks };
}

export function isMailFile({ contentType }: OutgoingFile): boolean {
	return /^message\/rfc822/i.test(contentType);
}

function fileType(declared: string, bytes: Buffer): string {
	const type = MEDIA_TYPE.exec(declared)?.[0].toLowerCase() ?? OCTET_STREAM;
	// These may not be base64 (RFC 2045, 6.4).
	if (/^(multipart|message)\//.test(type)) return OCTET_STREAM;
	if (!type.startsWith('text/')) return type;
	const label = /charset="?([\w-]+)/i.exec(declared)?.[1] ?? (isUtf8(bytes) ? 'UTF-8' : '');
	return `${type}${label && `; charset=${label}`}${methodParameter(type, bytes)}`;
}

/** Calendar programs offer Accept and Decline only where the type repeats the METHOD (RFC 6047). */
function methodParameter(contentType: string, content: string | Buffer): string {
	const method = contentType === 'text/calendar' && /^METHOD:(\w+)/im.exec(content.toString());
	return method ? `; method=${method[1].toUpperCase()}` : '';
}

/** Bytes, or a text in `charset`, in runs of whole lines that end in CRLF. */
export async function crlfRuns(content: string | Buffer, charset?: Charset): Promise<Buffer[]> {
	const runs: Buffer[] = [];
	for (let start = 0; start < content.length;) {
		if (start > 0) await setImmediate();
		const end = content.indexOf('\n', start + RUN_BYTES) + 1 || content.length;
		const run =
			typeof content === 'string'
				? content.slice(start, end)
				: content.toString('latin1', start, end);
		const lines = run.replace(/\r\n?|\n/g, '\r\n');
		runs.push(charset ? encodeText(lines, charset) : Buffer.from(lines, 'latin1'));
		start = end;
	}
	return runs;
}

/** For bytes whose lines end in CRLF. Each step skips all the lines that end within the limit. */
function isSevenBit(bytes: Buffer): boolean {
	for (let start = 0; bytes.length - start > MAX_LINE_LENGTH;) {
		const end = bytes.lastIndexOf(0x0a, start + MAX_LINE_LENGTH + 1);
		if (end < start) return false;
		start = end + 1;
	}
	return isAscii(bytes) && !bytes.includes(0);
}

export function encodedPart(headers: Header[], encoding: string, chunks: Buffer[]): MimePart {
	return { headers: [...headers, ['Content-Transfer-Encoding', encoding]], chunks };
}

async function binaryPart(headers: Header[], bytes: Buffer): Promise<MimePart> {
	const chunks = [base64Lines(bytes.subarray(0, RUN_BYTES))];
	for (let start = RUN_BYTES; start < bytes.length; start += RUN_BYTES) {
		await setImmediate();
		chunks.push(Buffer.from('\r\n'), base64Lines(bytes.subarray(start, start + RUN_BYTES)));
	}
	return encodedPart(headers, 'base64', chunks);
}

/** The last line has no line break. */
export function base64Lines(bytes: Buffer): Buffer {
	const text = bytes.toString('base64');
	const lines: string[] = [];
	for (let at = 0; at < text.length; at += ENCODED_LINE)
		lines.push(text.slice(at, at + ENCODED_LINE));
	return Buffer.from(lines.join('\r\n'), 'latin1');
}
