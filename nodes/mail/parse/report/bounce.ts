import type { Bounce, MessageHead } from '../../message';
import { partText } from '../content/partText';
import { parseAddresses } from '../header/addresses';
import { parseMessageIds } from '../header/head';
import { headerValue, readHeaderBlock } from '../header/headerBlock';
import { contentOf, leavesOf, mendSavedMail, type Part, readPart } from '../mime/part';
import type { ParseContext } from '../ParseContext';
import { readDeliveryStatus, statusIn } from './deliveryStatus';

type Recipients = Bounce['recipients'];

const STATUS_PART = /^message\/(global-)?delivery-status$/;
const RETURNED_PART = /^(message\/(rfc822|global|partial)|text\/rfc822)(-headers)?$/;

/** Null unless the mail is a bounce, or passes on a bounce's report. */
export function readBounce(
	head: MessageHead,
	root: Part,
	text: string,
	context: ParseContext,
): Bounce | null {
	const leaves = leavesOf(root);
	const reported = reportedRecipients(leaves, context);
	if (head.kind !== 'bounce' && reported.length === 0) return null;

	// From the most exact source to the least.
	let recipients = reported;
	if (recipients.length === 0) recipients = failedRecipients(root, context);
	if (recipients.length === 0) recipients = readDeliveryStatus(text);
	if (recipients.length === 0) recipients = proseRecipients(head, text);
	if (recipients.length === 0)
		recipients = reportedRecipients(leavesOfAttachedMail(leaves, context), context);
	return { originalMessageId: originalMessageId(head, leaves, text, context), recipients };
}

function reportedRecipients(leaves: Part[], context: ParseContext): Recipients {
	return leaves
		.filter(({ type }) => STATUS_PART.test(type))
		.flatMap((part) => {
			const report = partText(part, contentOf(part, context), context);
			// Without an empty line before them, the report's first fields are among the part's headers.
			const headers = part.headers.map(({ name, value }) => `${name}: ${value}\n`).join('');
			return readDeliveryStatus(`${headers}\n${report}`);
		});
}

/** Some gateways wrap the real report in a mail of their own. */
function leavesOfAttachedMail(leaves: Part[], context: ParseContext): Part[] {
	const mail = leaves.find(({ type }) => type === 'message/rfc822');
	return mail ? leavesOf(readPart(contentOf(mail, context), context, mail.depth + 1)) : [];
}

function failedRecipients({ headers }: Part, context: ParseContext): Recipients {
	return headers
		.filter(({ name }) => name === 'x-failed-recipients')
		.flatMap(({ value }) => parseAddresses(value, context.charsets))
		.map(({ name, address }) => ({
			recipient: (address || name).toLowerCase(),
			action: 'failed',
			status: '',
			diagnostic: '',
		}));
}

function originalMessageId(
	head: MessageHead,
	leaves: Part[],
	text: string,
	context: ParseContext,
): string {
	const returned = leaves.find(({ type }) => RETURNED_PART.test(type));
	const returnedHeaders = returned
		? readHeaderBlock(mendSavedMail(contentOf(returned, context))).headers
		: [];
	const candidates = [
		headerValue(returnedHeaders, 'message-id'),
		/^[ \t>]{0,9}Message-ID:\s{0,9}(<[^<>]{1,998}>)/im.exec(text)?.[1] ?? '',
		headerValue(head.headers, 'in-reply-to'),
		head.references.at(-1) ?? '',
	];
	return candidates.flatMap(parseMessageIds)[0] ?? '';
}

const EXPLANATION_LENGTH = 20_000;
const DIAGNOSTIC_LENGTH = 500;

/** The returned mail's headers, whose addresses did not fail. */
const RETURNED_MAIL =
	/^(Return-Path|Received|Message-ID|DKIM-Signature|From):|^-+ ?(Original|Returned|Below this)/im;
/** Servers put a failed address at the start of a line, or after a few fixed words. */
const FAILED_ADDRESS =
	/(?:^[ \t>*-]{0,12}|RCPT TO: ?|Recipient: ?|deliver(?:ed| message)? to:? )<?([\w.+=-]{1,64}@[\w.-]{1,200}\w)/gim;
const DELAY = /delay|still (being retried|trying)|will (be )?retr|^warning/i;

/** The recipients of a bounce that has no report for machines, as from qmail or Lotus Notes. */
function proseRecipients(head: MessageHead, text: string): Recipients {
	const [explanation] = text.slice(0, EXPLANATION_LENGTH).split(RETURNED_MAIL, 1);
	const { from, to } = head.addresses;
	const seen = new Set([...from, ...to].map(({ address }) => address.toLowerCase()));
	const mentions = [...explanation.matchAll(FAILED_ADDRESS)].filter(([, address]) => {
		const isNew = !seen.has(address.toLowerCase());
		seen.add(address.toLowerCase());
		return isNew;
	});

	return mentions.map(({ 0: mention, 1: address, index }, position) => {
		const following = explanation.slice(index + mention.length, mentions.at(position + 1)?.index);
		const diagnostic = following
			.replace(/^[\s>:]+/, '')
			.replace(/\s+/g, ' ')
			.slice(0, DIAGNOSTIC_LENGTH)
			.trim();
		return {
			recipient: address.toLowerCase(),
			action: DELAY.test(head.subject) ? 'delayed' : 'failed',
			status: statusIn(diagnostic),
			diagnostic,
		};
	});
}
