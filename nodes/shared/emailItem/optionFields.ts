import type { INodeProperties } from 'n8n-workflow';

import { traceOption } from '../account/connectionContext';
import { charsetChoices } from '../parameters/fields';
import { choiceField, numberField, switchField, textField } from '../parameters/plainFields';

export const DEFAULT_MAX_MESSAGE_KB = 51_200;

const whenSaving = { displayOptions: { show: { attachments: ['directory'] } } };

const attachmentOptions: INodeProperties[] = [
	switchField('readAttachments', 'Read Attachments', {
		description:
			"Whether to put the text of PDF, Word, Excel and other files into 'attachmentText'",
	}),
	numberField('maxAttachmentText', 'Max Attachment Text', {
		default: 100_000,
		description: "Characters for one email's files. A cut is marked. 0 is no limit.",
		displayOptions: { show: { readAttachments: [true] } },
	}),
	choiceField('attachments', 'Attachments', {
		options: [
			{ name: 'Output as Binary Data', value: 'binary', description: 'From attachment_0 on' },
			{ name: 'Save to Directory', value: 'directory', description: "Add the option 'Directory'" },
			{ name: 'List Names Only', value: 'none', description: 'The files are not kept' },
		],
	}),
	textField('directory', 'Directory', {
		placeholder: 'e.g. ~/.n8n-files/mail',
		description: "On n8n's machine. Each email gets a directory in it, unless you add 'File Path'.",
		...whenSaving,
	}),
	textField('filePath', 'File Path', {
		placeholder: 'e.g. {domain}/{year}-{month}/{fileName}',
		description:
			"Where each file goes below 'Directory'. You can use {sender}, {senderName}, {domain}, {date}, {year}, {month}, {day}, {subject}, {messageId}, {fileName}, {name} and {extension}.",
		...whenSaving,
	}),
	choiceField('onNameClash', 'On Name Clash', {
		description: 'What to do when the directory holds another file of the same name',
		options: [
			{ name: 'Add a Number', value: 'number', description: 'Saves name.csv as name_1.csv' },
			{ name: 'Overwrite', value: 'overwrite', description: 'The earlier file is lost' },
		],
		...whenSaving,
	}),
	switchField('itemPerAttachment', 'One Item per Attachment', {
		description: 'Whether each file gets an item. An email without files still gives one.',
	}),
	textField('attachmentTypes', 'Attachment Types', {
		placeholder: 'e.g. pdf, image/*',
		description: 'Keeps only files with one of these extensions or media types',
	}),
	textField('attachmentNames', 'Attachment Names', {
		placeholder: 'e.g. invoice, report-*.csv',
		description: 'Keeps only files whose name holds one of these texts, or fits one with * in it',
	}),
	switchField('skipInlineImages', 'Skip Inline Images', {
		description: 'Whether to leave out images that the HTML shows, such as logos',
	}),
	switchField('unpackAttachedEmails', 'Unpack Attached Emails', {
		description: 'Whether to give the files inside an attached .eml or .msg in its place',
	}),
	numberField('minAttachmentKb', 'Min Attachment Size (KB)', { description: '0 is no limit' }),
	numberField('maxAttachmentKb', 'Max Attachment Size (KB)', { description: '0 is no limit' }),
];

/** The common ones come first. */
const emailOptions: INodeProperties[] = [
	choiceField('bodyType', 'Body Type', {
		// Shown under every Output, as n8n drops the value of an option once it is hidden.
		description: "Which body goes into the field 'message' of the Simple and Full outputs",
		options: [
			{ name: 'Text', value: 'text', description: 'The plain text, else text made from the HTML' },
			{ name: 'HTML', value: 'html', description: 'The HTML, else the plain text' },
			{ name: 'Markdown', value: 'markdown', description: 'The HTML as Markdown, else the text' },
			{ name: 'First Text Part', value: 'firstText', description: 'The first text part as it is' },
			{ name: 'Plain Text Only', value: 'plainOnly', description: 'Else the email is unreadable' },
		],
	}),
	numberField('maxTextLength', 'Max Text Length', {
		default: 1000,
		description: "How many characters go into the field 'message'. A cut is marked. 0 is no limit.",
		displayOptions: { show: { '/output': ['compact'] } },
	}),
	switchField('addressOnly', 'Address Only', {
		description: 'Whether to give addresses without names',
	}),
	switchField('includeRaw', 'Include Original', {
		description: "Whether to add the .eml as the binary field 'raw', and to saved files",
	}),
	...attachmentOptions,
	textField('headerList', 'Headers to Include', {
		placeholder: 'e.g. X-Priority, List-ID',
		description: "For the field 'headers' of the Simple output. Full has all.",
	}),
	switchField('embedImages', 'Embed Images in HTML', {
		description: 'Whether to put inline images into the HTML of Full or of Body Type HTML',
	}),
	choiceField('encoding', 'Encoding', {
		allowArbitraryValues: true,
		description: 'For text with no charset, or a wrong one. An expression can name any other.',
		options: [
			{ name: 'Auto-Detect', value: 'auto' },
			{ name: 'Auto-Detect (Japanese)', value: 'JISAutoDetect' },
			...charsetChoices,
		],
	}),
	switchField('preferMessageEncoding', 'Prefer Declared Encoding', {
		default: true,
		description: "Whether the charset that an email declares wins over 'Encoding'",
	}),
	numberField('maxMessageKb', 'Max Email Size (KB)', {
		default: DEFAULT_MAX_MESSAGE_KB,
		min: 1,
		description: 'A larger email counts as unreadable, and only its headers are read',
	}),
];

const keepingPolicies = [
	{ name: 'Output With Reason', value: 'flag', description: "It is in the field 'unreadable'" },
	{ name: 'Skip', value: 'skip', description: 'Gives no item, and logs a warning' },
	{ name: 'Stop With Error', value: 'stop' },
];

const onUnreadable = choiceField('onUnreadable', 'On Unreadable Email', {
	description: 'What to do with an email that is too large, is encrypted or cannot be read whole',
	options: keepingPolicies,
});

/** For mail that does not come from a server. */
export const parseOptions: INodeProperties[] = [...emailOptions, onUnreadable];

const deletePolicy = {
	name: 'Delete',
	value: 'delete',
	description: 'Gives no item, and removes it for good. An encrypted email is output and kept.',
};

export const receiveOptions: INodeProperties[] = [
	...emailOptions,
	{ ...onUnreadable, options: [...keepingPolicies, deletePolicy] },
	traceOption,
];

/** Wait has them too. */
export const getManyOptions: INodeProperties[] = [
	switchField('headersOnly', 'Headers Only', {
		description: 'Whether to list emails without downloading their bodies and attachments',
	}),
	...receiveOptions,
];
