import { runInNewContext } from 'node:vm';
import { NodeHelpers } from 'n8n-workflow';

import { MailroomOAuth2Api } from '../../../../credentials/MailroomOAuth2Api.credentials';
import { readMailboxAccount, readSmtpAccount } from '../../../../nodes/shared/account/readAccount';

function hostWith(data: object, protocol?: string): any {
	return {
		getNode: () => ({ parameters: { authentication: 'oAuth2', protocol } }),
		getCredentials: async () => ({ user: 'name@example.test', tenant: 'common', ...data }),
	};
}

test.each([
	[{ provider: 'google' }, 'imap.gmail.com', 'pop.gmail.com', 'smtp.gmail.com'],
	[
		{ provider: 'microsoft' },
		'outlook.office365.com',
		'outlook.office365.com',
		'smtp.office365.com',
	],
])('%j supplies the servers', async (data, imap, pop3, smtp) => {
	expect(await readMailboxAccount(hostWith(data))).toMatchObject({ protocol: 'imap', host: imap });
	expect(await readMailboxAccount(hostWith(data, 'pop3'))).toMatchObject({ host: pop3, port: 995 });
	expect(await readSmtpAccount(hostWith(data))).toMatchObject({ host: smtp, filesSentMail: true });
});

test.each([
	[{ user: 'name@Hotmail.co.uk' }, 'smtp-mail.outlook.com'],
	[{ user: 'name@outlook.jp' }, 'smtp-mail.outlook.com'],
	[{ tenant: 'consumers' }, 'smtp-mail.outlook.com'],
	[{ user: 'name@live.example.test' }, 'smtp.office365.com'],
])('Microsoft with %j sends through %s', async (data, host) => {
	expect(await readSmtpAccount(hostWith({ provider: 'microsoft', ...data }))).toMatchObject({
		host,
	});
});

test.each([
	[{ provider: 'custom', imapHost: 'a.test', imapSecurity: 'none' }, 'only over TLS'],
	[{ provider: 'custom', smtpHost: 'a.test' }, 'IMAP Host is empty'],
	[{ provider: 'microsoft', grantType: 'clientCredentials' }, 'Tenant must name'],
	[{ provider: 'google', grantType: 'clientCredentials' }, 'Google does not offer'],
	[{ provider: 'google', user: 'a\x01auth=b' }, 'control character'],
	[{ provider: 'microsoft', sendOnly: true }, 'Send Only is on'],
	[{ provider: 'other' }, 'Provider is not known'],
])('%j is refused', async (data, message) => {
	await expect(readMailboxAccount(hostWith(data))).rejects.toThrow(message);
});

test.each([
	['accessTokenUrl', { provider: 'google' }, 'https://oauth2.googleapis.com/token'],
	[
		'accessTokenUrl',
		{ provider: 'microsoft', tenant: 'example.test' },
		'https://login.microsoftonline.com/example.test/oauth2/v2.0/token',
	],
	['accessTokenUrl', { provider: 'custom' }, ''],
	[
		'scope',
		{ provider: 'microsoft', sendOnly: true },
		'offline_access https://outlook.office.com/SMTP.Send',
	],
	[
		'scope',
		{ provider: 'microsoft', grantType: 'clientCredentials' },
		'https://outlook.office365.com/.default',
	],
])('the default of %s with %j is %j', (name, $self, value) => {
	const field = new MailroomOAuth2Api().properties.find((property) => property.name === name);
	expect(runInNewContext(String(field?.default).slice(3, -2), { $self })).toBe(value);
});

test.each([
	['microsoft', false],
	['google', false],
	['custom', true],
])("with %s, n8n's own fields have values, and are on the form: %s", (provider, shown) => {
	const { properties } = new MailroomOAuth2Api();
	const inEditor = JSON.parse(JSON.stringify(properties));
	const form = { ...Object.fromEntries(inEditor.map((p) => [p.name, p.default])), provider };
	const saved = NodeHelpers.getNodeParameters(inEditor, form, false, false, null, null);
	const loaded = NodeHelpers.getNodeParameters(properties, saved, true, false, null, null);
	expect(form).toMatchObject({ authUrl: '', accessTokenUrl: '', scope: '' });
	for (const name of ['authUrl', 'accessTokenUrl', 'scope', 'authentication']) {
		const index = properties.findIndex((property) => property.name === name);
		expect(NodeHelpers.displayParameter(form, inEditor[index], null, null)).toBe(shown);
		expect(loaded?.[name]).toBe(properties[index].default);
	}
});

test('a shared mailbox is read under its own address, and sent from under SMTP User', async () => {
	const host = hostWith({ provider: 'microsoft', smtpUser: ' person@example.test ' });
	expect((await readMailboxAccount(host)).login.user).toBe('name@example.test');
	expect((await readSmtpAccount(host)).login).toMatchObject({ user: 'person@example.test' });
});

test.each([
	['microsoft', true],
	['google', false],
])('with %s the form offers a Grant Type: %s', (provider, shown) => {
	const inEditor = JSON.parse(JSON.stringify(new MailroomOAuth2Api().properties));
	const field = inEditor.find(({ name }) => name === 'grantType');
	expect(NodeHelpers.displayParameter({ provider }, field, null, null)).toBe(shown);
});

test('Allowed Recipients holds for OAuth2 too', async () => {
	const data = { provider: 'google', allowedRecipients: '@Example.test' };
	expect((await readSmtpAccount(hostWith(data))).allowedRecipients).toEqual(['@example.test']);
});
