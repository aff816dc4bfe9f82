import { contentTypeOf, readHeaderBlock } from '../header/headerBlock';
import { readParameters } from '../header/parameters';
import type { ParseContext } from '../ParseContext';

const LF = 0x0a;
const CR = 0x0d;
/** RFC 2046 allows 70 characters. Searching for more than this could take quadratic time. */
const MAX_BOUNDARY_LENGTH = 250;
const FIRST_DELIMITER = /^--\S[^\r\n]{0,200}\r?\n(?=content-)/im;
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
	const declared = `--${boundary.trimEnd()}`;
	// Some headers name no boundary, or not the one that the body uses.
	const marker =
		boundary && findDelimiter(body, declared, 0)
			? declared
			: FIRST_DELIMITER.exec(body.toString('latin1', 0, PREAMBLE_BYTES))?.[0].trimEnd();
	if (!marker) return;

	for (let delimiter = findDelimiter(body, marker, 0); delimiter;) {
		const next = endOfPart(body, marker, delimiter);
		// The line break before a delimiter belongs to the delimiter (RFC 2046, section 5.1.1).
		const end = next && next.start - (body[next.start - 2] === CR ? 2 : 1);
		const bytes = body.subarray(delimiter.end, end);
		// Some senders write the closing delimiter between parts.
		if (delimiter.closes && !(next && /^(content-|\s*$)/i.test(bytes.toString('latin1', 0, 8))))
			return;
		if (bytes.length > (delimiter.closes ? 2 : 0)) yield bytes;
		if (!next && bytes.length > 2)
			context.warn('The email lacks its closing boundary, so its last part may be cut short');
		delimiter = next;
	}
}

/** The delimiter after `first`, skipping those of any nested multipart that reuses the boundary. */
function endOfPart(body: Buffer, marker: string, first: Delimiter): Delimiter | undefined {
	let delimiter: Delimiter | undefined = first;
	let open = 0;
	do {
		const next = findDelimiter(body, marker, delimiter.end);
		if (open > 0 && delimiter.closes) open--;
		else if (next && opensTwin(body.subarray(delimiter.end, next.start), marker)) open++;
		delimiter = next;
	} while (delimiter && open > 0);
	return delimiter;
}

/** Whether these bytes are the headers of a multipart that reuses its parent's boundary. */
function opensTwin(bytes: Buffer, marker: string): boolean {
	if (bytes.length > PREAMBLE_BYTES || !bytes.includes(marker.slice(2), 0, 'latin1')) return false;
	const contentType = contentTypeOf(readHeaderBlock(bytes).headers);
	const boundary = readParameters(contentType).get('boundary');
	return /^multipart/i.test(contentType) && `--${boundary}` === marker;
}

/** What stands before the first part, unless it is the usual note for programs without MIME. */
export function preambleOf(body: Buffer): Buffer | undefined {
	const preamble = body.subarray(0, body.indexOf('\n--') + 1);
	const start = preamble.toString('latin1', 0, PREAMBLE_BYTES);
	return /\w/.test(start) && !/^--|MIME|multi-?part/i.test(start) ? preamble : undefined;
}

function findDelimiter(body: Buffer, marker: string, from: number): Delimiter | undefined {
	const needle = marker.slice(0, MAX_BOUNDARY_LENGTH);
	for (let start, end = from; (start = body.indexOf(needle, end, 'latin1')) >= 0;) {
		end = body.indexOf(LF, start) + 1 || body.length;
		const line = start === 0 || body[start - 1] === LF ? body.toString('latin1', start, end) : '';
		const ending = line.startsWith(marker) && /^(--)?[\0- ]*$/.exec(line.slice(marker.length));
		if (ending) return { start, end, closes: ending[1] !== undefined };
	}
	return undefined;
}
