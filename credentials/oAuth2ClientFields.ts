import type { INodeProperties } from 'n8n-workflow';

import { customOnly } from './serverFields';

const MICROSOFT_SCOPES = ['IMAP.AccessAsUser.All', 'POP.AccessAsUser.All', 'SMTP.Send']
	.map((permission) => `https://outlook.office.com/${permission}`)
	.join(' ');

function microsoftUrl(path: string): string {
	return `'https://login.microsoftonline.com/' + ($self.tenant.trim() || 'common') + '/oauth2/v2.0/${path}'`;
}

/**
 * n8n keeps one field of each name and drops the value of one that is not shown. So these stay on
 * the form for every provider, and their default is an expression that follows Provider.
 */
function followsProvider(
	microsoft: string,
	google: string,
): Pick<INodeProperties, 'type' | 'default' | 'hint'> {
	return {
		type: 'string',
		default: `={{ $self.provider === 'microsoft' ? ${microsoft} : $self.provider === 'google' ? '${google}' : '' }}`,
		hint: 'Leave as it is for Microsoft and Google. Replace it for a custom provider.',
	};
}

/** These take the places of the fields of the same names in n8n's `oAuth2Api`. */
export const oAuth2ClientFields: INodeProperties[] = [
	{
		displayName: 'Grant Type',
		name: 'grantType',
		type: 'options',
		options: [
			{ name: 'Authorization Code', value: 'authorizationCode', description: 'A person signs in' },
			{
				name: 'Client Credentials',
				value: 'clientCredentials',
				description: 'App-only: the app signs in as itself. Not for Google or Outlook.com.',
			},
			{ name: 'PKCE', value: 'pkce', description: 'A person signs in, with a proof key' },
		],
		default: 'authorizationCode',
	},
	{
		displayName: 'Authorization URL',
		name: 'authUrl',
		...followsProvider(
			microsoftUrl('authorize?prompt=select_account'),
			// Without both parameters Google gives no refresh token, or one only the first time.
			'https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent',
		),
		required: true,
		displayOptions: { show: { grantType: ['authorizationCode', 'pkce'] } },
	},
	{
		displayName: 'Access Token URL',
		name: 'accessTokenUrl',
		...followsProvider(microsoftUrl('token'), 'https://oauth2.googleapis.com/token'),
		required: true,
	},
	{
		displayName: 'Scope',
		name: 'scope',
		...followsProvider(
			`($self.grantType === 'clientCredentials' ? 'https://outlook.office365.com/.default' : 'offline_access ${MICROSOFT_SCOPES}')`,
			'https://mail.google.com/',
		),
	},
	{
		displayName: 'Auth URI Query Parameters',
		name: 'authQueryParameters',
		type: 'string',
		default: '',
		placeholder: 'e.g. access_type=offline',
		displayOptions: { show: { ...customOnly.show, grantType: ['authorizationCode', 'pkce'] } },
	},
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
];
