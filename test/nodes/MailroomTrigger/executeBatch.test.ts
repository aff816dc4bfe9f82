import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';

import { MailroomTrigger } from '../../../nodes/MailroomTrigger/MailroomTrigger.node';
import { localBatches, pack } from '../../../nodes/MailroomTrigger/N8nExecutor';
import { ITEM_FIELD_NAMES } from '../../../nodes/shared/emailItem/itemJson';
import { n8nStore } from '../../../nodes/shared/n8n/n8nStore';
import { fakeHost } from '../../support/fakeHost';
import { memoryDatabase } from '../../support/MemoryStore';
import { sampleMail } from '../../support/sampleMail';

jest.mock(
	'../../../nodes/shared/n8n/n8nStore',
	() => jest.requireActual('../../support/MemoryStore').n8nStoreModule,
);
jest.mock('../../../nodes/shared/n8n/executionRecords', () => ({
	keepsFailedExecutions: () => true,
}));

const trigger = new MailroomTrigger();
const ticket = { receiptKey: 'receipt', owner: { owner: 'ours' } };
const withFile = (content: string | Buffer = 'PDF') =>
	sampleMail('Hi', { files: [{ name: 'a.bin', content }] });

function delivery(bytes: Buffer, incomplete?: string, id?: string) {
	const place = { accountKey: 'account', folder: 'INBOX', uidValidity: '1' };
	const entry = { uid: '1', size: bytes.length, flags: [], receivedDate: new Date(0) };
	return { mail: { place, entry, bytes, incomplete }, attempt: 1, id };
}

function firstStep(batch: object, options = {}) {
	const step = fakeHost(trigger, { items: [{ json: { batch } }], ...options });
	Object.assign(step.host, { getMode: () => 'trigger', getWorkflowSettings: () => ({}) });
	return step;
}

describe('in this process', () => {
	function run(bytes: Buffer, options = {}, note = async (_receipt: object) => true) {
		localBatches.set(ticket.receiptKey, { deliveries: [delivery(bytes)], ...ticket, note });
		return firstStep(ticket, options).run();
	}
	afterEach(() => localBatches.clear());

	test('the receipt is written before any item is made', async () => {
		const events: string[] = [];
		const helpers = { prepareBinaryData: async () => events.push('file stored') };
		await run(
			withFile(),
			{ helpers },
			async () => (await setImmediate(), events.push('receipt') > 0),
		);
		expect(events).toEqual(['receipt', 'file stored']);
	});

	test("a file's memory is freed once it is stored whole, and the mail's is not", async () => {
		const content = randomBytes(300_000);
		const mail = withFile(content);
		const size = mail.length;
		let given, stored;
		const prepareBinaryData = async (bytes) => {
			await setImmediate();
			[given, stored] = [bytes, Buffer.from(bytes)];
		};
		await run(mail, { helpers: { prepareBinaryData } });
		expect(content.equals(stored)).toBe(true);
		expect([given.length, mail.length]).toEqual([0, size]);
	});

	test("the execution's own options count", async () => {
		const mail = sampleMail('Hi', { text: 'word '.repeat(20_000) });
		const [item] = await run(mail, { parameters: { output: 'full' } });
		expect(item.json.text).toMatch(/^word word/);
		expect(Object.keys(item.json)).toEqual([...ITEM_FIELD_NAMES, 'attempt']);
	});
});

describe('on a worker', () => {
	const whole = delivery(sampleMail('Hi'));
	const unreadable = delivery(sampleMail('Large'), 'Too large', 'first');

	async function run(deliveries: Array<typeof whole>, options = {}, owner = 'ours') {
		memoryDatabase.clear();
		const step = firstStep(
			JSON.parse(JSON.stringify({ ...ticket, packed: deliveries.map(pack) })),
			options,
		);
		const store = n8nStore(step.host);
		await store.write({ set: [['owner', owner]] });
		const items = await step.run().catch((error) => error);
		return { items, receipt: await store.getOne<any>('receipt') };
	}

	test('the receipt names unreadable email, and an item has the id that the ledger gives it', async () => {
		const { items, receipt } = await run([whole, unreadable]);
		expect(receipt).toMatchObject({ keepsFailure: true, outcomes: ['whole', 'unreadable'] });
		expect(items.map(({ json }) => json.id)).toEqual([expect.stringMatching(/^\w{32}$/), 'first']);
	});

	test('a batch of a trigger that has lost the ledger reaches no workflow', async () => {
		expect(await run([whole], {}, 'theirs')).toEqual({ items: [], receipt: undefined });
	});

	test('a fault of the host is noted as one, and an unreadable email is not', async () => {
		const helpers = { prepareBinaryData: () => Promise.reject(new Error('The disk is full')) };
		expect((await run([delivery(withFile())], { helpers })).receipt.fault).toContain(
			'disk is full',
		);
		const { items, receipt } = await run([unreadable], {
			parameters: { options: { onUnreadable: 'stop' } },
		});
		expect([items.context.code, receipt.fault, receipt.failure]).toEqual([
			'EMAIL_UNREADABLE',
			undefined,
			items.message,
		]);
	});
});
