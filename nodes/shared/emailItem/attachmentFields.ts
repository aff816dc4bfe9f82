import type { INodeProperties } from 'n8n-workflow';

import { numberField, switchField, textField } from '../parameters/fields';
import { DEFAULT_MAX_ATTACHMENT_TEXT } from './settings';

const whenSaving = { displayOptions: { show: { attachments: ['directory'] } } };

export const attachmentOptions: INodeProperties[] = [
	switchField(
		'readAttachments',
		'Read Attachments',
		"Whether to put the text of PDF, Word, Excel, CSV, ZIP and other files into 'attachmentText'. Scans and other files without text are listed in 'unreadAttachments'.",
	),
	{
		...numberField(
			'maxAttachmentText',
			'Max Attachment Text',
			{ min: 0, default: DEFAULT_MAX_ATTACHMENT_TEXT },
			"How many characters of one email's files are read. A cut is marked. 0 is no limit.",
		),
		displayOptions: { show: { readAttachments: [true] } },
	},
	{
		displayName: 'Attachments',
		name: 'attachments',
		type: 'options',
		default: 'binary',
		options: [
			{
				name: 'Output as Binary Data',
				value: 'binary',
				description: 'In the fields attachment_0, attachment_1 and so on',
			},
			{
				name: 'Save to Directory',
				value: 'directory',
				description: "On n8n's machine. Add the option 'Directory' too.",
			},
			{ name: 'List Names Only', value: 'none', description: 'The files are not kept' },
		],
	},
	{
		...textField(
			'directory',
			'Directory',
			'~/.n8n-files/mail',
			"Each email gets a directory in it, unless you add the option 'File Path'",
		),
		...whenSaving,
	},
	{
		...textField(
			'filePath',
			'File Path',
			'{domain}/{year}-{month}/{fileName}',
			"Where each file goes below 'Directory'. You can use {sender}, {senderName}, {domain}, {date}, {year}, {month}, {day}, {subject}, {messageId}, {fileName}, {name} and {extension}.",
		),
		...whenSaving,
	},
	{
		displayName: 'On Name Clash',
		name: 'onNameClash',
		type: 'options',
		default: 'number',
		description: 'What to do when the directory holds another file of the same name',
		options: [
			{ name: 'Add a Number', value: 'number', description: 'Saves name.csv as name_1.csv' },
			{ name: 'Overwrite', value: 'overwrite', description: 'The earlier file is lost' },
		],
		...whenSaving,
	},
	switchField(
		'itemPerAttachment',
		'One Item per Attachment',
		'Whether to give each file an item of its own. An email without files still gives one.',
	),
	textField(
		'attachmentTypes',
		'Attachment Types',
		'pdf, image/*',
		'Keeps only files with one of these extensions or media types',
	),
	textField(
		'attachmentNames',
		'Attachment Names',
		'invoice, report-*.csv',
		'Keeps only files whose name holds one of these texts, or fits one with * in it',
	),
	switchField(
		'skipInlineImages',
		'Skip Inline Images',
		'Whether to leave out images that the HTML shows, such as logos',
	),
	switchField(
		'unpackAttachedEmails',
		'Unpack Attached Emails',
		'Whether to give the files inside an attached email in place of its .eml or .msg file',
	),
	numberField(
		'minAttachmentKb',
		'Min Attachment Size (KB)',
		{ min: 0, default: 0 },
		'Leaves out smaller files',
	),
	numberField(
		'maxAttachmentKb',
		'Max Attachment Size (KB)',
		{ min: 0, default: 0 },
		'Leaves out larger files. 0 is no limit.',
	),
];
