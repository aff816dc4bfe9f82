import type { INodeProperties } from 'n8n-workflow';

import { textField } from '../nodes/shared/parameters/plainFields';

export const oAuth2AccountFields: INodeProperties[] = [
	{
		displayName: 'Provider',
		name: 'provider',
		type: 'options',
		noDataExpression: true,
		options: [
			{ name: 'Microsoft', value: 'microsoft', description: 'Microsoft 365 and Outlook.com' },
			{ name: 'Google', value: 'google', description: 'Gmail and Google Workspace' },
			{ name: 'Custom', value: 'custom' },
		],
		default: 'microsoft',
		description: 'Microsoft and Google supply the URLs, the scope and the mail servers',
	},
	textField('tenant', 'Tenant', {
		noDataExpression: true,
		default: 'common',
		hint: 'The Directory (tenant) ID. "common" suits only a multi-tenant app, and "consumers" one for Outlook.com alone.',
		displayOptions: { show: { provider: ['microsoft'] } },
	}),
	textField('user', 'Email Address', {
		placeholder: 'e.g. name@example.com',
		description: 'The mailbox to use. It may be a shared mailbox that the user or app can open.',
		required: true,
	}),
	textField('smtpUser', 'SMTP User', {
		placeholder: 'e.g. name@example.com',
		hint: 'Only to send from a shared mailbox: the address of the person who connects',
		displayOptions: { hide: { provider: ['google'] } },
	}),
];
