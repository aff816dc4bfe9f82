import { normalizeAddress } from '../address';
import { hasFlag, RECENT, SEEN } from '../imap/flags';
import type { Address, Message, MessageHead, MessageKind } from '../message';
import { senderCheck } from '../parse/header/senderCheck';
import { htmlToText } from '../parse/htmlToText';
import type { MailboxPlace, MailEntry, SearchQuery } from './mailbox';

/** A mail must meet every condition that is set. Dates are those of receipt. */
export interface MailFilter extends Omit<SearchQuery, 'afterUid' | 'upToUid' | 'from' | 'to'> {
	/** Any one of these: a whole address, `@` and a domain, or else part of a name or an address. */
	from?: string[];
	to?: string[];
	/** These leave out what `from` and `subject` would match. */
	notFrom?: string[];
	notSubject?: string;
	senderCheck?: 'notFailed' | 'passed';
	/** Known only after parsing, as the body can decide it. */
	kinds?: MessageKind[];
}

const ADDRESS_OR_DOMAIN = /^[^\s@]*@[^\s@.]+(\.[^\s@.]+)+$/;
/** A header may spell it in Unicode or in punycode, and a server finds only that spelling. */
export const INTERNATIONAL_DOMAIN = /@.*(xn--|\P{ASCII})/iu;

/** The part of the filter that a server can narrow down. Its answer has to be confirmed. */
export function toSearchQuery(filter: MailFilter): SearchQuery {
	// A server matches more than we do, so its NOT would hide emails that belong in the result.
	const { from, to, notFrom: _from, notSubject: _subject, ...rest } = filter;
	const { kinds: _kinds, senderCheck: _senderCheck, ...query } = rest;
	const searchable = (parties: string[] = []): string | undefined =>
		parties.length === 1 && !INTERNATIONAL_DOMAIN.test(parties[0]) ? parties[0] : undefined;
	return { ...query, from: searchable(from), to: searchable(to) };
}

/** The form in which filters compare text. A search must use it too, or it would hide matches. */
export function fold(text: string): string {
	return text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');
}

function contains(text: string, part = ''): boolean {
	return part === '' || fold(text).includes(fold(part));
}

function isParty({ name, address }: Address, wanted: string): boolean {
	if (!ADDRESS_OR_DOMAIN.test(wanted)) return contains(`${name} <${address}>`, wanted);
	const [own, other] = [address, wanted].map(normalizeAddress);
	return other.startsWith('@') ? own.endsWith(other) : own === other;
}

function namesAny(addresses: Address[], wanted: string[] | undefined): boolean {
	return !wanted || addresses.some((address) => wanted.some((party) => isParty(address, party)));
}

function inPeriod({ since, before }: MailFilter, date: Date | null): boolean {
	if (!date) return !since && !before;
	return (!since || date >= since) && (!before || date < before);
}

export function matchesFlags(filter: MailFilter, flags: string[]): boolean {
	const { status, withFlags = [], withoutFlags = [] } = filter;
	const has = (flag: string): boolean => hasFlag(flags, flag);
	return (
		(status !== 'recent' || has(RECENT)) &&
		(status !== 'read' || has(SEEN)) &&
		(status !== 'unread' || !has(SEEN)) &&
		withFlags.every(has) &&
		!withoutFlags.some(has)
	);
}

/** Whether the mail can still match, by what the server's listing tells. */
export function matchesEntry(filter: MailFilter, entry: MailEntry): boolean {
	const { size, flags, receivedDate } = entry;
	return (
		matchesFlags(filter, flags) &&
		size >= (filter.minBytes ?? 0) &&
		size <= (filter.maxBytes ?? Infinity) &&
		(!receivedDate || inPeriod(filter, receivedDate))
	);
}

export function needsHead(filter: MailFilter, entry: MailEntry): boolean {
	const { from, notFrom, to, subject, notSubject, headers, since, before } = filter;
	const needsDate = (since ?? before) && !entry.receivedDate;
	const conditions = [from, notFrom, to, subject, notSubject, headers, filter.senderCheck];
	return Boolean(needsDate) || conditions.some(Boolean);
}

function passesSenderCheck(filter: MailFilter, head: MessageHead, place: MailboxPlace): boolean {
	if (!filter.senderCheck) return true;
	const { result } = senderCheck(head, place.trustedChecker);
	return filter.senderCheck === 'passed' ? result === 'pass' : result !== 'fail';
}

export function matchesHead(
	filter: MailFilter,
	entry: MailEntry,
	head: MessageHead,
	place: MailboxPlace,
): boolean {
	return (
		namesAny(head.addresses.from, filter.from) &&
		namesAny(head.addresses.to, filter.to) &&
		contains(head.subject, filter.subject) &&
		!(filter.notFrom && namesAny(head.addresses.from, filter.notFrom)) &&
		!(filter.notSubject && contains(head.subject, filter.notSubject)) &&
		inPeriod(filter, entry.receivedDate ?? head.receivedDate ?? head.date) &&
		Object.entries(filter.headers ?? {}).every(([wanted, part]) =>
			head.headers.some(
				({ name, value }) => name === wanted.toLowerCase() && contains(value, part),
			),
		) &&
		passesSenderCheck(filter, head, place)
	);
}

/** The text part may be a mere stub, so the HTML is searched too, where `message` has its detail. */
export function matchesContent({ kinds, body }: MailFilter, message: Message): boolean {
	return (
		(!kinds || kinds.includes(message.kind)) &&
		(contains(message.body.content, body) || contains(htmlToText(message.detail?.html ?? ''), body))
	);
}
