import { KeyLedger } from '../../../nodes/mail/send/keys/KeyLedger';
import type { Store } from '../../../nodes/mail/store/Store';
import { MemoryStore } from '../../support/MemoryStore';
import format1 from './keysOfFormat1.json';
import { at, failing, jobOf, mailTo, numbered, send, useSmtpServers } from './setup';

const start = useSmtpServers();
const DAY = 24 * 60 * 60 * 1000;
const PERIOD_START = 700 * 30 * DAY;
const [A, B, C] = at('a', 'b', 'c');
const TO_A = { accepted: [A], uncertain: [] };

const ledgerOn = (store: Store, keys: string[] = [], day = 0) =>
	new KeyLedger(store, keys, {
		now: () => PERIOD_START + day * DAY,
		patienceMs: 0,
		retries: { times: 2, firstMs: 1 },
	});

async function record(store: Store, keys: string[], day = 0) {
	const ledger = ledgerOn(store, keys, day);
	for (const key of keys) {
		const state = await ledger.lookUp(key, [A]);
		await ledger.claim(state);
		await ledger.settle(state, TO_A, true);
	}
	await ledger.close();
}

test('the stored format', async () => {
	const store = new MemoryStore();
	await record(store, ['invoice-1']);
	expect(Object.fromEntries(store.rows)).toMatchInlineSnapshot(`
		{
		  "keys2/700/b8b99691f2a287513cb3": "{"accepted":["Fs896f0INVtc"],"isSent":true}",
		  "keys2/swept": "700",
		}
	`);
});

test('a key lasts at least 30 days, and at most 60', async () => {
	const store = new MemoryStore();
	await record(store, ['late'], 29.9);
	await record(store, ['other'], 59.9);
	expect((await ledgerOn(store, [], 59.9).lookUp('late', [A])).accepted).toEqual([A]);
	expect((await ledgerOn(store, [], 60).lookUp('late', [A])).accepted).toEqual([]);
});

test('a key that was used for other recipients says so', async () => {
	const store = new MemoryStore();
	await record(store, ['key']);
	const lookUp = (to: string[]) => ledgerOn(store).lookUp('key', to);
	expect(await lookUp([A.toUpperCase()])).toMatchObject({ wasForOthers: false });
	expect(await lookUp([A, B])).toMatchObject({ accepted: [A, B], wasForOthers: true });
});

test.each([
	[0, 1],
	[1, 0],
])(
	'of two executions on either side of a new period, one claims the key',
	async (first, second) => {
		const store = new MemoryStore();
		const ledgers = [ledgerOn(store, [], 29.999), ledgerOn(store, [], 30)];
		const states = await Promise.all(ledgers.map((ledger) => ledger.lookUp('key', [A])));
		expect(await ledgers[first].claim(states[first])).toBe(true);
		expect(await ledgers[second].claim(states[second])).toBe(false);
		await ledgers[first].settle(states[first], TO_A, true);
		await ledgers[first].close();
		expect((await ledgerOn(store, [], 30).lookUp('key', [A])).accepted).toEqual([A]);
	},
);

test('a claim that comes after the key was sent changes nothing', async () => {
	const store = new MemoryStore();
	const late = ledgerOn(store);
	const state = await late.lookUp('key', [A]);
	await record(store, ['key']);

	expect(await late.claim(state)).toBe(false);
	await late.settle(state, { accepted: [], uncertain: [] }, false);
	await late.close();

	expect(await late.lookUp('key', [A])).toMatchObject(TO_A);
});

test('storage is bounded, also after years without a run', async () => {
	const store = new MemoryStore();
	const sizes: number[] = [];
	for (const month of [0, 1, 2, 3, 4, 5, 50]) {
		for (const run of [0, 1, 2]) {
			const keys = numbered(100).map((n) => `${month}/${run}/${n}`);
			await record(store, keys, month * 30);
		}
		sizes.push(store.rows.size);
	}
	expect(sizes).toEqual([301, 601, 601, 601, 601, 601, 301]);
});

test('racing workers each get different keys', async () => {
	const store = new MemoryStore();
	const keys = numbered(100);
	const won: string[] = [];
	await Promise.all(
		[keys, keys, keys.toReversed()].map(async (order) => {
			const ledger = ledgerOn(store, order);
			for (const key of order) {
				const state = await ledger.lookUp(key, [A]);
				if (state.uncertain.length === 0 && (await ledger.claim(state))) won.push(key);
			}
		}),
	);
	expect(won.sort()).toEqual(keys.toSorted());
});

// The rows in keysOfFormat1.json were written by the key ledger of commit 2b485e9.
describe('keys that 0.2.0 wrote', () => {
	const STATES = {
		expired: [[], []],
		refused: [[], []],
		'last month': [[A, B, C], []],
		sent: [[A, B, C], []],
		'cut off': [[], [A, B, C]],
		'in part': [[A], [B]],
		completed: [[A, B, C], []],
		'in part, then cut off': [[A], [B, C]],
	};

	function oldStore() {
		const store = new MemoryStore();
		for (const [row, values] of Object.entries(format1)) store.format1.set(row, values.split(' '));
		return store;
	}

	async function statesIn(store: Store) {
		const ledger = ledgerOn(store, Object.keys(STATES), 2);
		const states: Record<string, unknown> = {};
		for (const key of Object.keys(STATES)) {
			const { accepted, uncertain, wasForOthers } = await ledger.lookUp(key, [A, B, C]);
			expect(wasForOthers).toBe(false);
			states[key] = [accepted, uncertain];
		}
		return states;
	}

	test('keep their meaning, whichever write of the migration the process dies at', async () => {
		for (let survives = 0, isDone = false; !isDone; survives++) {
			const store = oldStore();
			let writes = 0;
			const dying = Object.assign(Object.create(store), {
				update: async (...args: Parameters<Store['update']>) =>
					writes++ < survives ? store.update(...args) : Promise.reject(new Error('Killed')),
			});
			await ledgerOn(dying, [], 2)
				.lookUp('sent', [A])
				.catch(() => {});
			isDone = writes <= survives;

			expect(await statesIn(store)).toEqual(STATES);
			expect(store.format1.size).toBe(0);
		}
	});

	test('an email that went in part can be completed', async () => {
		const store = oldStore();
		const ledger = ledgerOn(store, [], 2);
		const state = await ledger.lookUp('in part', [A, B, C]);
		expect(await ledger.claim(state)).toBe(true);
		await ledger.settle(state, { accepted: [C], uncertain: [] }, false);
		await ledger.close();
		expect(await statesIn(store)).toEqual({ ...STATES, 'in part': [[A, C], [B]] });
	});
});

describe('on the wire', () => {
	const run = async (account: any, store: Store, to = [A, B]) => {
		const job = jobOf(mailTo(to), 0, 'key');
		const ledger = ledgerOn(store);
		await send(account, [job], { ledger });
		await ledger.close().catch(() => {});
		return job;
	};

	test.each([
		['onRecipient', failing(2, '550 No')],
		['onMail', failing(1, '554 No')],
	])('a send that fails at %s frees its key', async (hook, answer) => {
		const [smtp, store] = [await start({ [hook]: answer }), new MemoryStore()];
		for (let times = 0; times < 3; times++) await run(smtp.account, store);
		expect(smtp.recipients()).toEqual([A, B]);
	});

	test('a mail that went in part is completed, and an unknown one is not repeated', async () => {
		const smtp = await start({ onRecipient: failing(1, '550 No'), onMail: failing(1, 'drop') });
		const store = new MemoryStore();
		await run(smtp.account, store);
		await run(smtp.account, store);
		const last = await run(smtp.account, store);
		expect(smtp.mails.map(({ to }) => to)).toEqual([[B], [A]]);
		expect(last.earlier).toEqual({ accepted: [A], uncertain: [B] });
	});

	test('whichever write the process dies at, nobody gets two copies or is wrongly told sent', async () => {
		for (let survives = 0; survives < 6; survives++) {
			const smtp = await start({ onRecipient: failing(1, '450 Later') });
			const store = new MemoryStore();
			let writes = 0;
			const dying = Object.assign(Object.create(store), {
				update: async (...args: Parameters<Store['update']>) =>
					writes++ < survives ? store.update(...args) : Promise.reject(new Error('Killed')),
			});
			await run(smtp.account, dying);

			const { accepted, uncertain } = await run(smtp.account, store);

			expect(new Set(smtp.recipients()).size).toBe(smtp.recipients().length);
			expect(smtp.recipients()).toEqual(expect.arrayContaining(accepted));
			expect([...accepted, ...uncertain].sort()).toEqual([A, B]);
		}
	});

	test.each([
		['before', 1],
		['after', 1],
		['before', 3],
		['after', 3],
	])('a claim that fails %s its commit, %i times, leaves no key unknown', async (when, times) => {
		const [smtp, store] = [await start(), new MemoryStore()];
		await record(store, ['other']);
		const update = store.update.bind(store);
		jest.spyOn(store, 'update').mockImplementation(async (...args) => {
			const fails = times-- > 0;
			if (!fails || when === 'after') await update(...args);
			if (fails) throw new Error('Connection lost');
		});

		await run(smtp.account, store);
		const { uncertain } = await run(smtp.account, store);

		expect([uncertain, smtp.recipients()]).toEqual([[], [A, B]]);
	});

	test('a key costs at most one transaction, and few reads', async () => {
		const [smtp, store] = [await start(), new MemoryStore()];
		const [update, get] = [jest.spyOn(store, 'update'), jest.spyOn(store, 'get')];
		const keys = numbered(300);
		const ledger = ledgerOn(store, keys);
		const jobs = keys.map((key, index) => jobOf(mailTo(at(key)), index, key));

		await send(smtp.account, jobs, { ledger, connections: 3 });
		await ledger.close();

		expect(smtp.mails).toHaveLength(300);
		expect(update.mock.calls.length).toBeLessThan(330);
		expect(get.mock.calls.length).toBeLessThan(5);
	});
});
