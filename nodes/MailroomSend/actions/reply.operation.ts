import type { IDataObject } from 'n8n-workflow';

import type { Original } from '../../mail/compose/original';
import {
	authorsOf,
	replyHeaders,
	replyHeldBack,
	type ReplyRecipients,
	replyRecipients,
	type ReplyRules,
	replySubject,
	withQuote,
} from '../../mail/compose/reply';
import type { Address, BodyPart } from '../../mail/message';
import { addressOf } from '../../shared/emailItem/ReceivedEmails';
import {
	choiceField,
	numberField,
	switchField,
	textField,
} from '../../shared/parameters/plainFields';
import { readChoice, readText } from '../../shared/parameters/readValue';
import { checkAddress, readAddresses } from '../items/addressList';
import type { Draft, ItemInput } from '../items/draft';
import { readFrom, readTo } from '../items/finishDraft';
import { readHeaderValue } from '../items/headers';
import {
	isInSent,
	keySourceOf,
	readOriginal,
	readOriginalBody,
	readReceived,
} from '../items/receivedItem';
import { DEFAULT_REPLIES_PER_HOUR } from '../items/replyLimit';
import { readBody } from '../items/text';
import {
	attachmentsField,
	ccField,
	fromField,
	messageFields,
	messageIdField,
	subjectField,
	toField,
} from './fields';
import type { SendOperation } from './operation';
import { composingOptions } from './options';

const WRITERS = ['workflow', 'person'] as const;
const onlyAutomatic = { displayOptions: { hide: { '/writtenBy': ['person'] } } };

export const reply: SendOperation = {
	option: {
		name: 'Reply',
		value: 'reply',
		action: 'Reply to a received email',
		description: 'Answer each received email in its thread',
	},
	fields: [
		fromField,
		...messageFields,
		attachmentsField,
		choiceField('writtenBy', 'Written By', {
			options: [
				{
					name: 'The Workflow',
					value: 'workflow',
					description: 'The reply is marked as automatic, and guarded against loops and repeats',
				},
				{
					name: 'A Person',
					value: 'person',
					description: 'Someone wrote or approved the reply, so it goes as ordinary email',
				},
			],
		}),
		messageIdField,
	],
	options: [
		switchField('replyAll', 'Reply All', {
			description: "Whether the received email's other recipients get a copy",
		}),
		switchField('quoteOriginal', 'Quote Original', {
			description: "Whether to put the received email's text below the message",
		}),
		switchField('markAnswered', 'Mark Answered', {
			description: 'Whether the received email gets the Answered flag. Needs the IMAP credential.',
		}),
		{ ...toField, description: "Who gets the reply, in place of the received email's sender" },
		{ ...ccField, description: 'Who gets a copy, in place of those that Reply All would add' },
		{ ...subjectField, description: "In place of 'Re:' and the received email's subject" },
		numberField('repliesPerHour', 'Max Replies per Hour', {
			...onlyAutomatic,
			default: DEFAULT_REPLIES_PER_HOUR,
			description:
				'For one address. More fail the node, which ends a loop with another responder. 0 is no limit.',
		}),
		switchField('includeAutomatic', 'Answer Automatic Emails', {
			...onlyAutomatic,
			description: 'Whether to answer bounces, auto-replies and lists too, which can start a loop',
		}),
		textField('ownAddresses', 'Own Addresses', {
			placeholder: 'e.g. help@example.com, sales@example.com',
			description: 'Your other addresses, which Reply All leaves out',
		}),
		...composingOptions,
	],

	async readDraft(input) {
		const { get, isOn, files } = input;
		const email = await readReceived(input);
		const original = readOriginal(email);
		const writtenBy = readChoice(get('writtenBy'), 'Written By', WRITERS);
		const isAutomatic = writtenBy === 'workflow';

		const from = readFrom(input);
		const toAll = isOn('options.replyAll');
		// Reply All asks for the recipients that the author chose, whoever that is.
		const trustsFrom = !isAutomatic || toAll || isInSent(email);
		const { to, cc, doubt } = readRecipients(input, original, from, { toAll, trustsFrom });
		if (isAutomatic) {
			const answersAll = isOn('options.includeAutomatic');
			const why =
				(!answersAll && replyHeldBack(original, to)) ||
				(doubt && `${doubt}. To answer it, set the option 'To Email'`);
			if (why) return { skipped: `Not answered, as ${why}`, reason: 'loopGuard' };
		}

		const body = await readBody(get('contentType'), get('message'));
		const quoted = isOn('options.quoteOriginal') && (await readOriginalBody(email, input));
		files.include(email.binary);
		const attached = await files.given(get('attachments'));
		const keySource = { ...keySourceOf(email, input), files: attached };
		if (keySource.former && !toAll) keySource.former.recipients = authorsOf(original);
		const checked = (address: Address): Address =>
			checkAddress(address, "the received email's addresses");
		return {
			addresses: { from, to: to.map(checked), cc: cc.map(checked) },
			subject: readHeaderValue(get('options.subject'), 'Subject') || replySubject(original),
			body,
			quote: quoted ? (answer): BodyPart => withQuote(answer, original, quoted) : undefined,
			files: attached,
			headers: replyHeaders(original, isAutomatic),
			keySource: isAutomatic ? keySource : undefined,
			change: readMarkAnswered(email.json, input),
			isAutomaticReply: isAutomatic,
			hints: body.content.trim() === '' && attached.length === 0 ? ["'Message' is empty"] : [],
		};
	},
};

function readMarkAnswered(json: IDataObject, { isOn, sending }: ItemInput): Draft['change'] {
	if (!isOn('options.markAnswered')) return undefined;
	sending.mailbox.assertAvailable("'Mark Answered'");
	return { type: 'markAnswered', folder: readText(json.folder), address: addressOf(json) };
}

/** The options To Email and CC Email take the place of what the received email gives. */
function readRecipients(
	input: ItemInput,
	original: Original,
	from: Address[],
	rules: ReplyRules,
): ReplyRecipients {
	const { get } = input;
	const { accountAddress } = input.sending;
	const others = readAddresses(get('options.ownAddresses'), 'Own Addresses');
	const own = [...from, ...others, ...(accountAddress ? [accountAddress] : [])];
	const usual = replyRecipients(original, own, rules);
	const to = readTo(input, 'options.to');
	const cc = readAddresses(get('options.cc'), 'CC Email');
	return { ...(to.length > 0 ? { to } : usual), cc: cc.length > 0 ? cc : usual.cc };
}
