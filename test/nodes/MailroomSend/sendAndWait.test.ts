import { OPEN_WAITS, type Wait, WaitRows } from '../../../nodes/mail/answers/waits';
import { startImapServer } from '../../support/imapServer';
import { memoryDatabase } from '../../support/MemoryStore';
import { useSendNode } from './sendHost';

const mockSleep = jest.fn();
let mockHost: unknown;
jest.mock('../../../nodes/shared/n8n/sleepingExecutions', () => ({
	callerOf: () => undefined,
	contextOfNode: async () => mockHost,
	instanceSettings: () => ({ hmacSignatureSecret: 'secret' }),
	assertCanSleep: async () => {},
	sleepAndRunAgain: async () => mockSleep(),
}));

const startNode = useSendNode();
let imap: Awaited<ReturnType<typeof startImapServer>>;
beforeAll(async () => void (imap = await startImapServer()));
afterAll(() => imap.close());
beforeEach(() => mockSleep.mockReset());

const question = (message: string, name = 'anna') => ({
	to: `${name}@example.test`,
	subject: 'Refund?',
	message,
});

async function stage() {
	const { server, prepare } = await startNode();
	const store = memoryDatabase.storeOf({ workflowId: 'workflow', nodeId: '1' });
	const execution = (items: object[], parameters: object = {}, continueOnFail = false) => {
		const { host, run } = prepare(
			items,
			{ operation: 'sendAndWait', ...parameters },
			{ mode: 'trigger', continueOnFail },
		);
		const node = host.getNode();
		const credentials = { mailroomImapApi: { id: 'imap', name: 'IMAP' } };
		Object.assign(host, {
			getNode: () => ({ ...node, credentials }),
			getCredentials: async (type: string) =>
				type === 'mailroomImapApi' ? imap.credential : server.credential,
		});
		mockHost = host;
		const wait = async () =>
			[...(await store.list<Wait>(OPEN_WAITS)).values()].find(
				({ executionId }) => executionId === host.getExecutionId(),
			);
		const tokens = async () => (await run(), Object.values((await wait())!.tokens));
		return { run, wait, tokens };
	};
	return { server, store, execution };
}

test("an answer to the Test Recipient's email is none to the real one under the same key", async () => {
	const { execution } = await stage();
	const tokens = (options: object) =>
		execution([question('May we?')], { options: { idempotencyKey: 'k', ...options } }).tokens();
	const test = await tokens({ testRecipient: 'ben@example.test' });
	const real = await tokens({});
	expect(real).not.toEqual(test);
	expect(await tokens({ idempotencyKey: ' k ' })).toEqual(real);
});

test('under a used key, a changed request is asked anew, and an unchanged one is not', async () => {
	const { execution, server } = await stage();
	const tokens = (...messages: string[]) =>
		execution(
			messages.map((message) => question(message)),
			{ responseType: 'approval', options: { idempotencyKey: 'k' } },
		).tokens();
	const [sent, other] = await tokens('5 EUR', '5000 EUR');
	expect(other).not.toBe(sent);
	expect(await tokens('9000 EUR')).not.toEqual([sent]);
	expect([await tokens('5 EUR'), server.mails.length]).toEqual([[sent], 3]);
});

test('a retry waits for the email that went, although its message now comes out differently', async () => {
	const { execution, server } = await stage();
	const items = [question('At 9:00'), question('At 9:00', 'ben')];
	const options = { idempotencyKey: '={{ $json.to }}', connections: 1 };
	const { run, tokens } = execution(items, { responseType: 'approval', options });
	server.script.onRecipient = (to) => (to.startsWith('ben') ? '550 5.1.1 Unknown' : '');
	await expect(run()).rejects.toThrow();
	server.script.onRecipient = undefined;
	for (const item of items) item.message = 'At 9:01';

	const [anna] = await tokens();

	expect(server.mails.map(({ raw }) => String(raw).includes(anna))).toEqual([true, false]);
});

describe('when the mailbox cannot be read at the deadline', () => {
	const failure = { code: 'LOGIN_REFUSED', message: 'Refused', advice: '' } as const;
	async function failing(continueOnFail: boolean) {
		const { execution, store } = await stage();
		const { run, wait } = execution([question('May we?')], {}, continueOnFail);
		await run();
		const row = (await wait())!;
		await new WaitRows(store, row.id).replace(row, { ...row, failure });
		return { run, wait };
	}

	test('each try of Retry On Fail fails, and none begins another sleep', async () => {
		const { run } = await failing(false);
		await expect(run()).rejects.toThrow('cannot be read');
		await expect(run()).rejects.toThrow('cannot be read');
		expect(mockSleep).toHaveBeenCalledTimes(1);
	});

	test('a workflow that goes on leaves no wait behind', async () => {
		const { run, wait } = await failing(true);
		expect([await run(), await wait()]).toEqual([[], undefined]);
	});
});

test('no row is left if going to sleep fails', async () => {
	const { run, wait } = (await stage()).execution([question('May we?')]);
	mockSleep.mockImplementation(() => {
		throw new Error('Waiting is not supported');
	});
	await expect(run()).rejects.toThrow('not supported');
	expect(await wait()).toBeUndefined();
});

test.each([
	[{ remindAfter: 2, laterReminders: { values: [{ after: 1 }] } }, 'row 1'],
	[{ laterReminders: { values: [{ after: 1 }, { after: 3 }] } }, 'row 2'],
	[{ reminderText: 'Well?' }, 'Remind After'],
])('the reminders %j are refused before anything goes', async (options, field) => {
	const { execution, server } = await stage();
	const { run } = execution([question('May we?')], { options });
	await expect(run()).rejects.toMatchObject({ description: expect.stringContaining(field) });
	expect(server.mails).toEqual([]);
});
