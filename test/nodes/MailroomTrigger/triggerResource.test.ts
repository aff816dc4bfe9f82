import { Mailroom } from '../../../nodes/Mailroom/Mailroom.node';
import { mailboxAccount } from '../../../nodes/shared/account/readAccount';
import { MINUTE, World } from '../../mail/trigger/model/World';
import { fakeHost } from '../../support/fakeHost';
import { type ImapServer, startImapServer } from '../../support/imapServer';
import { disagreements, readSchema } from '../../support/outputSchema';

let mockWorld: World, mockWorkflow: object, server: ImapServer;

jest.mock('../../../nodes/shared/n8n/n8nStore', () => ({ n8nDatabase: () => mockWorld.database }));
jest.mock('../../../nodes/shared/n8n/executionRecords', () => ({
	findWorkflow: async () => mockWorkflow,
}));

beforeEach(async () => {
	server = await startImapServer();
	const account = mailboxAccount(server.credential, 'imap');
	mockWorkflow = { name: 'Orders', nodes: [{ id: 'node', name: 'Inbox' }] };
	mockWorld = new World('imap');
	Object.assign(mockWorld.credential, {
		host: account.host,
		port: account.port,
		user: account.login.user,
	});
	mockWorld.server.add('bad 1', 'bad 2');
	await mockWorld.publish({ startFrom: 'beginning', maxAttempts: 1 });
	await mockWorld.clock.advance(MINUTE);
	await mockWorld.stop();
});
afterEach(() => server.close());

async function run(operation: string, parameters = {}, { rows = [{}], credential = {} } = {}) {
	const items = await fakeHost(new Mailroom(), {
		credential: { ...server.credential, ...credential },
		parameters: { resource: 'trigger', operation, ...parameters },
		items: rows.map((json) => ({ json })),
	}).run();
	return items.map(({ json }) => json as any);
}

test('Get Status gives each folder once, however many items come in, with the fields of its schema', async () => {
	const [status, ...rest] = await run('status', {}, { rows: [{}, {}] });
	expect(rest).toEqual([]);
	const filled = { ...status, waiting: status.givenUp, retrying: status.givenUp };
	expect(disagreements(readSchema('Mailroom', 'trigger', 'status'), filled)).toEqual([]);
});

test('Get Status names the workflow, and leaves it out once it is archived', async () => {
	expect(await run('status')).toMatchObject([{ workflowName: 'Orders', nodeName: 'Inbox' }]);
	mockWorkflow = { ...mockWorkflow, isArchived: true };
	expect(await run('status')).toEqual([]);
});

test('Get Status leaves out a trigger that has moved to another account', async () => {
	mockWorld.credential = { ...mockWorld.credential, user: 'other' };
	await mockWorld.publish();
	expect(await run('status')).toEqual([]);
});

test('a mailbox that differs only in its port shows nothing', async () => {
	const other = await startImapServer();
	expect(await run('status', {}, { credential: { port: other.credential.port } })).toEqual([]);
	await other.close();
});

test('Retry hands back each email once, by a typed list or all', async () => {
	const handedBack = await run('retry', { uid: ' 2; ' }, { rows: [{}, {}] });
	expect(handedBack).toMatchObject([{ uid: '2', subject: 'bad 2' }]);
	expect(disagreements(readSchema('Mailroom', 'trigger', 'retry'), handedBack[0])).toEqual([]);
	expect(await run('retry')).toMatchObject([{ uid: '1' }]);
});

test('an expression that gives no UID hands back nothing', async () => {
	await expect(run('retry', { uid: '={{ $json.uid }}' }, { rows: [{ uid: '' }] })).rejects.toThrow(
		"'UID' is empty",
	);
	expect((await run('status'))[0].givenUp).toHaveLength(2);
});
