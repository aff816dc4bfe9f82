import { providers } from '../../../support/imapServer';
import { startPop3Server } from '../../../support/pop3Server';
import { act, failure, mail, node, path, received, sent, serve, state, without } from './setup';

const folders = { Done: {}, Other: {} };
const moveTo = (folder: string) => ({ operation: 'move', moveTo: path(folder) });
const remove = { operation: 'delete' };
const inInbox = (uid: string | number) => ({ uid, folder: 'INBOX' });
const onward = { continueOnFail: true };

test('moved items tell their new place, and work in the next action', async () => {
	const server = await serve(3, { folders });
	const [, second, third] = await received(server);
	const moved = await act(server, moveTo('done'), [third, second]);
	const place = { folder: 'Done', uidValidity: String(server.folder('Done').uidValidity) };
	expect(moved).toEqual([
		{ ...third, ...place, uid: '2' },
		{ ...second, ...place, uid: '1' },
	]);
	expect(await act(server, remove, [moved[0]])).toEqual([{ ...moved[0], deleted: true }]);
	expect([state(server), state(server, 'Done')]).toEqual([['1'], ['1']]);
});

test.each([
	{ ...remove, uid: '={{ $json.duplicateUid }}' },
	{ ...remove, uid: '1', folder: path('={{ $json.typo }}') },
	{ ...moveTo('Done'), uid: '={{ $json.duplicateUid }}' },
	{ operation: 'get', findBy: 'messageId', messageId: '={{ $json.parentId }}' },
])('an expression that gives nothing names no email: %j', async (parameters) => {
	const server = await serve(1, { folders });
	const item = { ...inInbox(1), messageId: '<own@example.com>' };
	const mistyped = { context: { code: 'INVALID_SETTING' } };
	await expect(act(server, parameters, [item])).rejects.toMatchObject(mistyped);
	const blank = { ...item, duplicateUid: '', typo: null, parentId: ' ' };
	await expect(act(server, parameters, [blank])).rejects.toMatchObject(failure('INVALID_INPUT'));
	expect(state(server)).toEqual(['1']);
});

test('one connection and one MOVE for each destination serve all items', async () => {
	const server = await serve(100, { folders });
	const items = Array.from({ length: 100 }, (_, index) => inInbox(index + 1));
	const output = await node(server, (index) => moveTo(index % 2 ? 'Done' : 'Other'), items).run();
	expect(output.map(({ pairedItem }) => pairedItem)).toEqual(items.map((_, item) => ({ item })));
	expect([server.connections, sent(server, 'UID MOVE').length]).toEqual([1, 2]);
	expect(state(server, 'Done')).toHaveLength(50);
});

test('one email in each run takes three commands on a kept connection', async () => {
	const server = await serve(4, { folders });
	const [first, second, third, fourth] = await received(server);
	await act(server, moveTo('done'), [first]);
	server.commands.length = 0;
	expect(await act(server, moveTo('done'), [second])).toMatchObject([{ folder: 'Done', uid: '2' }]);
	expect(server.commands.map((line) => /^(UID )?\w+/.exec(line)![0])).toEqual([
		'SELECT',
		'UID FETCH',
		'UID MOVE',
	]);

	server.folders.delete('Done');
	const creating = { ...moveTo('done'), options: { createFolder: true } };
	expect(await act(server, creating, [third])).toMatchObject([{ folder: 'done', uid: '1' }]);
	server.folders.delete('done');
	await expect(act(server, moveTo('done'), [fourth])).rejects.toMatchObject(
		failure('FOLDER_NOT_FOUND'),
	);
	expect([server.connections, state(server)]).toEqual([1, ['4']]);
});

test('folders that are missing fail their own items, over one connection', async () => {
	const server = await serve(1);
	const items = ['A', 'B', 'INBOX'].map((folder) => ({ uid: 1, folder }));
	const missing = { details: { code: 'FOLDER_NOT_FOUND' } };
	expect(await act(server, remove, items, onward)).toMatchObject([
		{ deleted: true },
		missing,
		missing,
	]);
	expect(server.connections).toBe(1);
});

test('a UID that is gone stops the node before any change, or fails its item alone', async () => {
	const server = await serve(2, { folders });
	const items = [inInbox('9'), inInbox('1'), inInbox('1:*')];
	await expect(act(server, remove, [items[1], items[0]])).rejects.toMatchObject(
		failure('EMAIL_NOT_FOUND', 1),
	);
	expect(state(server)).toEqual(['1', '2']);
	expect(await node(server, remove, items, onward).run()).toMatchObject([
		{ json: { deleted: true }, pairedItem: { item: 1 } },
		{ json: { details: { code: 'EMAIL_NOT_FOUND' } }, pairedItem: { item: 0 } },
		{ json: { details: { code: 'INVALID_INPUT' } }, pairedItem: { item: 2 } },
	]);
	expect(state(server)).toEqual(['2']);
});

test('an item from before the folder was rebuilt touches nothing', async () => {
	const server = await serve(1);
	const items = await received(server);
	server.createFolder('INBOX');
	server.addMail(mail('another'));
	await expect(act(server, remove, items)).rejects.toMatchObject(failure('UID_OUTDATED'));
	const typed = {
		...remove,
		uid: '1',
		folder: path('INBOX'),
		options: { uidValidity: items[0].uidValidity },
	};
	await expect(act(server, typed)).rejects.toMatchObject(failure('UID_OUTDATED'));
	expect(state(server)).toEqual(['1']);
});

test('an item of another account or folder touches nothing, even under an equal UIDVALIDITY', async () => {
	const [server, other] = [await serve(1, { folders }), await serve(0, { user: 'b@example.com' })];
	other.addMail(mail(1));
	server.addMail(mail('filed'), { folder: 'Done' });
	other.folder().uidValidity = server.folder('Done').uidValidity = server.folder().uidValidity;
	const items = await received(server);
	await expect(act(other, remove, items)).rejects.toMatchObject(failure('EMAIL_MISMATCH'));
	await expect(act(server, { ...remove, folder: path('Done') }, items)).rejects.toMatchObject(
		failure('EMAIL_MISMATCH'),
	);
	expect([state(other), state(server, 'Done')]).toEqual([['1'], ['1']]);
});

test('an item that kept only its UID and Message-ID is checked by that', async () => {
	const server = await serve();
	server.addMail(mail(1, 'Message-ID: <1@example.com>\r\n'));
	const item = (n: number) => [{ ...inInbox(1), messageId: `<${n}@example.com>` }];
	await expect(act(server, remove, item(2))).rejects.toMatchObject(failure('EMAIL_MISMATCH'));
	expect(await act(server, remove, item(1))).toMatchObject([{ deleted: true }]);
});

test('a row that was not received may spell its folder freely, or use it as the destination', async () => {
	const server = await serve(1, { folders });
	const fromInbox = { ...moveTo('Done'), folder: path('INBOX') };
	await act(server, fromInbox, [{ uid: 1, folder: 'Done' }]);
	await act(server, moveTo('Other'), [{ uid: 1, folder: 'done' }]);
	expect(state(server, 'Other')).toEqual(['1']);
});

test("typed UIDs give an item each, without another email's fields", async () => {
	const server = await serve(3);
	const [first] = await received(server);
	expect(await act(server, { ...remove, uid: ' 2, 3;', folder: path('INBOX') }, [first])).toEqual(
		['2', '3'].map((uid) => ({
			uid,
			uidValidity: first.uidValidity,
			folder: 'INBOX',
			deleted: true,
		})),
	);
});

test('an email that two items send to different folders fails the second', async () => {
	const server = await serve(1, { folders });
	const items = [inInbox(1), inInbox(1), inInbox(1)];
	expect(
		await act(server, (index) => moveTo(index < 2 ? 'Done' : 'Other'), items, onward),
	).toMatchObject([
		{ folder: 'Done' },
		{ folder: 'Done' },
		{ details: { code: 'EMAIL_NOT_FOUND' } },
	]);
});

test('a MOVE that fails part-way fails only the emails that stayed', async () => {
	const server = await serve(2, { folders });
	server.faults.command = ({ name }) => {
		if (name !== 'UID MOVE') return undefined;
		server.folder().remove(server.folder().mails.slice(0, 1));
		return 'NO [OVERQUOTA] Full';
	};
	expect(await act(server, moveTo('Done'), [inInbox(1), inInbox(2)], onward)).toMatchObject([
		{ folder: 'Done', uid: '' },
		{ details: { code: 'COMMAND_REFUSED', advice: expect.stringContaining('space') } },
	]);
});

test('a retry after a failure copies only what is left', async () => {
	const server = await serve(2, { folders });
	server.folder('Other').readOnly = true;
	const copy = (index: number) => ({ operation: 'copy', copyTo: path(index ? 'Other' : 'Done') });
	const { run } = node(server, copy, [inInbox(1), inInbox(2)]);
	await expect(run()).rejects.toMatchObject(failure('COMMAND_REFUSED', 1));
	server.folder('Other').readOnly = false;
	expect((await run()).map(({ json }) => json)).toMatchObject([
		{ uid: '1', folder: 'INBOX', copy: { uid: '1', folder: 'Done' } },
		{ uid: '2', folder: 'INBOX', copy: { uid: '1', folder: 'Other' } },
	]);
	expect([state(server), state(server, 'Done')]).toEqual([['1', '2'], ['1']]);
});

test('a server that cannot be signed in to is tried once for all items', async () => {
	const server = await serve(0);
	const items = ['A', 'B', 'C'].map((folder) => ({ uid: 1, folder }));
	const output = await act({ ...server.credential, password: 'wrong' }, remove, items, onward);
	expect(output.map(({ details }) => details.code)).toEqual(items.map(() => 'LOGIN_REFUSED'));
	expect(server.connections).toBe(1);
});

test('without UIDPLUS a moved item has no UID, and says so in the next action', async () => {
	const server = await serve(2, { ...without('UIDPLUS'), folders });
	const moved = await act(server, moveTo('Done'), [inInbox(2)]);
	expect(moved).toMatchObject([{ uid: '', folder: 'Done' }]);
	await expect(act(server, remove, moved)).rejects.toMatchObject(failure('INVALID_INPUT'));
});

test('Move to Trash finds the folder once, and leaves what is there already', async () => {
	const server = await serve(2, providers.gmail);
	const trashed = await act(server, { operation: 'moveToTrash' }, [inInbox(1), inInbox(2)]);
	expect(sent(server, 'LIST')).toHaveLength(1);
	expect(await act(server, { operation: 'moveToTrash' }, trashed)).toEqual(trashed);
	expect(state(server, '[Gmail]/Papierkorb')).toEqual(['1', '2']);
});

describe('Set Flags', () => {
	const setFlags = (parameters: object) => ({ operation: 'setFlags', ...parameters });

	test('adds and removes flags and keywords', async () => {
		const server = await serve();
		server.addMail(mail(1), { flags: ['\\Seen', 'Old', '\\Answered'] });
		const parameters = setFlags({
			addFlags: ['flagged'],
			addKeywords: '$Paid; Q1',
			removeFlags: ['seen'],
			removeKeywords: 'Old',
		});
		const [{ flags }] = await act(server, parameters, [inInbox(1)]);
		expect(flags).toEqual(['\\Answered', '\\Flagged', '$Paid', 'Q1', '\\Recent']);
	});

	test('takes Read and Unread for what they say', async () => {
		const server = await serve(1);
		await act(server, setFlags({ addKeywords: 'Read' }), [inInbox(1)]);
		expect(state(server)).toEqual(['1 \\Seen']);
		await act(server, setFlags({ addKeywords: 'Unread' }), [inInbox(1)]);
		expect(state(server)).toEqual(['1']);
	});

	test("adds and removes Gmail's labels", async () => {
		const server = await serve(1, providers.gmail);
		const label = async (parameters: object) =>
			(await act(server, setFlags(parameters), [inInbox(1)]))[0].labels;
		expect(await label({ addLabels: 'Bezahlt März, important' })).toEqual([
			'Bezahlt März',
			'\\Important',
		]);
		expect(await label({ removeLabels: 'Important' })).toEqual(['Bezahlt März']);
		expect(await label({ addFlags: ['seen'] })).toEqual(['Bezahlt März']);
	});

	test('keeps the order of items that name the same email', async () => {
		const server = await serve(1);
		const toggle = (index: number) =>
			setFlags({ [index % 2 ? 'removeFlags' : 'addFlags']: ['seen'] });
		await act(server, toggle, [inInbox(1), inInbox(1), inInbox(1)]);
		expect(state(server)).toEqual(['1 \\Seen']);
	});

	test.each([
		[{}, 'INVALID_SETTING'],
		[{ addFlags: ['seen'], removeKeywords: '\\SEEN' }, 'INVALID_INPUT'],
		[{ addFlags: ['seen'], addLabels: 'Paid' }, 'NOT_SUPPORTED'],
		[{ addKeywords: 'a)' }, 'INVALID_INPUT'],
		[{ addFlags: ['seen'], addKeywords: 'Paid' }, 'NOT_SUPPORTED'],
	])('refuses %j on Exchange', async (parameters, code) => {
		const server = await serve(1, providers.exchange);
		await expect(act(server, setFlags(parameters), [inInbox(1)])).rejects.toMatchObject(
			failure(code),
		);
		expect(state(server)).toEqual(['1']);
	});
});

test('POP3 gets and deletes by UIDL, and only for the account of the item', async () => {
	const server = await startPop3Server({ users: { 'a@example.com': 'a', 'b@example.com': 'b' } });
	try {
		for (const user of ['a@example.com', 'b@example.com']) {
			for (const uid of ['x,1', 'x,2']) server.add(mail(uid), { user, uid });
		}
		const pop3 = (user: string, operation: string, items?: any[]) =>
			act(server.credential(`${user}@example.com`), { authentication: 'pop3', operation }, items);
		const [first, second] = await pop3('a', 'getMany');
		expect(await pop3('a', 'get', [second])).toEqual([second]);
		await expect(pop3('b', 'delete', [first])).rejects.toMatchObject(failure('EMAIL_MISMATCH'));
		await expect(pop3('a', 'moveToTrash', [first])).rejects.toThrow('POP3 cannot move an email');
		expect(await pop3('a', 'delete', [first])).toEqual([{ ...first, deleted: true }]);
		expect(await pop3('a', 'getMany')).toEqual([second]);
		expect(await pop3('b', 'getMany')).toHaveLength(2);
	} finally {
		await server.stop();
	}
});
