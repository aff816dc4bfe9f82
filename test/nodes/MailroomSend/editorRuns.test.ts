import { mockStatuses, statuses, useSendNode } from './sendHost';

const start = useSendNode();
const rows = (...names: string[]) =>
	names.map((name) => ({ to: `${name}@example.test`, subject: 'Hi', message: 'Hello' }));
const refusing = { onRecipient: (to: string) => (to.startsWith('bad') ? '550 No such user' : '') };
const inOrder = (options = {}) => ({ options: { connections: 1, ...options } });

test('after a refusal, the corrected run sends the rest, and the run after it everything', async () => {
	const { run, prepare, server } = await start(refusing);
	await expect(run(rows('a', 'b', 'bad', 'd', 'e'), inOrder())).rejects.toMatchObject({
		description: expect.stringContaining('are not repeated'),
	});
	const corrected = rows('a', 'b', 'c', 'd', 'e');
	expect(statuses(await run(corrected, inOrder({ dryRun: true }))).slice(0, 3)).toEqual([
		'alreadySent',
		'alreadySent',
		'dryRun',
	]);

	const second = prepare(corrected, inOrder());
	const [{ json }] = await second.run();

	expect(server.recipients()).toEqual(corrected.map(({ to }) => to));
	expect(json).toMatchObject({
		status: 'alreadySent',
		response: expect.stringContaining('editor'),
	});
	expect(String(server.mails[0].raw)).toContain(json.messageId);
	expect(second.hints).toEqual([expect.stringMatching(/'Send Again': items 0-1/)]);
	expect(statuses(await run(corrected, inOrder()))).toEqual(Array(5).fill('sent'));
});

test('what went is held back until a run is complete, unless it changes or Send Again is on', async () => {
	const { run } = await start(refusing);
	const skipping = async (items: object[], options = {}) =>
		statuses(await run(items, inOrder({ skipUnsendable: true, ...options })));
	const [a, b, bad] = rows('a', 'b', 'bad');

	expect(await run([a, bad], inOrder({ skipUnsendable: true }))).toMatchObject([
		{ status: 'sent' },
		{ status: 'skipped', reason: 'refused' },
	]);
	expect(await skipping([b, a, a, bad])).toEqual(['sent', 'alreadySent', 'sent', 'skipped']);
	expect(await skipping([a, { ...b, message: 'New' }, bad])).toEqual([
		'alreadySent',
		'sent',
		'skipped',
	]);
	expect(await skipping([a], { sendAgain: true })).toEqual(['sent']);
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
