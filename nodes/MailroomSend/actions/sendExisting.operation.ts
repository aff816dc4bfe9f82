import { MESSAGE_ID, oneLine } from '../../mail/compose/original';
import { digest } from '../../mail/digest';
import { MailError } from '../../mail/errors';
import { DELETED, DRAFT } from '../../mail/imap/flags';
import { CHARSET } from '../../mail/mailbox/download';
import { emailNotFound, type FoundMail, type MailAddress } from '../../mail/mailbox/locate';
import type { RawMail } from '../../mail/mailbox/mailbox';
import type { AddressField, Address } from '../../mail/message';
import { readHeaderBlock } from '../../mail/parse/header/headerBlock';
import { mendSavedMail } from '../../mail/parse/mime/part';
import { LIMITS } from '../../mail/parse/ParseContext';
import { parseHead, parseInThread } from '../../mail/parse/parseMessages';
import { addressOf, isReceived } from '../../shared/emailItem/ReceivedEmails';
import { textField } from '../../shared/parameters/plainFields';
import { readText } from '../../shared/parameters/readValue';
import { checkAddress } from '../items/addressList';
import { DRY_RUN_HEADER } from '../items/dispatch';
import type { Draft, ItemInput } from '../items/draft';
import { readFrom } from '../items/finishDraft';
import type { MailboxChange, OwnMailbox } from '../items/OwnMailbox';
import { bracketed } from '../items/receivedItem';
import { readTestRecipient } from '../items/recipients';
import { messageIdField } from './fields';
import type { SendOperation } from './operation';
import { allowReceivedOption } from './options';

const DEFAULT_PROPERTY = 'data';
/** A larger draft is downloaded again at its turn, so that only those in flight are in memory. */
const KEPT_DRAFT_BYTES = 128 * 1024;

interface Source {
	bytes: Buffer;
	read(): Promise<Buffer>;
	change?: MailboxChange;
}

export const sendExisting: SendOperation = {
	option: {
		name: 'Send Existing',
		value: 'sendExisting',
		action: 'Send a draft or an email file',
		description: 'Send a draft from the mailbox, or an .eml file, as it is',
	},
	fields: [
		textField('binaryProperty', 'Input Binary Field', {
			default: DEFAULT_PROPERTY,
			description: 'Holds the .eml file. Without one, the draft that the item names is sent.',
		}),
		{
			...messageIdField,
			description: 'The draft to send. If empty, it is the one that the input item names.',
		},
	],
	options: [allowReceivedOption],

	async readDraft(input) {
		const { read, change, ...source } = (await fileSource(input)) ?? (await draftSource(input));
		const bytes = mendSavedMail(source.bytes);
		const head = await parseHead(bytes.subarray(0, LIMITS.headerBytes), CHARSET);
		const list = (field: AddressField): Address[] =>
			head.addresses[field]
				.filter(({ address }) => address !== '')
				.map(({ name, address }) =>
					checkAddress({ name: oneLine(name), address }, `the email's ${field}`),
				);
		const fields = ['from', 'to', 'cc', 'bcc', 'replyTo'] as const;
		const [from, to, cc, bcc, replyTo] = fields.map(list);
		assertSendable(bytes, to.length + cc.length + bcc.length);
		const isRehearsed = head.headers.some(({ name }) => name === DRY_RUN_HEADER.toLowerCase());
		if (isRehearsed && !readTestRecipient(input)) {
			throw new MailError('INVALID_INPUT', 'The file comes from a dry run, so it is not sent', {
				advice:
					"To send for real, turn off 'Dry Run' in the node that wrote it. To have it checked first, set 'Save To' to Drafts Folder there.",
			});
		}
		const wasReceived = !change && head.headers.some(({ name }) => name === 'received');
		if (wasReceived && !input.isOn('options.allowReceived')) {
			const message = 'The file is a received email, whose recipients its author chose';
			throw new MailError('RECEIVED_ITEM', message, {
				advice:
					"Use the operation Forward. To send it as it is, turn on the option 'Allow Received Emails'.",
			});
		}

		const messageId = MESSAGE_ID.test(head.messageId) ? head.messageId : '';
		return {
			addresses: { from: from.length > 0 ? from : readFrom(input), to, cc, bcc, replyTo },
			subject: oneLine(head.subject),
			...(await contentForPreview(bytes, input)),
			headers: [],
			existing: {
				messageId,
				digest: digest(bytes, 32),
				read: async () => mendSavedMail(await read()),
				rewritten: [
					...(from.length > 0 ? [] : ['From']),
					...(to.length + cc.length > 0 ? [] : ['To']),
				],
			},
			// A file without a Message-ID is a template that may be sent each day, so it gets no key.
			keySource: messageId || change ? { id: messageId, isOnce: false } : undefined,
			change,
		};
	},
};

function assertSendable(bytes: Buffer, recipients: number): void {
	if (recipients === 0) {
		throw new MailError('INVALID_ADDRESS', 'The file or draft is not an email with a recipient', {
			advice: 'Give a draft or an .eml file that has To, Cc or Bcc.',
		});
	}
	if (bytes.includes(0) || readHeaderBlock(bytes).bodyStart > LIMITS.headerBytes) {
		const message = 'The email holds binary data or oversized headers, which SMTP cannot carry';
		throw new MailError('INVALID_INPUT', message, {
			advice: 'Save it again as an .eml file from a mail program.',
		});
	}
}

/** Only a dry run shows the text and the files, so only that parses them. */
async function contentForPreview(
	bytes: Buffer,
	{ sending }: ItemInput,
): Promise<Pick<Draft, 'body' | 'files'>> {
	const message = sending.dryRun ? await parseInThread(bytes, CHARSET) : undefined;
	return {
		body: { contentType: '', content: message?.body.content ?? '' },
		files: (message?.files ?? []).map(({ fileName, contentType, content }) => ({
			fileName,
			contentType,
			size: content.length,
			read: async () => Buffer.alloc(0),
		})),
	};
}

async function fileSource({ get, files }: ItemInput): Promise<Source | undefined> {
	if (readText(get('messageId')) !== '') return undefined;
	const given = get('binaryProperty');
	const isDefault = ['', DEFAULT_PROPERTY].includes(readText(given));
	if (isDefault && !files.properties.includes(DEFAULT_PROPERTY)) return undefined;
	const [file, ...others] = await files.given(isDefault ? DEFAULT_PROPERTY : given);
	if (file && others.length === 0) return { bytes: await file.read(), read: file.read };
	throw new MailError('INVALID_INPUT', "'Input Binary Field' does not name a single file", {
		advice: 'Give each email an item of its own.',
	});
}

async function draftSource(input: ItemInput): Promise<Source> {
	const { mailbox } = input.sending;
	const places = namedDraft(input);
	mailbox.assertAvailable('Sending a draft');
	const found = await findDraft(mailbox, places);
	const download = async (): Promise<RawMail> => {
		const mail = await mailbox.download(found);
		if (!mail.incomplete) return mail;
		throw new MailError('EMAIL_UNREADABLE', `The draft cannot be read: ${mail.incomplete}`, {
			advice: 'Send it from a mail program.',
		});
	};
	const { bytes, place } = await download();
	const kept = bytes.length <= KEPT_DRAFT_BYTES ? bytes : undefined;
	const address = { uid: found.entry.uid, uidValidity: place.uidValidity };
	return {
		bytes,
		read: async () => kept ?? (await download()).bytes,
		change: { type: 'removeDraft', folder: found.folder, address },
	};
}

/** Without a folder, it is the Drafts folder. */
type Place = { folder?: string; address: MailAddress };

/** Where to look, in order. A mail program gives a draft a new UID each time that it saves it. */
function namedDraft({ get, expressions, json, sending, index }: ItemInput): Place[] {
	// The result of saving a draft names it by `messageId` alone.
	const typed = readText(get('messageId')) || (!isReceived(json) && readText(json.messageId));
	if (typed) {
		sending.received.assertNotGuessed(index, expressions('messageId'), typed);
		return [{ address: { messageId: bracketed(typed) } }];
	}
	if (sending.received.allOf(index).length === 0) {
		const message = `The item has no binary field '${DEFAULT_PROPERTY}', and names no draft`;
		throw new MailError('INVALID_INPUT', message, {
			advice:
				"Set 'Input Binary Field' to the field with the .eml file, or 'Message-ID' to that of a draft.",
		});
	}
	const email = sending.received.of(index).json;
	const [folder, messageId] = [readText(email.folder), readText(email.messageId)];
	return [
		...(folder ? [{ folder, address: addressOf(email) }] : []),
		...(messageId || !folder ? [{ address: { messageId } }] : []),
	];
}

async function findDraft(mailbox: OwnMailbox, places: Place[]): Promise<FoundMail> {
	const drafts = await mailbox.draftsFolder();
	let failure: MailError | undefined;
	for (const { folder: typed = drafts, address } of places) {
		const { place, found } = await mailbox.locate({ folder: typed, address });
		const { folder } = place;
		if (found instanceof MailError && found.code !== 'EMAIL_NOT_FOUND') throw found;
		const copies = found instanceof MailError ? [] : found;
		const entry = copies.findLast(({ flags }) => !flags.includes(DELETED));
		if (entry && (folder === drafts || entry.flags.includes(DRAFT))) return { folder, entry };
		if (entry) {
			throw new MailError('RECEIVED_ITEM', `The item's email in "${folder}" is not a draft`, {
				advice:
					"Set 'Message-ID' to that of the draft. To pass on a received email, use the operation Forward.",
			});
		}
		const name = 'uid' in address ? `UID ${address.uid}` : `Message-ID ${address.messageId}`;
		failure = emailNotFound(place, name);
	}
	throw failure!;
}
