import { LIMITS } from '../ParseContext';

/** The value is unfolded but not decoded: one character for each byte. */
export interface RawHeader {
	name: string;
	value: string;
}

const LF = 0x0a;
const CR = 0x0d;
const FIELD_NAME = /^(?!--)([!-9;-~]+)[ \t]*:/;
/** Narrower than FIELD_NAME, which a sentence such as "Note: ..." or a link fits too. */
const USUAL_FIELD =
	/^([a-z]+-[\w-]+|from|to|cc|bcc|subject|date|received|sender|references)[ \t]*:/i;
/** A parameter, an encoded word, an address or a field with a bad name. */
const HEADER_REMNANT = /^([\w*-]+=|=\?|<?[^\s@]+@\S+$|X-[^:]*:)/;

/** Reads no more than the limit on a header block; `bodyStart` tells whether there was more. */
export function readHeaderBlock(bytes: Buffer): { headers: RawHeader[]; bodyStart: number } {
	const emptyLineEnd = findEmptyLine(bytes);
	const blockEnd = emptyLineEnd ?? bytes.length;
	const lines = bytes.toString('latin1', 0, Math.min(blockEnd, LIMITS.headerBytes)).split('\n');
	const lastField = lines.findLastIndex((line) => USUAL_FIELD.test(line));
	const headers: RawHeader[] = [];
	let offset = 0;

	for (const [index, line] of lines.entries()) {
		const field = FIELD_NAME.exec(line);
		const text = line.slice(field?.[0].length).replace(/\r{1,2}$/, '');
		const previous = headers.at(-1);
		if (field) headers.push({ name: field[1].toLowerCase(), value: text });
		else if (previous && /^[ \t]|^$/.test(text)) previous.value += text;
		else if (text) {
			// Either the empty line before the body is missing, or a header's line lost its indent.
			const isRemnant = emptyLineEnd !== undefined && previous && HEADER_REMNANT.test(text);
			const isDelimiter = /^--.*[^-\s]/.test(line.slice(0, 100));
			if (isDelimiter || (index > lastField && !isRemnant)) {
				return { headers: trimmed(headers), bodyStart: offset };
			}
			const [, badName, value] = /^(X-[^:]*):(.*)/.exec(text) ?? [];
			if (badName) headers.push({ name: badName.toLowerCase(), value });
			else if (previous) previous.value += ` ${text}`;
		}
		offset += line.length + 1;
	}
	return { headers: trimmed(headers), bodyStart: blockEnd };
}

export function headerValue(headers: RawHeader[], name: string): string {
	return headers.find((header) => header.name === name)?.value ?? '';
}

/** Where a script has added a second Content-Type, the one that tells more than plain text counts. */
export function contentTypeOf(headers: RawHeader[]): string {
	const values = headers.filter(({ name }) => name === 'content-type').map(({ value }) => value);
	if (values.length < 2) return values[0] ?? '';
	return (
		values.find((value) => /^multipart\/.*boundary/i.test(value)) ??
		values.find((value) => !/^(text\/plain|$)/i.test(value)) ??
		values.find((value) => /charset/i.test(value)) ??
		values[0]
	);
}

/** The offset after the first empty line. */
function findEmptyLine(bytes: Buffer): number | undefined {
	for (let start = 0; start <= LIMITS.headerBytes;) {
		let end = start;
		while (bytes[end] === CR) end++;
		if (bytes[end] === LF) return end + 1;
		start = bytes.indexOf(LF, end) + 1;
		if (start === 0) break;
	}
	return undefined;
}

/** Not `trim`, which takes the byte A0, a part of many characters, for a space. */
function trimmed(headers: RawHeader[]): RawHeader[] {
	return headers.map(({ name, value }) => {
		let end = value.length;
		while (end > 0 && value.charCodeAt(end - 1) <= 0x20) end--;
		return { name, value: value.slice(0, end).replace(/^[ \t]+/, '') };
	});
}
