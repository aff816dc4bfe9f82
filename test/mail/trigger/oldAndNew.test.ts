import { hash } from 'node:crypto';

import { MailError } from '../../../nodes/mail/errors';
import type { Mailbox } from '../../../nodes/mail/mailbox/mailbox';
import { lost } from './model/ModelServer';
import { DAY, MINUTE, numbered, SECOND, World } from './model/World';

const ago = (world: World, ms: number) => new Date(world.clock.now() - ms);

describe('a server whose header block differs from the top of the whole email', () => {
	const withOtherHeaders = ({ fetchHeaders }: Mailbox): Partial<Mailbox> => ({
		async *fetchHeaders(uids) {
			for await (const { uid, bytes } of fetchHeaders(uids)) {
				yield { uid, bytes: Buffer.concat([Buffer.from('MIME-Version: 1.0\r\n'), bytes]) };
			}
		},
	});

	test('is not taken for a restored one at each connection', async () => {
		const world = new World('imap');
		world.server.alter = withOtherHeaders;
		await world.publish();
		world.server.add('good');
		for (let round = 0; round < 3; round++) {
			await world.clock.advance(MINUTE);
			world.server.restart();
		}
		expect(world.succeeded).toEqual(['good']);
	});

	test('has its email recognised in another watched folder', async () => {
		const world = new World('imap');
		world.server.alter = withOtherHeaders;
		await world.publish({ otherFolders: ['Other'] });
		world.server.add('good');
		await world.clock.advance(MINUTE);
		world.server.move('good', 'INBOX', 'Other');
		await world.clock.advance(MINUTE);
		expect(world.succeeded).toEqual(['good']);
	});
});

test('under another host name, a mailbox that shows to be the same is not judged by its clock', async () => {
	const world = new World('imap');
	await world.publish();
	world.server.add('good 1');
	await world.clock.advance(10 * MINUTE);
	await world.stop();
	world.server.put('INBOX', { name: 'good 2', received: ago(world, 3 * MINUTE) });
	world.credential = { ...world.credential, host: 'renamed', accountKey: 'renamed' };
	await world.publish();
	await world.clock.advance(MINUTE);
	expect(world.succeeded).toEqual(['good 1', 'good 2']);
});

test('with no known email left, a new host name loses nothing to a server whose clock is behind', async () => {
	const world = new World('imap');
	const settings = { afterSuccess: { type: 'delete' } } as const;
	const arrive = (name: string) =>
		world.server.put('INBOX', { name, received: ago(world, 20 * MINUTE) });
	await world.publish(settings);
	await world.clock.advance(30 * MINUTE);
	arrive('good 1');
	await world.clock.advance(10 * MINUTE);
	await world.stop();
	arrive('good 2');
	world.credential = { ...world.credential, host: 'renamed', accountKey: 'renamed' };
	await world.publish(settings);
	await world.clock.advance(MINUTE);
	expect(world.succeeded).toEqual(['good 1', 'good 2']);
});

test('Start Date holds in a folder that has over 20,000 emails, the newest first', async () => {
	const world = new World('imap');
	for (const [index, name] of numbered('good', 21_000).entries()) {
		world.server.put('INBOX', { name, received: ago(world, index * SECOND) });
	}
	await world.publish({ startFrom: ago(world, DAY), batchSize: 200 });
	await world.clock.advance(MINUTE);
	expect(world.succeeded.length).toBe(21_000);
});

test.each([
	['imap', 'describe'],
	['pop3', 'fetchHeaders'],
] as const)(
	'%s: an old email that the server withholds at the start is still old later',
	async (kind, call) => {
		const world = new World(kind);
		world.server.put('INBOX', { name: 'old', received: ago(world, 2 * DAY) });
		world.server.add('good');
		world.server.fault = (called, names) => {
			if (called === call && names.includes('old')) throw lost();
		};
		await world.publish({ startFrom: ago(world, DAY), afterSuccess: { type: 'delete' } });
		await world.clock.advance(10 * MINUTE);
		expect(world.succeeded).toEqual(['good']);
		world.server.fault = () => {};
		await world.clock.advance(30 * MINUTE);
		expect([world.succeeded, world.server.names()]).toEqual([['good'], ['old']]);
		expect(world.rowsLike(/email/)).toEqual([]);
	},
);

test('an email from just before Start Date stays old when it is moved to another watched folder', async () => {
	const world = new World('imap');
	world.server.put('INBOX', { name: 'old', received: ago(world, 10 * MINUTE) });
	world.server.add('good 1');
	await world.publish({ startFrom: ago(world, MINUTE), otherFolders: ['Other'] });
	await world.clock.advance(MINUTE);
	world.server.move('old', 'INBOX', 'Other');
	world.server.put('Other', { name: 'good 2' });
	await world.clock.advance(MINUTE);
	expect(world.succeeded).toEqual(['good 1', 'good 2']);
});

test('a flagged email from before Start Date stays old through a new UIDVALIDITY', async () => {
	const world = new World('imap');
	world.server.put('INBOX', { name: 'old', received: ago(world, 9 * DAY), flags: ['\\Flagged'] });
	world.server.put('INBOX', { name: 'good', flags: ['\\Flagged'] });
	await world.publish({ startFrom: ago(world, DAY), flag: '\\Flagged' });
	await world.clock.advance(MINUTE);
	world.server.renumber();
	await world.clock.advance(2 * MINUTE);
	expect(world.succeeded).toEqual(['good']);
});

test('a backlog in a folder that the server refuses for a while is delivered once', async () => {
	const world = new World('imap');
	const { server } = world;
	await world.publish({ otherFolders: ['Other'] });
	const names = numbered('good', 400);
	for (const name of names) server.put('Other', { name });
	await world.clock.advance(6 * SECOND);
	const refusal = new MailError('FOLDER_READ_ONLY', 'No', { advice: 'Ask.' });
	const folder = server.folder.bind(server);
	server.folder = (path) => {
		if (path === 'Other') throw refusal;
		return folder(path);
	};
	server.restart();
	await world.clock.advance(MINUTE);
	expect(world.succeeded.length).toBeLessThan(250);
	server.folder = folder;
	await world.clock.advance(10 * MINUTE);
	expect(world.succeeded.toSorted()).toEqual(names.toSorted());
});

test('an email keeps its id through a new UIDVALIDITY and a return from the Error Folder', async () => {
	const world = new World('imap');
	await world.publish({ maxAttempts: 2, errorFolder: 'Errors' });
	world.server.add('bad');
	await world.clock.advance(SECOND);
	world.server.renumber();
	await world.clock.advance(2 * MINUTE);
	await (await world.view()).handBack([]);
	await world.clock.advance(2 * MINUTE);
	world.server.move('bad', 'Errors', 'INBOX');
	await world.clock.advance(10 * SECOND);
	expect(world.deliveries).toEqual(['bad #1', 'bad #2', 'bad #1', 'bad #2', 'bad #1']);
	expect(new Set(world.executions.flatMap(({ ids }) => ids)).size).toBe(1);
});

test('a waiting email that is moved out and back goes on waiting, and an identical copy is new', async () => {
	const world = new World('imap');
	const { server } = world;
	await world.publish({ afterSuccess: { type: 'delete' } });
	server.add('wait');
	await world.clock.advance(MINUTE);
	server.move('wait', 'INBOX', 'Other');
	server.move('wait', 'Other', 'INBOX');
	await world.clock.advance(MINUTE);
	expect(world.deliveries).toEqual(['wait #1']);
	const copy = server.put('INBOX', server.mails[0]);
	await world.clock.advance(MINUTE);
	world.executions[0].status = 'success';
	await world.clock.advance(MINUTE);
	expect([world.executions.length, server.mails.map(({ uid }) => uid)]).toEqual([2, [copy]]);
});

describe('format 1', () => {
	const stored: Record<string, number | string[]> = jest.requireActual('./ledgers/1-imap.json');
	const prefix = Object.keys(stored)[0].replace(/published.*/, '');
	const counted = (count: number) => [...Array(count).keys()].map(String);

	/** The server and the database as 0.2.0 left them, with `more` rows. */
	function worldOf020(more: typeof stored = {}) {
		const world = new World('imap');
		world.server.add('old', 'flaky', 'good done', 'good owed', 'good new');
		for (const [row, content] of Object.entries({ ...stored, ...more })) {
			const values = Array.isArray(content) ? content : counted(content);
			world.store.format1.set(
				row,
				values.map((value) => hash('md5', value, 'base64')),
			);
		}
		return world;
	}

	test('an email that arrives during the migration is no sign of a restore', async () => {
		const world = worldOf020();
		world.server.alter = ({ search }) => ({
			search: (query) => {
				if (world.server.mails.length === 5) world.server.add('good late');
				return search(query);
			},
		});
		await world.publish({ afterSuccess: { type: 'markRead' } });
		await world.clock.advance(2 * MINUTE);
		expect(world.deliveries).toEqual(['flaky #2', 'good new #1', 'good late #1']);
		expect(world.server.actions[0].name).toBe('good owed');
	});

	test('a new email that 0.2.0 was looking up when it crashed is delivered', async () => {
		const number = (name: string, value: number) => {
			const digits = value.toString(32).padStart(7, '0');
			return Object.fromEntries(
				[...digits].map((digit, at) => [
					`${prefix}${name}#${digits.slice(0, at)}`,
					parseInt(digit, 32) + 1,
				]),
			);
		};
		const now = new World('imap').clock.now();
		const header = `Received: by mx; ${new Date(now).toUTCString()}\r\nSubject: good new`;
		const size = `${header}\r\n\r\nText\r\n`.length;
		const world = worldOf020({
			...number('formerEpoch', 6),
			...number('recogniseUntil', (now + DAY) / 1000),
			...number('7/probed', 5),
			[`${prefix}6/fingerprints`]: [hash('sha256', `${size} ${header}`)],
		});
		await world.publish();
		await world.clock.advance(2 * MINUTE);
		expect(world.succeeded).toEqual(['flaky', 'good new']);
	});

	test('with all 20,000 fingerprints and a new UIDVALIDITY, the email that came meanwhile is new', async () => {
		const row = `${prefix}7/fingerprints`;
		const world = worldOf020({ [row]: [...counted(19_997), ...(stored[row] as string[])] });
		const names = numbered('good meanwhile', 600);
		world.server.add(...names);
		world.server.renumber();
		await world.clock.advance(10 * MINUTE);
		await world.publish({ batchSize: 50 });
		await world.clock.advance(2 * MINUTE);
		expect(world.succeeded.filter((name) => name.includes('meanwhile')).length).toBe(600);
	});
});
