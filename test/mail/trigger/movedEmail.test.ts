import { MailError } from '../../../nodes/mail/errors';
import { MINUTE, numbered, SECOND, World } from './model/World';

const moving = { afterSuccess: { type: 'move', folder: 'Done' } } as const;
const FLAGGED = ['\\Flagged'];

async function worldWith(name: string, settings = {}, prepare = (_world: World) => {}) {
	const world = new World('imap');
	prepare(world);
	await world.publish(settings);
	world.server.put('INBOX', { name, flags: FLAGGED });
	await world.clock.advance(10 * SECOND);
	return world;
}

/** As a Move node does, in each email's first execution. */
const filesTo = (path: string) => (world: World) => {
	world.onHandOver = (names) => {
		for (const name of names)
			if (world.server.names().includes(name)) world.server.move(name, 'INBOX', path);
	};
};

const handBack = async (world: World) => {
	await (await world.view()).handBack([]);
	await world.clock.advance(6 * SECOND);
};

describe('an email that has left the watched folders after a failure', () => {
	test('is retried where it lies, with its id, and is not deleted there', async () => {
		const world = await worldWith('flaky', { afterSuccess: { type: 'delete' } }, filesTo('Done'));
		await world.clock.advance(2 * MINUTE);
		expect(world.deliveries).toEqual(['flaky #1', 'flaky #2']);
		expect(world.executions[1].ids).toEqual(world.executions[0].ids);
		expect([world.server.names('Done'), world.rowsLike(/email/)]).toEqual([['flaky'], []]);
	});

	test('is given up and reported if it has a copy, which stays untouched', async () => {
		const world = await worldWith('flaky', { errorFolder: 'Errors' }, filesTo('Done'));
		world.server.put('Other', world.server.folders.get('Done')!.mails[0]);
		await world.clock.advance(10 * MINUTE);
		expect([world.deliveries, world.reportCodes]).toEqual([['flaky #1'], ['DELIVERY_GIVEN_UP']]);
		expect(['Done', 'Other'].map((path) => world.server.names(path))).toEqual([
			['flaky'],
			['flaky'],
		]);
	});

	test.each([
		[1, undefined, 'Done'],
		[3, undefined, 'Done'],
		[1, 'Errors', 'Done'],
		[3, 'Errors', 'Done'],
		[3, 'Errors', 'Errors'],
	])(
		'with %i attempts and the Error Folder %s, filed in %s, stays listed and can be handed back',
		async (maxAttempts, errorFolder, filed) => {
			const world = await worldWith('bad', { maxAttempts, errorFolder }, filesTo(filed));
			await world.clock.advance(10 * MINUTE);
			expect(world.reportCodes).toEqual(['DELIVERY_GIVEN_UP']);
			expect(world.server.names(errorFolder ?? filed)).toEqual(['bad']);
			expect(await world.status()).toMatchObject([{ givenUp: [{ subject: 'bad' }] }]);
			await handBack(world);
			expect(world.deliveries.slice(maxAttempts)).toEqual(['bad #1']);
		},
	);

	test('is reported once, and left there, if the server refuses to move it to the Error Folder', async () => {
		const world = await worldWith('bad', { maxAttempts: 1, errorFolder: 'Errors' }, (one) => {
			filesTo('Done')(one);
			one.server.alter = ({ place }) =>
				place.folder === 'Done'
					? {
							apply: () =>
								Promise.reject(new MailError('COMMAND_REFUSED', 'No', { advice: 'Ask.' })),
						}
					: {};
		});
		await world.clock.advance(10 * MINUTE);
		expect(world.reportCodes).toEqual(['DELIVERY_GIVEN_UP', 'ACTION_REFUSED']);
		expect(await world.status()).toMatchObject([{ givenUp: [{ subject: 'bad' }] }]);
	});

	test('ends as one success, whatever step a crash comes at', async () => {
		const play = async (crashAt: number[]) => {
			const world = await worldWith('flaky', { startFrom: 'beginning' }, (one) => {
				one.crashAt = crashAt;
			});
			await world.clock.advance(10 * SECOND);
			world.server.move('flaky', 'INBOX', 'Done');
			await world.clock.advance(4 * MINUTE);
			return world;
		};
		const { steps } = await play([]);
		for (let step = 1; step <= steps; step++) {
			const { succeeded, reports } = await play([step]);
			expect([step, succeeded, reports]).toEqual([step, ['flaky'], []]);
		}
	});

	test.each(['imap', 'pop3'] as const)(
		'over %s, is reported once if it is nowhere, and runs again when it is put back',
		async (kind) => {
			const world = new World(kind);
			world.server.add('flaky');
			await world.publish({ startFrom: 'beginning' });
			await world.clock.advance(10 * SECOND);
			const [mail] = world.server.mails.splice(0);
			await world.clock.advance(20 * MINUTE);
			expect(world.reports).toMatchObject([
				{ message: expect.stringMatching(/"flaky".*deleted or moved.*The workflow failed/) },
			]);
			expect(await world.status()).toMatchObject([{ retrying: [], givenUp: [] }]);
			world.server.put('INBOX', mail);
			await world.clock.advance(4 * MINUTE);
			expect(world.deliveries).toEqual(['flaky #1', 'flaky #1', 'flaky #2']);
		},
	);

	test('runs once more, not twice, if it is moved out and back between attempts', async () => {
		const world = await worldWith('flaky');
		world.server.move('flaky', 'INBOX', 'Other');
		world.server.move('flaky', 'Other', 'INBOX');
		await world.clock.advance(5 * MINUTE);
		expect(world.deliveries).toEqual(['flaky #1', 'flaky #2']);
	});
});

test.each([
	[moving.afterSuccess, true],
	[moving.afterSuccess, false],
	[{ type: 'delete' }, true],
	[{ type: 'markRead' }, true],
] as const)(
	'%j follows an email that is moved to another watched folder during its execution',
	async (afterSuccess, tellsNewUids) => {
		const world = await worldWith('good', { afterSuccess, otherFolders: ['Other'] }, (one) => {
			one.server.tellsNewUids = tellsNewUids;
			filesTo('Other')(one);
		});
		await world.clock.advance(MINUTE);
		expect(world.server.actions).toEqual([{ name: 'good', action: afterSuccess }]);
		expect([world.deliveries, world.rowsLike(/email/)]).toEqual([['good #1'], []]);
	},
);

describe('a handed-back email runs within seconds', () => {
	test.each([undefined, 'Errors'])(
		'without its flag, with the Error Folder %s',
		async (errorFolder) => {
			const settings = { ...moving, flag: '\\Flagged', maxAttempts: 1, errorFolder };
			const world = await worldWith('flaky', settings);
			world.server.folder(errorFolder).mails[0].flags = [];
			await world.clock.advance(2 * MINUTE);
			await world.stop();
			await world.publish({ ...settings, maxAttempts: 2, retryDelayMs: SECOND });
			await handBack(world);
			await world.clock.advance(2 * SECOND);
			expect([world.succeeded, world.server.names('Done')]).toEqual([['flaky'], ['flaky']]);
		},
	);

	test('after a person has just moved it', async () => {
		const world = await worldWith('bad', { maxAttempts: 1 });
		await world.clock.advance(48 * SECOND);
		world.server.move('bad', 'INBOX', 'Other');
		await handBack(world);
		expect(world.deliveries).toEqual(['bad #1', 'bad #1']);
	});

	test('on a schedule, after a new publishing', async () => {
		const settings = { maxAttempts: 1, pollIntervalMs: undefined };
		const world = await worldWith('bad', settings);
		world.trigger.check();
		await world.clock.advance(SECOND);
		await world.stop();
		await world.publish(settings);
		await handBack(world);
		expect(world.deliveries).toEqual(['bad #1', 'bad #1']);
	});
});

test.each([1, 3])(
	'with %i attempts, flagging a failed email again replaces it',
	async (maxAttempts) => {
		const world = await worldWith('bad', { flag: '\\Flagged', maxAttempts });
		for (const flags of [[], FLAGGED]) {
			world.server.setFlags('bad', flags);
			await world.clock.advance(5 * SECOND);
		}
		await world.clock.advance(10 * MINUTE);
		const [first, ...second] = world.executions.map(({ deliveryKeys: [key] }) => key);
		expect(second).toEqual(Array(maxAttempts).fill(second[0]));
		expect(first).not.toBe(second[0]);
		expect((await world.status())[0].givenUp).toHaveLength(1);
	},
);

test('a backlog is marked in groups, each after its emails are finished in the ledger', async () => {
	const world = new World('imap');
	world.server.add(...numbered('good', 200));
	let commands = 0;
	world.server.fault = (call, names) => {
		if (call !== 'apply') return;
		commands++;
		const stored = JSON.stringify([...world.store.rows.values()]);
		expect(stored.split('markRead').length - 1).toBeGreaterThanOrEqual(names.length);
	};
	const write = jest.spyOn(world.store, 'write');
	await world.publish({ startFrom: 'beginning', afterSuccess: { type: 'markRead' } });
	await world.clock.advance(200 * world.executionMs);
	expect(world.server.actions).toHaveLength(200);
	expect(commands).toBeLessThan(25);
	expect(write.mock.calls.length).toBeLessThan(235);
});
