import type { SearchObject } from 'imapflow';

import { MailError } from '../errors';
import type { SearchQuery } from '../mailbox/mailbox';
import { RECENT, resolveFlags } from './flags';
import type { ImapClient } from './ImapClient';

/** Dates are searched without time or zone (RFC 9051, 6.4.4), so each bound gets this slack. */
const DAY_MS = 24 * 60 * 60 * 1000;
const MAX_SIZE = 2 ** 32 - 2;
const MAX_FRAGMENT_LENGTH = 100;

/** Gmail, Yahoo, iCloud, and any server that has a full-text index. */
const WORD_INDEX_SIGNS = /^(X-GM-EXT-1|XYMHIGHESTMODSEQ|XAPPLEPUSHSERVICE|SEARCH=FUZZY)$/;

/** Everything in `query` but `afterUid`, as keys that never match too little. */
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
		body && { body: body.replace(/[\r\n]+/g, ' ') },
		gmailSearch && { gmraw: gmailSearch.replace(/[\r\n]+/g, ' ') },
		...present.map((flag) => flagTerm(client, flag, true)),
		...absent.map((flag) => flagTerm(client, flag, false)),
		...(matchesWholeWords(client) ? [] : headerTerms(query)),
	];
	return terms.filter((term) => !!term).reduce(both, {});
}

/** An object holds a key once, so a repeated one goes into a group: imapflow's `or` of one. */
function both(all: SearchObject, term: SearchObject): SearchObject {
	const repeated = Object.keys(term).some((key) => key in all);
	return repeated ? { ...term, or: [all] } : { ...all, ...term };
}

/** Such a server would not find "voice" in "Invoice", which the filters promise. */
function matchesWholeWords({ capabilities, greeting = '' }: ImapClient): boolean {
	return (
		greeting.includes('Microsoft Exchange') ||
		[...capabilities.keys()].some((name) => WORD_INDEX_SIGNS.test(name))
	);
}

function headerTerms({ from, to, subject, headers = {} }: SearchQuery): SearchObject[] {
	const keys = Object.entries({ from, to, subject })
		.map(([key, text]) => [key, safeFragment(text)])
		.filter(([, fragment]) => fragment)
		.map(([key, fragment]) => ({ [key]: fragment }));
	const named = Object.entries(headers)
		.filter(([name, text]) => /^[\w-]+$/.test(name) && safeFragment(text))
		.map(([name, text]) => ({ header: { [name]: safeFragment(text) } }));
	return [...keys, ...named];
}

/** The longest stretch that no charset, quoting or folding can make a server read otherwise. */
function safeFragment(text = ''): string {
	const fragments: string[] = text.normalize('NFKC').match(/[\w@.+-]+/g) ?? [];
	return (fragments.sort((a, b) => b.length - a.length)[0] ?? '').slice(0, MAX_FRAGMENT_LENGTH);
}

function flagTerm(client: ImapClient, flag: string, present: boolean): SearchObject {
	if (flag === RECENT) {
		return present ? recentTerm(client) : { not: recentTerm(client) };
	}
	if (flag.startsWith('\\')) return { [flag.slice(1).toLowerCase()]: present };
	return present ? { keyword: flag } : { unKeyword: flag };
}

/** Gmail counts recent mail, but always as none. */
function recentTerm(client: ImapClient): SearchObject {
	if (client.reportsRecent && client.capabilities.has('IMAP4rev1') && !client.isGmail) {
		return { recent: true };
	}
	throw new MailError('NOT_SUPPORTED', 'This server does not mark email as recent', {
		advice: "Set 'Status' to Unread or All.",
	});
}
