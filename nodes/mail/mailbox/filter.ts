import type { Address, MessageHead, MessageKind } from '../message';
import type { MailEntry, SearchQuery } from './mailbox';

/** A mail must meet every condition that is set. Dates are those of receipt. */
export interface MailFilter extends Omit<SearchQuery, 'afterUid' | 'from' | 'to'> {
	/** Any one of these, as part of a name or an address. */
	from?: string[];
	to?: string[];
	/** Known only after parsing, as the body can decide it. */
	kinds?: MessageKind[];
}

function fold(text: string): string {
	return text.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ');
}

function contains(text: string, part: string): boolean {
	return fold(text).includes(fold(part));
}

function namesAny(addresses: Address[], wanted: string[] | undefined): boolean {
	return (
		!wanted ||
		addresses.some(({ name, address }) =>
			wanted.some((part) => contains(`${name} <${address}>`, part)),
		)
	);
}

function inPeriod({ since, before }: MailFilter, date: Date | null): boolean {
	if (!date) return !since && !before;
	return (!since || date >= since) && (!before || date < before);
}

function hasStatus({ status }: MailFilter, flags: string[]): boolean {
	if (status === 'recent') return flags.includes('\\Recent');
	if (status === 'read') return flags.includes('\\Seen');
	return status !== 'unread' || !flags.includes('\\Seen');
}

/** Whether the mail can still match, by what the server's listing tells. */
export function matchesEntry(filter: MailFilter, entry: MailEntry): boolean {
	const { size, flags, receivedDate } = entry;
	return (
		hasStatus(filter, flags) &&
		size >= (filter.minBytes ?? 0) &&
		size <= (filter.maxBytes ?? Infinity) &&
		(!receivedDate || inPeriod(filter, receivedDate))
	);
}

export function needsHead(filter: MailFilter, entry: MailEntry): boolean {
	const needsDate = (filter.since ?? filter.before) && !entry.receivedDate;
	return Boolean(filter.from || filter.to || filter.subject || filter.headers || needsDate);
}

export function matchesHead(filter: MailFilter, entry: MailEntry, head: MessageHead): boolean {
	return (
		namesAny(head.addresses.from, filter.from) &&
		namesAny(head.addresses.to, filter.to) &&
		contains(head.subject, filter.subject ?? '') &&
		inPeriod(filter, entry.receivedDate ?? head.receivedDate ?? head.date) &&
		Object.entries(filter.headers ?? {}).every(([wanted, part]) =>
			head.headers.some(
				({ name, value }) => name === wanted.toLowerCase() && contains(value, part),
			),
		)
	);
}
