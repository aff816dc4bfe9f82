import { memoryDatabase } from '../../support/MemoryStore';
import rowsOf030 from './rowsOf030.json';
import { mockStatuses, statuses, useSendNode } from './sendHost';

const start = useSendNode();
const rows = (...names: string[]) =>
	names.map((name) => ({ to: `${name}@example.test`, subject: 'Hi', message: 'Hello' }));
const refusing = { onRecipient: (to: string) => (to.startsWith('bad') ? '550 No such user' : '') };
const inOrder = (options = {}) => ({ options: { connections: 1, ...options } });
const skipping = inOrder({ skipUnsendable: true });

const realNow = Date.now;
const later = (minutes: number, from = realNow()) =>
	jest.spyOn(Date, 'now').mockReturnValue(from + minutes * 60_000);
afterEach(() => jest.restoreAllMocks());

test('after a refusal, the corrected run sends the rest, and one an hour later everything', async () => {
	const { run, prepare, server } = await start(refusing);
	await expect(run(rows('a', 'b', 'bad', 'd', 'e'), inOrder())).rejects.toMatchObject({
		description: expect.stringContaining('are not repeated'),
	});
	const corrected = rows('a', 'b', 'c', 'd', 'e');
	expect(statuses(await run(corrected, inOrder({ dryRun: true })))).toEqual(
		Array(5).fill('dryRun'),
	);

	const second = prepare(corrected, inOrder());
	const [{ json }] = await second.run();

	expect(server.recipients()).toEqual(corrected.map(({ to }) => to));
	expect(json).toMatchObject({
		status: 'alreadySent',
		response: expect.stringContaining('editor'),
	});
	expect(String(server.mails[0].raw)).toContain(json.messageId);
	expect(second.hints).toEqual([expect.stringMatching(/'Send Again': items 0-1/)]);
	later(59);
	expect(statuses(await run(corrected, inOrder()))).toEqual(Array(5).fill('alreadySent'));
	later(61);
	expect(statuses(await run(corrected, inOrder()))).toEqual(Array(5).fill('sent'));
});

test('what went is held back, unless it changes or Send Again is on', async () => {
	const { run } = await start(refusing);
	const outcome = async (items: object[], options = {}) =>
		statuses(await run(items, inOrder({ skipUnsendable: true, ...options })));
	const [a, b, bad] = rows('a', 'b', 'bad');

	expect(await run([a, bad], inOrder({ skipUnsendable: true }))).toMatchObject([
		{ status: 'sent' },
		{ status: 'skipped', reason: 'refused' },
	]);
	expect(await outcome([b, a, a, bad])).toEqual(['sent', 'alreadySent', 'sent', 'skipped']);
	expect(await outcome([a, { ...b, message: 'New' }, bad])).toEqual([
		'alreadySent',
		'sent',
		'skipped',
	]);
	expect(await outcome([a], { sendAgain: true })).toEqual(['sent']);
});

test('an email that went in part goes to the corrected address alone', async () => {
	const { run, server } = await start(refusing);
	await expect(run([{ to: 'a@example.test, bad@example.test' }])).rejects.toThrow('refused');
	await run([{ to: 'a@example.test, b@example.test' }]);
	expect(server.recipients()).toEqual(['a@example.test', 'b@example.test']);
});

test.each([
	['error', 'alreadySent'],
	['canceled', 'alreadySent'],
	['success', 'sent'],
])('where the execution later ended as %s, the next gives %s', async (ending, status) => {
	const { run } = await start();
	await run(rows('a'));
	mockStatuses.set('1', ending);
	expect(statuses(await run(rows('a')))).toEqual([status]);
});

test('Retry On Fail holds back the same emails in each try', async () => {
	const { run, prepare, server } = await start(refusing);
	await expect(run(rows('a', 'bad'), inOrder())).rejects.toThrow('refused');
	const second = prepare(rows('a', 'bad'), inOrder());
	await expect(second.run()).rejects.toThrow('refused');
	await expect(second.run()).rejects.toThrow('refused');
	expect(server.mails).toHaveLength(1);
});

test('outside the editor nothing is held back', async () => {
	const { run, server } = await start(refusing);
	for (const mode of ['manual', 'trigger', 'trigger'])
		await run(rows('a', 'bad'), inOrder({ skipUnsendable: true }), { mode });
	expect(server.mails).toHaveLength(3);
});

test('a blank row holds nothing back', async () => {
	const { run } = await start();
	await run([...rows('a'), {}]);
	expect(statuses(await run([...rows('a'), {}]))).toEqual(['sent', 'skipped']);
});

test('a test is not held back, and does not end the hold', async () => {
	const { run } = await start(refusing);
	await expect(run(rows('a', 'bad', 'c'), inOrder())).rejects.toThrow('refused');
	const test = inOrder({ testRecipient: 'me@example.test' });
	await run(rows('a'), test);
	expect(statuses(await run(rows('a'), test))).toEqual(['sent']);
	later(600);
	expect(statuses(await run(rows('a', 'c')))).toEqual(['alreadySent', 'sent']);
});

test('the corrected row alone, and then the list, gives everyone one email', async () => {
	const { run, server } = await start(refusing);
	await run(rows('a', 'bad', 'c'), skipping);
	await run(rows('b'), skipping);
	await run(rows('a', 'b', 'c'), skipping);
	expect(server.recipients()).toEqual(rows('a', 'b', 'c').map(({ to }) => to));
});

test('after a quota, the hold lasts until a run gets through, and an hour more', async () => {
	let quota = 1;
	const { run, server } = await start({
		onMailFrom: () => (server.mails.length >= quota ? '550 5.4.5 Daily limit exceeded' : ''),
	});
	const list = rows('a', 'b', 'c');
	const DAY = 24 * 60;
	await expect(run(list, skipping)).rejects.toThrow('quota');
	[quota] = [2, later(DAY)];
	await expect(run(list, skipping)).rejects.toThrow('quota');
	// A run in which no item is valid has not got through.
	await run([{ to: 'nobody' }], skipping);
	[quota] = [Infinity, later(2 * DAY)];
	await run(list, skipping);
	later(2 * DAY + 59);
	await run(list, skipping);
	expect(server.recipients()).toEqual(list.map(({ to }) => to));
	later(2 * DAY + 61);
	expect(statuses(await run(list, skipping))).toEqual(Array(3).fill('sent'));
});

test('a failed first try counts for nothing once Retry On Fail gets through', async () => {
	const { run, prepare, server } = await start(refusing);
	const first = prepare(rows('a', 'bad', 'c'), inOrder());
	await expect(first.run()).rejects.toThrow('refused');
	server.script.onRecipient = undefined;
	await first.run();
	expect(statuses(await run(rows('a')))).toEqual(['sent']);
});

// Mailroom 0.3.0 wrote these rows, in two runs that sent a twice, lost the link at b and skipped bad.
test('what 0.3.0 held back stays held back', async () => {
	const { run, server } = await start();
	const store = memoryDatabase.storeOf({ workflowId: 'workflow', nodeId: '1' });
	await store.write({ set: Object.entries(rowsOf030) });
	const first = rowsOf030['editor1/1/0'];
	later(600, first.time);

	const results = await run(rows('a', 'a', 'a', 'b', 'c'), skipping);

	expect(statuses(results)).toEqual(['alreadySent', 'alreadySent', 'sent', 'unknown', 'sent']);
	expect(results[0].messageId).toBe(first.copies[0][1]);
	expect([server.mails.length, (await store.list('editor1/')).size]).toEqual([2, 0]);
});
