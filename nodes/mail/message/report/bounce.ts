import { parseAddresses } from '../header/addresses';
import { headerValue, readHeaderBlock } from '../header/headerBlock';
import { parseMessageIds } from '../header/messageIds';
import type { Bounce, MessageHead } from '../message';
import { mendSavedMail } from '../mime/mendSavedMail';
import { contentOf, leavesOf, type Part } from '../mime/part';
import type { Reading } from '../Reading';
import { readDeliveryStatus } from './deliveryStatus';

const STATUS_PART = /^message\/(global-)?delivery-status$/;
const RETURNED_PART = /^(message\/(rfc822|global|partial)|text\/rfc822)(-headers)?$/;

export function readBounce(head: MessageHead, root: Part, text: string, reading: Reading): Bounce {
	const leaves = leavesOf(root);
	const reports = leaves
		.filter(({ type }) => STATUS_PART.test(type))
		.map((part) => {
			const content = contentOf(part, reading);
			reading.spend('textBytes', content.length);
			return reading.charsets.read(content);
		});
	let recipients = reports.flatMap(readDeliveryStatus);
	if (recipients.length === 0) recipients = failedRecipients(root, reading);
	// Some servers write the report's fields into the text, and others' MIME is too broken to split.
	if (recipients.length === 0) recipients = readDeliveryStatus(text);
	return { originalMessageId: originalMessageId(head, leaves, text, reading), recipients };
}

function failedRecipients({ headers }: Part, reading: Reading): Bounce['recipients'] {
	return headers
		.filter(({ name }) => name === 'x-failed-recipients')
		.flatMap(({ value }) => parseAddresses(value, reading.charsets))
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
	reading: Reading,
): string {
	const returned = leaves.find(({ type }) => RETURNED_PART.test(type));
	const returnedHeaders = returned
		? readHeaderBlock(mendSavedMail(contentOf(returned, reading))).headers
		: [];
	const candidates = [
		headerValue(returnedHeaders, 'message-id'),
		/^[ \t>]{0,9}Message-ID:\s{0,9}(<[^<>]{1,998}>)/im.exec(text)?.[1] ?? '',
		headerValue(head.headers, 'in-reply-to'),
		head.references.at(-1) ?? '',
	];
	return candidates.flatMap(parseMessageIds)[0] ?? '';
}
