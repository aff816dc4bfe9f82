import { contentTypeOf, readHeaderBlock } from '../header/headerBlock';
import { readParameters } from '../header/parameters';
import type { ParseContext } from '../ParseContext';

const LF = 0x0a;
const CR = 0x0d;
const DASH = 0x2d;
/** RFC 2046 allows 70 characters. Searching for more than this could take quadratic time. */
const MAX_BOUNDARY_LENGTH = 250;
const FIRST_DELIMITER = /^--(\S[^\r\n]{0,200})\r?\n(?=content-)/im;
const PREAMBLE_BYTES = 4096;

interface Delimiter {
	start: number;
	end: number;
	closes: boolean;
}

/** Views of the parts' bytes. A missing closing delimiter loses nothing. */
export function* splitMultipart(
	body: Buffer,
	boundary: string,
	context: ParseContext,
): Generator<Buffer> {
	let marker = Buffer.from(`--${boundary.trimEnd()}`, 'latin1');
	let delimiter = boundary ? findDelimiter(body, marker, 0) : undefined;
	if (!delimiter) {
		// The header names no boundary, or not the one that the body uses.
		const used = FIRST_DELIMITER.exec(body.toString('latin1', 0, PREAMBLE_BYTES))?.[1];
		if (!used) return;
		marker = Buffer.from(`--${used.trimEnd()}`, 'latin1');
		delimiter = findDelimiter(body, marker, 0);
	}

	while (delimiter) {
		let next = findDelimiter(body, marker, delimiter.end);
		if (next && opensTwin(body.subarray(delimiter.end, next.start), marker)) {
			next = afterTwin(body, marker, next);
		}
		// The line break before a delimiter belongs to the delimiter (RFC 2046, section 5.1.1).
		const end = next && next.start - (body[next.start - 2] === CR ? 2 : 1);
		const bytes = body.subarray(delimiter.end, end);
		if (delimiter.closes && !(next && closedTooEarly(bytes))) return;
		if (bytes.length > (delimiter.closes ? 2 : 0)) yield bytes;
		if (!next && bytes.length > 2) {
			context.warn('The email lacks its closing boundary, so its last part may be cut short');
		}
		delimiter = next;
	}
}

/** Whether these bytes are the headers of a multipart that reuses its parent's boundary. */
function opensTwin(bytes: Buffer, marker: Buffer): boolean {
	if (bytes.length > PREAMBLE_BYTES || !bytes.includes(marker.subarray(2))) return false;
	const contentType = contentTypeOf(readHeaderBlock(bytes).headers);
	const boundary = readParameters(contentType).get('boundary');
	return /^multipart/i.test(contentType) && `--${boundary}` === marker.toString('latin1');
}

/** Skips a nested multipart that reuses the boundary: from its first delimiter to the one after its end. */
function afterTwin(body: Buffer, marker: Buffer, first: Delimiter): Delimiter | undefined {
	let delimiter: Delimiter | undefined = first;
	for (let open = 1; delimiter && open > 0;) {
		const next = findDelimiter(body, marker, delimiter.end);
		if (delimiter.closes) open--;
		else if (opensTwin(body.subarray(delimiter.end, next?.start), marker)) open++;
		delimiter = next;
	}
	return delimiter;
}

/** What stands before the first part, unless it is the usual note for programs without MIME. */
export function preambleOf(body: Buffer): Buffer | undefined {
	const preamble = body.subarray(0, body.indexOf('\n--') + 1);
	const start = preamble.toString('latin1', 0, PREAMBLE_BYTES);
	return /\w/.test(start) && !/^--|MIME|multi-?part/i.test(start) ? preamble : undefined;
}

/** Some senders write the closing delimiter between parts. */
function closedTooEarly(following: Buffer): boolean {
	return /^(content-|\s*$)/i.test(following.toString('latin1', 0, 8));
}

function findDelimiter(body: Buffer, marker: Buffer, from: number): Delimiter | undefined {
	const needle = marker.subarray(0, MAX_BOUNDARY_LENGTH);
	for (let start = body.indexOf(needle, from); start >= 0;) {
		const lineEnd = body.indexOf(LF, start) + 1 || body.length;
		let end = start + marker.length;
		const startsLine = start === 0 || body[start - 1] === LF;
		if (startsLine && end <= lineEnd && marker.equals(body.subarray(start, end))) {
			const closes = body[end] === DASH && body[end + 1] === DASH;
			if (closes) end += 2;
			while (end < lineEnd && body[end] <= 0x20) end++;
			if (end === lineEnd) return { start, end, closes };
		}
		start = body.indexOf(needle, lineEnd);
	}
	return undefined;
}
