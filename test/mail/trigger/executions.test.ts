import { MINUTE, numbered, SECOND, World } from './model/World';

const deleting = { startFrom: 'beginning', afterSuccess: { type: 'delete' } } as const;

async function worldWith(names: string[], settings = {}, prepare = (_world: World) => {}) {
	const world = new World('imap');
	prepare(world);
	world.server.add(...names);
	await world.publish({ ...deleting, ...settings });
	await world.clock.advance(10 * SECOND);
	return world;
}

describe('an execution that waits', () => {
	test('holds no slot, lasts through a restart, and is then finished or retried', async () => {
		const world = await worldWith(['wait 1', 'wait 2', 'good']);
		world.crash();
		await world.clock.advance(10 * MINUTE);
		expect(world.server.names()).toEqual(['wait 1', 'wait 2']);
		expect((await world.status())[0].waiting).toMatchObject([
			{ uid: '1', subject: 'wait 1', executionId: '1' },
			{ uid: '2', subject: 'wait 2', executionId: '2' },
		]);
		world.executions[0].status = 'success';
		world.executions[1].status = 'failed';
		await world.clock.advance(2 * MINUTE);
		expect(world.server.names()).toEqual(['wait 2']);
		expect(world.deliveries).toEqual(['wait 1 #1', 'wait 2 #1', 'good #1', 'wait 2 #2']);
	});

	test.each([
		['is dropped by a workflow that keeps failures', { status: 'discarded' }, true, []],
		['is dropped by a workflow that keeps nothing', { status: 'discarded' }, false, ['wait']],
		['is deleted', undefined, true, ['wait']],
	] as const)('and %s', async (_, record, keepsFailure, left) => {
		const world = await worldWith(
			['wait'],
			{ errorFolder: 'Errors' },
			(one) => (one.keepsFailure = keepsFailure),
		);
		world.recordOf = () => record;
		await world.clock.advance(10 * MINUTE);
		expect(world.server.names()).toEqual(left);
		expect(world.deliveries).toEqual(['wait #1']);
		expect((await world.status())[0].givenUp).toHaveLength(left.length);
		expect(world.reports).toHaveLength(left.length);
	});
});

describe('a fault of the host', () => {
	test('pauses the trigger, shows in its status and uses no attempt', async () => {
		const world = await worldWith(
			numbered('good', 5),
			{ maxAttempts: 1 },
			(one) => (one.hostFault = () => true),
		);
		await world.clock.advance(30 * MINUTE);
		expect(world.faultyExecutions).toBeLessThan(40);
		expect(await world.status()).toMatchObject([{ lastError: 'The disk is full', givenUp: [] }]);
		world.hostFault = () => false;
		await world.clock.advance(6 * MINUTE);
		expect(world.deliveries.toSorted()).toEqual(numbered('good', 5).map((name) => `${name} #1`));
		expect(world.reports).toEqual([]);
	});

	test('that one email of a batch causes holds up no other', async () => {
		const world = await worldWith(['good 1', 'good 2', 'good 3'], { batchSize: 3 }, (one) => {
			one.hostFault = (names) => names.includes('good 1');
		});
		await world.clock.advance(5 * MINUTE);
		expect(world.server.names()).toEqual(['good 1']);
	});
});

describe('a crash', () => {
	test('that an email causes each time gives up that email alone', async () => {
		const world = await worldWith(['killer', ...numbered('good slow', 5)], { concurrency: 3 });
		await world.clock.advance(10 * MINUTE);
		expect(world.crashes).toBe(3);
		expect(world.server.names()).toEqual(['killer']);
		expect(world.reports).toMatchObject([
			{ message: expect.stringMatching(/"killer".*n8n stopped/) },
		]);
	});

	test('that comes once gives up no email, even with one attempt', async () => {
		const world = await worldWith(
			['good'],
			{ maxAttempts: 1 },
			(one) => (one.executionMs = MINUTE),
		);
		world.crash();
		await world.clock.advance(2 * MINUTE);
		expect(world.deliveries).toEqual(['good #1', 'good #2']);
		expect(world.server.names()).toEqual([]);
	});
});

describe("a person's Retry", () => {
	test('holds back the automatic one while it runs, and finishes the email if it succeeds', async () => {
		const world = await worldWith(['bad']);
		const second = world.retry(world.retry(world.executions[0], 'failed'), 'running');
		await world.clock.advance(10 * MINUTE);
		expect(world.server.names()).toEqual(['bad']);
		second.status = 'success';
		await world.clock.advance(10 * MINUTE);
		expect(world.server.names()).toEqual([]);
		expect(world.deliveries).toEqual(['bad #1']);
	});

	test.each([
		[{ type: 'move', folder: 'Done' }, 'Done', true],
		[undefined, 'INBOX', false],
	])(
		'takes an email out of the Error Folder, with %j',
		async (afterSuccess, folder, tellsNewUids) => {
			const settings = { afterSuccess, errorFolder: 'Errors', maxAttempts: 1 };
			const world = await worldWith(
				['bad'],
				settings,
				({ server }) => (server.tellsNewUids = tellsNewUids),
			);
			expect(world.server.names('Errors')).toEqual(['bad']);
			world.retry(world.executions[0], 'success');
			await world.clock.advance(5 * MINUTE);
			expect([world.server.names('Errors'), world.server.names(folder)]).toEqual([[], ['bad']]);
			expect(world.deliveries).toEqual(['bad #1']);
			expect(world.rowsLike(/email/)).toEqual([]);
		},
	);
});

describe.each([undefined, 'Errors'])(
	'a given-up email, with the Error Folder %s',
	(errorFolder) => {
		const settings = { maxAttempts: 1, errorFolder };

		test('is named in the report and the status, and starts afresh when handed back', async () => {
			const world = await worldWith(['bad 1', 'bad 2'], settings);
			expect(world.reports[0].message).toMatch(
				/"bad 1".*Execution 1, node 'Work': The workflow failed/,
			);
			expect((await world.status())[0].givenUp).toMatchObject([
				{
					uid: '1',
					subject: 'bad 1',
					attempts: 1,
					executionId: '1',
					reason: 'The workflow failed',
				},
				{ uid: '2' },
			]);
			await world.stop();
			await (await world.view()).handBack(['2']);
			expect(await world.status()).toMatchObject([
				{ connected: false, pending: 1, givenUp: [{ uid: '1' }] },
			]);
			await world.publish(settings);
			await world.clock.advance(5 * MINUTE);
			expect(world.deliveries).toEqual(['bad 1 #1', 'bad 2 #1', 'bad 2 #1']);
			expect(world.rowsLike(/email|handBack/)).toHaveLength(2);
		});

		test('leaves the status when a person deletes it', async () => {
			const world = await worldWith(['bad'], settings);
			world.server.folder(errorFolder).mails = [];
			await world.clock.advance(2 * MINUTE);
			expect(world.rowsLike(/email/)).toEqual([]);
		});
	},
);

describe.each([false, true])('in queue mode: %s', (queueMode) => {
	test('a new publishing holds back only the email in flight', async () => {
		const world = await worldWith(['good 1'], {}, (one) =>
			Object.assign(one, { queueMode, executionMs: 10 * MINUTE }),
		);
		world.trigger.stop();
		world.executionMs = 100;
		await world.publish(deleting);
		world.server.add('good 2');
		await world.clock.advance(SECOND);
		expect(world.server.names()).toEqual(['good 1']);
		await world.clock.advance(11 * MINUTE);
		expect([world.succeeded, world.server.names()]).toEqual([['good 1', 'good 2'], []]);
	});

	test('of two mains, one delivers, and the other goes on when that one stops', async () => {
		const world = await worldWith(
			numbered('good', 300),
			{ afterSuccess: undefined },
			(one) => (one.queueMode = queueMode),
		);
		await world.publish();
		await world.clock.advance(5 * MINUTE);
		await world.stop();
		world.server.add('good last');
		await world.clock.advance(MINUTE);
		expect(world.succeeded.toSorted()).toEqual([...numbered('good', 300), 'good last'].toSorted());
	});
});

describe.each([false, true])('when n8n falls silent, in queue mode: %s', (queueMode) => {
	test.each(['stoppedInQueue', 'noRecord', 'afterEnd'] as const)('%s', async (silence) => {
		const world = await worldWith(['good 1', 'good 2'], {}, (one) =>
			Object.assign(one, { queueMode, silences: { 1: silence } }),
		);
		await world.clock.advance(silence === 'noRecord' ? 70 * SECOND : 5 * SECOND);
		expect(world.deliveries.toSorted()).toEqual(['good 1 #1', 'good 2 #1']);
		expect(world.server.names()).toEqual([]);
	});
});

test.each([
	['at once', 0],
	['slowly', 20 * SECOND],
])(
	'an execution that an overloaded n8n begins late, and whose receipt is written %s, runs once',
	async (_, writeMs) => {
		for (let seconds = 40; seconds <= 120; seconds += 4) {
			const world = await worldWith(['good'], {}, (one) =>
				Object.assign(one, { firstStartMs: seconds * SECOND, lookUpMs: 10 * SECOND }),
			);
			const write = world.store.write.bind(world.store);
			world.store.write = async (changes, expected) => {
				const hasReceipt = [...(changes.set ?? [])].some(([key]) => key.includes('receipt'));
				if (hasReceipt) await world.clock.sleep(writeMs);
				return await write(changes, expected);
			};
			await world.clock.advance(10 * MINUTE);
			const seen = [seconds, world.deliveries, world.reportCodes, world.server.names()];
			expect(seen).toEqual([seconds, ['good #1'], [], []]);
		}
	},
);

test('a failure that a retry cannot mend gives up the email at once, and no other of its batch', async () => {
	const world = await worldWith(['bad final']);
	expect([world.deliveries, world.reportCodes]).toEqual([['bad final #1'], ['DELIVERY_GIVEN_UP']]);
	const batch = await worldWith(['good', 'bad final'], { batchSize: 2 });
	await batch.clock.advance(10 * MINUTE);
	expect([batch.succeeded, batch.executions.length]).toEqual([['good'], 3]);
});

test('an email that belongs to a wait starts nothing, and stays where it is', async () => {
	const world = await worldWith(['answer', 'good']);
	expect([world.deliveries, world.server.names()]).toEqual([['good #1'], ['answer']]);
});
