import type { INodeProperties } from 'n8n-workflow';

import { afterReceiveFields, outputField } from '../../../shared/emailItem/fields';
import { filtersFieldWith, IMAP_FILTER } from '../../../shared/emailItem/filterFields';
import { receiveOptions } from '../../../shared/emailItem/optionFields';
import { optionsField } from '../../../shared/parameters/fields';
import { mailboxFolderFields } from '../../../shared/parameters/folderField';

const FLAGS = 'Flags (Seen, Answered, Flagged, Draft, Deleted) or keywords, separated by commas';

/** The filters that Get Many and Wait have beyond the trigger's. */
const searchFilters: INodeProperties[] = [
	{
		displayName: 'Body Text',
		name: 'body',
		type: 'string',
		default: '',
		placeholder: 'e.g. order 1042',
		description:
			'Text that the server finds in the body. Gmail and Exchange find whole words only.',
		...IMAP_FILTER,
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
];

const orderField: INodeProperties = {
	displayName: 'Order',
	name: 'order',
	type: 'options',
	default: 'oldest',
	description: 'By arrival in the mailbox',
	options: [
		{ name: 'Oldest First', value: 'oldest' },
		{ name: 'Newest First', value: 'newest' },
	],
};

const headersOnlyOption: INodeProperties = {
	displayName: 'Headers Only',
	name: 'headersOnly',
	type: 'boolean',
	default: false,
	description: 'Whether to list emails without downloading their bodies and attachments',
};

/** The fields of Get Many and Wait, which differ only in their `limits`. */
export function receivingFields(limits: INodeProperties[]): INodeProperties[] {
	return [
		...mailboxFolderFields(),
		...limits,
		orderField,
		...afterReceiveFields('afterReceive', 'After Receiving'),
		outputField,
		filtersFieldWith(searchFilters),
		optionsField([...receiveOptions, headersOnlyOption]),
	];
}
