import type { INodeProperties } from 'n8n-workflow';

import { traceOption } from '../account/connectionContext';
import { charsetChoices, numberField, switchField, textField } from '../parameters/fields';
import { attachmentOptions } from './attachmentFields';
import { DEFAULT_MAX_MESSAGE_KB, DEFAULT_MAX_TEXT_LENGTH } from './settings';

/** The common ones come first. */
const emailOptions: INodeProperties[] = [
	{
		displayName: 'Body Type',
		name: 'bodyType',
		type: 'options',
		default: 'text',
		// Shown under every Output, as n8n drops the value of an option once it is hidden.
		description: "Which body goes into the field 'message' of the Simple and Full outputs",
		// eslint-disable-next-line n8n-nodes-base/node-param-options-type-unsorted-items -- the usual choices come first
		options: [
			{ name: 'Text', value: 'text', description: 'The plain text, else text made from the HTML' },
			{ name: 'HTML', value: 'html', description: 'The HTML, else the plain text' },
			{
				name: 'Markdown',
				value: 'markdown',
				description: 'The HTML as Markdown, else the plain text',
			},
			{ name: 'First Text Part', value: 'firstText', description: 'The first text part as it is' },
			{
				name: 'Plain Text Only',
				value: 'plainOnly',
				description: 'An email without plain text counts as unreadable',
			},
		],
	},
	{
		...numberField(
			'maxTextLength',
			'Max Text Length',
			{ min: 0, default: DEFAULT_MAX_TEXT_LENGTH },
			"How many characters go into the field 'message'. A cut is marked. 0 is no limit.",
		),
		displayOptions: { show: { '/output': ['compact'] } },
	},
	switchField('addressOnly', 'Address Only', 'Whether to give addresses without names'),
	switchField(
		'includeRaw',
		'Include Original',
		"Whether to add the .eml as the binary field 'raw'. It is saved too if attachments are.",
	),
	...attachmentOptions,
	textField(
		'headerList',
		'Headers to Include',
		'X-Priority, List-ID',
		"For the field 'headers' of the Simple output. Full has all.",
	),
	switchField(
		'embedImages',
		'Embed Images in HTML',
		'Whether to put inline images into the HTML, for the Full output or Body Type HTML',
	),
	{
		displayName: 'Encoding',
		name: 'encoding',
		type: 'options',
		default: 'auto',
		allowArbitraryValues: true,
		description:
			'For text that declares no charset, or a wrong one. An expression can name any other, such as KOI8-R.',
		options: [
			{ name: 'Auto-Detect', value: 'auto' },
			{ name: 'Auto-Detect (Japanese)', value: 'JISAutoDetect' },
			...charsetChoices,
		],
	},
	{
		displayName: 'Prefer Declared Encoding',
		name: 'preferMessageEncoding',
		type: 'boolean',
		default: true,
		description: "Whether the charset that an email declares wins over 'Encoding'",
	},
	numberField(
		'maxMessageKb',
		'Max Email Size (KB)',
		{ min: 1, default: DEFAULT_MAX_MESSAGE_KB },
		'A larger email counts as unreadable, and only its headers are read',
	),
];

const keepingPolicies = [
	{
		name: 'Output With Reason',
		value: 'flag',
		description: "Gives an item with the headers, and the reason in the field 'unreadable'",
	},
	{ name: 'Skip', value: 'skip', description: 'Gives no item, and logs a warning' },
	{ name: 'Stop With Error', value: 'stop', description: 'Fails with an error' },
];

const onUnreadable: INodeProperties = {
	displayName: 'On Unreadable Email',
	name: 'onUnreadable',
	type: 'options',
	default: 'flag',
	description: 'What to do with an email that is too large, is encrypted or cannot be read whole',
	options: keepingPolicies,
};

/** For mail that does not come from a server. */
export const parseOptions: INodeProperties[] = [...emailOptions, onUnreadable];

export const receiveOptions: INodeProperties[] = [
	...emailOptions,
	{
		...onUnreadable,
		options: [
			...keepingPolicies,
			{
				name: 'Delete',
				value: 'delete',
				description:
					'Gives no item, logs a warning and removes the email from the server for good. An encrypted email is output and kept.',
			},
		],
	},
	traceOption,
];
