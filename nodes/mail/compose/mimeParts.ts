import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';

import type { Charset } from '../charset/charset';
import { encodeText } from '../charset/encodeText';
import type { BodyPart } from '../message';
import { headerBlock } from './headerLines';
import { fileNameParameter, nameParameter } from './headerText';
import type { Header, OutgoingFile } from './outgoingMail';
import { encodeBinary, type EncodedContent, encodeLines, isSevenBit } from './transferEncoding';

export interface MimePart {
	headers: Header[];
	chunks: Buffer[];
}

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+/;
const OCTET_STREAM = 'application/octet-stream';

/** Calendar programs offer Accept and Decline only where the type repeats the METHOD (RFC 6047). */
function methodParameter(contentType: string, content: string | Buffer): string {
	const method = contentType === 'text/calendar' && /^METHOD:(\w+)/im.exec(content.toString());
	return method ? `; method=${method[1].toUpperCase()}` : '';
}

export async function textPart(
	{ contentType, content }: BodyPart,
	charset: Charset,
): Promise<MimePart> {
	const { encoding, chunks } = await encodeLines(await encodeRuns(content, charset));
	const type = `${contentType}; charset=${charset.label}${methodParameter(contentType, content)}`;
	const headers: Header[] = [
		['Content-Type', type],
		['Content-Transfer-Encoding', encoding],
	];
	return { headers, chunks };
}

function fileType(declared: string, bytes: Buffer): string {
	const type = MEDIA_TYPE.exec(declared)?.[0].toLowerCase() ?? OCTET_STREAM;
	// These may not be base64 (RFC 2045, 6.4).
	if (/^(multipart|message)\//.test(type)) return OCTET_STREAM;
	if (!type.startsWith('text/')) return type;
	const label = /charset="?([\w-]+)/i.exec(declared)?.[1] ?? (isUtf8(bytes) ? 'UTF-8' : '');
	return `${type}${label && `; charset=${label}`}${methodParameter(type, bytes)}`;
}

export function isMailFile({ contentType }: OutgoingFile): boolean {
	return /^message\/rfc822/i.test(contentType);
}

/** The email as a part that readers open in place, if it can go as it is. */
async function attachedMail(bytes: Buffer): Promise<EncodedContent | undefined> {
	const runs: Buffer[] = [];
	for await (const run of lineRuns(bytes)) {
		const lines = Buffer.from(run, 'latin1');
		if (!isSevenBit(lines)) return undefined;
		runs.push(lines);
	}
	return { encoding: '7bit', chunks: runs };
}

export async function filePart(file: OutgoingFile, charset: Charset): Promise<MimePart> {
	const { fileName, contentId } = file;
	const bytes = await file.read();
	const mail = isMailFile(file) && (await attachedMail(bytes));
	const type = mail ? 'message/rfc822' : fileType(file.contentType, bytes);
	const { encoding, chunks } = mail || (await encodeBinary(bytes));
	const disposition = contentId ? 'inline' : 'attachment';
	const headers: Header[] = [
		['Content-Type', `${type}; ${nameParameter(fileName, charset)}`],
		['Content-Transfer-Encoding', encoding],
		['Content-Disposition', `${disposition}; ${fileNameParameter(fileName, charset)}`],
	];
	if (contentId) headers.push(['Content-ID', `<${contentId}>`]);
	return { headers, chunks };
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

const RUN_LENGTH = 128 * 1024;

/** Cuts a text between lines, which then end in CRLF, and lets the event loop turn at each cut. */
export async function* lineRuns(text: string | Buffer): AsyncGenerator<string> {
	for (let start = 0; start < text.length;) {
		if (start > 0) await setImmediate();
		const end = text.indexOf('\n', start + RUN_LENGTH) + 1 || text.length;
		const run =
			typeof text === 'string' ? text.slice(start, end) : text.toString('latin1', start, end);
		yield run.replace(/\r\n?|\n/g, '\r\n');
		start = end;
	}
}

export async function encodeRuns(text: string, charset: Charset): Promise<Buffer[]> {
	const runs: Buffer[] = [];
	for await (const run of lineRuns(text)) runs.push(encodeText(run, charset));
	return runs;
}
