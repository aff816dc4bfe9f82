import type { INodeProperties } from 'n8n-workflow';

import { byLabel } from '../parameters/fields';

/** Not hidden on POP3 but refused: n8n drops a hidden value, and more mail would then be deleted. */
export const IMAP_FILTER = { hint: 'IMAP only' };

const PARTY = 'Part of a name or address, in any case. With several addresses, any one matches.';

const commonFilters: INodeProperties[] = [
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
			{ name: 'Ordinary Email', value: 'message' },
			{ name: 'Read Receipt', value: 'readReceipt' },
		],
	},
	{
		displayName: 'Received Before',
		name: 'before',
		type: 'dateTime',
		default: '',
		description:
			"Only emails that the server received before this time, in the workflow's time zone",
	},
	{
		displayName: 'Received Since',
		name: 'since',
		type: 'dateTime',
		default: '',
		description:
			"Only emails that the server received at or after this time, in the workflow's time zone",
	},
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
];

export function filtersFieldWith(further: INodeProperties[]): INodeProperties {
	return {
		displayName: 'Filters',
		name: 'filters',
		type: 'collection',
		placeholder: 'Add filter',
		default: {},
		options: byLabel([...commonFilters, ...further]),
	};
}

export const filtersField: INodeProperties = filtersFieldWith([]);
