import type { SearchObject } from 'imapflow';

import { MailError } from '../errors';
import type { SearchQuery } from '../mailbox/mailbox';
import { RECENT, resolveFlags } from './flags';
import type { ImapClient } from './ImapClient';

/** Dates are searched without time or zone (RFC 9051, 6.4.4), so each bound gets this slack. */
const DAY_MS = 24 * 60 * 60 * 1000;
const MAX_SIZE = 2 ** 32 - 2;
const MAX_TEXT_LENGTH = 100;

/** The keys of `query` that a server can be trusted not to match too little on. */
export function searchCriteria(client: ImapClient, query: SearchQuery): SearchObject {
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
	return terms.filter((term) => !!term).reduce(both, {});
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
 */
function addressTerm(client: ImapClient, key: 'from' | 'to', text = ''): SearchObject | false {
	const hasWordIndex = client.isLargeProvider || client.capabilities.has('SEARCH=FUZZY');
	const isAddress = /^[\w.+-]*@[\w.-]*$/.test(text) && !/xn--/i.test(text);
	return isAddress && !hasWordIndex && { header: { [key]: text.slice(0, MAX_TEXT_LENGTH) } };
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
	if (flag === RECENT) {
		return present ? recentTerm(client) : { not: recentTerm(client) };
	}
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
