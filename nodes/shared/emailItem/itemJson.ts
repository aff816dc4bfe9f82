import type { IDataObject } from 'n8n-workflow';

import { mailId } from '../../mail/mailbox/mailId';
import type { RawMail } from '../../mail/mailbox/rawMail';
import {
	type AddressField,
	formatAddress,
	type Message,
	type MessageFile,
} from '../../mail/message';
import type { ReceiveSettings } from './settings';

/** An attachment and where it went. What does not apply is empty. */
export interface PlacedFile extends MessageFile {
	binaryProperty: string;
	path: string;
}

const SEPARATOR = ', ';

function headerFields({ headers }: Message, { output, headerList }: ReceiveSettings): IDataObject {
	if (output === 'table' && headerList.length === 0) return {};
	const joined = new Map<string, string>();
	for (const { name, value } of headers) {
		joined.set(name, joined.has(name) ? joined.get(name) + SEPARATOR + value : value);
	}
	if (output === 'full') return Object.fromEntries(joined);
	return Object.fromEntries(headerList.map((name) => [name, joined.get(name.toLowerCase()) ?? '']));
}

function fullFields(
	{ entry, bytes, incomplete }: RawMail,
	{ detail, addresses, receivedDate, warnings }: Message,
	files: PlacedFile[],
): IDataObject {
	const { from, to, cc, bcc, replyTo } = addresses;
	return {
		text: detail?.text ?? '',
		html: detail?.html ?? '',
		newText: detail?.newText ?? '',
		addresses: { from, to, cc, bcc, replyTo },
		bodyParts: detail?.bodyParts ?? [],
		files: files.map((file) => ({
			fileName: file.fileName,
			contentType: file.contentType,
			size: file.content.length,
			sha256: file.sha256,
			inline: file.inline,
			contentId: file.contentId,
			binaryProperty: file.binaryProperty,
			path: file.path,
		})),
		bounce: detail?.bounce ?? null,
		receivedDate: (entry.receivedDate ?? receivedDate)?.toISOString() ?? null,
		// Some servers only estimate the size that they list.
		size: incomplete ? entry.size : bytes.length,
		flags: entry.flags,
		warnings,
	};
}

/** The item's JSON. Workflows rely on these names and on their order. */
export function itemJson(
	mail: RawMail,
	message: Message,
	files: PlacedFile[],
	settings: ReceiveSettings,
): IDataObject {
	const { place, entry } = mail;
	const list = (field: AddressField): string =>
		message.addresses[field]
			.map((party) => (settings.addressOnly ? party.address : formatAddress(party)))
			.filter((text) => text !== '')
			.join(SEPARATOR);
	return {
		messageId: message.messageId,
		sentDate: (message.date ?? entry.receivedDate ?? message.receivedDate)?.toISOString() ?? null,
		headers: headerFields(message, settings),
		from: list('from'),
		to: list('to'),
		cc: list('cc'),
		bcc: list('bcc'),
		replyTo: list('replyTo'),
		subject: message.subject,
		contentType: message.body.contentType,
		message: message.body.content,
		attachments: files.map(({ path, fileName }) => path || fileName).join(SEPARATOR),
		id: mailId(place, entry.uid),
		uid: entry.uid,
		uidValidity: place.uidValidity,
		folder: place.folder,
		references: message.references.join(SEPARATOR),
		kind: message.kind,
		unreadable: message.unreadable,
		...(settings.output === 'full' && fullFields(mail, message, files)),
	};
}
