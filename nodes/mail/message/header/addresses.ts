import addressparser from 'nodemailer/lib/addressparser';

import type { CharsetReader } from '../charset/CharsetReader';
import type { Address } from '../message';
import { decodeRawBytes, decodeWords } from './headerText';

const ENCODED_WORD = /=\?[^?\s]{1,60}\?[bq]\?[^?]{0,1000}\?=/gi;

/**
 * Raw bytes are decoded before the list is split, as JIS holds `<` and `,`. Encoded words are
 * decoded after it, so that a name can never pose as an address.
 */
export function parseAddresses(value: string, charsets: CharsetReader): Address[] {
	const text = decodeRawBytes(value, charsets).replace(ENCODED_WORD, escapeSpecials);
	return joinCutNames(addressparser(text, { flatten: true }))
		.map(({ name, address }) => ({
			name: unquote(decodeWords(name, charsets).trim()),
			address: address.replace(/^@[^:]*:/, ''),
		}))
		.filter(({ name, address }) => name || address);
}

/** Senders leave commas and brackets bare in Q words, where they would split the list. */
function escapeSpecials(word: string): string {
	return word.replace(/[,;:<>()"@]/g, (special) => `=${special.charCodeAt(0).toString(16)}`);
}

/** `Lee, Bo <bo@example.com>` is one person whose name lacks its quotes. */
function joinCutNames(entries: Address[]): Address[] {
	return entries.flatMap((entry, index) => {
		const isNamed = (other?: Address): boolean => Boolean(other?.name && other.address);
		if (!entry.address && isNamed(entries[index + 1])) return [];
		const previous = entries[index - 1];
		const isCut = isNamed(entry) && previous?.name && !previous.address;
		return isCut ? { ...entry, name: `${previous.name}, ${entry.name}` } : entry;
	});
}

/** Outlook wraps names in single quotes, and others encode the double ones along with the name. */
function unquote(name: string): string {
	return name.replace(/^(["'])([^"']*)\1$/, '$2');
}
