import fc from 'fast-check';

import { StoredNumber } from '../../../nodes/mail/trigger/ledger/rowNumbers';
import { MemoryRowStore } from '../../support/MemoryRowStore';
import { MINUTE, numbered, SECOND, World } from './model/World';

test('a stored number reads back as written, and leaves no rows of older values', async () => {
	const values = fc.array(fc.integer({ min: 0, max: 2 ** 32 }), { minLength: 1 });
	const property = fc.asyncProperty(values, async (numbers) => {
		const store = new MemoryRowStore();
		for (const value of numbers) await (await StoredNumber.read(store, 'n')).write(value);
		expect((await StoredNumber.read(store, 'n')).value).toBe(numbers.at(-1));
		expect(store.rows.size).toBe(7);
	});
	await fc.assert(property, { seed: 1 });
});

describe('the ledger does not grow with the mail that has passed', () => {
	const mailRows = (world: World) => [...world.store.rows.keys()].filter((row) => /mail/.test(row));

	test.each([
		['imap', undefined],
		['imap', { type: 'markRead' }],
		['pop3', { type: 'delete' }],
	] as const)('%s, %j', async (kind, afterSuccess) => {
		const world = new World(kind);
		await world.publish({ afterSuccess, concurrency: 3 });
		world.server.add('flaky', 'good slow', ...numbered('good', 500));
		await world.clock.advance(10 * MINUTE);
		expect(world.succeeded).toHaveLength(502);
		expect(mailRows(world)).toEqual([]);
		expect(world.store.rows.size).toBeLessThan(50);
	});

	test('POP3 mail that someone else removes is forgotten', async () => {
		const world = new World('pop3');
		world.server.add(...numbered('old', 50));
		await world.publish();
		world.server.mails.splice(0, 45);
		await world.clock.advance(15 * MINUTE);
		expect(mailRows(world)).toHaveLength(5);
	});
});

test('a POP3 copy that takes over the UID of a deleted mail is still delivered', async () => {
	const world = new World('pop3');
	world.server.add('flaky copy', 'good');
	const [copy, deleted] = world.server.mails;
	world.server.fault = (call) => {
		if (call === 'commit') copy.uid = deleted.uid;
	};
	await world.publish({ startFrom: 'beginning', afterSuccess: { type: 'delete' } });
	await world.clock.advance(5 * MINUTE);
	expect(world.succeeded).toEqual(['good', 'flaky copy']);
});

describe('after a UIDVALIDITY change', () => {
	async function finishedFolder(oldMails: string[]) {
		const world = new World('imap');
		world.server.add(...oldMails);
		await world.clock.advance(MINUTE);
		await world.publish();
		world.server.add('good 1');
		await world.clock.advance(MINUTE);
		return world;
	}

	test('mail that is restored bit by bit is not replayed, twice over', async () => {
		const world = await finishedFolder(['old']);
		for (const round of [2, 3]) {
			const backup = world.server.mails.splice(0);
			world.server.renumber();
			await world.clock.advance(MINUTE);
			for (const mail of backup) {
				world.server.add(mail.name);
				world.server.mails.at(-1)!.received = mail.received;
				await world.clock.advance(10 * SECOND);
			}
			world.server.add(`good ${round}`);
			await world.clock.advance(MINUTE);
		}
		expect(world.succeeded).toEqual(['good 1', 'good 2', 'good 3']);
	});

	test('old mail beyond the remembered fingerprints is known by its time of receipt', async () => {
		const world = await finishedFolder(numbered('old', 6000));
		world.server.renumber();
		world.server.add('good 2');
		await world.clock.advance(MINUTE);
		expect(world.succeeded).toEqual(['good 1', 'good 2']);
	});

	test('without one, an identical copy is a second mail', async () => {
		const world = await finishedFolder([]);
		world.server.add('good 1');
		world.server.mails[1].received = world.server.mails[0].received;
		await world.clock.advance(MINUTE);
		expect(world.succeeded).toEqual(['good 1', 'good 1']);
	});
});

describe('format 1, as users have it in their databases', () => {
	const settings = {
		imap: { afterSuccess: { type: 'markRead' } },
		pop3: { afterSuccess: { type: 'delete' } },
	} as const;

	test.each(['imap', 'pop3'] as const)('%s goes on where it stopped', async (kind) => {
		const world = new World(kind);
		world.server.add('old', 'flaky', 'good done', 'good owed', 'good new');
		const stored: Record<string, number | string[]> = jest.requireActual(
			`./ledgers/1-${kind}.json`,
		);
		for (const [row, content] of Object.entries(stored)) {
			const values = Array.isArray(content) ? content : [...Array(content).keys()].map(String);
			world.store.rows.set(row, values);
		}
		if (kind === 'pop3') world.server.mails.splice(2, 1);
		await world.publish(settings[kind]);
		await world.clock.advance(5 * MINUTE);
		expect(world.executions).toMatchObject([
			{ names: ['good new'], attempts: [1] },
			{ names: ['flaky'], attempts: [2] },
		]);
		expect(world.server.actions.map(({ name }) => name)).toEqual([
			'good owed',
			'good new',
			'flaky',
		]);
		if (kind === 'pop3') return;
		world.server.renumber();
		await world.clock.advance(5 * MINUTE);
		expect(world.executions).toHaveLength(2);
	});
});
