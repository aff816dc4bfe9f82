import type { EarlierNode } from '../../../support/fakeHost';
import { providers } from '../../../support/imapServer';
import { sampleMail } from '../../../support/sampleMail';
import { act, failure, node, path, received, serve, state } from './setup';

const remove = { operation: 'delete' };
const step = (name: string, rows: any[], more = {}): EarlierNode => ({
	name,
	items: rows.map(({ pairedItem, binary, ...json }) => ({
		json,
		...(binary && { binary }),
		...(pairedItem !== undefined && { pairedItem }),
	})),
	...more,
});
const mailroom = (name: string, rows: any[], operation = 'getMany') =>
	step(name, rows, { type: 'mailroom', parameters: { operation } });

/** INBOX and Junk both hold the UIDs 1 and 2, under one UIDVALIDITY, as on Exchange. */
async function account() {
	const server = await serve(2, { folders: { Junk: {}, Done: {} } });
	for (const name of ['Junk', 'Done'])
		server.folder(name).uidValidity = server.folder().uidValidity;
	for (const subject of ['spam', 'scam']) server.addMail(sampleMail(subject), { folder: 'Junk' });
	const [inbox, junk] = [await received(server), await received(server, 'Junk')];
	return {
		server,
		inbox,
		junk,
		after: (earlier: EarlierNode[], parameters: object) => act(server, parameters, [], { earlier }),
		left: () => `INBOX ${state(server)}; Junk ${state(server, 'Junk')}`,
	};
}

describe.each([
	['nothing typed', ''],
	['a UID from the first node', "={{ $('Read').item.json.uid }}"],
	['a computed UID', "={{ Number($('Read').item.json.uid) }}"],
])('with %s, Delete finds the received email', (_, uid) => {
	test.each([
		['an agent', () => step('Agent', [{ output: 'spam' }])],
		['a folder of its own', () => step('Edit Fields', [{ folder: 'INBOX', uid: '1' }])],
		['a user ID', () => step('CRM', [{ uid: 'Xy7', id: 5 }])],
		['Folder: Create', () => mailroom('Create', [{ folder: 'INBOX', created: false }], 'create')],
		['Append', (at: object) => mailroom('Append', [{ ...at, folder: 'INBOX' }], 'append')],
		[
			'an overwritten folder',
			(_: object, email: object) => step('Set', [{ ...email, folder: 'INBOX' }]),
		],
		[
			'Parse',
			() =>
				mailroom(
					'Parse',
					[{ id: 'a'.repeat(32), messageId: '', kind: 'personal', uid: '', folder: '' }],
					'parse',
				),
		],
	])('behind %s', async (_, between) => {
		const { junk, after, left } = await account();
		const { uidValidity } = junk[0];
		const earlier = [mailroom('Read', [junk[0]]), between({ uid: '1', uidValidity }, junk[0])];
		expect(await after(earlier, { ...remove, uid })).toMatchObject([
			{ subject: 'spam', folder: 'Junk' },
		]);
		expect(left()).toBe('INBOX 1,2; Junk 2');
	});
});

test('an action follows the pairing and not the order, and gives the files back', async () => {
	const { junk, server } = await account();
	const binary = { attachment_0: { data: 'eA==', mimeType: 'text/plain' } };
	const earlier = [
		mailroom('Read', [junk[0], { ...junk[1], binary }]),
		step('Sort', [{ pairedItem: 1 }]),
	];
	const [item] = await node(server, remove, [], { earlier }).run();
	expect(item).toMatchObject({ json: { subject: 'scam', deleted: true }, binary });
});

test('a moved email is found at its new place, also where UID and UIDVALIDITY stay', async () => {
	const { server, junk, after } = await account();
	const earlier = [mailroom('Read', [junk[0]]), step('Agent', [{}])];
	earlier.push(
		mailroom('Move', await after(earlier, { operation: 'move', moveTo: path('Done') }), 'move'),
	);
	await after([...earlier, step('Slack', [{ ok: true }])], {
		operation: 'setFlags',
		addFlags: ['seen'],
	});
	expect(state(server, 'Done')).toEqual(['1 \\Seen']);
});

test('where the runs have no order, as on Engine 2.0, the pairing tells the last Move', async () => {
	const { server, junk } = await account();
	const earlier = [mailroom('Read', [junk[0]])];
	for (const folder of ['Done', 'INBOX']) {
		const moved = await act(server, { operation: 'move', moveTo: path(folder) }, [], { earlier });
		earlier.push(mailroom(`To ${folder}`, moved, 'move'));
	}
	const { host, run } = node(server, remove, [], { earlier });
	const { resultData } = (host as any).runExecutionData;
	const runs = Object.entries<any>(resultData.runData).reverse();
	resultData.runData = Object.fromEntries(
		runs.map(([name, [one]]) => [name, [{ ...one, startTime: 0 }]]),
	);
	expect(await run()).toMatchObject([
		{ json: { subject: 'spam', folder: 'INBOX', deleted: true } },
	]);
});

describe('where a Move has swapped the UIDs of two emails', () => {
	async function swapped() {
		const { server, junk, after } = await account();
		const move = (email: any) => act(server, { operation: 'move', moveTo: path('Done') }, [email]);
		const moved = [...(await move(junk[1])), ...(await move(junk[0]))].reverse();
		const earlier = [mailroom('Read', junk), mailroom('Move', moved, 'move')];
		return { server, earlier, after, done: () => received(server, 'Done') };
	}

	test('a UID of both is refused, and Folder decides', async () => {
		const { earlier, after, done } = await swapped();
		const all = step('Aggregate', [{ uid: ['1'], pairedItem: [{ item: 0 }, { item: 1 }] }]);
		await expect(after([...earlier, all], remove)).rejects.toThrow('is that of an email in');
		await after([...earlier, all], { ...remove, folder: path('Done') });
		expect(await done()).toMatchObject([{ subject: 'spam' }]);
	});

	test("in another branch, a UID is not taken for the new one of the item's own email", async () => {
		const { server, earlier, done } = await swapped();
		const branch = step('Branch', [{ other: '2' }]);
		const parameters = { ...remove, uid: '={{ $json.other }}' };
		const { host, run } = node(server, parameters, [], { earlier: [...earlier, branch] });
		(host as any).runExecutionData.resultData.runData.Branch[0].source = [{ previousNode: 'Read' }];
		await expect(run()).rejects.toThrow('is that of an email in');
		expect(await done()).toHaveLength(2);
	});
});

test('of two emails with one UID, the one that the expression names is taken', async () => {
	const { inbox, junk, after, left } = await account();
	const earlier = [step('Trigger', inbox.slice(0, 1)), mailroom('Read', junk.slice(0, 1))];
	await expect(after(earlier, { ...remove, uid: '1' })).rejects.toThrow('"Junk" and in "INBOX"');
	await after(earlier, { ...remove, uid: "={{ $('Trigger').item.json.uid }}" });
	expect(left()).toBe('INBOX 2; Junk 1,2');
	await after(earlier, { ...remove, uid: '={{ $json.uid }}' });
	expect(left()).toBe('INBOX 2; Junk 2');
});

test("Append's own UID means the appended email", async () => {
	const { junk, after, left } = await account();
	const appended = { uid: '1', uidValidity: junk[0].uidValidity, folder: 'INBOX' };
	const earlier = [mailroom('Read', [junk[0]]), mailroom('Append', [appended], 'append')];
	await after(earlier, { ...remove, uid: '={{ $json.uid }}' });
	expect(left()).toBe('INBOX 2; Junk 1,2');
});

test('a list of UIDs from Aggregate takes the folder of each email', async () => {
	const { inbox, junk, after, left } = await account();
	const all = step('Aggregate', [{ uids: ['1', '2'], pairedItem: [{ item: 0 }, { item: 1 }] }]);
	await after([mailroom('Read', [junk[0], inbox[1]]), all], {
		...remove,
		uid: '={{ $json.uids }}',
	});
	expect(left()).toBe('INBOX 1; Junk 2');
});

test('the items of one email count as one', async () => {
	const { junk, after, left } = await account();
	const joined = step('Aggregate', [{ pairedItem: [{ item: 0 }, { item: 1 }] }]);
	await after([mailroom('Read', [junk[0], junk[0]]), joined], remove);
	expect(left()).toBe('INBOX 1,2; Junk 2');
});

test.each([
	[{ pairedItem: [{ item: 0 }, { item: 1 }] }, {}, /comes from 2 emails/],
	[{ pairedItem: [] }, {}, /'Between' does not tell/],
	[{ uid: 7 }, {}, /has the field 'uid' with 7, but comes from the email with UID 1/],
	[{ folder: 'INBOX' }, { uid: '7' }, /'Folder' is needed for UID 7/],
])('%j with %j is refused', async (row, parameters, words) => {
	const { junk, after, left } = await account();
	const earlier = [mailroom('Read', junk), step('Between', [row])];
	const error = await after(earlier, { ...remove, ...parameters }).catch((error) => error);
	expect(error).toMatchObject(failure('INVALID_INPUT'));
	expect(`${error.message} ${error.description}`).toMatch(words);
	expect(left()).toBe('INBOX 1,2; Junk 1,2');
});

test.each(['id', 'uid', 'messageId'])("the item's own %s wins over the pairing", async (name) => {
	const { junk, after, left } = await account();
	await after([mailroom('Read', junk), step('Between', [{ [name]: junk[1][name] }])], remove);
	expect(left()).toBe('INBOX 1,2; Junk 1');
});

test.each([
	['a number', 2, [{ pairedItem: 0 }, { pairedItem: 1 }]],
	['that of an email which was filtered out', '2', [{ pairedItem: 0 }]],
])("another service's uid, %s, does not name an email", async (_, uid, passed) => {
	const { junk, after, left } = await account();
	const earlier = [mailroom('Read', junk), step('Filter', passed), step('CRM', [{ uid }])];
	await expect(after(earlier, remove)).rejects.toThrow("has the field 'uid' with 2");
	expect(left()).toBe('INBOX 1,2; Junk 1,2');
});

test('an `id` finds its email where an earlier node has moved it', async () => {
	const { server, junk, after } = await account();
	const earlier = [mailroom('Read', junk)];
	const moved = await after(earlier, { operation: 'move', moveTo: path('Done') });
	const picked = step('Between', [{ id: junk[1].id, pairedItem: [] }]);
	await after([...earlier, mailroom('Move', moved, 'move'), picked, step('Slack', [{}])], remove);
	expect(await received(server, 'Done')).toMatchObject([{ subject: 'spam' }]);
});

test.each([
	["a ticket's id", () => [step('Ticket', [{ id: 2 }])]],
	["another service's uid on the way", () => [step('CRM', [{ uid: 2 }]), step('Slack', [{}])]],
	[
		'the Message-ID of a sent reply, though it was received too',
		(messageId: string) => [step('Reply', [{ messageId }], { type: 'mailroomSend' })],
	],
])('%s leaves it to the pairing', async (_, between) => {
	const { junk, after, left } = await account();
	await after([mailroom('Read', junk), ...between(junk[1].messageId)], remove);
	expect(left()).toBe('INBOX 1,2; Junk 2');
});

test('a Message-ID that two emails share names neither', async () => {
	const { junk, after, left } = await account();
	const { messageId } = junk[0];
	const twins = mailroom('Read', [junk[0], { ...junk[1], messageId }]);
	await expect(
		after([twins, step('Between', [{ messageId, pairedItem: [] }])], remove),
	).rejects.toThrow('comes from 2 emails');
	expect(left()).toBe('INBOX 1,2; Junk 1,2');
});

test.each([{ runExecutionData: undefined }, { runExecutionData: { resultData: { runData: {} } } }])(
	'a host with %j is refused',
	async (members) => {
		const { server, junk, left } = await account();
		const options = { earlier: [mailroom('Read', junk)], members };
		await expect(act(server, remove, [], options)).rejects.toMatchObject(
			failure('HOST_UNSUPPORTED'),
		);
		expect(left()).toBe('INBOX 1,2; Junk 1,2');
	},
);

test.each([
	['its UID', ({ uid }: any) => ({ uid })],
	['all its fields', (email: any) => email],
	['its UID under another name', ({ uid }: any) => ({ number: uid })],
])(
	'where each item has %s and is paired with all, the work grows as the items do',
	async (_, row) => {
		const server = await serve(400);
		const all = await received(server);
		let reads = 0;
		const counted = (json: any) => new Proxy(json, { get: (_, name) => (reads++, json[name]) });
		const pairedItem = all.map((_, item) => counted({ item }));
		const earlier = [
			{ ...mailroom('Read', []), items: all.map((json) => ({ json: counted(json) })) },
			step(
				'Merge',
				all.map((email) => ({ ...row(email), pairedItem })),
			),
		];
		const uid = 'number' in row(all[0]) ? '={{ $json.number }}' : '={{ $json.uid }}';
		await act(server, { ...remove, uid }, [], { earlier });
		expect(state(server)).toEqual([]);
		expect(reads / all.length).toBeLessThan(200);
	},
);

test("a `uid` that was written over the email's own touches no other email", async () => {
	const { junk, after, left } = await account();
	const earlier = [mailroom('Read', [junk[0]]), step('Merge', [{ ...junk[0], uid: 2 }])];
	await expect(after(earlier, remove)).rejects.toMatchObject(failure('EMAIL_MISMATCH'));
	expect(left()).toBe('INBOX 1,2; Junk 1,2');
});

test.each(['', '={{ $json.uid }}'])(
	"with UID %j, a Folder that is not the email's touches no other email",
	async (uid) => {
		const { junk, after, left } = await account();
		const earlier = [mailroom('Read', [junk[0]]), step('Edit Fields', [{ uid: '1' }])];
		await expect(after(earlier, { ...remove, uid, folder: path('INBOX') })).rejects.toMatchObject(
			failure('EMAIL_MISMATCH'),
		);
		expect(left()).toBe('INBOX 1,2; Junk 1,2');
		expect(await after(earlier, { ...remove, uid, folder: path('junk') })).toMatchObject([
			{ subject: 'spam' },
		]);
		await after(earlier, { ...remove, uid: '1', folder: path('INBOX') });
		expect(left()).toBe('INBOX 2; Junk 2');
	},
);

test('Folder decides between two emails with one UID that Aggregate has joined', async () => {
	const { inbox, junk, after, left } = await account();
	const all = step('Aggregate', [{ uid: ['1'], pairedItem: [{ item: 0 }, { item: 1 }] }]);
	await after([mailroom('Read', [inbox[0], junk[0]]), all], { ...remove, folder: path('Junk') });
	expect(left()).toBe('INBOX 1,2; Junk 2');
});

test('a bare UID needs Folder to be changed, but not to be read', async () => {
	const { server, left } = await account();
	await expect(act(server, remove, [{ uid: 1 }])).rejects.toThrow("'Folder' is needed");
	expect(await act(server, { operation: 'get' }, [{ uid: 1 }])).toMatchObject([
		{ folder: 'INBOX' },
	]);
	await act(server, { ...remove, folder: path('junk') }, [{ uid: 1 }]);
	expect(left()).toBe('INBOX 1,2; Junk 2');
});

test('a trail of 20,000 nodes is followed', async () => {
	const { junk, after, left } = await account();
	const passes = Array.from({ length: 20_000 }, (_, pass) => step(`Pass ${pass}`, [{}]));
	await after([mailroom('Read', [junk[0]]), ...passes], remove);
	expect(left()).toBe('INBOX 1,2; Junk 2');
});

test('a mistyped field fails every item, and none goes on as a success', async () => {
	const { server, junk, left } = await account();
	const parameters = { operation: 'move', moveTo: path('={{ $json.fodler }}') };
	const output = await act(server, parameters, junk, { continueOnFail: true });
	const error = `'Move To' uses the field "fodler", which no item has. The nearest is "folder"`;
	expect(output).toMatchObject([{ error }, { error }]);
	expect(left()).toBe('INBOX 1,2; Junk 1,2');
});

test('an empty cell in a path does not name the folder above', async () => {
	const server = await serve(0, { folders: { Projects: {} } });
	const parameters = {
		resource: 'folder',
		operation: 'delete',
		deleteEmails: true,
		folder: path('=Projects/{{ $json.name }}'),
	};
	await expect(act(server, parameters, [{ name: '' }])).rejects.toMatchObject(
		failure('INVALID_INPUT'),
	);
	expect(server.folder('Projects')).toBeDefined();
});

test.each([
	['move', 'moveTo'],
	['copy', 'copyTo'],
])('%s creates its destination only when asked, and once', async (operation, name) => {
	const { server, junk } = await account();
	const parameters = { operation, [name]: path('Done/2026') };
	await expect(act(server, parameters, junk)).rejects.toMatchObject({
		...failure('FOLDER_NOT_FOUND'),
		description: expect.stringContaining("Turn on the option 'Create Folder'"),
	});
	await act(server, { ...parameters, options: { createFolder: true } }, junk);
	expect(state(server, 'Done/2026')).toEqual(['1', '2']);
	expect(server.commands.filter((line) => line.startsWith('CREATE'))).toHaveLength(1);
});

describe('by Message-ID, with Folder empty', () => {
	const byId = (operation: string, id: string) => ({
		operation,
		findBy: 'messageId',
		messageId: `${id}@example.com`,
	});

	test('Get and Get Thread find an email that has moved', async () => {
		const server = await serve(0, { folders: { Sent: {}, Trash: {}, Processed: {} } });
		for (const folder of ['Trash', 'Processed']) server.addMail(sampleMail('question'), { folder });
		const headers = { 'In-Reply-To': '<question@example.com>' };
		server.addMail(sampleMail('answer', { headers }), { folder: 'Sent' });
		for (const item of [{}, { folder: 'Gone' }]) {
			expect(await act(server, byId('get', 'question'), [item])).toMatchObject([
				{ folder: 'Processed' },
			]);
		}
		expect(await act(server, byId('getThread', 'question'))).toMatchObject([
			{ folder: 'Processed' },
			{ folder: 'Sent' },
		]);
		const inInbox = { ...byId('get', 'question'), folder: path('INBOX') };
		await expect(act(server, inInbox)).rejects.toMatchObject(failure('EMAIL_NOT_FOUND'));
		await expect(act(server, byId('get', 'none'))).rejects.toMatchObject(
			failure('EMAIL_NOT_FOUND'),
		);
	});

	test('Gmail is asked in All Mail, and not for each label', async () => {
		const server = await serve(0, {
			...providers.gmail,
			folders: { ...providers.gmail.folders, Label: {} },
		});
		await expect(act(server, byId('get', 'none'))).rejects.toMatchObject(
			failure('EMAIL_NOT_FOUND'),
		);
		expect(server.commands.join('\n')).toContain('Alle Nachrichten');
		expect(server.commands.join('\n')).not.toContain('Label');
	});
});
