import { partText } from '../content/partText';
import { parseAddresses } from '../header/addresses';
import { headerValue, readHeaderBlock } from '../header/headerBlock';
import { parseMessageIds } from '../header/messageIds';
import type { Bounce, MessageHead } from '../message';
import { mendSavedMail } from '../mime/mendSavedMail';
import { contentOf, leavesOf, type Part, readPart } from '../mime/part';
import type { Reading } from '../Reading';
import { readDeliveryStatus } from './deliveryStatus';
import { proseRecipients } from './proseBounce';

type Recipients = Bounce['recipients'];

const STATUS_PART = /^message\/(global-)?delivery-status$/;
const RETURNED_PART = /^(message\/(rfc822|global|partial)|text\/rfc822)(-headers)?$/;

/** Null unless the mail is a bounce, or passes on a bounce's report. */
export function readBounce(
	head: MessageHead,
	root: Part,
	text: string,
	reading: Reading,
): Bounce | null {
	const leaves = leavesOf(root);
	const reported = reportedRecipients(leaves, reading);
	if (head.kind !== 'bounce' && reported.length === 0) return null;

	// From the most exact source to the least.
	const sources = [
		() => reported,
		() => failedRecipients(root, reading),
		() => readDeliveryStatus(text),
		() => proseRecipients(head, text),
		() => reportedRecipients(leavesOfAttachedMail(leaves, reading), reading),
	];
	const recipients = sources.reduce<Recipients>(
		(found, source) => (found.length > 0 ? found : source()),
		[],
	);
	return { originalMessageId: originalMessageId(head, leaves, text, reading), recipients };
}

function reportedRecipients(leaves: Part[], reading: Reading): Recipients {
	return leaves
		.filter(({ type }) => STATUS_PART.test(type))
		.flatMap((part) => {
			const report = partText(part, contentOf(part, reading), reading);
			// Without an empty line before them, the report's first fields are among the part's headers.
			const headers = part.headers.map(({ name, value }) => `${name}: ${value}\n`).join('');
			return readDeliveryStatus(`${headers}\n${report}`);
		});
}

/** Some gateways wrap the real report in a mail of their own. */
function leavesOfAttachedMail(leaves: Part[], reading: Reading): Part[] {
	const mail = leaves.find(({ type }) => type === 'message/rfc822');
	return mail ? leavesOf(readPart(contentOf(mail, reading), reading, mail.depth + 1)) : [];
}

function failedRecipients({ headers }: Part, reading: Reading): Recipients {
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
