import libmime from 'libmime';

import { freeMemory } from '../../freeMemory';
import { charsetOf, type Part } from '../mime/part';
import type { ParseContext } from '../ParseContext';

const META_CHARSET = /<meta\s[^<>]{0,200}charset\s?=\s?["']?([\w:.-]{1,40})/i;
const META_BYTES = 4096;
const LARGE_BYTES = 1024 * 1024;
const CR = 0x0d;
const LF = 0x0a;

/** A part's decoded text, with `\n` for every line break. */
export function partText(part: Part, content: Buffer, context: ParseContext): string {
	context.spend('textBytes', content.length);
	// A null byte is the mark of UTF-16 and UTF-32, where the bytes of CRLF can be another character.
	const isLarge = content.length > LARGE_BYTES && content.includes(CR) && !content.includes(0);
	const bytes = isLarge ? withoutCrlf(content) : content;
	const label = charsetOf(part) || (part.type === 'text/html' ? metaCharset(content) : '');
	const text = context.charsets.read(bytes, label);
	if (isLarge) freeMemory(bytes.buffer);
	const says = (name: string, value: string): boolean =>
		part.parameters.get(name)?.toLowerCase() === value;
	const lines = withLineFeeds(text, context);
	const isFlowed = part.type === 'text/plain' && says('format', 'flowed');
	return isFlowed ? libmime.decodeFlowed(lines, says('delsp', 'yes')) : lines;
}

/** Turns CRLF into LF in the bytes, since replacing in a large string takes several times its size. */
function withoutCrlf(content: Buffer): Buffer {
	const bytes = Buffer.allocUnsafe(content.length);
	let length = 0;
	for (let at = 0; at < content.length; at++) {
		const isCrlf = content[at] === CR && content[at + 1] === LF && content[at - 1] !== CR;
		if (!isCrlf) bytes[length++] = content[at];
	}
	return bytes.subarray(0, length);
}

export function withLineFeeds(text: string, context: ParseContext): string {
	const returns = count(text, '\r');
	context.spend('textLines', Math.max(returns, count(text, '\n')));
	return returns > 0 ? text.replace(/\r{1,2}\n|\r/g, '\n') : text;
}

function count(text: string, character: string): number {
	let found = 0;
	for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) found++;
	return found;
}

export function metaCharset(html: Buffer): string {
	const label = META_CHARSET.exec(html.toString('latin1', 0, META_BYTES))?.[1] ?? '';
	// A tag that could be read as ASCII is not in UTF-16, whatever it says.
	return /^(utf-?16|unicode)/i.test(label) ? '' : label;
}
