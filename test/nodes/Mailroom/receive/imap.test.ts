import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { fakeHost, type FakeHostOptions } from '../../../support/fakeHost';
import { providers, startImapServer, type ImapServer } from '../../../support/imapServer';
import { sampleMail } from '../../../support/sampleMail';
import { waitFor } from '../../../support/waitFor';
import { failsWith, subjects } from './setup';

let server: ImapServer;

afterEach(() => server.close());

async function serve(names: Iterable<string>, options = {}) {
	server = await startImapServer({ security: 'none', folders: { Done: {} }, ...options });
	for (const name of names) server.addMail(sampleMail(name), { date: new Date('2026-03-04') });
}

const run = (parameters = {}, options: FakeHostOptions = {}) =>
	fakeHost(new Mailroom(), { credential: server.credential, parameters, ...options }).run();
const fetches = () => server.commands.filter((command) => command.includes('FETCH'));
const idling = () => waitFor(() => server.commands.at(-1) === 'IDLE');
const moving = { afterReceive: 'move', moveTo: { __rl: true, mode: 'path', value: 'Done' } };

test('the newest 10 of 50,000 take two fetches, of those mails alone', async () => {
	await serve(Array.from({ length: 50_000 }, (_, i) => `m${i}`));
	const items = await run({ order: 'newest', limit: 10, filters: { since: '2026-03-01' } });
	expect(subjects(items)).toEqual(Array.from({ length: 10 }, (_, i) => `m${49_999 - i}`));
	expect(fetches()).toEqual(Array(2).fill(expect.stringContaining('FETCH 49991:50000 ')));
});

test('items with filters of their own share a connection, and see what earlier ones did', async () => {
	await serve(['ab', 'b', 'c']);
	const wanted = ['a', 'b', 'c'];
	const parameters = (index: number) => ({ ...moving, filters: { subject: wanted[index] } });
	const items = await run(parameters, { items: wanted.map(() => ({ json: {} })) });
	expect(subjects(items)).toEqual(['ab', 'b', 'c']);
	expect(server.connections).toBe(1);
	expect(server.folder('Done').mails).toHaveLength(3);
});

describe.each(['empty', 'omit', 'refuse', 'standIn', 'unavailable'] as const)(
	'a FETCH that comes back %s',
	(fault) => {
		test('is tried again', async () => {
			await serve('abc');
			let faults = 1;
			server.faults.fetch = (uid) => (uid === 2 && faults-- > 0 ? fault : undefined);
			const items = await run();
			expect(items.map(({ json }) => json.message)).toEqual(Array(3).fill('Hello\n'));
		});

		test('blocks no filter, and no policy deletes that mail', async () => {
			await serve(['order a', 'order b', 'order c']);
			server.faults.fetch = (uid) => (uid === 2 ? fault : undefined);
			const deleting = { afterReceive: 'delete', options: { onUnreadable: 'delete' } };
			const items = await run({ ...deleting, filters: { subject: 'order' } });
			expect(subjects(items)).toEqual(['order a', 'order c']);
			expect(await run(deleting)).toEqual([]);
			expect(server.folder().mails.map(({ uid }) => uid)).toEqual([2]);
		});

		test('is then flagged, and the mail is not moved', async () => {
			await serve('abc');
			server.faults.fetch = (uid, part) => (uid === 2 && part === 'source' ? fault : undefined);
			expect(await run(moving)).toMatchObject([
				{ json: { subject: 'a', folder: 'Done' } },
				{
					json: {
						subject: 'b',
						folder: 'INBOX',
						unreadable: expect.stringContaining('hand it over'),
					},
				},
				{ json: { subject: 'c', folder: 'Done', uid: '2' } },
			]);
		});
	},
);

test('a move that is refused for all is an error', async () => {
	await serve('ab');
	server.faults.refuseDelete = true;
	await expect(run(moving)).rejects.toMatchObject(failsWith('COMMAND_REFUSED'));
});

test('a link that breaks during the action keeps the output', async () => {
	await serve('ab');
	server.faults.command = ({ name }) => {
		if (name === 'UID EXPUNGE') server.dropConnections();
	};
	expect(await run({ afterReceive: 'delete' })).toMatchObject([
		{ json: { subject: 'a' } },
		{ json: { subject: 'b' } },
		{ json: { details: { category: 'connection' } } },
	]);
});

test('marking in a read-only folder is refused before any download', async () => {
	await serve('a', { folders: { INBOX: { readOnly: true } } });
	const marking = run({ afterReceive: 'markRead' });
	await expect(marking).rejects.toMatchObject(failsWith('FOLDER_READ_ONLY'));
	expect(server.downloads).toEqual([]);
});

test('an empty folder name is refused', async () => {
	await serve('a');
	const folder = { __rl: true, mode: 'path', value: ' ' };
	await expect(run({ folder })).rejects.toMatchObject(failsWith('INVALID_SETTING'));
});

test("on Gmail, part of a word matches, Gmail's syntax is passed on, and Recent is refused", async () => {
	await serve(['invoices', 'other'], providers.gmail);
	expect(subjects(await run({ filters: { subject: 'voice' } }))).toEqual(['invoices']);
	await run({ filters: { gmailSearch: 'has:attachment' } });
	expect(server.commands).toContainEqual(expect.stringMatching(/X-GM-RAW "?has:attachment/));
	const recent = run({ filters: { status: 'recent' } });
	await expect(recent).rejects.toMatchObject(failsWith('NOT_SUPPORTED'));
});

test('Wait finds mail by polling when IDLE never notifies, whatever its date', async () => {
	await serve(['old']);
	server.faults.silentIdle = true;
	const waiting = run({ operation: 'wait', pollInterval: 0.5 });
	await idling();
	server.addMail(sampleMail('moved in'), { date: new Date('2020-01-01') });
	expect(subjects(await waiting)).toEqual(['moved in']);
});

test('Wait deletes nothing in a folder that was replaced meanwhile', async () => {
	await serve('a');
	const parameters = { messageCount: 2, includeExisting: true, afterReceive: 'delete' };
	const waiting = run({ operation: 'wait', pollInterval: 1, ...parameters });
	await idling();
	server.createFolder('INBOX');
	for (const subject of 'xy') server.addMail(sampleMail(subject));
	server.dropConnections();
	await expect(waiting).rejects.toMatchObject(failsWith('FOLDER_CHANGED'));
	expect(server.commands.join()).not.toMatch(/STORE|EXPUNGE/);
});

test('mail that is left on the server stays recent', async () => {
	await serve('ab');
	await run();
	expect(subjects(await run({ filters: { status: 'recent' } }))).toEqual(['a', 'b']);
	expect(server.folder().mails.map(({ recent }) => recent)).toEqual([true, true]);
});
