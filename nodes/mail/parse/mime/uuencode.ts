import type { ParseContext } from '../ParseContext';

const BEGIN_LINE = /^begin [0-7]{3,4} +(\S[^\r\n]{0,998})\r?\n/gm;
const OTHER_THAN_DATA = /^(?![ -`]{0,90}$)[^\n]*\n?|$(?![^])/m;
const DATA_LINE = /[^\r\n]+/g;

/** A whole part in `Content-Transfer-Encoding: x-uuencode`, which may lack `begin` and `end`. */
export function decodeUuencoded(body: Buffer, context: ParseContext): Buffer {
	const text = body.toString('latin1');
	const [begin] = text.matchAll(BEGIN_LINE);
	const data = begin ? text.slice(begin.index + begin[0].length) : text;
	const end = data.search(OTHER_THAN_DATA);
	const isMislabelled = !begin && !/^\s*(end\s*)?$/.test(data.slice(end));
	return isMislabelled ? body : decodeLines(data.slice(0, end), context);
}

/** Hands each complete `begin` ... `end` block of a plain text to `take`, and returns the rest. */
export function takeUuencodedFiles(
	body: Buffer,
	context: ParseContext,
	take: (name: Buffer, content: Buffer) => void,
): Buffer {
	if (!body.includes('begin ')) return body;
	const text = body.toString('latin1');
	const rest: Buffer[] = [];
	let position = 0;
	for (const { 0: begin, 1: name, index } of text.matchAll(BEGIN_LINE)) {
		const start = index + begin.length;
		const { 0: lastLine, index: length } = OTHER_THAN_DATA.exec(text.slice(start))!;
		if (length === 0 || lastLine.trimEnd() !== 'end') continue;
		context.spend('parts', 1);
		take(Buffer.from(name, 'latin1'), decodeLines(text.slice(start, start + length), context));
		rest.push(body.subarray(position, index));
		position = start + length + lastLine.length;
	}
	return Buffer.concat([...rest, body.subarray(position)]);
}

/** A line begins with its count of bytes. Relays trim trailing spaces, so what it lacks is zeros. */
function decodeLines(lines: string, context: ParseContext): Buffer {
	const sextet = (line: string, at: number): number =>
		at < line.length ? (line.charCodeAt(at) - 32) & 63 : 0;
	let size = 0;
	for (const [line] of lines.matchAll(DATA_LINE)) size += sextet(line, 0);
	context.spend('unpackedBytes', size);
	const decoded = Buffer.alloc(size);
	let length = 0;
	for (const [line] of lines.matchAll(DATA_LINE)) {
		for (let byte = 0, count = sextet(line, 0); byte < count; byte++) {
			const at = 1 + Math.floor((byte * 4) / 3);
			decoded[length++] = ((sextet(line, at) << 6) | sextet(line, at + 1)) >> (4 - (byte % 3) * 2);
		}
	}
	return decoded;
}
