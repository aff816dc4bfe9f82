import type { ParseContext } from '../ParseContext';

const LF = 0x0a;
const CR = 0x0d;
const BEGIN_LINE = /^begin [0-7]{3,4} +(\S[^\r\n]{0,998})\r?\n/gm;

export interface UuencodedFile {
	name: Buffer;
	content: Buffer;
	/** Where the block lies in the text, from `begin` to after `end`. */
	start: number;
	end: number;
}

/** A whole part in `Content-Transfer-Encoding: x-uuencode`, which may lack `begin` and `end`. */
export function decodeUuencoded(body: Buffer, context: ParseContext): Buffer {
	const text = body.toString('latin1');
	const [begin] = text.matchAll(BEGIN_LINE);
	const start = begin ? begin.index + begin[0].length : 0;
	const { end } = skipDataLines(text, start);
	const isMislabelled = !begin && !/^\s*(end\s*)?$/.test(text.slice(end));
	return isMislabelled ? body : decodeLines(body.subarray(start, end), context);
}

/** The complete `begin` ... `end` blocks in plain text. */
export function* findUuencodedFiles(body: Buffer, context: ParseContext): Generator<UuencodedFile> {
	if (!body.includes('begin ')) return;
	const text = body.toString('latin1');
	for (const { 0: line, 1: name, index } of text.matchAll(BEGIN_LINE)) {
		const start = index + line.length;
		const { end, nextLine } = skipDataLines(text, start);
		if (end === start || nextLine.trimEnd() !== 'end') continue;
		yield {
			name: Buffer.from(name, 'latin1'),
			content: decodeLines(body.subarray(start, end), context),
			start: index,
			end: end + nextLine.length,
		};
	}
}

function skipDataLines(text: string, start: number): { end: number; nextLine: string } {
	let end = start;
	while (end < text.length) {
		const nextLine = text.slice(end, text.indexOf('\n', end) + 1 || text.length);
		if (!/^[ -`]{0,90}\r?\n?$/.test(nextLine)) return { end, nextLine };
		end += nextLine.length;
	}
	return { end, nextLine: '' };
}

/** Relays trim trailing spaces, so what a line lacks counts as zeros. */
function decodeLines(lines: Buffer, context: ParseContext): Buffer {
	const sextet = (index: number, end: number): number =>
		index < end ? (lines[index] - 32) & 63 : 0;
	const eachLine = (visit: (start: number, end: number) => void): void => {
		for (let start = 0; start < lines.length;) {
			const next = lines.indexOf(LF, start) + 1 || lines.length + 1;
			visit(start, lines[next - 2] === CR ? next - 2 : next - 1);
			start = next;
		}
	};

	let size = 0;
	eachLine((start, end) => (size += sextet(start, end)));
	context.spend('unpackedBytes', size);
	const decoded = Buffer.alloc(size);
	let length = 0;
	eachLine((start, end) => {
		const count = sextet(start, end);
		for (let byte = 0; byte < count; byte++) {
			const at = start + 1 + Math.floor((byte * 4) / 3);
			const pair = (sextet(at, end) << 6) | sextet(at + 1, end);
			decoded[length++] = pair >> (4 - (byte % 3) * 2);
		}
	});
	return decoded;
}
