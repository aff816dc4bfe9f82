import { domainToASCII } from 'node:url';

import type { Address, BodyPart, MessageKind } from '../message';
import { listed, oneLine, type Original, plainText, textAsHtml, threadOf } from './original';
import type { Header } from './outgoingMail';

const REPLY_PREFIXES = /^(?:(?:re|aw|antw|sv|odp|返信|회신|답장|回复)(?:\[\d+\])? ?[:：]\s*)+/i;

const AUTOMATIC: Partial<Record<MessageKind, string>> = {
	bounce: 'a bounce',
	complaint: 'a complaint report',
	readReceipt: 'a read receipt',
	autoReply: 'an automatic reply',
	notification: 'a notification with no other address in Reply-To',
	list: 'from a mailing list',
};

/** Why an automatic reply to `to` must not go (RFC 3834, 2), if it must not. */
export function replyHeldBack({ kind, addresses }: Original, to: Address[]): string | undefined {
	// A web form writes as a machine, and names the person to answer in Reply-To.
	const senders = new Set(addresses.from.map(identity));
	if (kind === 'notification' && to.some((party) => !senders.has(identity(party))))
		return undefined;
	return AUTOMATIC[kind] && `Not answered, as the email is ${AUTOMATIC[kind]}`;
}

export function authorsOf({ addresses }: Original): Address[] {
	return addresses.replyTo.length > 0 ? addresses.replyTo : addresses.from;
}

export function replyRecipients(
	original: Original,
	own: Address[],
	toAll: boolean,
): { to: Address[]; cc: Address[] } {
	const { addresses } = original;
	const authors = authorsOf(original);
	const seen = new Set(own.map(identity));
	// Our own email can ask for answers at another address of our domain. A web form's names an outsider.
	const ownDomains = addresses.from.filter((party) => seen.has(identity(party))).map(domainOf);
	const isOurs =
		original.kind !== 'notification' && authors.every((one) => ownDomains.includes(domainOf(one)));
	const isNew = (party: Address): boolean => seen.size < seen.add(identity(party)).size;
	const strangers = authors.filter(isNew);
	const [to, cc] = [addresses.to.filter(isNew), addresses.cc.filter(isNew)];

	if (!isOurs && strangers.length > 0) return { to: strangers, cc: toAll ? [...to, ...cc] : [] };
	// The answer to our own email goes to those whom it went to.
	if (isOurs && to.length > 0) return { to, cc: toAll ? cc : [] };
	const others = isOurs || toAll ? [...to, ...cc] : [];
	return { to: others.length > 0 ? others : authors, cc: [] };
}

function domainOf(party: Address): string {
	return identity(party).replace(/^.*@/, '');
}

function identity({ address }: Address): string {
	return address.toLowerCase().replace(/[^@]*$/, (domain) => domainToASCII(domain));
}

export function replySubject({ subject }: Original): string {
	return `Re: ${oneLine(subject).replace(REPLY_PREFIXES, '')}`.trim();
}

export function replyHeaders(original: Original, isAutomatic: boolean): Header[] {
	const thread = threadOf(original);
	const headers: Header[] = isAutomatic ? [['Auto-Submitted', 'auto-replied']] : [];
	if (thread.includes(original.messageId)) headers.push(['In-Reply-To', original.messageId]);
	if (thread.length > 0) headers.push(['References', thread.join(' ')]);
	return headers;
}

/** Only the original's text is quoted, so that none of its markup goes out under our name. */
export function withQuote(
	{ contentType, content }: BodyPart,
	original: Original,
	quoted: BodyPart,
): BodyPart {
	const author = listed(original.addresses.from);
	const heading = original.date ? `On ${original.date}, ${author} wrote:` : `${author} wrote:`;
	const text = plainText(quoted).trimEnd();
	const quote =
		contentType === 'text/html'
			? `\n<p>${textAsHtml(heading)}</p>\n<blockquote type="cite">${textAsHtml(text)}</blockquote>`
			: `\n\n${heading}\n> ${text.replace(/\r\n?|\n/g, '\n> ')}\n`;
	return { contentType, content: content + quote };
}
