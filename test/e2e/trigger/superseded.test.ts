import { flagAgain, type ImapServer, startImapServer } from '../../support/imapServer';
import { type N8n, sharedN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { eventually, publish } from './rig';

let n8n: N8n, imap: ImapServer;

beforeAll(async () => void (n8n = await sharedN8n()));
beforeEach(async () => void (imap = await startImapServer()));
afterEach(() => imap.close());
afterAll(() => n8n?.close());

test('flagging a failed email again runs it once, and leaves no retry', async () => {
	imap.addMail(sampleMail('bad order'), { flags: ['\\Flagged'] });
	const run = await publish(n8n, 'imap', imap.credential, {
		parameters: { event: 'flagAdded', startFrom: 'beginning', options: { retryDelay: 600 } },
	});
	const status = async () => (await run.operate('status')).json()[0];
	await eventually(async () => expect((await status()).retrying).toHaveLength(1), 60_000);
	run.control.fails = () => false;

	await flagAgain(imap);

	await run.workflow.waitForExecutions(1, 'success', 60_000);
	await eventually(
		async () => expect(await status()).toMatchObject({ waiting: [], retrying: [], givenUp: [] }),
		30_000,
	);
	expect(run.seen).toMatchObject([{ attempt: 1 }, { attempt: 1 }]);
	await run.finish();
});

test('Get Status lists a trigger that moved to another account only there', async () => {
	const other = await startImapServer({ user: 'other@example.com' });
	const run = await publish(n8n, 'imap', imap.credential);
	const credentials = [await n8n.createCredential('mailroomImapApi', other.credential)];
	const parameters = { resource: 'trigger', operation: 'status' };
	const listed = [{ workflowId: run.workflow.id }];
	expect((await run.operate('status')).json()).toMatchObject(listed);

	await run.workflow.edit(({ nodes: [trigger] }) => {
		trigger.credentials.mailroomImapApi = { id: credentials[0].id, name: credentials[0].name };
	});
	await run.workflow.publish();

	await eventually(async () => {
		const there = await n8n.run([{ type: 'mailroom', credentials, parameters }]);
		expect(there.json()).toMatchObject(listed);
	}, 30_000);
	expect((await run.operate('status')).json()).toEqual([]);
	await run.finish();
	await other.close();
});
