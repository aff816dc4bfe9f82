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
	world.server.alter = () => ({ waitForMail: () => Promise.reject(lost()) });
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
	jest.spyOn(world.store, 'update').mockRejectedValueOnce(new Error('The database is locked'));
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
	const refusal = new MailError('NOT_SUPPORTED', 'No flags', { advice: 'Use IMAP.' });
	world.server.alter = (mailbox) => ({
		search: (query) => (query?.status ? Promise.reject(refusal) : mailbox.search(query)),
	});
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

test("Gmail's bandwidth block is reported at once, waited out, and blamed on no email", async () => {
	const world = new World('imap');
	await world.publish();
	let commands = 0;
	world.server.fault = (call) => {
		if (call !== 'fetch' && commands === 0) return;
		commands++;
		throw new MailError('BANDWIDTH_EXCEEDED', 'Blocked', { advice: 'Wait.' });
	};
	world.server.add('good 1', 'good 2');
	await world.clock.advance(SECOND);
	expect(world.reportCodes).toEqual(['BANDWIDTH_EXCEEDED']);
	await world.clock.advance(4 * 60 * MINUTE);
	expect(commands).toBeLessThan(8);
	world.server.fault = () => {};
	await world.clock.advance(61 * MINUTE);
	expect(world.deliveries).toEqual(['good 1 #1', 'good 2 #1']);
	expect(world.reports).toHaveLength(1);
});

test("over Gmail's POP3, the account's own sent email starts nothing and is not deleted", async () => {
	const world = new World('gmailPop3');
	const from = 'From: Me <USER@example.com>';
	world.server.put('INBOX', { name: 'sent', headers: from });
	world.server.put('INBOX', {
		name: 'note to self',
		headers: `Delivered-To: user@example.com\r\n${from}`,
	});
	await world.publish({ startFrom: 'beginning', afterSuccess: { type: 'delete' } });
	await world.clock.advance(5 * MINUTE);
	expect(world.succeeded).toEqual(['note to self']);
	expect(world.server.names()).toEqual(['sent']);
});

test('Status: Recent still delivers an email whose download was cut off, or whose n8n died', async () => {
	const world = new World('imap');
	await world.publish({ filter: { status: 'recent' } });
	world.server.fault = (call) => {
		if (call !== 'fetch') return;
		world.server.fault = () => {};
		world.crash();
		throw lost();
	};
	world.server.add('good 1', 'good 2');
	await world.clock.advance(MINUTE);
	await world.stop();
	world.server.add('seen by another program');
	await world.server.connect().select('INBOX').search();
	await world.publish({ filter: { status: 'recent' } });
	await world.clock.advance(MINUTE);
	expect(world.succeeded).toEqual(['good 1', 'good 2']);
});

test('an email that one listing leaves out while it waits for its batch is delivered once', async () => {
	const world = new World('imap');
	let isHiding = false;
	world.server.alter = ({ search }) => ({
		search: async (query) => (await search(query)).filter(() => !isHiding),
	});
	await world.publish({ batchSize: 5, flushLatencyMs: 10 * SECOND, pollIntervalMs: SECOND });
	world.server.add('good');
	await world.clock.advance(2 * SECOND);
	isHiding = true;
	await world.clock.advance(20 * SECOND);
	isHiding = false;
	await world.clock.advance(MINUTE);
	expect(world.succeeded).toEqual(['good']);
});
