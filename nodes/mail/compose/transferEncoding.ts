import { isAscii } from 'node:buffer';
import { setImmediate } from 'node:timers/promises';
import * as quotedPrintable from 'nodemailer/lib/qp';

export interface EncodedContent {
	encoding: '7bit' | 'quoted-printable' | 'base64';
	/** Ends with a line break only where the content itself does. */
	chunks: Buffer[];
}

const BASE64_LINE = 76;
/** Whole lines, and few enough of them that the event loop is not held up. */
const BASE64_CHUNK_BYTES = 57 * 4096;
/** Past this, quoted-printable is too slow to be worth its legibility. */
const MAX_QUOTED_BYTES = 128 * 1024;

/** For bytes whose lines end in CRLF. */
export function isSevenBit(bytes: Buffer): boolean {
	return isAscii(bytes) && !bytes.includes(0) && !/^.{999}/m.test(bytes.toString('latin1'));
}

/** The last line has no line break. */
export function base64Lines(bytes: Buffer): Buffer {
	const text = bytes.toString('base64');
	const lines: string[] = [];
	for (let at = 0; at < text.length; at += BASE64_LINE)
		lines.push(text.slice(at, at + BASE64_LINE));
	return Buffer.from(lines.join('\r\n'), 'latin1');
}

export async function encodeBinary(bytes: Buffer): Promise<EncodedContent> {
	const chunks: Buffer[] = [];
	for (let start = 0; start < bytes.length; start += BASE64_CHUNK_BYTES) {
		if (start > 0) {
			await setImmediate();
			chunks.push(Buffer.from('\r\n'));
		}
		chunks.push(base64Lines(bytes.subarray(start, start + BASE64_CHUNK_BYTES)));
	}
	return { encoding: 'base64', chunks };
}

/** Every email is 7-bit on the wire, so no relay has a reason to recode it and break its signature. */
export async function encodeLines(runs: Buffer[]): Promise<EncodedContent> {
	if (runs.every(isSevenBit)) return { encoding: '7bit', chunks: runs };
	const bytes = Buffer.concat(runs);
	if (bytes.length > MAX_QUOTED_BYTES) return await encodeBinary(bytes);
	const quoted = quotedPrintable.encode(bytes);
	if (quoted.length >= (bytes.length * 4) / 3) return await encodeBinary(bytes);
	return { encoding: 'quoted-printable', chunks: [Buffer.from(quotedPrintable.wrap(quoted, 76))] };
}
