import type { INodeProperties } from 'n8n-workflow';

import { switchField, textField } from '../nodes/shared/parameters/plainFields';
import { customOnly } from './serverFields';

function microsoftScope(...permissions: string[]): string {
	const urls = permissions.map((permission) => `https://outlook.office.com/${permission}`);
	return `'offline_access ${urls.join(' ')}'`;
}

function microsoftUrl(path: string): string {
	return `'https://login.microsoftonline.com/' + ($self.tenant.trim() || 'common') + '/oauth2/v2.0/${path}'`;
}

/**
 * n8n drops the value of a field that is not shown, and an extending credential cannot declare a
 * name twice. Yet the URLs must have values for Microsoft and Google while they are off the form,
 * and start empty for Custom. The server reads the field itself, and the editor gets its JSON.
 */
function shownAs(field: INodeProperties, inEditor: Partial<INodeProperties>): INodeProperties {
	return Object.defineProperty({ ...field }, 'toJSON', {
		value: () => ({ ...field, ...inEditor }),
	});
}

function byProvider(microsoft: string, google: string): Pick<INodeProperties, 'type' | 'default'> {
	return {
		type: 'string',
		default: `={{ $self.provider === 'microsoft' ? ${microsoft} : $self.provider === 'google' ? '${google}' : '' }}`,
	};
}

const emptyForCustom = { default: '', displayOptions: customOnly };

/** Where n8n's `oAuth2Api` has a field of the same name, ours takes its place. */
export const oAuth2ClientFields: INodeProperties[] = [
	shownAs(
		{
			displayName: 'Grant Type',
			name: 'grantType',
			type: 'options',
			options: [
				{
					name: 'Authorization Code',
					value: 'authorizationCode',
					description: 'A person signs in',
				},
				{
					name: 'Client Credentials',
					value: 'clientCredentials',
					description: 'App-only: the app signs in as itself. Not for Outlook.com.',
				},
				{ name: 'PKCE', value: 'pkce', description: 'A person signs in, with a proof key' },
			],
			default: 'authorizationCode',
		},
		// With Google a person always signs in, so there is nothing to choose.
		{ displayOptions: { hide: { provider: ['google'] } } },
	),
	// The editor keeps a hidden field's value, and shows no connect button for this one.
	{
		displayName:
			'Google has no Client Credentials. To get the connect button back, choose the provider Microsoft, set Grant Type to Authorization Code, and choose Google again.',
		name: 'googleGrantNotice',
		type: 'notice',
		default: '',
		displayOptions: { show: { provider: ['google'], grantType: ['clientCredentials'] } },
	},
	switchField('sendOnly', 'Send Only', {
		noDataExpression: true,
		description:
			"Whether to ask only for permission to send. Reading a mailbox often needs an administrator's consent. After a change, connect the account again.",
		displayOptions: { show: { provider: ['microsoft'], grantType: ['authorizationCode', 'pkce'] } },
	}),
	shownAs(
		{
			displayName: 'Authorization URL',
			name: 'authUrl',
			...byProvider(
				microsoftUrl('authorize?prompt=select_account'),
				// Without both parameters Google gives no refresh token, or one only the first time.
				'https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent',
			),
		},
		{
			...emptyForCustom,
			placeholder: 'e.g. https://login.example.com/authorize',
			required: true,
			displayOptions: { ...customOnly, hide: { grantType: ['clientCredentials'] } },
		},
	),
	shownAs(
		{
			displayName: 'Access Token URL',
			name: 'accessTokenUrl',
			...byProvider(microsoftUrl('token'), 'https://oauth2.googleapis.com/token'),
		},
		{ ...emptyForCustom, placeholder: 'e.g. https://login.example.com/token', required: true },
	),
	shownAs(
		{
			displayName: 'Scope',
			name: 'scope',
			...byProvider(
				`($self.grantType === 'clientCredentials' ? 'https://outlook.office365.com/.default' : $self.sendOnly ? ${microsoftScope('SMTP.Send')} : ${microsoftScope('IMAP.AccessAsUser.All', 'POP.AccessAsUser.All', 'SMTP.Send')})`,
				'https://mail.google.com/',
			),
		},
		emptyForCustom,
	),
	textField('authQueryParameters', 'Auth URI Query Parameters', {
		placeholder: 'e.g. access_type=offline',
		displayOptions: { show: { ...customOnly.show, grantType: ['authorizationCode', 'pkce'] } },
	}),
	shownAs(
		{
			displayName: 'Authentication',
			name: 'authentication',
			type: 'options',
			options: [
				{ name: 'Body', value: 'body' },
				{ name: 'Header', value: 'header' },
			],
			default: 'body',
			description: 'Where the client ID and secret go in a request to the token server',
		},
		{ displayOptions: customOnly },
	),
];
