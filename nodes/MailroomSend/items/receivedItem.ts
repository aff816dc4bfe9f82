import { hash } from 'node:crypto';
import type { IDataObject } from 'n8n-workflow';
import addressparser from 'nodemailer/lib/addressparser';

import { oneLine, type Original } from '../../mail/compose/original';
import type { OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import type { Address, BodyPart, MessageKind } from '../../mail/message';
import { BODY_PROPERTY } from '../../shared/emailItem/forAnswering';
import { isReceived, type ReceivedEmail } from '../../shared/emailItem/ReceivedEmails';
import { readText } from '../../shared/parameters/readValue';
import type { ItemInput, KeySource } from './draft';
import type { ItemFiles } from './ItemFiles';

/** The email that an item is to answer or forward. */
export async function readReceived({ sending, index }: ItemInput): Promise<ReceivedEmail> {
	const email = sending.received.of(index);
	if (!lacksFields(email)) return email;
	throw new MailError('INVALID_INPUT', "The email was received with the Output 'Compact'", {
		advice:
			"That leaves out Reply-To and cuts the text. Execute the node that receives it again, or set its Output to 'Simple'.",
	});
}

/** A compact item keeps the rest in a binary, but only where it knew that this node follows. */
function lacksFields({ json, binary }: ReceivedEmail): boolean {
	return 'threadId' in json && !('replyTo' in json) && !binary[BODY_PROPERTY];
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
	const content = String(json.message ?? '');
	const kept = binary[BODY_PROPERTY];
	if (
		kept &&
		(kept.messageHash ?? hash('sha1', content, 'base64')) === hash('sha1', content, 'base64')
	) {
		const bytes = await sending.host.helpers.getBinaryDataBuffer(index, kept);
		return { contentType: kept.mimeType, content: bytes.toString() };
	}
	return {
		contentType: readText(json.contentType ?? kept?.mimeType.replace('html', 'plain')),
		content,
	};
}

/** `suffix` tells apart the items that one email was split into. */
export function keySourceOf(email: ReceivedEmail, input: ItemInput, suffix = ''): KeySource {
	const { id, messageId, attempt } = email.json;
	return {
		id: (readText(id) || readText(messageId)) + suffix,
		// In a sub-workflow, only the trigger's own field shows where the email is from.
		isOnce: email.fromTrigger || attempt !== undefined,
		former: isReceived(input.json) ? { id: readText(input.json.id) + suffix } : undefined,
	};
}

/** The email's images by Content-ID, from its binaries and from a full item's list of files. */
export async function receivedImages(
	json: IDataObject,
	files: ItemFiles,
): Promise<Map<string, OutgoingFile>> {
	const images = new Map<string, OutgoingFile>();
	const listed: IDataObject[] = Array.isArray(json.files) ? json.files : [];
	for (const entry of [...files.contentIds, ...listed]) {
		const contentId = readText(entry.contentId).replace(/^<|>$/g, '');
		const file = contentId && (await files.find(readText(entry.binaryProperty || entry.path)));
		if (file) images.set(contentId, file);
	}
	return images;
}
