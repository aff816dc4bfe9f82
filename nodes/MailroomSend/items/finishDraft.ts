import { unescape } from 'node:querystring';

import { resolveCharset } from '../../mail/charset/encodingOption';
import { checkMail } from '../../mail/compose/composeMail';
import { embedImages, imageNames } from '../../mail/compose/inlineImages';
import {
	type OutgoingFile,
	type OutgoingMail,
	recipientsOf,
} from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import type { Address, BodyPart } from '../../mail/message';
import { isReceived } from '../../shared/emailItem/ReceivedEmails';
import { readList, readText } from '../../shared/parameters/readValue';
import { readAddresses } from './addressList';
import type { Draft, ItemInput } from './draft';
import { withOptionHeaders } from './headers';
import { ItemFields } from './ItemFields';
import { noRecipientAdvice } from './rowChecks';

const MAX_RECIPIENTS = 5000;

/** The From Email parameter, else the item's, else the account's own address. */
export function readFrom({ get, sending }: ItemInput, ofItem?: () => unknown): Address[] {
	const typed = readAddresses(get('from'), 'From Email');
	const from = typed.length > 0 ? typed : readAddresses(ofItem?.(), 'From Email');
	if (from.length > 0) return from;
	if (sending.accountAddress) return [sending.accountAddress];
	throw new MailError('INVALID_ADDRESS', 'The email has no sender', {
		advice: "Fill in 'From Email'.",
	});
}

export function readTo({ get }: ItemInput, name = 'to'): Address[] {
	return readAddresses(get(name), 'To Email');
}

/** Applies the shared options, and throws whatever would keep the email from being composed. */
export async function finishDraft(draft: Draft, input: ItemInput): Promise<OutgoingMail> {
	const { get, isOn, sending } = input;
	const { from = [], to = [], cc = [], bcc = [], replyTo = [] } = draft.addresses;
	const body = draft.quote?.(draft.body) ?? draft.body;
	const images = await findImages(draft, body, input);
	const embedded = embedImages(body, images);
	const shown = new Set(images.values());
	const headers = withOptionHeaders(draft.headers, input, from[0]);
	const mail: OutgoingMail = {
		addresses: { from, to, cc, bcc, replyTo },
		subject: draft.subject,
		body: embedded.body,
		files: [...embedded.files, ...draft.files.filter((file) => !shown.has(file))],
		// A draft is not automatic, as a person will send it.
		headers: headers.filter(
			([name]) => sending.saveTo !== 'drafts' || name.toLowerCase() !== 'auto-submitted',
		),
		charset: resolveCharset(readText(get('options.encoding')) || 'UTF-8'),
		calendar: readCalendar(readText(get('options.calendar'))),
		bounceAddress: readBounceAddress(get('options.bounceAddress')),
		deliveryReceipt: isOn('options.deliveryReceipt'),
		existing: draft.existing,
	};
	checkRecipients(mail, input);
	await checkMail(mail);
	return mail;
}

/** What looks like a mistake in an email, but may be meant. */
export function hintsOn({ body, hints = [] }: Draft, { get, json }: ItemInput): string[] {
	const absent = readList(get('options.headerList'))
		.filter((name) => !new ItemFields(json).has(name))
		.map((name) => `'Header List' names ${name}, but there is no such field`);
	return [...hints, ...absent, ...(body.hint ? [body.hint] : [])];
}

async function findImages(
	{ body, quotedImages }: Draft,
	whole: BodyPart,
	{ files }: ItemInput,
): Promise<Map<string, OutgoingFile>> {
	const images = new Map<string, OutgoingFile>();
	const { markdownImages } = body;
	for (const name of markdownImages ?? imageNames(body)) {
		const file = (await files.find(name)) ?? (await files.find(unescape(name)));
		if (!file) throw files.missing(name);
		// A model that writes the Markdown must not be able to attach a document this way.
		if (markdownImages && !file.contentType.startsWith('image/')) {
			throw new MailError('ATTACHMENT_NOT_ALLOWED', `"${name}" in 'Message' is not an image`, {
				advice: "Name other files in 'Attachments'.",
			});
		}
		images.set(name, file);
	}
	if (!quotedImages) return images;
	// A `cid:` address is percent-encoded (RFC 2392), and mail programs match it in any letter case.
	const lowerCase = new Map(Array.from(quotedImages, ([id, file]) => [id.toLowerCase(), file]));
	for (const name of imageNames(whole)) {
		const file = quotedImages.get(name) ?? lowerCase.get(unescape(name).toLowerCase());
		if (file && !images.has(name)) images.set(name, file);
	}
	return images;
}

function readCalendar(text: string): string | undefined {
	if (text === '') return undefined;
	if (!/^BEGIN:VCALENDAR\s/i.test(text)) {
		throw new MailError('INVALID_INPUT', "'Calendar Invitation' is not iCalendar text", {
			advice: 'Give the content of an .ics file, from BEGIN:VCALENDAR to END:VCALENDAR.',
		});
	}
	// Without a METHOD, calendar programs show a file where an invitation was meant.
	return `${/^METHOD:/im.test(text) ? text : text.replace(/$/m, '\nMETHOD:REQUEST')}\n`;
}

function readBounceAddress(value: unknown): string | undefined {
	const addresses = readAddresses(value, 'Bounce Address');
	if (addresses.length <= 1) return addresses[0]?.address;
	throw new MailError('INVALID_ADDRESS', "'Bounce Address' holds more than one address", {
		advice: 'Give one.',
	});
}

function checkRecipients(mail: OutgoingMail, { json }: ItemInput): void {
	const { length } = recipientsOf(mail);
	if (length > MAX_RECIPIENTS) {
		throw new MailError('INVALID_INPUT', `The email has more than ${MAX_RECIPIENTS} recipients`, {
			advice: 'Spread them over several items.',
		});
	}
	if (length > 0) return;
	throw new MailError('INVALID_ADDRESS', 'The email has no recipient', {
		advice: isReceived(json) ? "Fill in 'To Email'." : noRecipientAdvice(json),
	});
}
