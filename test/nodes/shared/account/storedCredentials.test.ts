import { runInNewContext } from 'node:vm';
import { NodeHelpers } from 'n8n-workflow';
import type { ICredentialType, INodeParameters } from 'n8n-workflow';

import { MailroomOAuth2Api } from '../../../../credentials/MailroomOAuth2Api.credentials';
import { MailroomSmtpApi } from '../../../../credentials/MailroomSmtpApi.credentials';
import { smtpAccount } from '../../../../nodes/shared/account/readAccount';

/** n8n stores no defaults and drops hidden fields, so a change of either changes users' credentials. */
function opened({ properties }: ICredentialType, stored: INodeParameters): any {
	const $self = NodeHelpers.getNodeParameters(properties, stored, true, false, null, null)!;
	const resolve = (value: unknown) =>
		String(value).startsWith('={{')
			? runInNewContext(String(value).slice(3, -2), { $self })
			: value;
	return Object.fromEntries(Object.entries($self).map(([name, value]) => [name, resolve(value)]));
}

const microsoft = (tenant: string) => ({
	provider: 'microsoft',
	authUrl: `https://login.microsoftonline.com/${tenant}/oauth2/v2.0/authorize?prompt=select_account`,
	accessTokenUrl: `https://login.microsoftonline.com/${tenant}/oauth2/v2.0/token`,
	scope:
		'offline_access https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/POP.AccessAsUser.All https://outlook.office.com/SMTP.Send',
});
const google = {
	authUrl: 'https://accounts.google.com/o/oauth2/v2/auth?access_type=offline&prompt=consent',
	accessTokenUrl: 'https://oauth2.googleapis.com/token',
	scope: 'https://mail.google.com/',
};
const custom = { provider: 'custom', accessTokenUrl: 'https://id.example.test/token' };
const browser = { authUrl: 'https://id.example.test/auth', authQueryParameters: 'a=b' };

test.each([
	[{}, microsoft('common')],
	[{ grantType: 'pkce', tenant: 'consumers' }, microsoft('consumers')],
	[
		{ grantType: 'clientCredentials', tenant: 'example.test' },
		{ ...microsoft('example.test'), scope: 'https://outlook.office365.com/.default' },
	],
	[{ provider: 'google' }, google],
	[{ provider: 'google', grantType: 'pkce' }, google],
	[
		{ ...custom, ...browser, imapHost: 'a.test' },
		{ scope: '', imapPort: 993, imapSecurity: 'tls' },
	],
	[{ ...custom, ...browser, grantType: 'pkce', scope: 'mail', authentication: 'header' }, {}],
	[
		{ ...custom, grantType: 'clientCredentials' },
		{ authUrl: '', scope: '' },
	],
])('the OAuth2 credential %j keeps its values', (stored, implied) => {
	expect(opened(new MailroomOAuth2Api(), { user: 'a@example.test', ...stored })).toMatchObject({
		user: 'a@example.test',
		grantType: 'authorizationCode',
		authentication: 'body',
		...implied,
		...stored,
	});
});

const signIn = { user: 'shop', password: 'secret' };
const login = { type: 'password', ...signIn };
const host = 'mail.example.test';

test.each([
	[
		{ host, ...signIn },
		{ host, port: 465, security: 'tls', login },
	],
	[
		{ host, login: 'none' },
		{ host, login: { type: 'none' } },
	],
	[
		{ host, login: 'popBeforeSmtp', ...signIn },
		{ login: { type: 'popBeforeSmtp', pop3: { host, port: 110, security: 'starttls', login } } },
	],
	[
		{ provider: 'gmail', ...signIn },
		{ host: 'smtp.gmail.com', port: 465, login },
	],
	[
		{ provider: 'icloud', login: 'password', ...signIn },
		{ host: 'smtp.mail.me.com', login },
	],
	[
		{ provider: 'yahoo', login: 'popBeforeSmtp', ...signIn },
		{ host: 'smtp.mail.yahoo.com', login: { type: 'popBeforeSmtp' } },
	],
])('the SMTP credential %j gives its account', (stored, account) => {
	expect(smtpAccount(opened(new MailroomSmtpApi(), stored))).toMatchObject(account);
});
