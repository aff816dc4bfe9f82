import iconv from 'iconv-lite';

import { MailError } from '../errors';
import type { Charset } from './charset';

const JAPANESE_CODECS = new Set(['iso2022jp', 'shiftjis', 'eucjp']);

/** JIS X 0208 has one code for each pair. macOS types the first; the codecs know only the second. */
const JIS_TWINS: Record<string, string> = {
	'\u301c': '\uff5e',
	'\u2212': '\uff0d',
	'\u2016': '\u2225',
	'\u2014': '\u2015',
	'\u00a2': '\uffe0',
	'\u00a3': '\uffe1',
	'\u00ac': '\uffe2',
};
const JIS_TWIN = new RegExp(`[${Object.keys(JIS_TWINS).join('')}]`, 'g');

/** Never writes a stand-in: a character that the charset lacks is an error. */
export function encodeText(text: string, charset: Charset): Buffer {
	if (charset.codec === 'utf8') return Buffer.from(text);

	const fitted = JAPANESE_CODECS.has(charset.codec) ? fitJapanese(text, charset) : text;
	if (findMissing(fitted, charset) === undefined) return iconv.encode(fitted, charset.codec);

	// macOS file names hold accents and voicing marks as characters of their own.
	const composed = fitted.normalize('NFC');
	const missing = findMissing(composed, charset);
	if (missing === undefined) return iconv.encode(composed, charset.codec);
	const hex = missing.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0');
	throw new MailError(
		'CHARACTER_NOT_IN_ENCODING',
		`The Encoding ${charset.label} has no character "${missing.toWellFormed()}" (U+${hex})`,
		{ advice: 'Set Encoding to UTF-8, or replace the character.' },
	);
}

function fitJapanese(text: string, { codec }: Charset): string {
	const twinned = text.replace(JIS_TWIN, (character) => JIS_TWINS[character]);
	return codec === 'iso2022jp' ? twinned.replace(/[\uff61-\uff9f]+/g, toFullWidth) : twinned;
}

/** ISO-2022-JP has no half-width katakana (RFC 1468). */
function toFullWidth(katakana: string): string {
	return katakana.normalize('NFKC').replaceAll('\u3099', '゛').replaceAll('\u309a', '゜');
}

function findMissing(text: string, { codec, holds }: Charset): string | undefined {
	for (const character of new Set(text.match(/[^ -~\t\r\n]/gu))) {
		const bytes = iconv.encode(character, codec, { invalidCharHandler: () => true });
		if (!bytes || /[\p{Co}\ufffd]/u.test(character) || holds?.(bytes) === false) return character;
	}
	return undefined;
}
