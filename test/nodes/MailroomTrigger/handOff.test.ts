import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';

import { systemClock } from '../../../nodes/mail/trigger/clock';
import { Receipt } from '../../../nodes/mail/trigger/ledger/Receipt';
import { ITEM_FIELD_NAMES } from '../../../nodes/MailroomTrigger/addedFields';
import { ExecutionHandOff } from '../../../nodes/MailroomTrigger/ExecutionHandOff';
import { MailroomTrigger } from '../../../nodes/MailroomTrigger/MailroomTrigger.node';
import { readItemSettings } from '../../../nodes/MailroomTrigger/triggerItems';
import { fakeHost } from '../../support/fakeHost';
import { MemoryRowStore } from '../../support/MemoryRowStore';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';

const SUCCESS = { status: 'success', outcomes: ['whole'] };
const trigger = new MailroomTrigger();

/** `execute` stands for n8n: it gets what the trigger emits, and the execution ends when it does. */
function handOffTo(execute: (ticket: any) => Promise<unknown>, store = new MemoryRowStore()) {
	const host: any = {
		helpers: {
			createDeferredPromise() {
				const deferred: any = {};
				deferred.promise = new Promise((resolve) => (deferred.resolve = resolve));
				return deferred;
			},
		},
		emit: ([[{ json }]], _response, done) =>
			done.resolve(execute(json).then(() => ({ status: 'success' }))),
	};
	const { parse } = readItemSettings(fakeHost(trigger).host);
	const clock = { ...systemClock, sleep: () => setImmediate() };
	const patience = { clock, warn: () => {}, stopping: new AbortController().signal };
	const handOff = new ExecutionHandOff(host, store, parse, patience);
	return (bytes = sampleMail('Hi'), earlierSettled: Promise<unknown> = Promise.resolve()) => {
		const place = { accountKey: 'account', folder: 'INBOX', uidValidity: '1' };
		const entry = { uid: '1', size: bytes.length, flags: [] };
		return handOff.deliver([{ mail: { place, entry, bytes }, attempt: 1 }], earlierSettled);
	};
}

const firstStep = (json, options = {}) =>
	fakeHost(trigger, { items: [{ json }], ...options }).run();

describe('in this process', () => {
	test('the items are made, but not given out, before the last batch is in the ledger', async () => {
		const events: string[] = [];
		const helpers = { prepareBinaryData: async () => events.push('file stored') };
		const deliver = handOffTo(async (ticket) => {
			await firstStep(ticket, { helpers });
			events.push('workflow began');
		});
		const earlierSettled = waitFor(() => events.length > 0).then(() => events.push('settled'));
		const mail = sampleMail('Hi', { files: [{ name: 'a.pdf', content: 'PDF' }] });
		expect(await deliver(mail, earlierSettled)).toEqual(SUCCESS);
		expect(events).toEqual(['file stored', 'settled', 'workflow began']);
	});

	test("a file's memory is freed once it is stored whole, and the mail's is not", async () => {
		const content = randomBytes(300_000);
		const mail = sampleMail('Hi', { files: [{ name: 'a.bin', content }] });
		const size = mail.length;
		let given, stored;
		const prepareBinaryData = async (bytes) => {
			await setImmediate();
			[given, stored] = [bytes, Buffer.from(bytes)];
		};
		await handOffTo((ticket) => firstStep(ticket, { helpers: { prepareBinaryData } }))(mail);
		expect(content.equals(stored)).toBe(true);
		expect([given.length, mail.length]).toEqual([0, size]);
	});

	test("the execution's own options count, where they differ from those parsed ahead with", async () => {
		let items;
		const parameters = { output: 'full' };
		const deliver = handOffTo(async (ticket) => (items = await firstStep(ticket, { parameters })));
		await deliver(sampleMail('Hi', { text: 'word '.repeat(20_000) }));
		expect(items[0].json.text).toMatch(/^word word/);
		expect(Object.keys(items[0].json)).toEqual(ITEM_FIELD_NAMES);
	});

	test('mail goes through n8n only until an execution has come for it again', async () => {
		const wentThrough: boolean[] = [];
		const deliver = handOffTo(async (ticket) => {
			if (wentThrough.push('mails' in ticket) === 1) throw new Error('Stopped');
			await firstStep(ticket);
		});
		const results = [await deliver(), await deliver(), await deliver()];
		expect(results).toMatchObject([{ status: 'failed' }, SUCCESS, SUCCESS]);
		expect(wentThrough).toEqual([false, true, false]);
	});
});

describe('on a worker', () => {
	beforeEach(() => void (process.env.EXECUTIONS_MODE = 'queue'));
	afterEach(() => delete process.env.EXECUTIONS_MODE);

	const worker =
		(store) =>
		({ batchId }) =>
			new Receipt(store, batchId).writeOutcomes(['whole']);

	test('no execution begins before the last batch is in the ledger', async () => {
		const events: string[] = [];
		const deliver = handOffTo(async () => events.push('began'));
		await deliver(
			undefined,
			setImmediate().then(() => events.push('settled')),
		);
		expect(events).toEqual(['settled', 'began']);
	});

	test('an execution succeeds even if its receipt cannot be removed', async () => {
		const store = new MemoryRowStore();
		store.clear = () => Promise.reject(new Error('The database is locked'));
		expect(await handOffTo(worker(store), store)()).toEqual(SUCCESS);
	});

	test('an execution succeeds even if its receipt cannot be read at first', async () => {
		const store = new MemoryRowStore();
		jest.spyOn(store, 'count').mockRejectedValueOnce(new Error('The database is locked'));
		expect(await handOffTo(worker(store), store)()).toEqual(SUCCESS);
	});
});
