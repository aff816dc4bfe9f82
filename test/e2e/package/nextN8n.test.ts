import { cp, mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';

import { type Credential, type N8n, startN8n } from '../../support/n8n';
import { installN8n, installN8nWithPnpm } from '../../support/n8n/installN8n';
import { installPackage, PACKAGE_NAME } from '../../support/n8n/installPackage';
import { pressButton } from '../../support/replyTo';
import { sampleMail } from '../../support/sampleMail';
import { DESK, people, useDesk } from '../sendAndWait/desk';

/** What n8n 2.41.1's own list of breaking changes announces for version 3. */
const VERSION_3_DEFAULTS = {
	N8N_DEFAULT_BINARY_DATA_MODE: 'filesystem',
	N8N_MIGRATE_FS_STORAGE_PATH: 'true',
	N8N_RUNNERS_TASK_TIMEOUT: '60',
	N8N_COMPRESSION_NODE_MAX_DECOMPRESSED_SIZE_BYTES: String(256 * 1024 * 1024),
	N8N_COMPRESSION_NODE_MAX_ZIP_ENTRIES: '1000',
	N8N_WORKFLOW_CALLER_POLICY_DEFAULT_OPTION: 'workflowsFromSameOwner',
	OFFLOAD_MANUAL_EXECUTIONS_TO_WORKERS: 'true',
};

/** Lays n8n's modules beside Mailroom, as npm does for a package that depends on them. */
async function installWithNeighbour(nodesFolder: string) {
	const modules = join(nodesFolder, 'node_modules');
	await installPackage(process.env.MAILROOM_TARBALL!, join(modules, PACKAGE_NAME));
	const source = (await installN8n()).modules;
	await mkdir(join(modules, '@n8n'));
	for (const name of ['n8n-core', 'n8n-workflow', '@n8n/di']) {
		await cp(join(source, name), join(modules, name), { recursive: true });
	}
	// Their own dependencies, one folder further up.
	await symlink(source, join(nodesFolder, '../node_modules'));
}

const startDesk = useDesk();

async function testConnection(n8n: N8n, credential: Credential) {
	const parameters = { operation: 'testConnection' };
	return (
		await n8n.run([{ type: 'mailroomSend', credentials: [credential], parameters }])
	).json()[0];
}

describe.each([
	['alone', undefined],
	['beside a package that brings its own n8n-core', installWithNeighbour],
])("in pnpm's layout with the defaults of n8n 3, %s", (_, install) => {
	let n8n: N8n;
	beforeAll(async () => {
		const installation = await installN8nWithPnpm();
		n8n = await startN8n({ installation, install, env: VERSION_3_DEFAULTS });
	});
	afterAll(() => n8n?.close());

	test('a trigger, a key and a wait all go on after a restart', async () => {
		const { imap, smtp, credentials, ask, emailTo, sentTo, asleep, finished } =
			await startDesk(n8n);
		const [sending, mailbox] = credentials;
		expect(await n8n.testCredential('mailroomSmtpApi', smtp.credential)).toMatchObject({
			status: 'OK',
		});
		expect(await testConnection(n8n, sending)).toMatchObject({ ok: true, missingInternals: [] });
		const watching = await n8n.createWorkflow([
			{
				type: 'mailroomTrigger',
				credentials: [mailbox],
				parameters: { filters: { subject: 'Order' } },
			},
		]);
		await watching.publish();
		imap.addMail(sampleMail('Order 1'));
		await watching.waitForExecutions(1, 'success');
		const keyed = await n8n.createWorkflow([
			{
				type: 'mailroomSend',
				credentials: [sending],
				parameters: { from: DESK, options: { idempotencyKey: 'welcome' } },
			},
		]);
		expect((await keyed.run(people('ben'))).json()).toMatchObject([{ status: 'sent' }]);
		const asking = await n8n.createWorkflow([ask({ responseType: 'approval' })]);
		const id = await asking.start(people('ann'));
		await asleep(id);

		await n8n.stop();
		imap.addMail(sampleMail('Order 2'));
		imap.addMail(pressButton(await emailTo('ann'), 'Approve'));
		await n8n.start();

		expect((await finished(id)).json()).toMatchObject([{ approved: true }]);
		const executions = await watching.waitForExecutions(2, 'success');
		expect(executions.map((one) => one.json()[0].subject)).toEqual(['Order 1', 'Order 2']);
		expect((await keyed.run(people('ben'))).json()).toMatchObject([{ status: 'alreadySent' }]);
		expect(sentTo('ben')).toHaveLength(1);
		await watching.unpublish();
	});
});

test('Test Connection names an internal that an n8n lacks', async () => {
	const n8n = await startN8n({ env: { N8N_CUSTOM_EXTENSIONS: join(__dirname, 'inN8n') } });
	try {
		const [sending] = (await startDesk(n8n)).credentials;
		await n8n.run([{ type: 'CUSTOM.removeInternals' }]);

		expect(await testConnection(n8n, sending)).toMatchObject({
			ok: false,
			missingInternals: ['WaitTracker.startExecution'],
		});
	} finally {
		await n8n.close();
	}
});
