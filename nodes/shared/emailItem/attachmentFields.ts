import type { INodeProperties } from 'n8n-workflow';

import { DEFAULT_MAX_ATTACHMENT_TEXT } from './settings';

export const attachmentOptions: INodeProperties[] = [
	{
		displayName: 'Attachment Names',
		name: 'attachmentNames',
		type: 'string',
		default: '',
		placeholder: 'e.g. invoice, report-*.csv',
		description:
			'Keeps only files whose name holds one of these texts, or fits one with * in it. Separate them with commas.',
	},
	{
		displayName: 'Attachment Types',
		name: 'attachmentTypes',
		type: 'string',
		default: '',
		placeholder: 'e.g. pdf, image/*',
		description: 'Keeps only files with one of these extensions or media types',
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
		displayName: 'Directory',
		name: 'directory',
		type: 'string',
		default: '',
		placeholder: 'e.g. ~/.n8n-files/mail',
		description:
			"A place where n8n may write files. Each email gets a directory in it, unless you add the option 'File Path'.",
		displayOptions: { show: { attachments: ['directory'] } },
	},
	{
		displayName: 'File Path',
		name: 'filePath',
		type: 'string',
		default: '',
		placeholder: 'e.g. {domain}/{year}-{month}/{fileName}',
		description:
			"Where each file goes below 'Directory'. You can use {sender}, {senderName}, {domain}, {date}, {year}, {month}, {day}, {subject}, {messageId}, {fileName}, {name} and {extension}.",
		displayOptions: { show: { attachments: ['directory'] } },
	},
	{
		displayName: 'Max Attachment Size (KB)',
		name: 'maxAttachmentKb',
		type: 'number',
		default: 0,
		typeOptions: { minValue: 0 },
		description: 'Leaves out larger files. 0 is no limit.',
	},
	{
		displayName: 'Max Attachment Text',
		name: 'maxAttachmentText',
		type: 'number',
		default: DEFAULT_MAX_ATTACHMENT_TEXT,
		typeOptions: { minValue: 0 },
		description:
			"How many characters of one email's files are read. A cut is marked. 0 is no limit.",
		displayOptions: { show: { readAttachments: [true] } },
	},
	{
		displayName: 'Min Attachment Size (KB)',
		name: 'minAttachmentKb',
		type: 'number',
		default: 0,
		typeOptions: { minValue: 0 },
		description: 'Leaves out smaller files',
	},
	{
		displayName: 'On Name Clash',
		name: 'onNameClash',
		type: 'options',
		default: 'number',
		description: 'What to do when the directory holds another file of the same name',
		displayOptions: { show: { attachments: ['directory'] } },
		options: [
			{ name: 'Add a Number', value: 'number', description: 'Saves name.csv as name_1.csv' },
			{ name: 'Overwrite', value: 'overwrite', description: 'The earlier file is lost' },
		],
	},
	{
		displayName: 'One Item per Attachment',
		name: 'itemPerAttachment',
		type: 'boolean',
		default: false,
		description:
			"Whether to give each file an item of its own, with the email's fields. An email without files still gives one item.",
	},
	{
		displayName: 'Read Attachments',
		name: 'readAttachments',
		type: 'boolean',
		default: false,
		description:
			"Whether to put the text of PDF, Word, Excel, CSV, ZIP and other files into 'attachmentText'. Scans and other files without text are listed in 'unreadAttachments'.",
	},
	{
		displayName: 'Skip Inline Images',
		name: 'skipInlineImages',
		type: 'boolean',
		default: false,
		description: 'Whether to leave out images that the HTML shows, such as logos',
	},
	{
		displayName: 'Unpack Attached Emails',
		name: 'unpackAttachedEmails',
		type: 'boolean',
		default: false,
		description:
			'Whether to give the files inside an attached email in place of its .eml or .msg file',
	},
];
