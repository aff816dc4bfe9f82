import { MailError } from '../../../nodes/mail/errors';
import { lost } from './model/ModelServer';
import { MINUTE, numbered, SECOND, World } from './model/World';

const deleting = { startFrom: 'beginning', afterSuccess: { type: 'delete' } } as const;

describe.each(['imap', 'pop3'] as const)('%s', (kind) => {
	test('each outage is reported once, however long, and the mail of that time arrives', async () => {
		const world = new World(kind);
		await world.publish();
		for (const name of ['good 1', 'good 2']) {
			let tries = 0;
			world.server.fault = () => {
				tries++;
				throw lost();
			};
			world.server.add(name);
			await world.clock.advance(60 * MINUTE);
			expect(tries).toBeLessThan(70);
			world.server.fault = () => {};
			await world.clock.advance(2 * MINUTE);
		}
		expect(world.succeeded).toEqual(['good 1', 'good 2']);
		expect(world.reportCodes).toEqual(['CONNECTION_LOST', 'CONNECTION_LOST']);
		expect(world.log.filter((line) => line.startsWith('Connected again'))).toHaveLength(2);
	});

	test('published while the server is down, it starts from the time of publishing', async () => {
		const world = new World(kind);
		world.server.add('old');
		await world.clock.advance(MINUTE);
		world.server.fault = () => {
			throw lost();
		};
		await world.publish();
		world.server.add('good');
		await world.clock.advance(10 * MINUTE);
		world.server.fault = () => {};
		await world.clock.advance(2 * MINUTE);
		expect(world.succeeded).toEqual(['good']);
	});

	test.each(['fetch', 'fetchHeaders'])(
		'a mail that breaks the link at %s blocks no other',
		async (at) => {
			const world = new World(kind);
			world.server.add('good 1', 'good poison', 'good 3');
			world.server.fault = (call, names) => {
				if (call === at && names.includes('good poison')) throw lost();
			};
			await world.publish({ startFrom: 'beginning', filter: { subject: 'good' } });
			await world.clock.advance(10 * MINUTE);
			expect(world.succeeded).toEqual(['good 1', 'good 3']);
			expect(world.reportCodes).toContain('EMAIL_WITHHELD');
			world.server.fault = () => {};
			await world.clock.advance(60 * MINUTE);
			expect(world.executions.at(-1)).toMatchObject({ names: ['good poison'], attempts: [1] });
		},
	);

	test.each([
		[1, ['good 1', 'good large', 'good 2']],
		[3, ['good 1', 'good 2']],
	])('a large email whose download ends n8n %i times lets through %j', async (times, names) => {
		const world = new World(kind);
		world.server.add('good 1');
		world.server.put('INBOX', { name: 'good large', size: 40_000_000 });
		world.server.add('good 2');
		world.server.fault = (call, asked) => {
			if (call !== 'fetch' || !asked.includes('good large') || world.crashes >= times) return;
			world.crash();
			throw lost();
		};
		await world.publish({ ...deleting, maxMessageBytes: 50_000_000 });
		await world.clock.advance(5 * MINUTE);
		expect(world.succeeded.toSorted()).toEqual(names.toSorted());
		const givenUp = times === 3 ? [{ subject: 'good large', attempts: 3 }] : [];
		expect(await world.status()).toMatchObject([{ givenUp }]);
		await (await world.view()).handBack([]);
		await world.clock.advance(2 * MINUTE);
		expect([world.succeeded.length, world.server.mails]).toEqual([3, []]);
	});

	test('a large email whose download only breaks the link is never given up', async () => {
		const world = new World(kind);
		world.server.put('INBOX', { name: 'good large', size: 40_000_000 });
		let breaks = 0;
		world.server.fault = (call) => {
			if (call === 'fetch' && ++breaks <= 6) throw lost();
		};
		await world.publish({ ...deleting, maxMessageBytes: 50_000_000 });
		await world.clock.advance(30 * MINUTE);
		expect(world.deliveries).toEqual(['good large #1']);
	});

	test('a mail that is listed but withheld is reported once and never passed over', async () => {
		const world = new World(kind);
		world.server.add(...numbered('good', 3));
		world.server.withheld.add('good 1');
		await world.publish(deleting);
		await world.clock.advance(5 * 60 * MINUTE);
		expect(world.reportCodes).toEqual(['EMAIL_WITHHELD']);
		world.server.withheld.clear();
		await world.clock.advance(61 * MINUTE);
		expect(world.succeeded).toEqual(['good 0', 'good 2', 'good 1']);
	});

	test('a refused delete is reported once, and the mail is not delivered again', async () => {
		const world = new World(kind);
		world.server.add('good');
		world.server.fault = (call, names) => {
			const commits = call === (kind === 'imap' ? 'apply' : 'commit') && names.length > 0;
			if (commits) throw new MailError('COMMAND_REFUSED', 'No', { advice: 'Ask.' });
		};
		await world.publish(deleting);
		await world.clock.advance(10 * MINUTE);
		await world.stop();
		await world.publish(deleting);
		await world.clock.advance(10 * MINUTE);
		expect(world.succeeded).toEqual(['good']);
		expect(world.reportCodes).toEqual(['ACTION_REFUSED']);
	});

	test('mail whose execution waits, and unreadable mail, is not deleted', async () => {
		const world = new World(kind);
		world.server.add('wait', 'unreadable', 'good');
		await world.publish(deleting);
		await world.clock.advance(10 * MINUTE);
		expect(world.executions).toHaveLength(3);
		expect(world.server.mails.map(({ name }) => name)).toEqual(['wait', 'unreadable']);
	});

	test('a change of the action never applies to finished mail', async () => {
		const world = new World(kind);
		world.server.add('good 1');
		await world.publish({ startFrom: 'beginning' });
		await world.stop();
		await world.publish(deleting);
		world.server.add('good 2');
		await world.clock.advance(2 * MINUTE);
		expect(world.succeeded).toEqual(['good 1', 'good 2']);
		expect(world.server.mails.map(({ name }) => name)).toEqual(['good 1']);
	});

	test('while the database is down, nothing repeats and nothing is deleted unrecorded', async () => {
		const world = new World(kind);
		world.server.add('good 1', 'good 2');
		await world.publish(deleting);
		const update = jest
			.spyOn(world.store, 'update')
			.mockRejectedValue(new Error('database is down'));
		await world.clock.advance(10 * MINUTE);
		expect(world.server.mails).toHaveLength(2);
		update.mockRestore();
		await world.clock.advance(MINUTE);
		expect(world.succeeded).toEqual(['good 1', 'good 2']);
		expect(world.server.mails).toEqual([]);
	});
});

test('a locked POP3 mailbox is no outage unless it stays locked', async () => {
	const world = new World('pop3');
	await world.publish();
	world.server.fault = () => {
		throw new MailError('MAILBOX_LOCKED', 'In use', { advice: 'Wait.' });
	};
	await world.clock.advance(10 * MINUTE);
	expect(world.reports).toEqual([]);
	await world.clock.advance(60 * MINUTE);
	expect(world.reportCodes).toEqual(['MAILBOX_LOCKED']);
});

test('a POP3 server that lists nothing for a while causes no replay', async () => {
	const world = new World('pop3');
	world.server.add('old');
	await world.publish({ pollIntervalMs: 10 * SECOND });
	const mails = world.server.mails.splice(0);
	await world.clock.advance(5 * MINUTE);
	world.server.mails = mails;
	await world.clock.advance(MINUTE);
	expect(world.executions).toEqual([]);
});

test('a short listing that fills up with passed-over mail is reported', async () => {
	const world = new World('gmailPop3');
	world.server.window = 250;
	world.server.add(...numbered('other', 250), 'good');
	await world.publish({ ...deleting, filter: { subject: 'good' } });
	await world.clock.advance(10 * MINUTE);
	expect(world.reportCodes).toEqual(['LISTING_CLOGGED']);
});

test('a large email that ends the main process on its way to a worker is given up', async () => {
	const world = new World('imap');
	world.queueMode = true;
	world.onHandOver = (names) => names.includes('good large') && world.crash();
	world.server.put('INBOX', { name: 'good large', size: 40_000_000 });
	world.server.add('good');
	await world.publish({ ...deleting, maxMessageBytes: 50_000_000 });
	await world.clock.advance(10 * MINUTE);
	expect([world.crashes, world.succeeded, world.reportCodes]).toEqual([
		3,
		['good'],
		['DELIVERY_GIVEN_UP'],
	]);
});
