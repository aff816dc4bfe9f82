import { domainOf, normalizeAddress } from '../address';
import { textAsHtml } from '../html';
import type { Address, BodyPart, MessageKind } from '../message';
import { htmlToText } from '../parse/htmlToText';
import { listed, oneLine, type Original, threadOf } from './original';
import type { Header } from './outgoingMail';

const REPLY_PREFIXES = /^(?:(?:re|aw|antw|sv|odp|返信|회신|답장|回复)(?:\[\d+\])? ?[:：]\s*)+/i;

const AUTOMATIC: Partial<Record<MessageKind, string>> = {
	bounce: 'a bounce',
	complaint: 'a complaint report',
	readReceipt: 'a read receipt',
	reaction: 'an emoji reaction',
	autoReply: 'an automatic reply',
	notification: 'a notification with no other address in Reply-To',
	list: 'from a mailing list',
};

const NO_REPLY = /(^|[-_.+])((no|do[-_.]?not)[-_.]?reply|mailer[-_]daemon)([-_.+][^@]*)?@/i;
/** People name one address for answers, or a few. A longer list would make us a relay for spam. */
const MAX_AUTHORS = 5;

export interface ReplyRules {
	toAll: boolean;
	/** Whether an email with our address in From is known to be ours. Anyone can write that header. */
	trustsFrom: boolean;
}

export interface ReplyRecipients {
	to: Address[];
	cc: Address[];
	/** Why a reply that no person has checked must not go to them. */
	doubt?: string;
}

/** Why an automatic reply to `to` could start a loop or reach no one (RFC 3834, 2), if it could. */
export function replyHeldBack({ kind, addresses }: Original, to: Address[]): string | undefined {
	// A web form writes as a machine, and names the person to answer in Reply-To.
	const senders = new Set(addresses.from.map(identity));
	const isWebForm = kind === 'notification' && to.some((party) => !senders.has(identity(party)));
	if (AUTOMATIC[kind] && !isWebForm) return `the email is ${AUTOMATIC[kind]}`;
	const isUnread = to.length > 0 && to.every(({ address }) => NO_REPLY.test(address));
	return isUnread ? `${to[0].address} takes no replies` : undefined;
}

export function authorsOf({ addresses }: Original): Address[] {
	return addresses.replyTo.length > 0 ? addresses.replyTo : addresses.from;
}

/** A reply goes to the email's authors, and a reply to our own email to its recipients. */
export function replyRecipients(
	original: Original,
	own: Address[],
	{ toAll, trustsFrom }: ReplyRules,
): ReplyRecipients {
	const { addresses, kind } = original;
	const authors = authorsOf(original);
	const seen = new Set(own.map(identity));
	// An email that we sent may have another address of our domain in Reply-To.
	// A web form's email comes from our address too, but has an outsider there.
	const ownDomains = addresses.from
		.map(identity)
		.filter((address) => seen.has(address))
		.map(domainOf);
	const isNew = (party: Address): boolean => seen.size < seen.add(identity(party)).size;
	const strangers = authors.filter(isNew);
	const [to, cc] = [addresses.to.filter(isNew), addresses.cc.filter(isNew)];
	const others = [...to, ...cc];
	const usual = { to: strangers.length > 0 ? strangers : authors, cc: toAll ? others : [] };

	if (authors.length === 0) return { ...usual, doubt: 'the email names no sender' };
	if (authors.length > MAX_AUTHORS) {
		return { ...usual, doubt: `the email asks for answers at more than ${MAX_AUTHORS} addresses` };
	}
	const looksOurs =
		kind !== 'notification' && authors.every((one) => ownDomains.includes(domainOf(one.address)));
	if (!looksOurs || others.length === 0) return usual;
	if (trustsFrom) return to.length > 0 ? { to, cc: toAll ? cc : [] } : { to: cc, cc: [] };
	if (strangers.length > 0) return usual;
	return {
		...usual,
		doubt: 'the email is from your own address but is not in the Sent folder, so it may be forged',
	};
}

function identity({ address }: Address): string {
	return normalizeAddress(address);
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
	const isHtml = quoted.contentType === 'text/html';
	const text = (isHtml ? htmlToText(quoted.content) : quoted.content).trimEnd();
	const quote =
		contentType === 'text/html'
			? `\n<p>${textAsHtml(heading)}</p>\n<blockquote type="cite">${textAsHtml(text)}</blockquote>`
			: `\n\n${heading}\n> ${text.replace(/\r\n?|\n/g, '\n> ')}\n`;
	return { contentType, content: content + quote };
}
