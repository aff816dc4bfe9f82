import { domainToASCII } from 'node:url';

import type { Address, BodyPart, MessageKind } from '../message';
import { listed, oneLine, type Original, plainText, textAsHtml, threadOf } from './original';
import type { Header } from './outgoingMail';

const REPLY_PREFIXES = /^(?:(?:re|aw|antw|sv|odp|返信|회신|답장|回复)(?:\[\d+\])? ?[:：]\s*)+/i;

const AUTOMATIC: Partial<Record<MessageKind, string>> = {
	bounce: 'a bounce',
	complaint: 'a complaint report',
	readReceipt: 'a read receipt',
	autoReply: 'an automatic email',
	list: 'from a mailing list',
};

/** Why an automatic reply must not go (RFC 3834, 2), if it must not. */
export function replyHeldBack({ kind }: Original): string | undefined {
	return AUTOMATIC[kind] && `Not answered, as the email is ${AUTOMATIC[kind]}`;
}

export function replyRecipients(
	{ addresses }: Original,
	own: Address[],
	toAll: boolean,
): { to: Address[]; cc: Address[] } {
	const authors = addresses.replyTo.length > 0 ? addresses.replyTo : addresses.from;
	if (!toAll) return { to: authors, cc: [] };

	const seen = new Set(own.map(identity));
	const isNew = (party: Address): boolean => seen.size < seen.add(identity(party)).size;
	const to = authors.filter(isNew);
	const cc = [...addresses.to, ...addresses.cc].filter(isNew);
	if (to.length > 0) return { to, cc };
	// The mail is our own, so the answer goes to those whom it went to.
	return { to: cc.length > 0 ? cc : authors, cc: [] };
}

function identity({ address }: Address): string {
	return address.toLowerCase().replace(/[^@]*$/, (domain) => domainToASCII(domain));
}

export function replySubject({ subject }: Original): string {
	return `Re: ${oneLine(subject).replace(REPLY_PREFIXES, '')}`.trim();
}

export function replyHeaders(original: Original): Header[] {
	const thread = threadOf(original);
	const headers: Header[] = [['Auto-Submitted', 'auto-replied']];
	if (thread.includes(original.messageId)) headers.push(['In-Reply-To', original.messageId]);
	if (thread.length > 0) headers.push(['References', thread.join(' ')]);
	return headers;
}

/** Only the original's text is quoted, so that none of its markup goes out under our name. */
export function withQuote({ contentType, content }: BodyPart, original: Original): BodyPart {
	const author = listed(original.addresses.from);
	const heading = original.date ? `On ${original.date}, ${author} wrote:` : `${author} wrote:`;
	const text = plainText(original.body).trimEnd();
	const quote =
		contentType === 'text/html'
			? `\n<p>${textAsHtml(heading)}</p>\n<blockquote type="cite">${textAsHtml(text)}</blockquote>`
			: `\n\n${heading}\n> ${text.replace(/\r\n?|\n/g, '\n> ')}\n`;
	return { contentType, content: content + quote };
}
