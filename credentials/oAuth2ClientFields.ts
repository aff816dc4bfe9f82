import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { customOnly } from './serverFields';

const MICROSOFT_SCOPES = ['IMAP.AccessAsUser.All', 'POP.AccessAsUser.All', 'SMTP.Send']
	.map((permission) => `https://outlook.office.com/${permission}`)
	.join(' ');

function microsoftUrl(path: string): string {
	return `'https://login.microsoftonline.com/' + ($self.tenant.trim() || 'common') + '/oauth2/v2.0/${path}'`;
}

/**
 * n8n drops the value of a field that is not shown, and an extending credential cannot declare a
 * name twice. Yet the URLs must be off the form for Microsoft and Google, and still have values.
 * A `show` rule passes at once when it meets an expression, and only the server unwraps the default
 * of a resource locator, so only the server finds one here. The editor goes on to the next rule.
 */
const serverSwitch: INodeProperties = {
	displayName: 'Server Switch',
	name: 'serverSwitch',
	type: 'resourceLocator',
	default: { mode: 'id', value: '=' },
	displayOptions: { show: { provider: [] } },
};

const keptButShownForCustom: IDisplayOptions = {
	show: { serverSwitch: [{ _cnd: { exists: true } }], ...customOnly.show },
};

/** The editor knows no `$self`, and so shows the last text under the field. */
function followsProvider(
	microsoft: string,
	google: string,
): Pick<INodeProperties, 'type' | 'default' | 'displayOptions'> {
	return {
		type: 'string',
		default: `={{ $self.provider === 'microsoft' ? ${microsoft} : $self.provider === 'google' ? '${google}' : $self.provider ? '' : "Replace this with your server's value" }}`,
		displayOptions: keptButShownForCustom,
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
		displayOptions: { ...keptButShownForCustom, hide: { grantType: ['clientCredentials'] } },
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
		displayOptions: keptButShownForCustom,
	},
	serverSwitch,
];
