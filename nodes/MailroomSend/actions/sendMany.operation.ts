import type { INodeProperties } from 'n8n-workflow';

import type { OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import { isReceived } from '../../shared/emailItem/ReceivedEmails';
import { textField } from '../../shared/parameters/plainFields';
import { readList, readText } from '../../shared/parameters/readValue';
import { readAddresses } from '../items/addressList';
import type { Draft, ItemInput, Skipped } from '../items/draft';
import { readFrom } from '../items/finishDraft';
import { readHeaders, readHeaderValue } from '../items/headers';
import { ItemFields } from '../items/ItemFields';
import { BODY_NAMES, checkRow } from '../items/rowChecks';
import { readBody } from '../items/text';
import {
	attachmentsField,
	ccField,
	fromField,
	messageFields,
	subjectField,
	toField,
} from './fields';
import type { SendOperation } from './operation';
import { allowReceivedOption, composingOptions } from './options';

/** The labels of n8n's own Send Email node, and what people call these columns. */
const OTHER_NAMES: Record<string, string[]> = {
	from: ['fromEmail'],
	to: ['toEmail'],
	cc: ['ccEmail'],
	bcc: ['bccEmail'],
	attachments: ['attachment'],
};

export const emailFields: INodeProperties[] = [
	toField,
	subjectField,
	...messageFields,
	attachmentsField,
	ccField,
	textField('bcc', 'BCC Email'),
	textField('replyTo', 'Reply To'),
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
	...emailFields.map(({ name }) => name),
	...Object.entries(OTHER_NAMES).flat(2),
];

/** While none of these is filled, each item's fields are the email. */
const WRITING_FIELDS = emailFields.filter(({ name }) => name !== 'contentType');

const REPORT_HINT =
	'Each item makes an email of its own to the same address. For one email with a table of all items, use the operation Send Report';

export const sendMany: SendOperation = {
	option: {
		name: 'Send Many',
		value: 'sendMany',
		action: 'Send an email',
		description: 'Send one email for each input item',
	},
	fields: [
		fromField,
		{
			displayName:
				"Write the email here, or leave it empty to send each item's own 'to', 'subject' and 'message'",
			name: 'inputNotice',
			type: 'notice',
			default: '',
		},
		...emailFields.map((field) => ({ ...field, displayOptions: { hide: { source: ['input'] } } })),
	],
	options: [...composingOptions, allowReceivedOption],

	async readDraft(input) {
		const { parameters } = input.sending.node;
		const written = WRITING_FIELDS.filter(
			(field) => !['', '=', field.default].includes(readText(parameters[field.name])),
		);
		const draft = written.length > 0 ? await fromParameters(input, written) : await fromRow(input);
		if ('skipped' in draft || draft.quote || draft.subject || draft.body.content.trim())
			return draft;
		return { ...draft, hints: ['The email has no subject and no message'] };
	},
};

/** `field` gives the node's parameter of that name, or the item's own field. */
async function readEmail(
	input: ItemInput,
	field: (name: string) => unknown,
	attach: (value: unknown) => Promise<OutgoingFile[]>,
): Promise<Draft> {
	return {
		addresses: {
			to: readAddresses(field('to'), 'To Email'),
			cc: readAddresses(field('cc'), 'CC Email'),
			bcc: readAddresses(field('bcc'), 'BCC Email'),
			replyTo: readAddresses(field('replyTo'), 'Reply To'),
			from: readFrom(input, () => field('from')),
		},
		subject: readHeaderValue(field('subject'), 'Subject'),
		body: await readBody(field('contentType'), field('message')),
		files: await attach(field('attachments')),
		headers: readHeaders(field('headers')),
	};
}

async function fromParameters(input: ItemInput, written: INodeProperties[]): Promise<Draft> {
	const { get, files, json } = input;
	const hasContent = written.some(({ name }) => /^(subject|message|attachments)$/.test(name));
	const isBlank = !hasContent && !get('options.calendar');
	if (isBlank && new ItemFields(json).fills('subject', ...BODY_NAMES)) {
		throw new MailError('INVALID_SETTING', "'Subject' and 'Message' are empty", {
			advice: `The item's own fields are used only while '${written[0].displayName}' is empty too. Clear it, or fill in 'Subject' and 'Message'.`,
		});
	}
	const draft = await readEmail(input, get, (value) => files.given(value));
	return { ...draft, hints: isLikeReport(input) ? [REPORT_HINT] : [] };
}

/** Whether several items each send an email to the same typed recipients. */
function isLikeReport({ sending: { host, node } }: ItemInput): boolean {
	const { operation, to, cc, bcc } = node.parameters;
	const varies = [to, cc, bcc].some((value) => readText(value).includes('{{'));
	return operation === 'sendMany' && host.getInputData().length > 1 && !varies;
}

async function fromRow(input: ItemInput): Promise<Draft | Skipped> {
	const { json, get, files, sending } = input;
	const row = new ItemFields(json);
	if (row.isEmpty && files.properties.length === 0) {
		return { skipped: 'The item is empty', reason: 'empty' };
	}
	if (isReceived(json) && !input.isOn('options.allowReceived')) {
		const message = 'The item is a received email, whose recipients its author chose';
		throw new MailError('RECEIVED_ITEM', message, {
			advice:
				"Use the operation Reply or Forward, or fill in 'To Email', 'Subject' and 'Message'. To send it on as it is, turn on the option 'Allow Received Emails'.",
		});
	}
	const bodyName = BODY_NAMES.find((name) => row.fills(name)) ?? 'message';
	const field = (name: string): unknown => {
		if (name === 'contentType') return bodyName === 'html' ? 'html' : (row.get(name) ?? get(name));
		return row.get(name === 'message' ? bodyName : name, ...(OTHER_NAMES[name] ?? []));
	};
	const draft = await readEmail(input, field, (value) => files.named(value));
	if (isReceived(json)) {
		// As a quote, the outsider's HTML can show only the email's own images, and no file of ours.
		const body = { contentType: 'text/plain', content: '' };
		const quotedImages = await files.receivedImages(json);
		return { ...draft, body, quote: () => draft.body, quotedImages };
	}
	// Without a recipient, the error about that says more. An invitation needs no message.
	const { to = [], cc = [], bcc = [] } = draft.addresses;
	if (to.length + cc.length + bcc.length > 0 && !get('options.calendar')) {
		const usedNames = [...FIELD_NAMES, ...readList(get('options.headerList'))];
		checkRow(row, usedNames, sending.host.getInputData());
	}
	return draft;
}
