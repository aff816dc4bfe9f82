import type { INodeProperties } from 'n8n-workflow';

import { traceOption } from '../../shared/account/connectionContext';
import { charsetChoices } from '../../shared/parameters/fields';

/** Shown for Test Connection too, as the editor forgets an option that it hides. */
export const lastingOptions: INodeProperties[] = [
	{
		displayName: 'Dry Run',
		name: 'dryRun',
		type: 'boolean',
		// The value with which it is added. n8n stores an added option even at its default.
		default: true,
		description:
			'Whether to check everything and output a preview and an .eml file of each email, without sending',
	},
	{
		displayName: 'Test Recipient',
		name: 'testRecipient',
		type: 'string',
		default: '',
		placeholder: 'e.g. me@example.com',
		description:
			'Every email goes to this address alone, and names its real recipients in the subject',
	},
	traceOption,
];

/** For the operations that write an email. */
export const composingOptions: INodeProperties[] = [
	{
		displayName: 'Attachment Directory',
		name: 'attachmentDirectory',
		type: 'string',
		default: '',
		placeholder: 'e.g. /home/node/.n8n-files/invoices',
		description: 'The only directory from which files may be attached by their path',
	},
	{
		displayName: 'Calendar Invitation',
		name: 'calendar',
		type: 'string',
		typeOptions: { rows: 4 },
		default: '',
		placeholder: 'e.g. BEGIN:VCALENDAR ...',
		description: 'An event as iCalendar text, which mail programs show with Accept and Decline',
	},
	{
		displayName: 'Encoding',
		name: 'encoding',
		type: 'options',
		default: 'UTF-8',
		allowArbitraryValues: true,
		description:
			'The charset of the message and the headers. For any other, switch to Expression and type its name, such as KOI8-R or MS932.',
		options: charsetChoices,
	},
];

/** For every operation that sends. */
export const sendingOptions: INodeProperties[] = [
	{
		displayName: 'Bounce Address',
		name: 'bounceAddress',
		type: 'string',
		default: '',
		placeholder: 'e.g. bounces@example.com',
		description: 'Where delivery reports go, in place of the sender',
	},
	{
		displayName: 'Connections',
		name: 'connections',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: 20 },
		default: 3,
		description: 'The most that are open at a time. With 1, emails leave in input order.',
	},
	{
		displayName: 'Delivery Receipt',
		name: 'deliveryReceipt',
		type: 'boolean',
		default: false,
		description: 'Whether to ask the server for a report when the email is delivered (DSN)',
	},
	{
		displayName: 'Header List',
		name: 'headerList',
		type: 'string',
		default: '',
		placeholder: 'e.g. X-Order-Number, X-Campaign',
		description: "Headers whose values come from the item's fields of the same names",
	},
	{
		displayName: 'Idempotency Key',
		name: 'idempotencyKey',
		type: 'string',
		default: '',
		placeholder: 'e.g. invoice-{{ $json.number }}',
		description:
			'An email whose key this node has sent in the last 30 days is not sent again, even after a crash. Use an expression that differs for each email. Outside the editor, Reply and Forward have a key by default.',
	},
	{
		displayName: 'Priority',
		name: 'priority',
		type: 'options',
		default: 'normal',
		options: [
			{ name: 'High', value: 'high' },
			{ name: 'Normal', value: 'normal' },
			{ name: 'Low', value: 'low' },
		],
	},
	{
		displayName: 'Rate per Minute',
		name: 'ratePerMinute',
		type: 'number',
		typeOptions: { minValue: 0 },
		default: 0,
		description: "The most emails to send in a minute. 0 means the provider's own limit, or none.",
	},
	{
		displayName: 'Read Receipt',
		name: 'readReceipt',
		type: 'boolean',
		default: false,
		description: "Whether to ask the recipient's mail program to confirm that the email was opened",
	},
	{
		displayName: 'Send Again',
		name: 'sendAgain',
		type: 'boolean',
		default: false,
		description:
			'Whether the editor repeats emails that it holds back after a run that failed, was stopped or skipped an email',
	},
	{
		displayName: 'Skip Unsendable',
		name: 'skipUnsendable',
		type: 'boolean',
		default: false,
		description:
			"Whether to go on when an email is invalid or refused, and tell so in its item's status. A connection fault still stops the node.",
	},
	{
		displayName: 'Unsubscribe URL',
		name: 'unsubscribeUrl',
		type: 'string',
		default: '',
		placeholder: 'e.g. https://example.com/unsubscribe/42',
		description: 'Adds one-click unsubscribe. The address must take a POST request.',
	},
];

export const allowReceivedOption: INodeProperties = {
	displayName: 'Allow Received Emails',
	name: 'allowReceived',
	type: 'boolean',
	default: false,
	description:
		'Whether a received email may be sent on as it is, to the recipients that its author chose',
};
