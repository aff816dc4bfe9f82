import { freePort } from '../../support/freePort';
import { waitFor } from '../../support/waitFor';
import { leakedSecrets } from './leaks';
import { type OAuth2Stage, startOAuth2Stage } from './oAuth2Stage';

let stage: OAuth2Stage;

beforeAll(async () => {
	stage = await startOAuth2Stage();
});
afterAll(() => stage?.close());

const mail = (subject: string) => `Subject: ${subject}\r\n\r\nText\r\n`;
const row = (from: string, to: string) => ({ json: { from, to, subject: 'Sent', message: 'Hi' } });

test.each([
	['authorizationCode', 'body', 'authorization_code'],
	['pkce', 'header', 'authorization_code'],
	['clientCredentials', 'body', 'client_credentials'],
])('one %s token serves all three protocols', async (grantType, authentication, grant) => {
	const { user, app, node, connect } = await stage.account({ grantType, authentication });
	user.write([mail('Hello')]);
	await user.createFolder('Sent');
	if (grantType !== 'clientCredentials') await connect();

	for (const protocol of ['imap', 'pop3']) {
		const run = await stage.n8n.run([node('mailroom', { protocol })]);
		expect(run.json()).toMatchObject([{ subject: 'Hello' }]);
	}
	const sending = node('mailroomSend', { saveTo: 'sent' });
	const sent = await stage.n8n.run([sending], [row(user.address, 'to@example.test')]);
	expect(sent.json()).toMatchObject([{ status: 'sent' }]);
	expect(await user.subjects('Sent')).toEqual(['Sent']);
	const folders = await stage.n8n.listSearch(node('mailroom'), 'searchFolders');
	expect(folders.results.map(({ value }) => value)).toContain('Sent');
	expect(app.grants).toEqual([grant]);
});

test('a refused token is renewed once, and each rotated refresh token is stored', async () => {
	const { user, app, node, connect } = await stage.account();
	user.write([mail('Hello')]);
	await connect();
	for (const protocol of ['imap', 'pop3']) {
		app.expireTokens();
		expect((await stage.n8n.run([node('mailroom', { protocol })])).json()).toHaveLength(1);
	}
	expect(app.grants).toEqual(['authorization_code', 'refresh_token', 'refresh_token']);
});

test('a token that is refused again after its renewal is an error', async () => {
	const { app, node, connect } = await stage.account({ user: 'another@example.test' });
	await connect();
	const { error } = await stage.n8n.run([node('mailroom')]);
	expect(error.context.code).toBe('LOGIN_REFUSED');
	expect(error.description).toContain('Email Address');
	expect(app.grants).toEqual(['authorization_code', 'refresh_token']);
});

test('a shared mailbox sends under SMTP User', async () => {
	const shared = 'shared@example.test';
	const { node, connect } = await stage.account((person) => ({ user: shared, smtpUser: person }));
	await connect();
	const run = await stage.n8n.run([node('mailroomSend')], [row(shared, 'to@example.test')]);
	expect([run.json()[0].status, stage.smtp.mails.at(-1)?.from]).toEqual(['sent', shared]);
});

test('Send Only asks Microsoft for SMTP alone', async () => {
	const data = { clientId: 'id', clientSecret: 'secret', user: 'a@example.test', sendOnly: true };
	// The sign-in address is read, and never opened.
	const url = await stage.authorizationUrl(
		await stage.n8n.createCredential('mailroomOAuth2Api', data),
	);
	expect(url.searchParams.get('scope')).toBe('offline_access https://outlook.office.com/SMTP.Send');
});

test('a merge runs through an expiry, and its three connections share one renewal', async () => {
	const { user, app, node, connect } = await stage.account();
	await connect();
	const recipients = Array.from({ length: 40 }, (_, index) => `merge-${index + 10}@example.test`);
	// As Exchange does: the open sessions end with the token.
	const outdated = { upTo: 0 };
	stage.smtp.script.onMail = ({ to }) => {
		if (to[0] !== recipients[15]) return;
		app.expireTokens();
		outdated.upTo = stage.smtp.stats.connections;
	};
	stage.smtp.script.onMailFrom = (_, connection) =>
		connection <= outdated.upTo ? '421 4.7.0 Session expired, reconnect' : undefined;

	const rows = recipients.map((to) => row(user.address, to));
	const run = await stage.n8n.run([node('mailroomSend')], rows);
	expect(run.json().map(({ status }) => status)).toEqual(recipients.map(() => 'sent'));
	expect(stage.smtp.recipients().filter((to) => to.startsWith('merge'))).toEqual(recipients);
	expect(app.grants).toEqual(['authorization_code', 'refresh_token']);
});

test('a token near its end is renewed before a server can refuse it', async () => {
	const { app, node, connect } = await stage.account();
	app.lifetimeSeconds = 1;
	await connect();
	app.lifetimeSeconds = 3600;
	const expiry = Date.now() + 1000;
	await waitFor(() => Date.now() > expiry);
	const attempts: string[] = [];
	stage.smtp.script.onAuth = ({ secret }) => void attempts.push(secret);
	const run = await stage.n8n.run([node('mailroomSend', { operation: 'testConnection' })]);
	expect(run.json()).toMatchObject([{ ok: true, protocol: 'smtp' }]);
	expect(attempts.map((token) => app.accepts(token))).toEqual([true]);
});

test('a kept connection is not used beyond the life of its token', async () => {
	const { user, app, node, connect } = await stage.account();
	app.lifetimeSeconds = 4;
	await connect();
	const tokens: string[] = [];
	stage.smtp.script.onAuth = ({ secret }) => void tokens.push(secret);
	// A traced connection is never kept.
	const untraced = node('mailroomSend', { options: {} });
	const send = () => stage.n8n.run([untraced], [row(user.address, 'to@example.test')]);
	expect((await send()).json()).toMatchObject([{ status: 'sent' }]);
	app.lifetimeSeconds = 3600;
	await waitFor(() => !app.accepts(tokens[0]));
	for (const run of [await send(), await send()])
		expect(run.json()).toMatchObject([{ status: 'sent' }]);
	expect(tokens.map((token) => app.accepts(token))).toEqual([false, true]);
});

test('invalid_grant asks to connect again, and doing so mends it', async () => {
	const { app, node, connect } = await stage.account();
	const workflow = await stage.n8n.createWorkflow([node('mailroom')]);
	expect((await workflow.run()).error.context.code).toBe('OAUTH_NOT_CONNECTED');
	await connect();
	app.revoke();
	const { error } = await workflow.run();
	expect(error.context).toMatchObject({ code: 'OAUTH_GRANT_EXPIRED', category: 'authentication' });
	expect(error.description).toContain('connect the account again');
	await connect();
	expect((await workflow.run()).status).toBe('success');
});

test('a token server that is down is a passing fault, and a wrong secret is not', async () => {
	const grantType = 'clientCredentials';
	const busy = await stage.account({ grantType });
	busy.app.fault = [503, {}];
	const down = await stage.account({
		grantType,
		accessTokenUrl: `http://127.0.0.1:${await freePort()}`,
	});
	const wrong = await stage.account({ grantType, clientSecret: 'mistyped' });
	const failures = [];
	for (const { node } of [busy, down, wrong]) {
		failures.push((await stage.n8n.run([node('mailroom')])).error.context);
	}
	expect(failures).toMatchObject([
		{ code: 'TOKEN_SERVER_UNAVAILABLE', category: 'connection' },
		{ code: 'TOKEN_SERVER_UNAVAILABLE', category: 'connection' },
		{ code: 'OAUTH_CLIENT_REFUSED', category: 'authentication' },
	]);
	busy.app.fault = undefined;
	expect((await stage.n8n.run([busy.node('mailroom')])).status).toBe('success');
});

describe('the sign-in address that n8n builds, which is read and never opened', () => {
	async function addressFor(data: object) {
		const client = { clientId: 'id', clientSecret: 'secret', user: 'name@example.test' };
		const credential = await stage.n8n.createCredential('mailroomOAuth2Api', {
			...client,
			...data,
		});
		const { origin, pathname, searchParams } = await stage.authorizationUrl(credential);
		return { url: origin + pathname, ...Object.fromEntries(searchParams) };
	}

	test.each([
		[{}, 'common'],
		[{ provider: 'microsoft', tenant: ' example.test ' }, 'example.test'],
	])('for Microsoft with %j', async (data, tenant) => {
		expect(await addressFor(data)).toMatchObject({
			url: `https://login.microsoftonline.com/${tenant}/oauth2/v2.0/authorize`,
			client_id: 'id',
			prompt: 'select_account',
			scope:
				'offline_access https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/POP.AccessAsUser.All https://outlook.office.com/SMTP.Send',
		});
	});

	test('for Google', async () => {
		expect(await addressFor({ provider: 'google' })).toMatchObject({
			url: 'https://accounts.google.com/o/oauth2/v2/auth',
			scope: 'https://mail.google.com/',
			access_type: 'offline',
			prompt: 'consent',
		});
	});

	test('for Google with PKCE, which the form of 0.2.0 offered', async () => {
		expect(await addressFor({ provider: 'google', grantType: 'pkce' })).toMatchObject({
			url: 'https://accounts.google.com/o/oauth2/v2/auth',
			access_type: 'offline',
			code_challenge_method: 'S256',
		});
	});
});

test('no token or client secret is in the log or in an execution, with tracing on', async () => {
	const { user, node, connect } = await stage.account();
	await connect();
	await stage.n8n.run([node('mailroom')]);
	await stage.n8n.run([node('mailroomSend')], [row(user.address, 'to@example.test')]);
	expect(stage.n8n.log).toMatch(/\[mailroom\].*XOAUTH2/);
	expect(stage.n8n.log).toMatch(/\[mailroomSend\].*XOAUTH2/);
	expect(await leakedSecrets(stage.n8n, stage.tokens.secrets())).toEqual([]);
});
