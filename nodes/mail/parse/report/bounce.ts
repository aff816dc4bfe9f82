import type { Bounce, MessageHead } from '../../message';
import { parseAddresses } from '../header/addresses';
import { parseMessageIds } from '../header/head';
import { headerValue, readHeaderBlock } from '../header/headerBlock';
import { mendSavedMail, Part } from '../mime/part';

type Recipients = Bounce['recipients'];

const STATUS_PART = /^message\/(global-)?delivery-status$/;
const RETURNED_PART = /^(message\/(rfc822|global|partial)|text\/rfc822)(-headers)?$/;
/** A field with its later lines. Those of a server's reply often lack their indent. */
const RECIPIENT_FIELD =
	/^(final-recipient|original-recipient|action|status|diagnostic-code)[ \t]{0,9}:([^]*?)(?=\n(?![ \t]+\S|\d{3}[ -])|$(?![^]))/gim;
/** What stands before the value in `rfc822; ann@example.com` or `smtp; 550 ...`. */
const VALUE_TYPE = /^[\w./-]{0,40} ?; ?/;

/** The returned mail's headers, whose addresses did not fail. */
const RETURNED_MAIL =
	/^(Return-Path|Received|Message-ID|DKIM-Signature|From):|^-+ ?(Original|Returned|Below this)/im;
/** Servers put a failed address at the start of a line, or after a few fixed words. */
const FAILED_ADDRESS =
	/(?:^[ \t>*-]{0,12}|RCPT TO: ?|Recipient: ?|deliver(?:ed| message)? to:? )<?([\w.+=-]{1,64}@[\w.-]{1,200}\w)/gim;
const DELAY = /delay|still (being retried|trying)|will (be )?retr|^warning/i;
const EXPLANATION_LENGTH = 20_000;
const DIAGNOSTIC_LENGTH = 500;

/** Null unless the mail is a bounce, or passes on a bounce's report. */
export function readBounce(head: MessageHead, root: Part, text: string): Bounce | null {
	let recipients = reportedRecipients(root);
	if (head.kind !== 'bounce' && recipients.length === 0) return null;

	// From the most exact source to the least.
	if (recipients.length === 0) recipients = failedRecipients(root);
	if (recipients.length === 0) recipients = readDeliveryStatus(text);
	if (recipients.length === 0) recipients = proseRecipients(head, text);
	// Some gateways wrap the real report in a mail of their own.
	const wrapped = root.leaves.find(({ type }) => type === 'message/rfc822');
	if (recipients.length === 0 && wrapped)
		recipients = reportedRecipients(new Part(wrapped.content(), root.context, wrapped.depth + 1));
	return { originalMessageId: originalMessageId(head, root, text), recipients };
}

function originalMessageId(head: MessageHead, { leaves }: Part, text: string): string {
	const returned = leaves.find(({ type }) => RETURNED_PART.test(type))?.content();
	const candidates = [
		returned ? headerValue(readHeaderBlock(mendSavedMail(returned)).headers, 'message-id') : '',
		/^[ \t>]{0,9}Message-ID:\s{0,9}(<[^<>]{1,998}>)/im.exec(text)?.[1] ?? '',
		headerValue(head.headers, 'in-reply-to'),
		head.references.at(-1) ?? '',
	];
	return candidates.flatMap(parseMessageIds)[0] ?? '';
}

function reportedRecipients({ leaves }: Part): Recipients {
	return leaves
		.filter(({ type }) => STATUS_PART.test(type))
		.flatMap((part) => {
			// Without an empty line before them, the report's first fields are among the part's headers.
			const headers = part.headers.map(({ name, value }) => `${name}: ${value}\n`).join('');
			return readDeliveryStatus(`${headers}\n${part.text()}`);
		});
}

/** The recipients of a delivery report (RFC 3464), whose fields come in any order and spacing. */
function readDeliveryStatus(report: string): Recipients {
	let fields: Partial<Record<string, string>> = {};
	const blocks = [fields];
	for (const { 1: written, 2: value, index } of report.matchAll(RECIPIENT_FIELD)) {
		const name = written.toLowerCase();
		const isComplete =
			report[index - 2] === '\n' && 'final-recipient' in fields && 'action' in fields;
		// A field that comes again starts the next recipient, as some servers leave out the empty line.
		if (name in fields || (isComplete && name.endsWith('recipient'))) blocks.push((fields = {}));
		const [own] = name === 'diagnostic-code' ? [value] : value.split(/\n\d/, 1);
		fields[name] = own.replace(/\s+/g, ' ').trim();
	}
	return blocks.flatMap(({ action = '', status, ...typed }) => {
		const untyped = (name: string): string => typed[name]?.replace(VALUE_TYPE, '') ?? '';
		const recipient = untyped('final-recipient') || untyped('original-recipient');
		const diagnostic = untyped('diagnostic-code');
		if (!recipient) return [];
		return {
			recipient: (/<([^<>]*)>/.exec(recipient)?.[1] ?? recipient).toLowerCase(),
			action: action.toLowerCase().split(/[^a-z]/, 1)[0],
			status: statusIn(status || diagnostic),
			diagnostic,
		};
	});
}

function failedRecipients({ headers, context }: Part): Recipients {
	return headers
		.filter(({ name }) => name === 'x-failed-recipients')
		.flatMap(({ value }) => parseAddresses(value, context.charsets))
		.map(({ name, address }) => (address || name).toLowerCase())
		.map((recipient) => ({ recipient, action: 'failed', status: '', diagnostic: '' }));
}

/** The recipients of a bounce that has no report for machines, as from qmail or Lotus Notes. */
function proseRecipients(
	{ addresses: { from, to }, subject }: MessageHead,
	text: string,
): Recipients {
	const [explanation] = text.slice(0, EXPLANATION_LENGTH).split(RETURNED_MAIL, 1);
	const seen = new Set([...from, ...to].map(({ address }) => address.toLowerCase()));
	const mentions = [...explanation.matchAll(FAILED_ADDRESS)].filter(([, address]) => {
		const isNew = !seen.has(address.toLowerCase());
		seen.add(address.toLowerCase());
		return isNew;
	});

	const action = DELAY.test(subject) ? 'delayed' : 'failed';
	return mentions.map(({ 0: mention, 1: address, index }, position) => {
		const following = explanation.slice(index + mention.length, mentions.at(position + 1)?.index);
		const words = following.replace(/^[\s>:]+/, '').replace(/\s+/g, ' ');
		const diagnostic = words.slice(0, DIAGNOSTIC_LENGTH).trim();
		return { recipient: address.toLowerCase(), action, status: statusIn(diagnostic), diagnostic };
	});
}

/** An enhanced status code (RFC 3463), and not a piece of an IP address. */
function statusIn(text: string): string {
	return /(?<![\d.])\d\.\d{1,3}\.\d{1,3}(?!\.?\d)/.exec(text)?.[0] ?? '';
}
