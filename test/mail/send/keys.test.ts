import { KeyLedger } from '../../../nodes/mail/send/keys/KeyLedger';
import type { RowStore } from '../../../nodes/mail/store/rowStore';
import { MemoryRowStore } from '../../support/MemoryRowStore';
import { at, failing, jobOf, mailTo, numbered, send, useSmtpServers } from './setup';

const start = useSmtpServers();
const DAY = 24 * 60 * 60 * 1000;
const PERIOD_START = 700 * 30 * DAY;
const [A, B] = at('a', 'b');

const ledgerOn = (store: RowStore, keys: string[] = [], day = 0) =>
	new KeyLedger(store, keys, { now: () => PERIOD_START + day * DAY, patienceMs: 0 });

async function record(store: RowStore, keys: string[], day = 0) {
	const ledger = ledgerOn(store, keys, day);
	for (const key of keys) {
		const state = await ledger.lookUp(key, [A]);
		await ledger.claim(state);
		await ledger.settle(state, { accepted: [A], uncertain: [] }, true);
	}
	await ledger.sweep();
}

/** Reads and writes in two steps, and refuses a second insert, as n8n's database does. */
class RacingStore extends MemoryRowStore {
	override async add(row: string, values: string[]) {
		const present = this.rows.get(row);
		await new Promise(setImmediate);
		if (!present && this.rows.has(row)) throw new Error('UNIQUE constraint failed');
		const added = values.filter((value) => !present?.includes(value));
		if (!present || this.rows.has(row)) this.rows.set(row, [...(present ?? []), ...added]);
		return added;
	}
}

test('the stored format', async () => {
	const store = new MemoryRowStore();
	await record(store, ['invoice-1']);
	expect(Object.fromEntries(Array.from(store.rows, ([row, values]) => [row, values.join(' ')])))
		.toMatchInlineSnapshot(`
		{
		  "sent1/700/b8b99691f2a287513cb3": "taken sent",
		  "sent1/700/page/0": "taken",
		  "sent1/700/page/0/ids": "0:b 1:8 2:b 3:9 4:9 5:6 6:9 7:1 8:f 9:2 10:a 11:2 12:8 13:7 14:5 15:1 16:3 17:c 18:b 19:3",
		  "sent1/700/swept": "taken",
		}
	`);
});

test('a key lasts at least 30 days, and at most 60', async () => {
	const store = new MemoryRowStore();
	await record(store, ['late'], 29.9);
	await record(store, ['other'], 59.9);
	expect((await ledgerOn(store, [], 59.9).lookUp('late', [A])).accepted).toEqual([A]);
	expect((await ledgerOn(store, [], 60).lookUp('late', [A])).accepted).toEqual([]);
});

test.each([
	[0, 1],
	[1, 0],
])(
	'of two executions on either side of a new period, one claims the key',
	async (first, second) => {
		const store = new MemoryRowStore();
		const ledgers = [ledgerOn(store, [], 29.999), ledgerOn(store, [], 30)];
		const states = await Promise.all(ledgers.map((ledger) => ledger.lookUp('key', [A])));
		expect(await ledgers[first].claim(states[first])).toBe(true);
		expect(await ledgers[second].claim(states[second])).toBe(false);
		await ledgers[first].settle(states[first], { accepted: [A], uncertain: [] }, true);
		expect((await ledgerOn(store, [], 30).lookUp('key', [A])).accepted).toEqual([A]);
	},
);

test('storage is bounded, also after years without a run', async () => {
	const store = new MemoryRowStore();
	const sizes: number[] = [];
	for (const month of [0, 1, 2, 3, 4, 5, 50]) {
		for (const run of [0, 1, 2])
			await record(
				store,
				numbered(100).map((n) => `${month}/${run}/${n}`),
				month * 30,
			);
		sizes.push(store.rows.size);
	}
	expect(sizes.slice(1, -1)).toEqual(Array(5).fill(sizes[1]));
	expect([...store.rows.keys()].filter((row) => !row.startsWith('sent1/750/'))).toEqual([]);
});

test('a key takes little more than two writes', async () => {
	const store = new MemoryRowStore();
	const add = jest.spyOn(store, 'add');
	await record(store, numbered(5000));
	expect(add.mock.calls.length).toBeLessThan(5000 * 2.1);
});

test('racing workers each get different keys, and all their rows are swept', async () => {
	const store = new RacingStore();
	const keys = numbered(100);
	const won: string[] = [];
	await Promise.all(
		[keys, keys, keys.toReversed()].map(async (order) => {
			const ledger = ledgerOn(store, order);
			for (const key of order)
				if (await ledger.claim({ key, period: 700, attempt: 0, accepted: [], uncertain: [] }))
					won.push(key);
		}),
	);
	expect(won.sort()).toEqual(keys.toSorted());

	await record(store, numbered(200), 60);
	expect([...store.rows.keys()].filter((row) => row.startsWith('sent1/700/'))).toEqual([]);
});

describe('on the wire', () => {
	const run = async (account: any, store: RowStore, to = [A, B]) => {
		const job = jobOf(mailTo(to), 0, 'key');
		await send(account, [job], { ledger: ledgerOn(store) });
		return job;
	};

	test.each([
		['onRecipient', failing(2, '550 No')],
		['onMail', failing(1, '554 No')],
	])('a send that fails at %s frees its key', async (hook, answer) => {
		const [smtp, store] = [await start({ [hook]: answer }), new MemoryRowStore()];
		for (let times = 0; times < 3; times++) await run(smtp.account, store);
		expect(smtp.recipients()).toEqual([A, B]);
	});

	test('a mail that went in part is completed, and an unknown one is not repeated', async () => {
		const smtp = await start({ onRecipient: failing(1, '550 No'), onMail: failing(1, 'drop') });
		const store = new MemoryRowStore();
		await run(smtp.account, store);
		await run(smtp.account, store);
		const last = await run(smtp.account, store);
		expect(smtp.mails.map(({ to }) => to)).toEqual([[B], [A]]);
		expect(last.earlier).toEqual({ accepted: [A], uncertain: [B] });
	});

	test('whichever write the process dies at, nobody gets two copies or is wrongly told sent', async () => {
		for (let survives = 0; survives < 12; survives++) {
			const smtp = await start({ onRecipient: failing(1, '450 Later') });
			const store = new MemoryRowStore();
			let writes = 0;
			const dying = Object.assign(Object.create(store), {
				add: async (row: string, values: string[]) =>
					writes++ < survives ? store.add(row, values) : Promise.reject(new Error('Killed')),
			});
			await run(smtp.account, dying);

			const { accepted, uncertain } = await run(smtp.account, store);

			expect(new Set(smtp.recipients()).size).toBe(smtp.recipients().length);
			expect(smtp.recipients()).toEqual(expect.arrayContaining(accepted));
			expect([...accepted, ...uncertain].sort()).toEqual([A, B]);
		}
	});
});
