import { MailError } from '../../../nodes/mail/errors';
import { lost } from './model/ModelServer';
import { MINUTE, SECOND, World } from './model/World';

test('a POP3 mail that one listing leaves out still gets its retry', async () => {
	const world = new World('pop3');
	world.server.add('flaky');
	await world.publish({ startFrom: 'beginning' });
	await world.clock.advance(30 * SECOND);
	const hidden = world.server.mails.splice(0);
	await world.clock.advance(MINUTE);
	world.server.mails.push(...hidden);
	await world.clock.advance(10 * MINUTE);
	expect(world.executions).toMatchObject([{ attempts: [1] }, { attempts: [2] }]);
});

test('a server that drops the link at each IDLE is not signed in to every second', async () => {
	const world = new World('imap');
	const open = world.server.open.bind(world.server);
	world.server.open = () => ({ ...open(), waitForMail: () => Promise.reject(lost()) });
	await world.publish();
	await world.clock.advance(10 * MINUTE);
	world.server.add('good');
	await world.clock.advance(2 * MINUTE);
	expect(world.succeeded).toEqual(['good']);
	expect(world.server.logins).toBeLessThan(30);
});

test('a move that breaks the link holds up no later mail, and is made up for', async () => {
	const world = new World('imap');
	world.server.fault = (call, names) => {
		if (call === 'apply' && names.includes('good 1')) throw lost();
	};
	await world.publish({ afterSuccess: { type: 'move', folder: 'Done' } });
	for (const name of ['good 1', 'good 2']) {
		world.server.add(name);
		await world.clock.advance(30 * MINUTE);
	}
	expect(world.succeeded).toEqual(['good 1', 'good 2']);
	expect(world.reportCodes).toEqual(['CONNECTION_LOST']);
	world.server.fault = () => {};
	await world.clock.advance(61 * MINUTE);
	expect(world.server.mails).toEqual([]);
});

test('fingerprints are still written after one write of them failed', async () => {
	const world = new World('imap');
	await world.publish();
	const add = world.store.add.bind(world.store);
	world.store.add = async (row, ...rest) => {
		if (!row.endsWith('/fingerprints')) return await add(row, ...rest);
		world.store.add = add;
		throw new Error('The database is locked');
	};
	for (const name of ['good 1', 'good 2']) {
		world.server.add(name);
		await world.clock.advance(10 * SECOND);
	}
	world.crashAt = [world.steps + 1];
	world.server.renumber();
	await world.clock.advance(10 * MINUTE);
	expect(world.crashes).toBe(1);
	expect(world.succeeded).toEqual(['good 1', 'good 2']);
});

test('a status filter that POP3 refuses lets no mail be deleted', async () => {
	const world = new World('pop3');
	const open = world.server.open.bind(world.server);
	world.server.open = () => {
		const mailbox = open();
		const refusal = new MailError('NOT_SUPPORTED', 'No flags', { advice: 'Use IMAP.' });
		return {
			...mailbox,
			search: (query) => (query?.status ? Promise.reject(refusal) : mailbox.search(query)),
		};
	};
	world.server.add('good');
	await world.publish({
		startFrom: 'beginning',
		filter: { status: 'unread' },
		afterSuccess: { type: 'delete' },
	});
	await world.clock.advance(MINUTE);
	expect(world.reportCodes).toEqual(['NOT_SUPPORTED']);
	expect(world.server.mails).toHaveLength(1);
});
