import { specialUse } from 'imapflow/lib/special-use';
import type { IDataObject } from 'n8n-workflow';
import addressparser from 'nodemailer/lib/addressparser';

import { oneLine, type Original } from '../../mail/compose/original';
import { MailError } from '../../mail/errors';
import type { Address, BodyPart, MessageKind } from '../../mail/message';
import { BODY_PROPERTY, isBodyOf } from '../../shared/emailItem/forAnswering';
import { addressOf, isReceived, type ReceivedEmail } from '../../shared/emailItem/ReceivedEmails';
import { receiveItems } from '../../shared/emailItem/receiveItems';
import { readReceiveSettings } from '../../shared/emailItem/settings';
import { readText } from '../../shared/parameters/readValue';
import type { ItemInput, KeySource } from './draft';

const MAX_COPIES = 5;

/** The email to answer or forward: the one in Message-ID, else the one that the item comes from. */
export async function readReceived(input: ItemInput, needsFiles = false): Promise<ReceivedEmail> {
	const { received, mailbox } = input.sending;
	const name = readText(input.get('messageId'));
	if (name) received.assertNotGuessed(input.index, input.expressions('messageId'), name);
	const known = name ? onlyOne(received.named(input.index, name), name) : received.of(input.index);
	// What a search gave to an agent has no files.
	const hasFiles = Object.keys(known?.binary ?? {}).length > 0;
	const lacksFiles = needsFiles && name && mailbox.isAvailable && !hasFiles;
	if (known && !lacksFields(known) && !lacksFiles) return known;
	if (known && !mailbox.isAvailable) {
		assertSawThisNode(known, input);
		throw new MailError('INVALID_INPUT', "The email was received with the Output 'Compact'", {
			advice:
				"That leaves out Reply-To and cuts the text. Set that node's Output to 'Simple', or give this node an IMAP credential, so that it can read the email itself.",
		});
	}
	mailbox.assertAvailable(`No earlier node or tool gave the email ${name}. Looking for it`);
	const fetched = await fetchReceived(input, known?.json ?? { messageId: name }, needsFiles);
	return { ...fetched, fromTrigger: known?.fromTrigger ?? false };
}

/**
 * A receiving node keeps the whole body only for the nodes that it sees after it. In the editor, it
 * may have run before this one was added. Call for an email that lacks its body.
 */
export function assertSawThisNode({ receivedBy }: ReceivedEmail, { sending }: ItemInput): void {
	if (!receivedBy || !sending.isInEditor) return;
	const message = `'${receivedBy}' has not kept the whole email, as it ran before this node was added`;
	throw new MailError('INVALID_INPUT', message, {
		advice: `Execute '${receivedBy}' again. If its output is pinned, unpin it first.`,
	});
}

export function bracketed(messageId: string): string {
	return `<${messageId.replace(/^<|>$/g, '').trim()}>`;
}

/** Anyone can write an email with another's Message-ID, and would then get the answer to it. */
function onlyOne<T extends { json: IDataObject }>(emails: T[], name: string): T | undefined {
	const authors = emails.map(({ json }) =>
		JSON.stringify([json.messageId, json.from, json.replyTo ?? '']),
	);
	if (new Set(authors).size <= 1) return emails[0];
	const message = `"${name}" in 'Message-ID' names several different emails`;
	throw new MailError('EMAIL_MISMATCH', message, {
		advice: "Get the one that you mean with a Mailroom node or tool, and give its field 'id'.",
	});
}

/** Reads the email from the mailbox: at its place if that is known, else by its Message-ID. */
async function fetchReceived(
	{ sending: { host, mailbox }, isOn }: ItemInput,
	json: IDataObject,
	needsFiles: boolean,
): Promise<Omit<ReceivedEmail, 'fromTrigger'>> {
	const [folder, messageId] = [readText(json.folder), bracketed(readText(json.messageId))];
	const atPlace = folder && (await mailbox.locate({ folder, address: addressOf(json) })).found;
	const found = Array.isArray(atPlace)
		? [{ folder, entry: atPlace[0] }]
		: await mailbox.findByMessageId(messageId);
	const mails = await Promise.all(
		found.slice(0, MAX_COPIES).map(async (copy) => await mailbox.download(copy)),
	);
	const options = {
		attachments: needsFiles ? 'binary' : 'none',
		includeRaw: isOn('options.attachOriginal'),
	};
	const given: IDataObject = { output: 'full', options };
	const settings = readReceiveSettings(
		(name, fallback) => given[name] ?? fallback,
		host.getTimezone(),
	);
	const item = onlyOne(
		(await receiveItems(host, mails, settings)).flatMap(({ items }) => items),
		messageId,
	);
	if (item) return { json: item.json, binary: item.binary ?? {} };
	const message = `There is no email with Message-ID ${messageId} in the mailbox`;
	throw new MailError('EMAIL_NOT_FOUND', message, {
		advice: "Give the field 'messageId' of an email that was received in this mailbox.",
	});
}

/** A compact item has no `replyTo`. Its receiver adds that in a binary, if it sees this node follow. */
function lacksFields({ json, binary }: ReceivedEmail): boolean {
	return 'threadId' in json && !('replyTo' in json) && !binary[BODY_PROPERTY];
}

/** By the folder's name, as the node may have no IMAP credential to ask the server with. */
export function isInSent({ json }: ReceivedEmail): boolean {
	const name = readText(json.folder).replace(/^.*[/.]/, '');
	const { flag } = specialUse(false, { name, flags: new Set() });
	return flag === '\\Sent';
}

export function readOriginal(email: ReceivedEmail): Original {
	const { cc, replyTo, references }: IDataObject = email.binary[BODY_PROPERTY] ?? {};
	const json: IDataObject = { cc, replyTo, references, ...email.json };
	const list = (field: string): Address[] =>
		addressparser(readText(json[field]), { flatten: true })
			.filter(({ address }) => address !== '')
			.map(({ name, address }) => ({ name: oneLine(name), address }));
	const date = new Date(readText(json.sentDate));
	return {
		messageId: readText(json.messageId),
		references: readText(json.references).match(/<[^<>]*>/g) ?? [],
		date: Number.isNaN(date.getTime()) ? '' : date.toUTCString(),
		subject: readText(json.subject),
		kind: json.kind as MessageKind,
		addresses: { from: list('from'), to: list('to'), cc: list('cc'), replyTo: list('replyTo') },
	};
}

/** The whole body, unless the workflow has rewritten `message`, say to take something out of it. */
export async function readOriginalBody(
	{ json, binary }: ReceivedEmail,
	{ sending, index }: ItemInput,
): Promise<BodyPart> {
	if (json.html) return { contentType: 'text/html', content: String(json.html) };
	const kept = binary[BODY_PROPERTY];
	if (kept && isBodyOf(kept, json)) {
		const bytes = await sending.host.helpers.getBinaryDataBuffer(index, kept);
		return { contentType: kept.mimeType, content: bytes.toString() };
	}
	return { contentType: readText(json.contentType), content: String(json.message ?? '') };
}

/** `suffix` tells apart the items that one email was split into. */
export function keySourceOf(email: ReceivedEmail, input: ItemInput, suffix = ''): KeySource {
	const { id, messageId, attempt } = email.json;
	return {
		id: (readText(id) || readText(messageId)) + suffix,
		// A sub-workflow cannot see the trigger, but only the trigger's items have the field `attempt`.
		isOnce: email.fromTrigger || attempt !== undefined,
		former:
			isReceived(input.json) && input.json.messageId === messageId
				? { id: readText(input.json.id) + suffix }
				: undefined,
	};
}
