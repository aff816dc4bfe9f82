import type { INodeProperties } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import type { BodyPart } from '../../mail/message';
import { readList, readSwitch } from '../../shared/parameters/readValue';
import { readAddresses } from '../items/addressList';
import type { Draft, ItemInput } from '../items/draft';
import { readFrom } from '../items/finishDraft';
import { readHeaders, readHeaderValue } from '../items/headers';
import { itemBody, refuseUnreadMessage } from '../items/itemBody';
import { ItemFields } from '../items/ItemFields';
import { isReceived, receivedImages } from '../items/receivedItem';
import { readBody } from '../items/text';
import type { SendOperation } from './description';
import { attachmentsField, fromField, messageFields, toField } from './fields';

/** The labels of n8n's own Send Email node, and what people call these columns. */
const OTHER_NAMES: Record<string, string[]> = {
	from: ['fromEmail'],
	to: ['toEmail'],
	cc: ['ccEmail'],
	bcc: ['bccEmail'],
	attachments: ['attachment'],
};

const parameterFields: INodeProperties[] = [
	toField,
	{ displayName: 'CC Email', name: 'cc', type: 'string', default: '' },
	{ displayName: 'BCC Email', name: 'bcc', type: 'string', default: '' },
	{ displayName: 'Reply To', name: 'replyTo', type: 'string', default: '' },
	{ displayName: 'Subject', name: 'subject', type: 'string', default: '' },
	...messageFields,
	attachmentsField,
	{
		displayName: 'Headers',
		name: 'headers',
		type: 'json',
		typeOptions: { rows: 2 },
		default: '{}',
		description: 'Custom headers, as an object of names and values',
	},
];

const FIELD_NAMES = [
	...parameterFields.map(({ name }) => name),
	...Object.entries(OTHER_NAMES).flat(2),
];

export const sendMany: SendOperation = {
	option: {
		name: 'Send Many',
		value: 'sendMany',
		action: 'Send an email for each item',
		description: 'Send one email for each input item',
	},
	fields: [
		{
			displayName: 'Email Source',
			name: 'source',
			type: 'options',
			noDataExpression: true,
			default: 'input',
			options: [
				{
					name: 'Input Fields',
					value: 'input',
					description: 'Each item is an email, such as a row of a spreadsheet',
				},
				{
					name: 'Parameters Below',
					value: 'parameters',
					description: 'Write the email here. An AI tool needs this.',
				},
			],
		},
		{
			displayName:
				"Each item needs the fields 'to', 'subject' and 'message'. It may have 'from', 'cc', 'bcc', 'replyTo', 'contentType', 'attachments' and 'headers'.",
			name: 'inputNotice',
			type: 'notice',
			default: '',
			displayOptions: { show: { source: ['input'] } },
		},
		fromField,
		...parameterFields.map((field) => ({
			...field,
			displayOptions: { show: { source: ['parameters'] } },
		})),
	],
	options: [
		{
			displayName: 'Allow Received Emails',
			name: 'allowReceived',
			type: 'boolean',
			default: false,
			description:
				'Whether a received email may be sent on as it is, to the recipients that its author chose',
			displayOptions: { show: { '/source': ['input'] } },
		},
	],

	async readDraft(input) {
		const { json, get, files } = input;
		if (get('source') === 'parameters')
			return await readFields(input, get, readBody(get('contentType'), get('message')));

		const row = new ItemFields(json);
		if (row.isEmpty && files.properties.length === 0) return { skipped: 'The item is empty' };
		if (isReceived(json) && !readSwitch(get('options.allowReceived'), 'Allow Received Emails'))
			throw receivedItem();
		const field = (name: string): unknown => row.get(name, ...(OTHER_NAMES[name] ?? []));
		const draft = await readFields(input, field, itemBody(row));
		// Without a recipient, the error about that says more. An invitation needs no message.
		const { to = [], cc = [], bcc = [] } = draft.addresses;
		if (to.length + cc.length + bcc.length > 0 && !get('options.calendar')) {
			refuseUnreadMessage(row, [...FIELD_NAMES, ...readList(get('options.headerList'))]);
		}
		if (!isReceived(json)) return draft;
		const body = { contentType: 'text/plain', content: '' };
		return { ...draft, body, quote: () => draft.body, quotedImages: await receivedImages(input) };
	},
};

async function readFields(
	input: ItemInput,
	field: (name: string) => unknown,
	body: BodyPart,
): Promise<Draft> {
	const addresses = {
		to: readAddresses(field('to'), 'To Email'),
		cc: readAddresses(field('cc'), 'CC Email'),
		bcc: readAddresses(field('bcc'), 'BCC Email'),
		replyTo: readAddresses(field('replyTo'), 'Reply To'),
		from: readFrom(input, () => field('from')),
	};
	return {
		addresses,
		subject: readHeaderValue(field('subject'), 'Subject'),
		body,
		files: await input.files.named(field('attachments')),
		headers: readHeaders(field('headers')),
	};
}

function receivedItem(): MailError {
	return new MailError(
		'RECEIVED_ITEM',
		'The item is a received email, whose recipients its author chose',
		{
			advice:
				"Use the operation Reply or Forward. To send it on as it is, turn on the option 'Allow Received Emails'.",
		},
	);
}
