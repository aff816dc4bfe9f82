import { MailError } from '../../../nodes/mail/errors';
import { lost, ModelServer } from './model/ModelServer';
import { DAY, MINUTE, numbered, SECOND, World } from './model/World';

const deleting = { afterSuccess: { type: 'delete' } } as const;
const down = () => {
	throw lost();
};

test('POP3 email without a Received header stays old through a crash at any step of the start', async () => {
	for (let step = 1; step <= 16; step++) {
		const world = new World('pop3');
		world.crashAt = [step];
		for (const name of numbered('old', 300)) world.server.put('INBOX', { name, headers: 'X: y' });
		await world.publish(deleting);
		await world.clock.advance(10 * SECOND);
		world.server.add('good');
		await world.clock.advance(3 * MINUTE);
		expect([world.crashes, world.succeeded, world.server.mails.length]).toEqual([1, ['good'], 300]);
	}
});

test('a POP3 server that lists nothing for a month, across restarts, makes no old email new', async () => {
	const world = new World('pop3');
	world.server.add('old');
	await world.publish(deleting);
	const mails = world.server.mails.splice(0);
	for (let restart = 0; restart < 3; restart++) {
		await world.clock.advance(15 * MINUTE);
		await world.stop();
		await world.clock.advance(10 * DAY);
		await world.publish(deleting);
	}
	world.server.mails = mails;
	await world.clock.advance(2 * MINUTE);
	expect([world.executions, world.server.names()]).toEqual([[], ['old']]);
});

test('email that a POP3 server hides at the first connection stays old, through a crash at any step', async () => {
	for (let step = 0; step <= 40; step++) {
		const world = new World('pop3');
		world.server.add(...numbered('old', 300));
		const hidden = world.server.mails.splice(0);
		await world.clock.advance(DAY);
		await world.publish(deleting);
		await world.clock.advance(5 * MINUTE);
		world.crashAt = [world.steps + step];
		world.server.mails = hidden;
		world.server.put('INBOX', { name: 'good undated', headers: 'X: y' });
		world.server.put('INBOX', { name: 'good', received: new Date(world.clock.now() - 9 * MINUTE) });
		await world.clock.advance(3 * MINUTE);
		expect([world.succeeded, world.server.mails.length]).toEqual([['good undated', 'good'], 300]);
		if (step > 0) continue;
		// From then on, an old email that a person moves in is new.
		world.server.put('INBOX', { name: 'good moved in', received: new Date(0) });
		await world.clock.advance(2 * MINUTE);
		expect([world.succeeded.at(-1), world.reportCodes]).toEqual([
			'good moved in',
			['OLD_EMAIL_LISTED'],
		]);
	}
});

test('when a POP3 server changes all its UIDs, only what is new or unfinished is delivered', async () => {
	const world = new World('pop3');
	for (const name of numbered('old', 50)) world.server.put('INBOX', { name, headers: 'X: y' });
	await world.publish({ retryDelayMs: 10 * MINUTE });
	world.server.add('good 1', 'flaky');
	await world.clock.advance(2 * MINUTE);
	world.server.renumber();
	world.server.add(...numbered('good new', 30));
	await world.clock.advance(15 * MINUTE);
	expect(world.succeeded).toEqual(['good 1', ...numbered('good new', 30), 'flaky']);
	expect(world.deliveries.at(-1)).toBe('flaky #2');
});

test('a POP3 mailbox that someone else empties goes on without a report', async () => {
	const world = new World('pop3');
	world.server.add('old');
	await world.publish();
	for (const name of numbered('good', 3)) {
		world.server.mails = [];
		world.server.put('INBOX', { name, headers: 'Date: Mon, 1 Jan 2001 00:00:00 +0000' });
		await world.clock.advance(2 * MINUTE);
	}
	expect([world.succeeded, world.reports, world.log]).toEqual([numbered('good', 3), [], []]);
});

test('a POP3 check that finds no news reads no email, and headers that a server adds are no restore', async () => {
	const world = new World('pop3');
	await world.publish();
	world.server.add('good 1');
	await world.clock.advance(2 * MINUTE);
	const [read] = world.server.mails;
	read.headers = `Received: by mx;\r\n\t${read.received.toUTCString()}\r\nStatus: RO`;
	world.server.add('good 2');
	await world.clock.advance(2 * MINUTE);
	const calls = new Set<string>();
	world.server.fault = (call) => void calls.add(call);
	await world.clock.advance(5 * MINUTE);
	expect([world.succeeded, world.log]).toEqual([['good 1', 'good 2'], []]);
	expect(calls).toEqual(new Set(['open', 'search', 'commit']));
});

describe.each(['imap', 'pop3'] as const)('%s', (kind) => {
	test.each([{ port: 2 }, { user: 'other', accountKey: 'other' }])(
		'when the credential changes to %j, the old mailbox and all old email are left alone',
		async (change) => {
			const world = new World(kind);
			const [first, second] = [world.server, new ModelServer(kind, world.clock)];
			second.add(...numbered('old', 3));
			await world.publish(deleting);
			first.add('good 1');
			await world.clock.advance(2 * MINUTE);
			world.server = second;
			world.credential = { ...world.credential, ...change };
			first.add('left');
			await world.clock.advance(10 * SECOND);
			second.add('good 2');
			await world.clock.advance(2 * MINUTE);
			expect(world.succeeded).toEqual(['good 1', 'good 2']);
			expect([first.names(), second.names()]).toEqual([['left'], numbered('old', 3)]);
			expect(first.openSessions).toBe(0);
		},
	);

	test('email that comes to another server in the second of the last check is new', async () => {
		const world = new World(kind);
		const second = new ModelServer(kind, world.clock);
		second.add('old');
		second.renumber();
		await world.clock.advance(MINUTE + 400);
		await world.publish(deleting);
		await world.clock.advance(2 * MINUTE + 100);
		world.server = second;
		world.credential = { ...world.credential, port: 2 };
		second.add('good');
		await world.clock.advance(2 * MINUTE);
		expect([world.succeeded, second.names()]).toEqual([['good'], ['old']]);
	});

	test('correcting the host name delivers what came meanwhile, and keeps what was unfinished', async () => {
		const world = new World(kind);
		world.server.add('old');
		await world.publish({ ...deleting, retryDelayMs: 10 * MINUTE });
		world.server.add('flaky');
		await world.clock.advance(3 * MINUTE);
		world.server.fault = down;
		await world.clock.advance(MINUTE);
		world.server.add('good');
		await world.clock.advance(MINUTE);
		world.credential = { ...world.credential, host: 'renamed', accountKey: 'renamed' };
		world.server.fault = () => {};
		await world.clock.advance(10 * MINUTE);
		expect(world.deliveries).toEqual(['flaky #1', 'good #1', 'flaky #2']);
		expect(world.server.names()).toEqual(['old']);
	});

	test('a server that is down refuses only a publishing whose credential has never connected', async () => {
		const world = new World(kind);
		const publish = async () => (await (await world.publish({}, { byPerson: true })).started)?.code;
		world.server.fault = down;
		expect(await publish()).toBe('CONNECTION_LOST');
		await world.clock.advance(MINUTE);
		world.server.add('old');
		world.server.fault = () => {};
		expect(await publish()).toBeUndefined();
		await world.stop();
		world.server.fault = down;
		expect(await publish()).toBeUndefined();
		await world.stop();
		world.server.fault = () => {
			throw new MailError('LOGIN_REFUSED', 'No', { advice: 'Correct it.' });
		};
		expect(await publish()).toBe('LOGIN_REFUSED');
		expect(world.executions).toEqual([]);
	});
});
