import type { INodeProperties } from 'n8n-workflow';

import { byLabel, dateField } from '../parameters/fields';

/** Not hidden on POP3 but refused: n8n drops a hidden value, and more mail would then be deleted. */
const IMAP_FILTER = { hint: 'IMAP only' };

const PARTY =
	'A whole address, a domain such as @example.com, or part of a name or address. Separate several with semicolons. A name with a comma needs quotation marks.';
const FLAGS =
	'Flags (Read, Unread, Answered, Flagged, Draft, Deleted) or keywords, separated by commas';

const filters: INodeProperties[] = [
	{
		displayName: 'From',
		name: 'from',
		type: 'string',
		default: '',
		placeholder: 'e.g. billing@example.com',
		description: PARTY,
	},
	{
		displayName: 'Kind',
		name: 'kind',
		type: 'multiOptions',
		default: [],
		description: 'The kinds of email to take. Emails are downloaded to tell their kind.',
		options: [
			{ name: 'Auto-Reply', value: 'autoReply' },
			{ name: 'Bounce', value: 'bounce' },
			{ name: 'Calendar Invitation', value: 'calendar' },
			{ name: 'Complaint', value: 'complaint' },
			{ name: 'Mailing List', value: 'list' },
			{ name: 'Notification', value: 'notification' },
			{ name: 'Ordinary Email', value: 'message' },
			{ name: 'Read Receipt', value: 'readReceipt' },
		],
	},
	dateField('before', 'Received Before', 'Only emails that the server received before this time'),
	dateField(
		'since',
		'Received Since',
		'Only emails that the server received at or after this time',
	),
	{
		displayName: 'Status',
		name: 'status',
		type: 'options',
		default: 'all',
		...IMAP_FILTER,
		options: [
			{ name: 'All', value: 'all' },
			{ name: 'Unread', value: 'unread' },
			{ name: 'Read', value: 'read' },
			{
				name: 'Recent',
				value: 'recent',
				description: 'Not yet shown to any mail program. Gmail and some others lack this.',
			},
		],
	},
	{
		displayName: 'Subject',
		name: 'subject',
		type: 'string',
		default: '',
		placeholder: 'e.g. Invoice',
		description: 'Part of the subject, in any case',
	},
	{
		displayName: 'To',
		name: 'to',
		type: 'string',
		default: '',
		placeholder: 'e.g. support@example.com',
		description: PARTY,
	},
	{
		displayName: 'Body Text',
		name: 'body',
		type: 'string',
		default: '',
		placeholder: 'e.g. order 1042',
		description: 'Part of the body, in any case. Emails are downloaded to search it.',
	},
	{
		displayName: 'Gmail Search',
		name: 'gmailSearch',
		type: 'string',
		default: '',
		placeholder: 'e.g. has:attachment label:invoices',
		description: "A search as in Gmail's search box. Other servers refuse it.",
		...IMAP_FILTER,
	},
	{
		displayName: 'Headers',
		name: 'headers',
		type: 'fixedCollection',
		placeholder: 'Add header',
		default: {},
		typeOptions: { multipleValues: true },
		options: [
			{
				displayName: 'Header',
				name: 'header',
				values: [
					{
						displayName: 'Name',
						name: 'name',
						type: 'string',
						default: '',
						placeholder: 'e.g. In-Reply-To',
					},
					{
						displayName: 'Contains',
						name: 'value',
						type: 'string',
						default: '',
						description: 'Part of the value, in any case. If empty, the header only has to exist.',
					},
				],
			},
		],
	},
	{
		displayName: 'Max Size (KB)',
		name: 'maxSizeKb',
		type: 'number',
		default: 0,
		typeOptions: { minValue: 0 },
		description: 'Only emails of at most this size. 0 is no limit.',
	},
	{
		displayName: 'Min Size (KB)',
		name: 'minSizeKb',
		type: 'number',
		default: 0,
		typeOptions: { minValue: 0 },
		description: 'Only emails of at least this size',
	},
	{
		displayName: 'With Flags',
		name: 'withFlags',
		type: 'string',
		default: '',
		placeholder: 'e.g. Flagged',
		description: `${FLAGS}. An email must have them all.`,
		...IMAP_FILTER,
	},
	{
		displayName: 'Without Flags',
		name: 'withoutFlags',
		type: 'string',
		default: '',
		placeholder: 'e.g. Answered, $Processed',
		description: `${FLAGS}. An email must have none of them.`,
		...IMAP_FILTER,
	},
	{
		displayName: 'Sender Check',
		name: 'senderCheck',
		type: 'options',
		default: 'any',
		description: 'What your mail server found when it checked the From address (SPF, DKIM, DMARC)',
		options: [
			{ name: 'Any', value: 'any' },
			{
				name: 'Not Failed',
				value: 'notFailed',
				description: 'Leaves out emails that the server found to be forged',
			},
			{
				name: 'Passed',
				value: 'passed',
				description: "Only emails that are proven to come from the sender's domain",
			},
		],
	},
];

export const filtersField: INodeProperties = {
	displayName: 'Filters',
	name: 'filters',
	type: 'collection',
	placeholder: 'Add filter',
	default: {},
	options: byLabel(filters),
};
