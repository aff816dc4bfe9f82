import type { IDataObject } from 'n8n-workflow';

import { mailId, type RawMail } from '../../mail/mailbox/mailbox';
import {
	type Address,
	type AddressField,
	formatAddress,
	type Message,
	type MessageFile,
	type Provenance,
} from '../../mail/message';
import { senderCheck } from '../../mail/parse/header/senderCheck';
import type { ReceiveSettings } from './settings';

/** An attachment and where it went. What does not apply is empty. */
export interface PlacedFile extends MessageFile {
	binaryProperty: string;
	path: string;
}

export interface ItemSource {
	mail: RawMail;
	message: Message;
	files: PlacedFile[];
	skippedFiles: MessageFile[];
	settings: ReceiveSettings;
}

type Field = (source: ItemSource) => IDataObject[string];

const SEPARATOR = ', ';

function joinAddresses(parties: Address[], { addressOnly }: ReceiveSettings): string {
	return parties
		.map((party) => (addressOnly ? party.address : formatAddress(party)))
		.filter((text) => text !== '')
		.join(SEPARATOR);
}

const addressList =
	(field: AddressField): Field =>
	({ message, settings }) =>
		joinAddresses(message.addresses[field], settings);

function sentDate({ mail, message }: ItemSource): Date | null {
	return message.date ?? mail.entry.receivedDate ?? message.receivedDate;
}

/** The attached email that the file was unpacked from, else the email itself. */
export function provenanceOf(
	{ origin }: Pick<MessageFile, 'origin'>,
	source: ItemSource,
): Provenance {
	const { addresses, subject } = source.message;
	return origin ?? { from: addresses.from, date: sentDate(source), subject };
}

function headers({ message, settings: { output, headerList } }: ItemSource): IDataObject {
	if (output === 'table' && headerList.length === 0) return {};
	const joined = new Map<string, string>();
	for (const { name, value } of message.headers) {
		joined.set(name, joined.has(name) ? joined.get(name) + SEPARATOR + value : value);
	}
	if (output === 'full') return Object.fromEntries(joined);
	return Object.fromEntries(headerList.map((name) => [name, joined.get(name.toLowerCase()) ?? '']));
}

function describeFile({ fileName, contentType, content }: MessageFile): IDataObject {
	return { fileName, contentType, size: content.length };
}

/** People map these to database columns, so the names and their order are fixed, and none is added. */
export const TABLE_FIELDS = {
	messageId: ({ message }) => message.messageId,
	sentDate: (source) => sentDate(source)?.toISOString() ?? null,
	headers,
	from: addressList('from'),
	to: addressList('to'),
	cc: addressList('cc'),
	bcc: addressList('bcc'),
	replyTo: addressList('replyTo'),
	subject: ({ message }) => message.subject,
	contentType: ({ message }) => message.body.contentType,
	message: ({ message }) => message.body.content,
	attachments: ({ files }) => files.map(({ path, fileName }) => path || fileName).join(SEPARATOR),
	id: ({ mail }) => mailId(mail.place, mail.entry.uid),
	uid: ({ mail }) => mail.entry.uid,
	uidValidity: ({ mail }) => mail.place.uidValidity,
	folder: ({ mail }) => mail.place.folder,
	references: ({ message }) => message.references.join(SEPARATOR),
	kind: ({ message }) => message.kind,
	unreadable: ({ message }) => message.unreadable,
} satisfies Record<string, Field>;

const FULL_FIELDS = {
	...TABLE_FIELDS,
	text: ({ message }) => message.detail?.text ?? '',
	html: ({ message }) => message.detail?.html ?? '',
	newText: ({ message }) => message.detail?.newText ?? '',
	addresses: ({ message }) => ({ ...message.addresses }),
	bodyParts: ({ message }) => message.detail?.bodyParts ?? [],
	files: (source) =>
		source.files.map((file) => {
			const { sha256, inline, contentId, binaryProperty, path } = file;
			const { from, date } = provenanceOf(file, source);
			return {
				...describeFile(file),
				...{ sha256, inline, contentId, binaryProperty, path },
				from: joinAddresses(from, source.settings),
				sentDate: date?.toISOString() ?? null,
			};
		}),
	bounce: ({ message }) => message.detail?.bounce ?? null,
	receivedDate: ({ mail, message }) =>
		(mail.entry.receivedDate ?? message.receivedDate)?.toISOString() ?? null,
	// Some servers only estimate the size that they list.
	size: ({ mail }) => (mail.incomplete ? mail.entry.size : mail.bytes.length),
	flags: ({ mail }) => mail.entry.flags,
	warnings: ({ message }) => message.warnings,
	threadId: ({ mail, message }) =>
		message.references[0] ?? (message.messageId || mailId(mail.place, mail.entry.uid)),
	signature: ({ message }) => message.detail?.signature ?? '',
	senderCheck: ({ mail, message }) => ({ ...senderCheck(message, mail.place.trustedChecker) }),
	skippedFiles: ({ skippedFiles }) => skippedFiles.map(describeFile),
	labels: ({ mail }) => mail.entry.labels ?? [],
} satisfies Record<string, Field>;

const PLACE = ['id', 'uid', 'uidValidity', 'folder'] as const;
const HEAD = ['messageId', 'threadId', 'sentDate', 'from', 'to', 'subject'] as const;
const CONTENT = ['message', 'attachments', 'kind', 'flags', 'unreadable'] as const;

const compactText: Field = ({ message }) => message.detail?.compactText ?? '';
const COMPACT_FIELDS = { ...FULL_FIELDS, message: compactText };

const FIELDS: Record<ReceiveSettings['output'], Array<[string, Field]>> = {
	table: Object.entries(TABLE_FIELDS),
	full: Object.entries(FULL_FIELDS),
	compact: [...PLACE, ...HEAD, ...CONTENT].map((name) => [name, COMPACT_FIELDS[name]]),
};

/** Every name that a received item can have, whatever its Output. */
export const ITEM_FIELD_NAMES = Object.keys(FULL_FIELDS);

export function itemJson(source: ItemSource): IDataObject {
	const json: IDataObject = {};
	for (const [name, read] of FIELDS[source.settings.output]) json[name] = read(source);
	return json;
}
