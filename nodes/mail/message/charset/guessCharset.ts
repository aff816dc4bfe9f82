import { analyse } from 'chardet';
import { detect } from 'encoding-japanese';

import { type Charset, extendsAscii, findCharset } from './charset';
import { decodeBytes } from './decodeBytes';

const SAMPLE_BYTES = 4096;
const MIN_CONFIDENCE = 30;

/** The lines from the first 8-bit byte on, which is where charsets differ. */
function sampleOf(bytes: Buffer): Buffer {
	const start = Math.max(
		bytes.findIndex((byte) => byte > 0x7f),
		0,
	);
	const sample = bytes.subarray(start, start + SAMPLE_BYTES);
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
