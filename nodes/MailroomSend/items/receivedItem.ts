import type { IDataObject } from 'n8n-workflow';
import addressparser from 'nodemailer/lib/addressparser';

import { oneLine, type Original } from '../../mail/compose/original';
import type { OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import type { Address, MessageKind } from '../../mail/message';
import { readText } from '../../shared/parameters/readValue';
import type { ItemInput } from './draft';

const RECEIVED_FIELDS = ['id', 'messageId', 'kind'];

export function isReceived(json: IDataObject): boolean {
	return RECEIVED_FIELDS.every((name) => name in json);
}

/** Reads a table item or a full one. */
export function readOriginal(json: IDataObject): Original {
	if (!isReceived(json)) {
		throw new MailError('INVALID_INPUT', 'The item is not a received email', {
			advice: `Pass on an item from Mailroom or Mailroom Trigger, with its fields ${RECEIVED_FIELDS.join(', ')}. In an Edit Fields node between them, turn on 'Include Other Input Fields'.`,
		});
	}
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
		body: json.html
			? { contentType: 'text/html', content: String(json.html) }
			: { contentType: readText(json.contentType), content: String(json.message ?? '') },
	};
}

/** The mail's images by Content-ID, from its binaries or from a full item's list of files. */
export async function receivedImages({
	json,
	files,
}: ItemInput): Promise<Map<string, OutgoingFile>> {
	const images = new Map<string, OutgoingFile>();
	const entries: IDataObject[] = Array.isArray(json.files) ? json.files : files.contentIds;
	for (const entry of entries) {
		const contentId = readText(entry.contentId).replace(/^<|>$/g, '');
		const file = contentId && (await files.find(readText(entry.binaryProperty || entry.path)));
		if (file) images.set(contentId, file);
	}
	return images;
}
