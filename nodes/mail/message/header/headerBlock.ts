import { LIMITS } from '../limits';

/** The value is unfolded but not decoded: one character for each byte. */
export interface RawHeader {
	name: string;
	value: string;
}

export interface HeaderBlock {
	headers: RawHeader[];
	bodyStart: number;
}

const LF = 0x0a;
const CR = 0x0d;
const FIELD_NAME = /^([!-9;-~]+)[ \t]*:/;

/** Reads no more than the limit on a header block; `bodyStart` tells whether there was more. */
export function readHeaderBlock(bytes: Buffer): HeaderBlock {
	const blockEnd = findEmptyLine(bytes);
	const block = bytes.toString('latin1', 0, Math.min(blockEnd, LIMITS.headerBytes));
	const lines = block.split('\n');
	const headers: RawHeader[] = [];
	let offset = 0;

	const lastField = lines.findLastIndex((line) => FIELD_NAME.test(line));
	const hasEmptyLine = /\n\r*\n$/.test(block.slice(-4));
	for (const [index, line] of lines.entries()) {
		const field = FIELD_NAME.exec(line);
		const text = line.slice(field?.[0].length).replace(/\r{1,2}$/, '');
		const previous = headers.at(-1);
		if (field) headers.push({ name: field[1].toLowerCase(), value: text });
		else if (previous && /^[ \t]|^$/.test(text)) previous.value += text;
		else if (text && startsBody(text, index > lastField, hasEmptyLine)) {
			return { headers: trimmed(headers), bodyStart: offset };
		}
		// A continuation that lost its indent. Before any header, it is an mbox's `From ` line.
		else if (previous) previous.value += ` ${text}`;
		offset += line.length + 1;
	}
	return { headers: trimmed(headers), bodyStart: blockEnd };
}

export function headerValue(headers: RawHeader[], name: string): string {
	return headers.find((header) => header.name === name)?.value ?? '';
}

/** Tells a body that no empty line sets off from a header's broken last line. */
function startsBody(line: string, isPastFields: boolean, hasEmptyLine: boolean): boolean {
	if (/^--\S/.test(line) && !line.startsWith('-----')) return true;
	return isPastFields && !(hasEmptyLine && /^(\w+\*?=|=\?|<?\S+@\S+$)/.test(line));
}

/** The offset after the first empty line, or the end. */
function findEmptyLine(bytes: Buffer): number {
	for (let start = 0; start <= LIMITS.headerBytes;) {
		let end = start;
		while (bytes[end] === CR) end++;
		if (bytes[end] === LF) return end + 1;
		start = bytes.indexOf(LF, end) + 1;
		if (start === 0) break;
	}
	return bytes.length;
}

/** Not `trim`, which takes the byte A0, a part of many characters, for a space. */
function trimmed(headers: RawHeader[]): RawHeader[] {
	return headers.map(({ name, value }) => {
		let end = value.length;
		while (end > 0 && value.charCodeAt(end - 1) <= 0x20) end--;
		return { name, value: value.slice(0, end).replace(/^[ \t]+/, '') };
	});
}
