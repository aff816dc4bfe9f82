import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import type { Protocol } from '../nodes/mail/transport/account';
import { dkimFields } from './dkimFields';
import { oAuth2ClientFields } from './oAuth2ClientFields';
import { addressFields, caCertificateField, encryptedChoices } from './serverFields';

function customServerFields(protocol: Protocol): INodeProperties[] {
	const [host, port, security] = addressFields(protocol);
	return [
		{ ...host, required: false, hint: 'Leave empty if you do not use this protocol' },
		port,
		{ ...security, options: encryptedChoices },
	].map((field) => ({
		...field,
		displayName: `${protocol.toUpperCase()} ${field.displayName}`,
		name: `${protocol}${field.displayName}`,
	}));
}

export class MailroomOAuth2Api implements ICredentialType {
	name = 'mailroomOAuth2Api';

	displayName = 'Mailroom OAuth2 API';

	extends = ['oAuth2Api'];

	icon: Icon = { light: 'file:../icons/mailroom.svg', dark: 'file:../icons/mailroom.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-mailroom';

	properties: INodeProperties[] = [
		...oAuth2ClientFields,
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
		{
			displayName: 'Tenant',
			name: 'tenant',
			type: 'string',
			noDataExpression: true,
			default: 'common',
			hint: 'The Directory (tenant) ID. "common" suits only a multi-tenant app, and "consumers" one for Outlook.com alone.',
			displayOptions: { show: { provider: ['microsoft'] } },
		},
		{
			displayName: 'Email Address',
			name: 'user',
			type: 'string',
			default: '',
			placeholder: 'e.g. name@example.com',
			description: 'The mailbox to use. It may be a shared mailbox that the user or app can open.',
			required: true,
		},
		...customServerFields('imap'),
		...customServerFields('pop3'),
		...customServerFields('smtp'),
		caCertificateField,
		...dkimFields,
	];
}
