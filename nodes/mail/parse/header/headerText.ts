import type { CharsetReader } from '../../charset/CharsetReader';
import { decodeBase64, decodeQuotedPrintable } from '../mime/transferEncoding';

/** Wider than RFC 2047: real words hold spaces and question marks, and lack their closing mark. */
const ENCODED_WORD = /=\?([^?\s]{0,60})\?([bq])\?([^]*?)(?:\?=|$|(?=\s=\?))/gi;

/** Text from a header's raw bytes, which may be 8-bit or JIS. Encoded words stay. */
export function decodeRawBytes(value: string, charsets: CharsetReader): string {
	return /[^\t -~]/.test(value) ? charsets.read(Buffer.from(value, 'latin1')) : value;
}

/** Decodes RFC 2047 words. Adjacent ones of one charset are joined first: a character may span two. */
export function decodeWords(text: string, charsets: CharsetReader): string {
	if (!text.includes('=?')) return text;
	const runs: Array<{ before: string; charset: string; words: Word[] }> = [];
	let position = 0;
	for (const { 0: word, 1: label, 2: encoding, 3: data, index } of text.matchAll(ENCODED_WORD)) {
		// Raw 8-bit bytes inside a word are text by now, and go on as UTF-8.
		const charset = /[^\0-\x7f]/.test(data) ? 'utf-8' : label.toLowerCase().split('*')[0];
		const gap = text.slice(position, index);
		const before = runs.length > 0 && gap.trim() === '' ? '' : gap;
		if (before || runs.at(-1)?.charset !== charset) runs.push({ before, charset, words: [] });
		runs.at(-1)!.words.push({ isBase64: /b/i.test(encoding), data });
		position = index + word.length;
	}
	const decoded = runs.map((run) => run.before + charsets.read(bytesOf(run.words), run.charset));
	// A line break in a decoded value would start a new header wherever the value is written next.
	return (decoded.join('') + text.slice(position)).replace(/[\r\n]+/g, ' ').replaceAll('\0', '');
}

export function decodeHeaderText(value: string, charsets: CharsetReader): string {
	return decodeWords(decodeRawBytes(value, charsets), charsets).trim();
}

interface Word {
	isBase64: boolean;
	data: string;
}

/** Some senders encode the whole value and cut it afterwards, inside an escape or a quartet. */
function bytesOf(words: Word[]): Buffer {
	const chunks: Buffer[] = [];
	let carried = '';
	for (const [index, { isBase64, data }] of words.entries()) {
		const isCut = isBase64 ? endsMidQuartet(carried.length + data.length, data) : /=.?$/.test(data);
		carried += data;
		if (isCut && words.at(index + 1)?.isBase64 === isBase64) continue;
		const bytes = Buffer.from(isBase64 ? carried : carried.replaceAll('_', ' '));
		chunks.push(isBase64 ? decodeBase64(bytes) : decodeQuotedPrintable(bytes));
		carried = '';
	}
	return Buffer.concat(chunks);
}

/** A word that merely lacks its padding ends in a character whose spare bits are zero. */
function endsMidQuartet(length: number, data: string): boolean {
	const wholeEnding = [/$/, /=$/, /[AQgw=]$/, /[AEIMQUYcgkosw048=]$/][length % 4];
	return !wholeEnding.test(data);
}
