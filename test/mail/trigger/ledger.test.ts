import { hash } from 'node:crypto';

import { DAY, MINUTE, numbered, SECOND, World } from './model/World';

describe('the ledger does not grow with the mail that has passed', () => {
	const mailRows = (world: World) => world.rowsLike(/email|receipt|seen/);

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
		expect(world.store.rows.size).toBeLessThan(25);
	});

	test('POP3 mail that someone else removes is forgotten after a week', async () => {
		const world = new World('pop3');
		await world.publish({ batchSize: 500 });
		world.server.add(...numbered('good', 640));
		await world.clock.advance(2 * MINUTE);
		expect(mailRows(world)).toHaveLength(10);
		world.server.mails.splice(0, 600);
		await world.clock.advance(MINUTE);
		await world.stop();
		await world.clock.advance(8 * DAY);
		await world.publish();
		await world.clock.advance(MINUTE);
		expect(mailRows(world)).toHaveLength(1);
	});

	test('an email that the server withholds costs one row, however many pass it', async () => {
		const world = new World('imap');
		await world.publish();
		world.server.withheld.add('good withheld');
		world.server.add('good withheld', ...numbered('good', 300));
		await world.clock.advance(MINUTE);
		expect(world.succeeded).toHaveLength(300);
		expect(mailRows(world)).toHaveLength(1);
	});
});

test.each(['imap', 'pop3'] as const)(
	'%s: one email costs one write, of under 5 KB',
	async (kind) => {
		const world = new World(kind);
		world.server.add(...numbered('old', 6000));
		await world.publish();
		world.server.add(...numbered('good', 200));
		const write = jest.spyOn(world.store, 'write');
		await world.clock.advance(2 * MINUTE);
		expect(world.succeeded).toHaveLength(200);
		expect(write.mock.calls.length).toBeLessThan(215);
		expect(Math.max(...write.mock.calls.map((call) => JSON.stringify(call).length))).toBeLessThan(
			5000,
		);
	},
);

test('100,000 POP3 emails are set apart in under 4 MB, and republishing writes none of it again', async () => {
	const world = new World('pop3');
	for (const name of numbered('old', 100_000)) world.server.add(name);
	const write = jest.spyOn(world.store, 'write');
	await world.publish();
	expect(JSON.stringify(write.mock.calls).length).toBeLessThan(4_000_000);
	await world.stop();
	write.mockClear();
	await world.publish();
	expect(JSON.stringify(write.mock.calls).length).toBeLessThan(2000);
	expect(world.executions).toEqual([]);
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

	test('recognition does not run out while the trigger is not looking', async () => {
		const world = await finishedFolder(['old']);
		await world.stop();
		const backup = world.server.mails.splice(0);
		world.server.renumber();
		await world.publish();
		await world.stop();
		await world.clock.advance(30 * DAY);
		for (const mail of backup) world.server.put('INBOX', mail);
		world.server.add('good 2');
		await world.publish();
		await world.clock.advance(MINUTE);
		expect(world.succeeded).toEqual(['good 1', 'good 2']);
	});

	test('waiting, retrying and given-up emails go on where they were', async () => {
		const world = new World('imap');
		await world.publish({ afterSuccess: { type: 'delete' }, maxAttempts: 2 });
		world.server.add('good', 'bad');
		await world.clock.advance(2 * MINUTE);
		world.server.add('wait', 'flaky');
		await world.clock.advance(SECOND);
		world.server.renumber();
		await world.clock.advance(2 * MINUTE);
		world.executions.find(({ status }) => status === 'waiting')!.status = 'success';
		await world.clock.advance(MINUTE);
		expect(world.deliveries).toEqual([
			'good #1',
			'bad #1',
			'bad #2',
			'wait #1',
			'flaky #1',
			'flaky #2',
		]);
		expect(world.server.names()).toEqual(['bad']);
		expect(await world.status()).toMatchObject([{ givenUp: [{ uid: '1', subject: 'bad' }] }]);
	});

	test('mail beyond the last 20,000 finished is known by its time of receipt', async () => {
		const world = new World('imap');
		for (const [index, name] of numbered('good', 20_500).entries()) {
			world.server.put('INBOX', { name, received: new Date(index * SECOND) });
		}
		await world.publish({ startFrom: 'beginning', batchSize: 5000 });
		await world.clock.advance(MINUTE);
		expect(world.rowsLike(/finished/).length).toBeLessThan(630);
		world.server.renumber();
		world.server.add('good new');
		await world.clock.advance(MINUTE);
		expect(world.succeeded.slice(20_500)).toEqual(['good new']);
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

describe.each([
	['imap', undefined],
	['imap', { type: 'delete' }],
	['pop3', undefined],
	['pop3', { type: 'delete' }],
] as const)('after a restore from backup, over %s with %j', (kind, afterSuccess) => {
	test.each([0, 1, 3, 5])(
		'%i emails take the three reused UIDs before the trigger is back',
		async (count) => {
			const world = new World(kind);
			world.server.add('old');
			await world.clock.advance(MINUTE);
			const settings = { afterSuccess, filter: { subject: 'good' } };
			await world.publish(settings);
			world.server.add('good backed up');
			const restore = world.server.backUp();
			world.server.add('good lost', 'other 1', 'other 2');
			await world.clock.advance(MINUTE);
			restore();
			world.server.add(...numbered('good new', count));
			await world.clock.advance(MINUTE);
			world.server.add('good later');
			await world.clock.advance(2 * MINUTE);
			expect(world.succeeded).toEqual([
				'good backed up',
				'good lost',
				...numbered('good new', count),
				'good later',
			]);
			expect(new Set(world.executions.flatMap(({ ids }) => ids)).size).toBe(count + 3);
		},
	);
});

describe.each(['imap', 'pop3'] as const)('format 1 over %s', (kind) => {
	const settings = { afterSuccess: { type: kind === 'imap' ? 'markRead' : 'delete' } } as const;

	async function upgrade(crashAt: number[]) {
		const world = new World(kind);
		world.crashAt = crashAt;
		world.server.add('old', 'flaky', 'good done', 'good owed', 'good new');
		const stored: Record<string, number | string[]> = jest.requireActual(
			`./ledgers/1-${kind}.json`,
		);
		for (const [row, content] of Object.entries(stored)) {
			const values = Array.isArray(content) ? content : [...Array(content).keys()].map(String);
			world.store.format1.set(
				row,
				values.map((value) => hash('md5', value, 'base64')),
			);
		}
		if (kind === 'pop3') world.server.mails.splice(2, 1);
		if (kind === 'pop3') world.server.mails[0].received = new Date(world.clock.now() - DAY);
		await world.publish(settings);
		await world.clock.advance(2 * MINUTE);
		return world;
	}

	test('goes on where it stopped, and keeps its fingerprints', async () => {
		const world = await upgrade([]);
		expect(world.deliveries).toEqual(['flaky #2', 'good new #1']);
		expect(world.server.actions.map(({ name }) => name)).toEqual([
			'good owed',
			'flaky',
			'good new',
		]);
		world.server.renumber();
		await world.clock.advance(5 * MINUTE);
		expect(world.executions).toHaveLength(2);
	});

	test('is migrated once, whatever step a crash comes at', async () => {
		const { steps } = await upgrade([]);
		for (let step = 1; step <= steps; step++) {
			const world = await upgrade([step]);
			expect(world.succeeded.toSorted()).toEqual(['flaky', 'good new']);
			expect(new Set(world.server.actions.map(({ name }) => name))).toEqual(
				new Set(['good owed', 'flaky', 'good new']),
			);
			expect(world.store.format1.size).toBe(0);
		}
	});
});
