import { MINUTE, numbered, SECOND, World } from './model/World';

describe.each(['imap', 'pop3'] as const)('%s', (kind) => {
	async function backlog(names: string[], settings = {}) {
		const world = new World(kind);
		world.server.add(...names);
		await world.publish({ startFrom: 'beginning', ...settings });
		return world;
	}

	test('a backlog arrives in order, in full batches, over one connection', async () => {
		const world = await backlog(numbered('good', 1050), { batchSize: 100 });
		await world.clock.advance(10 * SECOND);
		expect(world.succeeded).toEqual(numbered('good', 1050));
		expect(world.executions.map(({ names }) => names.length)).toEqual([...Array(10).fill(100), 50]);
		expect(world.server.logins).toBe(1);
	});

	test('downloads wait for the workflow', async () => {
		const world = await backlog(numbered('good', 1000));
		await world.clock.advance(SECOND);
		expect(world.server.downloads).toBeLessThanOrEqual(world.executions.length + 100);
	});

	test('the first execution of a backlog waits for few downloads', async () => {
		const world = await backlog(numbered('good', 200));
		expect(world.executions[0].downloadsBefore).toBe(10);
		expect(world.server.downloads).toBeGreaterThan(50);
	});

	test('no more executions run at a time than the concurrency allows', async () => {
		const world = await backlog(numbered('good', 9), { concurrency: 3 });
		expect(world.executions).toHaveLength(3);
		await world.clock.advance(world.executionMs);
		expect(world.executions).toHaveLength(6);
	});

	test('while the ledger is slow to take a result, no later mail reaches the workflow', async () => {
		const world = await backlog(numbered('good', 5));
		const update = world.store.update.bind(world.store);
		jest.spyOn(world.store, 'update').mockImplementationOnce(async (...args) => {
			await world.clock.sleep(MINUTE);
			return await update(...args);
		});
		await world.clock.advance(MINUTE);
		expect(world.executions).toHaveLength(1);
		await world.clock.advance(SECOND);
		expect(world.succeeded).toEqual(numbered('good', 5));
	});

	test('each interval takes no more than its cap', async () => {
		const world = await backlog(numbered('good', 12), { maxPerInterval: 5, batchSize: 3 });
		const counts: number[] = [];
		for (const pause of [59 * SECOND, MINUTE, MINUTE]) {
			await world.clock.advance(pause);
			counts.push(world.succeeded.length);
		}
		expect(counts).toEqual([5, 10, 12]);
	});

	test('a batch waits for the flush latency, and no longer', async () => {
		const settings = { batchSize: 5, flushLatencyMs: 10 * SECOND, pollIntervalMs: SECOND };
		const world = await backlog(['good 1'], settings);
		await world.clock.advance(5 * SECOND);
		world.server.add('good 2');
		await world.clock.advance(4900);
		expect(world.executions).toEqual([]);
		await world.clock.advance(100);
		expect(world.executions).toMatchObject([{ names: ['good 1', 'good 2'] }]);
	});

	test('on a schedule, mail is taken only at a poll time, and no connection stays open', async () => {
		const world = await backlog(['good 1'], { pollIntervalMs: undefined });
		await world.clock.advance(10 * MINUTE);
		expect(world.executions).toEqual([]);
		world.server.add('good 2');
		world.trigger.check();
		await world.clock.advance(SECOND);
		world.server.add('good 3');
		await world.clock.advance(10 * MINUTE);
		expect(world.succeeded).toEqual(['good 1', 'good 2']);
		expect(world.server.openSessions).toBe(0);
	});

	test('a failed batch is retried mail by mail, with a doubling pause, while later mail flows', async () => {
		const world = await backlog(['good 1', 'bad 2', 'good 3'], { batchSize: 2 });
		await world.clock.advance(10 * MINUTE);
		const [{ at: start }] = world.executions;
		const runs = world.executions.map(({ names, attempts, at }) => [
			names.join(),
			attempts[0],
			Math.round((at - start) / MINUTE),
		]);
		expect(runs).toEqual([
			['good 1,bad 2', 1, 0],
			['good 3', 1, 0],
			['good 1', 2, 1],
			['bad 2', 2, 1],
			['bad 2', 3, 3],
		]);
		expect(world.reportCodes).toEqual(['DELIVERY_GIVEN_UP']);
	});

	test('with one attempt, a mail is not given up for the fault of another in its batch', async () => {
		const world = await backlog(['good 1', 'bad 2'], { batchSize: 2, maxAttempts: 1 });
		await world.clock.advance(10 * MINUTE);
		expect(world.succeeded).toEqual(['good 1']);
	});
});

test('a POP3 mailbox is not kept locked through a slow workflow', async () => {
	const world = new World('pop3');
	world.executionMs = 30 * MINUTE;
	world.server.add('good 1');
	await world.publish({ startFrom: 'beginning', afterSuccess: { type: 'delete' } });
	await world.clock.advance(10 * SECOND);
	expect(world.server.openSessions).toBe(0);
	await world.clock.advance(30 * MINUTE);
	expect(world.server.mails).toEqual([]);
});
