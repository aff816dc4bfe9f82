import type { SearchObject } from 'imapflow';

import { MailError } from '../errors';
import { INTERNATIONAL_DOMAIN } from '../mailbox/filter';
import type { SearchQuery } from '../mailbox/mailbox';
import { RECENT, resolveFlags } from './flags';
import type { ImapClient } from './ImapClient';

/** Dates are searched without time or zone (RFC 9051, 6.4.4), so each bound gets this slack. */
const DAY_MS = 24 * 60 * 60 * 1000;
const MAX_SIZE = 2 ** 32 - 2;
const MAX_TEXT_LENGTH = 100;
const MAX_HEADER_WORDS = 3;
/** A large provider's index may lack any other header. */
const INDEXED_HEADERS = ['subject', 'from', 'to'];

/**
 * What a server's search sees in a header that it fails to decode: the encoded word as it is written,
 * the replacement character (Dovecot, Cyrus), or a remark (Courier).
 */
const UNDECODED = ['=?', '\uFFFD', 'unknown character set'];

/** `base`, and the keys of `query` that a server can be trusted not to match too little on. */
export function searchCriteria(
	client: ImapClient,
	query: SearchQuery,
	base: SearchObject = {},
): SearchObject {
	const { status, since, before, minBytes, maxBytes, body, gmailSearch } = query;
	if (gmailSearch && !client.isGmail) {
		throw new MailError('NOT_SUPPORTED', "Only Gmail understands Gmail's search syntax", {
			advice: 'Remove that filter, and use the others.',
		});
	}
	const { present, absent } = resolveFlags(query.withFlags ?? [], query.withoutFlags);
	const terms: Array<SearchObject | false | undefined | '' | 0> = [
		status === 'read' && { seen: true },
		status === 'unread' && { seen: false },
		status === 'recent' && recentTerm(client),
		since && { since: new Date(since.getTime() - DAY_MS) },
		before && { before: new Date(before.getTime() + DAY_MS) },
		minBytes && minBytes > 1 && { larger: Math.min(Math.ceil(minBytes) - 1, MAX_SIZE) },
		maxBytes && maxBytes < MAX_SIZE && { smaller: Math.floor(maxBytes) + 1 },
		bodyTerm(client, body),
		...present.map((flag) => flagTerm(client, flag, true)),
		...absent.map((flag) => flagTerm(client, flag, false)),
		addressTerm(client, 'from', query.from),
		addressTerm(client, 'to', query.to),
		gmailSearch && { gmraw: gmailSearch.replace(/[\r\n]+/g, ' ') },
	];
	return terms.filter((term) => !!term).reduce(both, base);
}

/**
 * Alternatives: the server finds the words of `query` in the headers, or it cannot decode one of
 * those. A word index still misses parts of words. Empty if there is no word to ask for.
 */
export function headerAlternatives(client: ImapClient, query: SearchQuery): SearchObject[] {
	const { isLargeProvider } = client;
	const has = (name: string, part: string): SearchObject =>
		isLargeProvider || name === 'subject' ? { [name]: part } : { header: { [name]: part } };
	const asked = headerTexts(query)
		.filter(([name]) => !isLargeProvider || INDEXED_HEADERS.includes(name))
		.flatMap(([name, text]) => headerWords(client, text).map((word) => ({ name, word })))
		.sort((a, b) => b.word.length - a.word.length)
		.slice(0, MAX_HEADER_WORDS);
	if (asked.length === 0) return [];
	// An index drops punctuation, so there a sign could match every email.
	const names = isLargeProvider ? [] : [...new Set(asked.map(({ name }) => name))];
	return [
		asked.map(({ name, word }) => has(name, word)).reduce(both),
		...names.flatMap((name) => UNDECODED.map((sign) => has(name, sign))),
	];
}

/** Each header that `query` is about, in lower case, with the text that it must hold. */
export function headerTexts({ from, to, subject, headers }: SearchQuery): Array<[string, string]> {
	return [...Object.entries({ from, to, subject }), ...Object.entries(headers ?? {})].flatMap(
		([name, text]) => (text && /^[\w-]+$/.test(name) ? [[name.toLowerCase(), text]] : []),
	);
}

export function asksForRecent({ status, withFlags = [], withoutFlags = [] }: SearchQuery): boolean {
	return status === 'recent' || [...withFlags, ...withoutFlags].includes(RECENT);
}

/** An object holds a key once, so a repeated one goes into a group: imapflow's `or` of one. */
function both(all: SearchObject, term: SearchObject): SearchObject {
	const repeated = Object.keys(term).some((key) => key in all);
	return repeated ? { ...term, or: [all] } : { ...all, ...term };
}

/**
 * An address is never encoded, unlike a name or a subject, but a word index may split it. HEADER
 * searches the text, where Dovecot's TO and FROM miss an address in a list with semicolons.
 * Without this term, the benchmark's `wide-filter` takes 24% longer.
 */
function addressTerm(client: ImapClient, key: 'from' | 'to', text = ''): SearchObject | false {
	const isAddress = /^[\w.+-]*@[\w.-]*$/.test(text) && !/xn--/i.test(text);
	return (
		isAddress && !hasWordIndex(client) && { header: { [key]: text.slice(0, MAX_TEXT_LENGTH) } }
	);
}

function hasWordIndex(client: ImapClient): boolean {
	return client.isLargeProvider || client.capabilities.has('SEARCH=FUZZY');
}

/** Words are asked for one by one, as a header can be folded or quoted between them. */
function headerWords(client: ImapClient, text: string): string[] {
	const words = text.match(/[\p{L}\p{N}]([^\s"<>\\]*[\p{L}\p{M}\p{N}])?/gu) ?? [];
	// Exchange takes only ASCII, and what Yahoo and iCloud take is not known.
	const takesUnicode = client.isGmail || !client.isLargeProvider;
	// The first and the last may be parts of longer words.
	return (hasWordIndex(client) && words.length > 2 ? words.slice(1, -1) : words)
		.filter((word) => word.length <= MAX_TEXT_LENGTH && !INTERNATIONAL_DOMAIN.test(word))
		.filter((word) => (takesUnicode ? word === word.normalize('NFKC') : /^[!-~]+$/.test(word)));
}

/** Asks for the longest word only, as markup or a line break can stand between two words. */
function bodyTerm(client: ImapClient, text = ''): SearchObject | undefined {
	const [word] = (text.normalize('NFKC').match(/[\p{L}\p{M}\p{N}]+/gu) ?? [])
		.filter((one) => one.length <= MAX_TEXT_LENGTH && findsWord(client, one))
		.sort((a, b) => b.length - a.length);
	return word ? { body: word } : undefined;
}

/**
 * Exchange takes only ASCII. A server that compares Unicode (RFC 5255) still searches HTML as it is
 * written, where a Latin letter with an accent is often a reference such as `&uuml;`.
 */
function findsWord({ isGmail, capabilities }: ImapClient, word: string): boolean {
	if (isGmail || /^\w+$/.test(word)) return true;
	const comparesUnicode = [...capabilities.keys()].some((name) => name.startsWith('I18NLEVEL='));
	return comparesUnicode && !/\p{Script=Latin}/u.test(word);
}

function flagTerm(client: ImapClient, flag: string, present: boolean): SearchObject {
	if (flag === RECENT) return present ? recentTerm(client) : { not: recentTerm(client) };
	if (flag.startsWith('\\')) return { [flag.slice(1).toLowerCase()]: present };
	return present ? { keyword: flag } : { unKeyword: flag };
}

/** Gmail reports a count of recent email, but it is always 0. */
function recentTerm(client: ImapClient): SearchObject {
	if (client.reportsRecent && client.capabilities.has('IMAP4rev1') && !client.isGmail) {
		return { recent: true };
	}
	throw new MailError('NOT_SUPPORTED', 'This server does not mark email as recent', {
		advice: "Set 'Status' to Unread or All.",
	});
}
