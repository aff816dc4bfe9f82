import { accountKey } from '../../../nodes/mail/net/account';
import { Mailroom } from '../../../nodes/Mailroom/Mailroom.node';
import { passwordMailboxAccount } from '../../../nodes/shared/account/passwordCredential';
import { MINUTE, World } from '../../mail/trigger/model/World';
import { fakeHost } from '../../support/fakeHost';
import { type ImapServer, startImapServer } from '../../support/imapServer';
import { disagreements, readSchema } from '../../support/outputSchema';

let mockWorld: World, server: ImapServer;

jest.mock('../../../nodes/shared/n8n/n8nStore', () => ({ n8nDatabase: () => mockWorld.database }));
jest.mock('../../../nodes/shared/n8n/executionRecords', () => ({
	findNode: async () => ({ name: 'Inbox' }),
}));

beforeEach(async () => {
	server = await startImapServer();
	const account = passwordMailboxAccount(server.credential, 'imap');
	mockWorld = new World('imap');
	Object.assign(mockWorld.credential, { accountKey: accountKey(account), port: account.port });
	mockWorld.server.add('bad 1', 'bad 2');
	await mockWorld.publish({ startFrom: 'beginning', maxAttempts: 1 });
	await mockWorld.clock.advance(MINUTE);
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
