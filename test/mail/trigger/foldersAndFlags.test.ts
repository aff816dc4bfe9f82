import { MailError } from '../../../nodes/mail/errors';
import { DAY, MINUTE, numbered, SECOND, World } from './model/World';

describe('several folders', () => {
	test('share one connection and the concurrency, and * leaves out the destinations', async () => {
		const world = new World('imap');
		const { server } = world;
		const afterSuccess = { type: 'move', folder: 'Done' } as const;
		await world.publish({
			otherFolders: ['*'],
			afterSuccess,
			errorFolder: 'Errors',
			maxAttempts: 1,
		});
		server.folders.set('New', structuredClone(server.folder('Other')));
		for (const path of ['INBOX', 'Other', 'New', 'Sent'])
			server.put(path, { name: `good ${path}` });
		server.put('Other', { name: 'bad' });
		await world.clock.advance(2 * MINUTE);
		expect(server.names('Done').toSorted()).toEqual(['good INBOX', 'good New', 'good Other']);
		expect([world.executions.length, server.logins]).toEqual([4, 1]);
		expect(new Set(world.executions.map(({ at }) => at)).size).toBe(4);
		expect(await world.status()).toMatchObject([
			{ folder: 'INBOX', connected: true, givenUp: [] },
			{ folder: 'Other', givenUp: [{ subject: 'bad' }] },
			{ folder: 'New' },
		]);
	});

	test('an email that a person moves between them is not delivered again, whatever its state', async () => {
		const world = new World('imap');
		const { server } = world;
		server.add(...numbered('old', 5100));
		await world.clock.advance(2 * DAY);
		await world.publish({ otherFolders: ['Other'], afterSuccess: { type: 'markRead' } });
		server.add('good', 'flaky', 'wait');
		await world.clock.advance(SECOND);
		for (const [from, to] of [
			['INBOX', 'Other'],
			['Other', 'INBOX'],
			['INBOX', 'Other'],
		]) {
			for (const name of ['old 0', 'old 5099', 'good', 'flaky', 'wait'])
				server.move(name, from, to);
			await world.clock.advance(10 * SECOND);
		}
		world.executions[2].status = 'success';
		await world.clock.advance(MINUTE);
		expect(world.deliveries).toEqual(['good #1', 'flaky #1', 'wait #1', 'flaky #2']);
		expect(server.actions.map(({ name }) => name)).toEqual(['good', 'wait', 'flaky']);
	});

	test.each(['kept', 'deleted'])(
		'an unfinished email stays the one that counts when a copy of it is filed and %s',
		async (fate) => {
			const world = new World('imap');
			const { server } = world;
			await world.publish({
				otherFolders: ['Other'],
				afterSuccess: { type: 'move', folder: 'Done' },
			});
			server.add('flaky');
			await world.clock.advance(SECOND);
			server.put('Other', server.mails[0]);
			await world.clock.advance(20 * SECOND);
			if (fate === 'deleted') server.folder('Other').mails = [];
			await world.clock.advance(2 * MINUTE);
			expect(world.deliveries).toEqual(['flaky #1', 'flaky #2']);
			expect(['INBOX', 'Other', 'Done'].map((path) => server.names(path).length)).toEqual([
				0,
				fate === 'kept' ? 1 : 0,
				1,
			]);
		},
	);

	test('one that the server stops opening is reported once, holds up no other, and is caught up', async () => {
		const world = new World('imap');
		const { server } = world;
		await world.publish({ otherFolders: ['Other'], afterSuccess: { type: 'markRead' } });
		const refusal = new MailError('FOLDER_READ_ONLY', 'No', { advice: 'Ask.' });
		server.alter = ({ place }) =>
			place.folder === 'Other' ? { checkAction: () => Promise.reject(refusal) } : {};
		server.restart();
		server.put('Other', { name: 'good late' });
		await world.clock.advance(MINUTE);
		server.add('good');
		await world.clock.advance(20 * MINUTE);
		server.alter = () => ({});
		await world.clock.advance(7 * MINUTE);
		expect([world.succeeded, world.reportCodes]).toEqual([
			['good', 'good late'],
			['FOLDER_READ_ONLY'],
		]);
	});

	test('a missing one refuses a publishing, and later stops no other', async () => {
		const world = new World('imap');
		const refused = await world.publish({ otherFolders: ['Typo'] }, { byPerson: true });
		expect(await refused.started).toMatchObject({ code: 'FOLDER_NOT_FOUND' });
		await world.publish({ otherFolders: ['Other'] });
		world.server.folders.delete('Other');
		await world.clock.advance(MINUTE);
		world.server.add('good');
		await world.clock.advance(5 * MINUTE);
		expect([world.succeeded, world.reportCodes]).toEqual([['good'], ['FOLDER_NOT_FOUND']]);
	});
});

describe('Flag Added', () => {
	const FLAGGED = ['\\Flagged'];

	async function play(crashAt: number[]) {
		const world = new World('imap');
		const { server } = world;
		world.crashAt = crashAt;
		server.add('flagged before', 'good', 'flaky');
		server.setFlags('flagged before', FLAGGED);
		await world.clock.advance(10 * DAY);
		await world.publish({ flag: '\\Flagged', retryDelayMs: SECOND });
		const steps = [
			() => server.add('never flagged'),
			() => server.setFlags('good', FLAGGED),
			() => server.setFlags('good', [...FLAGGED, '\\Seen']),
			() => server.renumber(),
			() => server.setFlags('good', []),
			() => server.setFlags('good', FLAGGED),
			() => server.setFlags('flaky', FLAGGED),
		];
		for (const step of steps) {
			await world.clock.advance(15 * SECOND);
			step();
		}
		await world.clock.advance(15 * SECOND);
		return world;
	}

	test('runs once for each time that the flag is set, whatever step a crash comes at', async () => {
		const { steps, deliveries } = await play([]);
		expect(deliveries).toEqual(['good #1', 'good #1', 'flaky #1', 'flaky #2']);
		for (let step = 1; step <= steps; step++) {
			expect([step, ...(await play([step])).succeeded]).toEqual([step, 'good', 'good', 'flaky']);
		}
	});
});
