import addressparser, { type AddressOrGroup } from 'nodemailer/lib/addressparser';

import type { CharsetReader } from '../../charset/CharsetReader';
import type { Address } from '../../message';
import { decodeRawBytes, decodeWords } from './headerText';

const ENCODED_WORD = /=\?[^?\s]{1,60}\?[bq]\?[^?]{0,1000}\?=/gi;

/** The end of an address that another follows with only spaces between, bare or in brackets. */
const MISSING_COMMA =
	/@[\w.-]+(?: (?= {0,9}[\w.+-]{1,64}@[\w.-]+(?:$|[, ;](?! ?<)))|> (?=[^,;:<>()]{0,200}<))/g;

/** One entry's name, up to its address in brackets. */
const NAME_BEFORE_ADDRESS = /(^|>, ?)([^<>]{1,200})(?=<[^<>\s]{1,320}>\s?(?:,|$))/g;

/** Added for a moment to an address such as `<MAILER-DAEMON>` or `<>`, which the parser would take for a name. */
const NO_DOMAIN = '+@no-domain.invalid';

/**
 * Raw bytes are decoded before the list is split, as JIS holds `<` and `,`. Encoded words are
 * decoded after it, so that a name can never pose as an address beside the real one.
 */
export function parseAddresses(value: string, charsets: CharsetReader): Address[] {
	const text = decodeRawBytes(value, charsets);
	const parties = splitList(text.replace(ENCODED_WORD, escapeSpecials), charsets);
	if (parties.some(({ address }) => address) || !text.includes('=?') || text.includes('<>'))
		return parties;
	// Some scripts encode the whole value, addresses and all.
	const decoded = decodeWords(text, charsets);
	return decoded.includes('@') ? splitList(decoded, charsets) : parties;
}

/** An unclosed comment or quotation would swallow the addresses after it, as in `Ann :-( <a@b>`. */
function quoteUnbalanced(list: string): string {
	if (isBalanced(list)) return list;
	return list.replace(NAME_BEFORE_ADDRESS, (whole, lead: string, name: string) =>
		isBalanced(name) ? whole : `${lead}"${name.trim().replace(/["\\]/g, '')}" `,
	);
}

function isBalanced(text: string): boolean {
	if (!/["(]/.test(text)) return true;
	const pieces = text.replace(/\\./g, '').split('"');
	const unquoted = pieces.filter((_, index) => index % 2 === 0).join('');
	return pieces.length % 2 === 1 && unquoted.split('(').length <= unquoted.split(')').length;
}

function splitList(list: string, charsets: CharsetReader): Address[] {
	const text = quoteUnbalanced(list)
		.replace(/^([\w.+-]+) \(([^()"]+)\)$/, '"$2" <$1>')
		.replace(MISSING_COMMA, '$&,')
		.replace(/<([\w.+-]*)>/g, `<$1${NO_DOMAIN}>`);
	return joinCutNames(addressparser(text).flatMap(membersOf).map(splitBracketed))
		.map(({ name, address }) => ({
			name: unquote(decodeWords(name.replaceAll(NO_DOMAIN, ''), charsets).trim()),
			address: unquote(address)
				.replace(/^(@[^:]*|mailto):/i, '')
				.replace(NO_DOMAIN, ''),
		}))
		.filter(({ name, address }) => name || address);
}

function membersOf(entry: AddressOrGroup): Address[] {
	return entry.group ? entry.group.flatMap(membersOf).filter(({ address }) => address) : [entry];
}

/** Where a bare name holds an `@`, the parser will not choose. Mail programs take the brackets. */
function splitBracketed(entry: Address): Address {
	const match = entry.address ? null : /^([^<>]*)<([^<>\s]+)>$/.exec(entry.name);
	return match ? { name: match[1].trim(), address: match[2] } : entry;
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
