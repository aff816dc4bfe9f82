import type { INodeProperties } from 'n8n-workflow';

import { charsetChoices } from '../../shared/parameters/fields';
import {
	choiceField,
	numberField,
	switchField,
	textField,
} from '../../shared/parameters/plainFields';

const notForDrafts = { hide: { '/saveTo': ['drafts'] } };

/** Shown for Test Connection too, as the editor forgets an option that it hides. */
export const lastingOptions: INodeProperties[] = [
	switchField('dryRun', 'Dry Run', {
		// The value with which it is added. n8n stores an added option even at its default.
		default: true,
		description: 'Whether to check and preview each email, and send nothing',
	}),
	textField('testRecipient', 'Test Recipient', {
		placeholder: 'e.g. me@example.com',
		description: 'Every email goes to this address in place of its recipients',
	}),
];

/** For the operations that write an email. */
export const composingOptions: INodeProperties[] = [
	textField('attachmentDirectory', 'Attachment Directory', {
		placeholder: 'e.g. /home/node/.n8n-files/invoices',
		description: 'The only directory from which files may be attached by their path',
	}),
	textField('calendar', 'Calendar Invitation', {
		typeOptions: { rows: 4 },
		placeholder: 'e.g. BEGIN:VCALENDAR ...',
		description: 'An event as iCalendar text, which mail programs show with Accept and Decline',
	}),
	choiceField('encoding', 'Encoding', {
		default: 'UTF-8',
		allowArbitraryValues: true,
		description: 'For another charset, such as KOI8-R, switch to Expression and type its name',
		options: charsetChoices,
	}),
];

/** For every operation that sends. */
export const sendingOptions: INodeProperties[] = [
	switchField('skipUnsendable', 'Skip Unsendable', {
		description: 'Whether to go on when an email is invalid or refused. Its status then says so.',
	}),
	textField('idempotencyKey', 'Idempotency Key', {
		placeholder: 'e.g. invoice-{{ $json.number }}',
		description:
			'What makes the email unique. A key that was sent within 30 days is not sent again.',
	}),
	numberField('ratePerMinute', 'Rate per Minute', {
		description: "The most emails to send in a minute. 0 means the provider's own limit, or none.",
	}),
	switchField('sendAgain', 'Send Again', {
		description: 'Whether the editor repeats what went in a run that failed, stopped or skipped',
	}),
	textField('unsubscribeUrl', 'Unsubscribe URL', {
		placeholder: 'e.g. https://example.com/unsubscribe/42',
		description: 'Adds one-click unsubscribe. The address must take a POST request.',
	}),
	choiceField('priority', 'Priority', {
		default: 'normal',
		options: [
			{ name: 'High', value: 'high' },
			{ name: 'Normal', value: 'normal' },
			{ name: 'Low', value: 'low' },
		],
	}),
	switchField('readReceipt', 'Read Receipt', {
		description: "Whether to ask the recipient's mail program to confirm that the email was opened",
	}),
	switchField('deliveryReceipt', 'Delivery Receipt', {
		displayOptions: notForDrafts,
		description: 'Whether to ask the server for a report when the email is delivered (DSN)',
	}),
	textField('bounceAddress', 'Bounce Address', {
		placeholder: 'e.g. bounces@example.com',
		description: 'Where delivery reports go, in place of the sender',
	}),
	textField('headerList', 'Header List', {
		placeholder: 'e.g. X-Order-Number, X-Campaign',
		description: "Headers whose values come from the item's fields of the same names",
	}),
	numberField('connections', 'Connections', {
		displayOptions: notForDrafts,
		typeOptions: { minValue: 1, maxValue: 20 },
		default: 3,
		description: 'The most that are open at a time. With 1, emails leave in input order.',
	}),
];

export const allowReceivedOption = switchField('allowReceived', 'Allow Received Emails', {
	description: 'Whether a received email may go as it is, to the recipients its author chose',
});
