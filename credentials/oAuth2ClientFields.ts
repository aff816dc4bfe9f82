import type { INodeProperties } from 'n8n-workflow';

import { choiceField, switchField, textField } from '../nodes/shared/parameters/plainFields';
import { customOnly } from './fields';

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

/** A field that Microsoft and Google supply, and that only Custom shows. `microsoft` is an expression. */
function byProvider(field: INodeProperties, microsoft: string, google: string): INodeProperties {
	const supplied = `={{ $self.provider === 'microsoft' ? ${microsoft} : $self.provider === 'google' ? '${google}' : '' }}`;
	const onServer = textField(field.name, field.displayName, { default: supplied });
	return shownAs(onServer, { displayOptions: customOnly, ...field });
}

/** Where n8n's `oAuth2Api` has a field of the same name, ours takes its place. */
export const oAuth2ClientFields: INodeProperties[] = [
	shownAs(
		choiceField('grantType', 'Grant Type', {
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
		}),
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
	byProvider(
		textField('authUrl', 'Authorization URL', {
			placeholder: 'e.g. https://login.example.com/authorize',
			required: true,
			displayOptions: { ...customOnly, hide: { grantType: ['clientCredentials'] } },
		}),
		microsoftUrl('authorize?prompt=select_account'),
		// Without both parameters Google gives no refresh token, or one only the first time.
		'https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent',
	),
	byProvider(
		textField('accessTokenUrl', 'Access Token URL', {
			placeholder: 'e.g. https://login.example.com/token',
			required: true,
		}),
		microsoftUrl('token'),
		'https://oauth2.googleapis.com/token',
	),
	byProvider(
		textField('scope', 'Scope'),
		`($self.grantType === 'clientCredentials' ? 'https://outlook.office365.com/.default' : $self.sendOnly ? ${microsoftScope('SMTP.Send')} : ${microsoftScope('IMAP.AccessAsUser.All', 'POP.AccessAsUser.All', 'SMTP.Send')})`,
		'https://mail.google.com/',
	),
	textField('authQueryParameters', 'Auth URI Query Parameters', {
		placeholder: 'e.g. access_type=offline',
		displayOptions: { show: { ...customOnly.show, grantType: ['authorizationCode', 'pkce'] } },
	}),
	shownAs(
		choiceField('authentication', 'Authentication', {
			options: [
				{ name: 'Body', value: 'body' },
				{ name: 'Header', value: 'header' },
			],
			description: 'Where the client ID and secret go in a request to the token server',
		}),
		{ displayOptions: customOnly },
	),
];
