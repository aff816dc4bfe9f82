import { join } from 'node:path';

import { type N8n, startN8n } from '../../support/n8n';

let n8n: N8n;

beforeAll(async () => {
	const env = { N8N_CUSTOM_EXTENSIONS: join(__dirname, 'inN8n') };
	n8n = await startN8n({ workers: 1, env });
});
afterAll(() => n8n?.close());

const custom = { provider: 'custom', accessTokenUrl: 'https://id.example.test/token' };

// The editor's form of these fields is empty for a preset, and must never be the one that is run.
test('a restarted worker fills in what a stored OAuth2 credential leaves to its provider', async () => {
	const stored = [
		{ tenant: 'example.test', grantType: 'clientCredentials' },
		{ provider: 'google' },
		{ ...custom, authUrl: 'https://id.example.test/auth', authentication: 'header' },
	];
	const nodes = [];
	for (const [at, data] of stored.entries()) {
		const client = { clientId: 'id', clientSecret: 'secret', user: 'name@example.test' };
		const credential = await n8n.createCredential('mailroomOAuth2Api', { ...client, ...data });
		nodes.push({ type: 'CUSTOM.showCredential', name: `Show ${at}`, credentials: [credential] });
	}
	await n8n.workers[0].stop();
	await n8n.workers[0].start();

	const run = await n8n.run(nodes);
	expect(n8n.workers[0].log).toContain(`execution ${run.id}`);
	expect(nodes.flatMap(({ name }) => run.json(name))).toMatchObject([
		{
			accessTokenUrl: 'https://login.microsoftonline.com/example.test/oauth2/v2.0/token',
			scope: 'https://outlook.office365.com/.default',
			authentication: 'body',
		},
		{
			accessTokenUrl: 'https://oauth2.googleapis.com/token',
			scope: 'https://mail.google.com/',
			authentication: 'body',
		},
		{ ...custom, scope: '', authentication: 'header' },
	]);
});
