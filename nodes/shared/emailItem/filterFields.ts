import type { INodeProperties } from 'n8n-workflow';

import { dateField } from '../parameters/fields';
import { choiceField, numberField, textField } from '../parameters/plainFields';

/** Not hidden on POP3 but refused: n8n drops a hidden value, and more mail would then be deleted. */
const IMAP_FILTER = { hint: 'IMAP only' };

const PARTY =
	'An address, a domain such as @example.com, or part of a name. Separate several with semicolons.';
const FLAGS = 'Read, Unread, Answered, Flagged, Draft, Deleted or keywords, separated by commas';

/** The common ones come first. */
const filters: INodeProperties[] = [
	textField('from', 'From', { placeholder: 'e.g. billing@example.com', description: PARTY }),
	textField('subject', 'Subject', {
		placeholder: 'e.g. Invoice',
		description: 'Part of the subject, in any case',
	}),
	choiceField('status', 'Status', {
		...IMAP_FILTER,
		options: [
			{ name: 'All', value: 'all' },
			{ name: 'Unread', value: 'unread' },
			{ name: 'Read', value: 'read' },
			{ name: 'Recent', value: 'recent', description: 'New to all mail programs. Not on Gmail.' },
		],
	}),
	dateField('since', 'Received Since', 'Only emails received at or after this time'),
	dateField('before', 'Received Before', 'Only emails received before this time'),
	textField('to', 'To', { placeholder: 'e.g. support@example.com', description: PARTY }),
	textField('notFrom', 'Not From', {
		placeholder: 'e.g. @example.com',
		description: `Senders to leave out. ${PARTY}`,
	}),
	textField('notSubject', 'Not Subject', {
		placeholder: 'e.g. Newsletter',
		description: 'Leaves out emails whose subject has this',
	}),
	textField('body', 'Body Text', {
		placeholder: 'e.g. order 1042',
		description: 'Part of the body. Emails are downloaded for this.',
	}),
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
			{ name: 'Reaction', value: 'reaction' },
			{ name: 'Read Receipt', value: 'readReceipt' },
		],
	},
	choiceField('senderCheck', 'Sender Check', {
		description: 'What your mail server found when it checked the From address (SPF, DKIM, DMARC)',
		options: [
			{ name: 'Any', value: 'any' },
			{ name: 'Not Failed', value: 'notFailed', description: 'Leaves out forged senders' },
			{ name: 'Passed', value: 'passed', description: "Proven to be from the sender's domain" },
		],
	}),
	textField('withFlags', 'With Flags', {
		placeholder: 'e.g. Flagged',
		description: `All of these: ${FLAGS}`,
		...IMAP_FILTER,
	}),
	textField('withoutFlags', 'Without Flags', {
		placeholder: 'e.g. Answered',
		description: `None of these: ${FLAGS}`,
		...IMAP_FILTER,
	}),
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
					textField('name', 'Name', { placeholder: 'e.g. In-Reply-To' }),
					textField('value', 'Contains', {
						placeholder: 'e.g. example.com',
						description: 'Part of the value. If empty, the header only has to exist.',
					}),
				],
			},
		],
	},
	numberField('minSizeKb', 'Min Size (KB)', { description: 'Only emails at least this big' }),
	numberField('maxSizeKb', 'Max Size (KB)', { description: '0 is no limit' }),
	textField('gmailSearch', 'Gmail Search', {
		placeholder: 'e.g. has:attachment',
		description: "As in Gmail's search box",
		hint: 'Gmail over IMAP only',
	}),
];

export const filtersField: INodeProperties = {
	displayName: 'Filters',
	name: 'filters',
	type: 'collection',
	placeholder: 'Add filter',
	default: {},
	options: filters,
};
