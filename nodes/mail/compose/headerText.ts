import { quoteString } from 'nodemailer/lib/mime-funcs';

import type { Charset } from '../charset/charset';
import { encodeText } from '../charset/encodeText';
import { type Address, formatAddress } from '../message';

/** RFC 2047 allows lines of 76 characters, and the first word follows the header's name. */
const WORD_LENGTH = 66;
/** Not ASCII, taken by readers for an encoded word, or too long to be folded. */
const NEEDS_ENCODING = /[^\t -~]|=\?|[!-~]{900}|[\t ]{60}/;
const PARAMETER_BYTES = 20;

/** RFC 2047. Each word holds whole characters and, in JIS, its own escapes. */
function encodeWords(text: string, charset: Charset): string {
	const room = Math.max(Math.floor((WORD_LENGTH - charset.label.length - 7) / 4) * 3, 12);
	// A mark stays with its letter, as the charset may hold only the two in one.
	const characters = text.match(/[^][\p{M}\uff9e\uff9f]{0,4}/gu) ?? [];
	const words: string[] = [];
	for (let start = 0; start < characters.length;) {
		let count = Math.min(room, characters.length - start);
		const encode = (): Buffer =>
			encodeText(characters.slice(start, start + count).join(''), charset);
		let bytes = encode();
		while (bytes.length > room && count > 1) {
			count = Math.max(Math.floor((count * room) / bytes.length), 1);
			bytes = encode();
		}
		words.push(`=?${charset.label}?B?${bytes.toString('base64')}?=`);
		start += count;
	}
	return words.join(' ');
}

export function headerText(text: string, charset: Charset): string {
	return NEEDS_ENCODING.test(text) ? encodeWords(text, charset) : text;
}

export function addressesText(addresses: Address[], charset: Charset): string {
	const mailbox = ({ name, address }: Address): string =>
		NEEDS_ENCODING.test(name)
			? `${encodeWords(name, charset)} <${address}>`
			: formatAddress({ name, address });
	return addresses.map(mailbox).join(', ');
}

/** Content-Type's `name`. An encoded word is not standard there, but it is what older readers take. */
export function nameParameter(fileName: string, charset: Charset): string {
	return `name=${quoteString(headerText(fileName, charset))}`;
}

/** Content-Disposition's `filename`, by RFC 2231 where it is not plain. */
export function fileNameParameter(fileName: string, charset: Charset): string {
	if (!NEEDS_ENCODING.test(fileName)) return `filename=${quoteString(fileName)}`;
	const bytes = encodeText(fileName, charset);
	const sections: string[] = [];
	for (let start = 0; start < bytes.length; start += PARAMETER_BYTES) {
		const escaped = bytes.toString('hex', start, start + PARAMETER_BYTES).replace(/../g, '%$&');
		const label = start === 0 ? `${charset.label}''` : '';
		sections.push(`filename*${sections.length}*=${label}${escaped.toUpperCase()}`);
	}
	return sections.join('; ');
}
