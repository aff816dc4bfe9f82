import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { choiceField, textField } from '../nodes/shared/parameters/plainFields';

/**
 * Nobody creates one of these. n8n lays out a form in the order of the types that it extends, so
 * this is what puts Provider above the OAuth2 fields that depend on it.
 */
// eslint-disable-next-line @n8n/community-nodes/credential-test-required -- no node uses it
export class MailroomAccountApi implements ICredentialType {
	name = 'mailroomAccountApi';

	displayName = 'Mailroom Account API';

	hidden = true;

	icon: Icon = { light: 'file:../icons/mailroom.svg', dark: 'file:../icons/mailroom.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-mailroom';

	properties: INodeProperties[] = [
		choiceField('provider', 'Provider', {
			noDataExpression: true,
			options: [
				{ name: 'Microsoft', value: 'microsoft', description: 'Microsoft 365 and Outlook.com' },
				{ name: 'Google', value: 'google', description: 'Gmail and Google Workspace' },
				{ name: 'Custom', value: 'custom' },
			],
			description: 'Microsoft and Google supply the URLs, the scope and the mail servers',
		}),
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
}
