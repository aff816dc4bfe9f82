import { join } from 'node:path';

import type { N8n } from '../../support/n8n';
import { startSmtpServer } from '../../support/smtpServer';
import { type OAuth2Stage, startOAuth2Stage } from './oAuth2Stage';

let stage: OAuth2Stage;
let n8n: N8n;

beforeAll(async () => {
	const env = {
		N8N_CUSTOM_EXTENSIONS: join(__dirname, 'inN8n'),
		// Two executions at a time then go to two workers.
		N8N_CONCURRENCY_PRODUCTION_LIMIT: '1',
	};
	stage = await startOAuth2Stage({ workers: 2, env });
	({ n8n } = stage);
});
afterAll(() => stage?.close());

const workerOf = ({ id }: { id: string }) =>
	n8n.workers.findIndex(({ log }) => RegExp(`execution ${id}\\b`).test(log));
const rows = (from: string, ...names: string[]) =>
	names.map((name) => ({
		json: { from, to: `${name}@example.test`, subject: name, message: 'Hi' },
	}));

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

	await Promise.all(n8n.workers.map((worker) => worker.stop().then(() => worker.start())));

	const run = await n8n.run(nodes);
	expect(workerOf(run)).not.toBe(-1);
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

test('the main process and two workers share a credential whose refresh token rotates', async () => {
	const { user, app, node, connect } = await stage.account();
	await connect();
	const sending = node('mailroomSend');
	const workflows = [await n8n.createWorkflow([sending]), await n8n.createWorkflow([sending])];

	for (const round of [1, 2, 3]) {
		app.expireTokens();
		// Each process finds its token refused at the same moment.
		let refusals = 0;
		const bothRefused = new Promise<void>((resolve) => {
			stage.smtp.script.onAuth = async ({ secret }) => {
				if (app.accepts(secret)) return;
				if (++refusals === 2) resolve();
				await bothRefused;
			};
		});
		const [folders, ...runs] = await Promise.all([
			bothRefused.then(() => n8n.listSearch(node('mailroom'), 'searchFolders')),
			...workflows.map((workflow, at) => workflow.run(rows(user.address, `r${round}${at}`))),
		]);
		expect(folders.results).not.toEqual([]);
		expect(runs.map((run) => [run.json()[0].status, workerOf(run)]).sort()).toEqual([
			['sent', 0],
			['sent', 1],
		]);
	}
	// A refresh token that was used twice would have been refused, and have failed a run.
	expect(app.grants.filter((grant) => grant === 'refresh_token').length).toBeGreaterThanOrEqual(3);
});

test('a rate holds across workers', async () => {
	const starts: number[] = [];
	const smtp = await startSmtpServer({ onMailFrom: () => void starts.push(Date.now()) });
	const credentials = [await n8n.createCredential('mailroomSmtpApi', smtp.credential)];
	const parameters = { options: { ratePerMinute: 120 } };
	const merge = (...names: string[]) =>
		n8n.run(
			[{ type: 'mailroomSend', credentials, parameters }],
			rows('shop@example.test', ...names),
		);
	const started = Date.now();

	const runs = await Promise.all([merge(...'abcde'), merge(...'fghij')]).finally(smtp.stop);

	expect([runs.map(workerOf).sort(), smtp.mails.length]).toEqual([[0, 1], 10]);
	// On its own, each worker would be done after four intervals.
	expect(starts[9] - started).toBeGreaterThanOrEqual(9 * 500);
});
