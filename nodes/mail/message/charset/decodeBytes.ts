import { isAscii } from 'node:buffer';

import { convert } from 'encoding-japanese';
import iconv from 'iconv-lite';

import type { Charset } from './charset';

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
