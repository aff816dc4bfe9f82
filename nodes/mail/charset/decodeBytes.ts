import { isAscii } from 'node:buffer';
import { analyse } from 'chardet';
import { convert, detect } from 'encoding-japanese';
import iconv from 'iconv-lite';

import { type Charset, extendsAscii, findCharset } from './charset';

/** Mail that is labelled with these nearly always holds their supersets. */
const SUPERSETS: Record<string, string> = {
	cp28591: 'windows1252',
	cp28599: 'windows1254',
	cp28601: 'windows874',
	cp950: 'big5hkscs',
	gbk: 'gb18030',
};

/** The escapes of ASCII, JIS X 0201, JIS X 0208 and JIS X 0212 are the ones that can be read. */
const UNREADABLE_ESCAPE = /\x1b(?!\([BJI]|\$[@B]|\$\(D|&@|\[)/;
const JIS_ESCAPE = /\x1b(\$[@B]|\$\(D|\(I)/;

export function hasJisEscapes(bytes: Buffer): boolean {
	return bytes.includes(0x1b) && JIS_ESCAPE.test(bytes.toString('latin1'));
}

/** Gives U+FFFD for each byte sequence that is not of the charset. */
export function decodeBytes(bytes: Buffer, { codec }: Charset): string {
	const text = iconv.decode(bytes, SUPERSETS[codec] ?? codec);
	if (codec !== 'iso2022jp' || !text.includes('\ufffd')) return text;
	if (!isAscii(bytes) || UNREADABLE_ESCAPE.test(bytes.toString('latin1'))) return text;
	// iconv-lite's JIS knows neither JIS X 0212 nor two escapes in a row; its EUC-JP has all of it.
	return iconv.decode(Buffer.from(convert(bytes, 'EUCJP', 'JIS')), 'eucjp');
}

const SAMPLE_BYTES = 4096;
const MIN_CONFIDENCE = 30;

/** The lines from the first 8-bit byte on, which is where charsets differ. */
function sampleOf(bytes: Buffer): Buffer {
	const first = bytes.findIndex((byte) => byte > 0x7f);
	const sample = bytes.subarray(Math.max(first, 0)).subarray(0, SAMPLE_BYTES);
	const lineEnd = sample.lastIndexOf(0x0a);
	return sample.length === SAMPLE_BYTES && lineEnd > 0 ? sample.subarray(0, lineEnd) : sample;
}

export function guessJapanese(bytes: Buffer): Charset | undefined {
	const name = detect(sampleOf(bytes), ['UTF8', 'EUCJP', 'SJIS']);
	return name ? findCharset(name) : undefined;
}

/** Latin text has an accent here and there; other scripts are 8-bit bytes in runs. */
export function looksLatin(bytes: Buffer): boolean {
	const sample = sampleOf(bytes).toString('latin1');
	const count = (pattern: RegExp): number => sample.match(pattern)?.join('').length ?? 0;
	return count(/[\x80-\xff]{3,}|(?:[\x81-\x9f][@-~\x80-\xfc]){2,}/g) * 2 <= count(/[\x80-\xff]/g);
}

export function guessCharset(bytes: Buffer): Charset | undefined {
	const sample = sampleOf(bytes);
	const japanese = guessJapanese(sample);
	// Korean and Chinese bytes are valid EUC-JP too, but give no kana.
	if (japanese && /[ぁ-んァ-ン]{2}/.test(decodeBytes(sample, japanese))) return japanese;

	return analyse(sample)
		.filter(({ confidence }) => confidence >= MIN_CONFIDENCE)
		.map(({ name }) => findCharset(name))
		.find((charset) => charset && extendsAscii(charset));
}
