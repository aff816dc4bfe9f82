import type { IDataObject } from 'n8n-workflow';

import { domainOf, normalizeAddress } from '../../mail/address';
import { listed, oneLine, type Original, threadOf } from '../../mail/compose/original';
import type { Header } from '../../mail/compose/outgoingMail';
import { textAsHtml } from '../../mail/html';
import type { Address, BodyPart, MessageKind } from '../../mail/message';
import { htmlToText } from '../../mail/parse/htmlToText';
import { addressOf } from '../../shared/emailItem/ReceivedEmails';
import {
	choiceField,
	numberField,
	switchField,
	textField,
} from '../../shared/parameters/plainFields';
import { readChoice, readText } from '../../shared/parameters/readValue';
import { checkAddress, readAddresses } from '../items/addressList';
import type { Draft, ItemInput } from '../items/draft';
import { readFrom, readTo } from '../items/finishDraft';
import { readHeaderValue } from '../items/headers';
import {
	isInSent,
	keySourceOf,
	readOriginal,
	readOriginalBody,
	readReceived,
} from '../items/receivedItem';
import { DEFAULT_REPLIES_PER_HOUR } from '../items/replyLimit';
import { readBody } from '../items/text';
import {
	attachmentsField,
	ccField,
	fromField,
	messageFields,
	messageIdField,
	subjectField,
	toField,
} from './fields';
import type { SendOperation } from './operation';
import { composingOptions } from './options';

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

const onlyAutomatic = { displayOptions: { hide: { '/writtenBy': ['person'] } } };

export const reply: SendOperation = {
	option: {
		name: 'Reply',
		value: 'reply',
		action: 'Reply to a received email',
		description: 'Answer each received email in its thread',
	},
	fields: [
		fromField,
		...messageFields,
		attachmentsField,
		choiceField('writtenBy', 'Written By', {
			options: [
				{
					name: 'The Workflow',
					value: 'workflow',
					description: 'The reply is marked as automatic, and guarded against loops and repeats',
				},
				{
					name: 'A Person',
					value: 'person',
					description: 'Someone wrote or approved the reply, so it goes as ordinary email',
				},
			],
		}),
		messageIdField,
	],
	options: [
		switchField('replyAll', 'Reply All', {
			description: "Whether the received email's other recipients get a copy",
		}),
		switchField('quoteOriginal', 'Quote Original', {
			description: "Whether to put the received email's text below the message",
		}),
		switchField('markAnswered', 'Mark Answered', {
			description: 'Whether the received email gets the Answered flag. Needs the IMAP credential.',
		}),
		{ ...toField, description: "Who gets the reply, in place of the received email's sender" },
		{ ...ccField, description: 'Who gets a copy, in place of those that Reply All would add' },
		{ ...subjectField, description: "In place of 'Re:' and the received email's subject" },
		numberField('repliesPerHour', 'Max Replies per Hour', {
			...onlyAutomatic,
			default: DEFAULT_REPLIES_PER_HOUR,
			description:
				'For one address. More fail the node, which ends a loop with another responder. 0 is no limit.',
		}),
		switchField('includeAutomatic', 'Answer Automatic Emails', {
			...onlyAutomatic,
			description: 'Whether to answer bounces, auto-replies and lists too, which can start a loop',
		}),
		textField('ownAddresses', 'Own Addresses', {
			placeholder: 'e.g. help@example.com, sales@example.com',
			description: 'Your other addresses, which Reply All leaves out',
		}),
		...composingOptions,
	],

	async readDraft(input) {
		const { get, isOn, files } = input;
		const email = await readReceived(input);
		const original = readOriginal(email);
		const isAutomatic =
			readChoice(get('writtenBy'), 'Written By', ['workflow', 'person']) === 'workflow';

		const from = readFrom(input);
		const toAll = isOn('options.replyAll');
		// Anyone can write our address in From. Reply All asks for whom the author chose, whoever that is.
		const trustsFrom = !isAutomatic || toAll || isInSent(email);
		const usual = usualRecipients(original, ownAddresses(input, from), toAll, trustsFrom);
		const typedTo = readTo(input, 'options.to');
		const typedCc = readAddresses(get('options.cc'), 'CC Email');
		const to = typedTo.length > 0 ? typedTo : usual.to;
		const cc = typedCc.length > 0 ? typedCc : usual.cc;
		if (isAutomatic) {
			const answersAll = isOn('options.includeAutomatic');
			const doubt = typedTo.length === 0 && usual.doubt;
			const why =
				(!answersAll && replyHeldBack(original, to)) ||
				(doubt && `${doubt}. To answer it, set the option 'To Email'`);
			if (why) return { skipped: `Not answered, as ${why}`, reason: 'loopGuard' };
		}

		const body = await readBody(get('contentType'), get('message'));
		const quoted = isOn('options.quoteOriginal') && (await readOriginalBody(email, input));
		files.include(email.binary);
		const attached = await files.given(get('attachments'));
		const keySource = { ...keySourceOf(email, input), files: attached };
		if (keySource.former && !toAll) keySource.former.recipients = authorsOf(original);
		const usualSubject = `Re: ${oneLine(original.subject).replace(REPLY_PREFIXES, '')}`.trim();
		const checked = (address: Address): Address =>
			checkAddress(address, "the received email's addresses");
		return {
			addresses: { from, to: to.map(checked), cc: cc.map(checked) },
			subject: readHeaderValue(get('options.subject'), 'Subject') || usualSubject,
			body,
			quote: quoted ? (answer): BodyPart => withQuote(answer, original, quoted) : undefined,
			files: attached,
			headers: replyHeaders(original, isAutomatic),
			keySource: isAutomatic ? keySource : undefined,
			change: readMarkAnswered(email.json, input),
			isAutomaticReply: isAutomatic,
			hints: body.content.trim() === '' && attached.length === 0 ? ["'Message' is empty"] : [],
		};
	},
};

function readMarkAnswered(json: IDataObject, { isOn, sending }: ItemInput): Draft['change'] {
	if (!isOn('options.markAnswered')) return undefined;
	sending.mailbox.assertAvailable("'Mark Answered'");
	return { type: 'markAnswered', folder: readText(json.folder), address: addressOf(json) };
}

function ownAddresses({ get, sending: { accountAddress } }: ItemInput, from: Address[]): Address[] {
	const others = readAddresses(get('options.ownAddresses'), 'Own Addresses');
	return [...from, ...others, ...(accountAddress ? [accountAddress] : [])];
}

/** Why an automatic reply to `to` could start a loop or reach no one (RFC 3834, 2), if it could. */
function replyHeldBack({ kind, addresses }: Original, to: Address[]): string | undefined {
	// A web form writes as a machine, and names the person to answer in Reply-To.
	const senders = new Set(addresses.from.map(identity));
	const isWebForm = kind === 'notification' && to.some((party) => !senders.has(identity(party)));
	if (AUTOMATIC[kind] && !isWebForm) return `the email is ${AUTOMATIC[kind]}`;
	const isUnread = to.length > 0 && to.every(({ address }) => NO_REPLY.test(address));
	return isUnread ? `${to[0].address} takes no replies` : undefined;
}

function authorsOf({ addresses }: Original): Address[] {
	return addresses.replyTo.length > 0 ? addresses.replyTo : addresses.from;
}

/**
 * A reply goes to the email's authors, and a reply to our own email to its recipients. `doubt` says
 * why a reply that no person has checked must not go to them.
 */
function usualRecipients(
	original: Original,
	own: Address[],
	toAll: boolean,
	trustsFrom: boolean,
): { to: Address[]; cc: Address[]; doubt?: string } {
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

function replyHeaders(original: Original, isAutomatic: boolean): Header[] {
	const thread = threadOf(original);
	const headers: Header[] = isAutomatic ? [['Auto-Submitted', 'auto-replied']] : [];
	if (thread.includes(original.messageId)) headers.push(['In-Reply-To', original.messageId]);
	if (thread.length > 0) headers.push(['References', thread.join(' ')]);
	return headers;
}

/** Only the original's text is quoted, so that none of its markup goes out under our name. */
function withQuote(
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
