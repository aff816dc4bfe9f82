import type { FakeHostOptions } from '../../../support/fakeHost';
import type { ImapServer } from '../../../support/imapServer';
import { act, failure, mail, node, path, sent, serve } from './setup';

const NAMES = Array.from({ length: 50 }, (_, n) => `Büro ${n}`);
/** The greeting, LOGIN, ID and NAMESPACE. */
const OPENING = 4;

async function serveFolders(names: string[], options = {}) {
	const folders = Object.fromEntries(names.map((name) => [name, {}]));
	const server = await serve(0, { folders, ...options });
	server.faults.holdReplies = 'lastFirst';
	return server;
}

function each(server: ImapServer, operation: string, all: object[], options?: FakeHostOptions) {
	const parameters = (index: number) => ({ resource: 'folder', operation, ...all[index] });
	const items = all.map(() => ({}));
	const { run } = node(server, parameters, items, options);
	return async () => (await run()).map(({ json }) => json as any);
}

const named = (...names: string[]) => names.map((name) => ({ folder: path(name) }));
const paths = (server: ImapServer) => [...server.folders.keys()].slice(1);

test.each([
	['create', [], NAMES.map((name) => ({ path: name })), NAMES, 8],
	['delete', NAMES, named(...NAMES), [], 10],
	['quota', NAMES, named(...NAMES), NAMES, 2],
	[
		'rename',
		NAMES,
		NAMES.map((name) => ({ folder: path(name), newPath: `Old ${name}` })),
		NAMES.map((name) => `Old ${name}`),
		8,
	],
])('%s takes few round trips for 50 folders', async (operation, before, all, after, trips) => {
	const server = await serveFolders(before);
	const results = await each(server, operation, all)();
	expect(results.map(({ folder }) => folder)).toEqual(after.length > 0 ? after : before);
	expect(paths(server)).toEqual(after);
	expect([server.connections, server.roundTrips]).toEqual([1, OPENING + trips]);
});

test('each folder gets its own counts, in whatever order the server answers', async () => {
	const server = await serveFolders(NAMES);
	NAMES.forEach((folder, n) => {
		for (let count = 0; count < n; count++) server.addMail(mail(count), { folder });
	});
	const counts = NAMES.map((folder, emails) => ({ folder, emails }));
	expect(await each(server, 'status', named(...NAMES))()).toMatchObject(counts);
	expect(server.roundTrips).toBe(OPENING + 2);

	server.roundTrips = 0;
	const listing = { resource: 'folder', operation: 'getMany', options: { includeStatus: true } };
	expect(await act(server, listing)).toEqual(
		expect.arrayContaining(counts.map((count) => expect.objectContaining(count))),
	);
	// The connection is kept from the run before.
	expect(server.roundTrips).toBe(6);
});

test('each item gets its own refusal', async () => {
	const server = await serveFolders(['A', 'B', 'C']);
	server.faults.command = ({ name, args: [folder] }) =>
		name === 'GETQUOTAROOT' && /^[AC]$/.test(String(folder)) ? `NO Not for ${folder}` : undefined;
	const all = named('A', 'B', 'C', 'b', 'Line\nbreak', 'Missing');
	expect(await each(server, 'quota', all, { continueOnFail: true })()).toMatchObject([
		{ folder: 'B', limitBytes: 2 ** 30 },
		{ folder: 'B', limitBytes: 2 ** 30 },
		{ details: { response: 'NO Not for A' } },
		{ details: { response: 'NO Not for C' } },
		{ details: { code: 'INVALID_INPUT' } },
		{ details: { code: 'FOLDER_NOT_FOUND' } },
	]);
});

test('a change sees the earlier ones that concern it', async () => {
	const server = await serveFolders(['A', 'A/B', 'C', 'D']);
	await each(server, 'delete', named('A/B', 'A'))();
	const renames = ['D E', 'C D', 'E C'].map((pair) => pair.split(' '));
	const all = renames.map(([from, newPath]) => ({ folder: path(from), newPath }));
	await each(server, 'rename', all)();
	expect(paths(server)).toEqual(['D', 'C']);
	expect(await each(server, 'create', [{ path: 'F/G' }, { path: '/F/G/' }])()).toMatchObject([
		{ created: true },
		{ created: false },
	]);
});

test('no folder is deleted after one that fails its check, and a retry goes on from there', async () => {
	const server = await serveFolders(['A', 'Full', 'C']);
	server.addMail(mail(1), { folder: 'Full' });
	const run = each(server, 'delete', named('A', 'Full', 'C'));
	await expect(run()).rejects.toMatchObject(failure('FOLDER_NOT_EMPTY', 1));
	expect(paths(server)).toEqual(['Full', 'C']);
	server.createFolder('Full');
	expect((await run()).map(({ folder }) => folder)).toEqual(['A', 'Full', 'C']);
	expect(sent(server, 'DELETE')).toHaveLength(3);
});

test('a refused change leaves the others of its batch recorded', async () => {
	const server = await serveFolders(['A', 'B']);
	server.faults.command = ({ line }) => (line === 'DELETE A' ? 'NO [NOPERM] No' : undefined);
	const run = each(server, 'delete', named('A', 'B'));
	await expect(run()).rejects.toMatchObject(failure('COMMAND_REFUSED', 0));
	server.faults.command = undefined;
	expect(await run()).toMatchObject([{ folder: 'A' }, { folder: 'B' }]);
});
