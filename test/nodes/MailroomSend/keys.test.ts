import { useSendNode } from './sendHost';

const start = useSendNode();
const to = 'a@example.test';
const keyed = (idempotencyKey: string, options = {}) => ({
	options: { idempotencyKey, ...options },
});

test('a key goes once, also within a run, and names the mail that went', async () => {
	const { run, server } = await start();
	const options = { idempotencyKey: 'k' };

	const results = [
		...(await run([{ to }, { to }], { options })),
		...(await run([{ to }], { options: { ...options, dryRun: true } })),
	];

	expect(results.map(({ status }) => status)).toEqual(['sent', 'alreadySent', 'alreadySent']);
	expect(new Set(results.map(({ messageId }) => messageId)).size).toBe(1);
	expect(server.mails).toHaveLength(1);
});

test.each([
	['={{ $json.number }}', '$json.number'],
	['=invoice-{{ $json.number }}', '$json.number'],
	['={{ $json.to }}/{{ $json.number }}', '$json.number'],
	['=invoice-{{ $json.number * 1 }}', '$json.number * 1'],
	['=invoice-{{ $json.blank }}', '$json.blank'],
	['={{ $json.none }}/{{ $json.blank }}', '$json.none'],
])('the key %s is an error, and nothing is sent', async (key, code) => {
	const { run, server } = await start();
	const rows = [
		{ to, blank: ' ', none: null },
		{ to, number: 1 },
	];
	const { message } = await run(rows, keyed(key)).catch((error) => error);
	for (const part of [`{{ ${code} }}`, "'Idempotency Key'"]) expect(message).toContain(part);
	expect(server.mails).toEqual([]);
});

test('an optional part and the number 0 make a key', async () => {
	const { run } = await start();
	const rows = [0, 1, 0].map((number) => ({ to, number, suffix: null }));
	const key = "=invoice-{{ $json.number }}{{ $json.suffix ?? '' }}{{ $json.copy ?? '' }}";
	const results = await run(rows, keyed(key, { connections: 1 }));
	expect(results.map(({ status }) => status)).toEqual(['sent', 'sent', 'alreadySent']);
});

test.each([false, true])(
	'another email under a used key is told of (dry run: %s)',
	async (dryRun) => {
		const { prepare } = await start();
		const rows = [{ to }, { to: to.toUpperCase() }, { to, subject: 'New' }];
		const { run, hints } = prepare(rows, keyed('k', { dryRun, connections: 1 }));

		const results = (await run()).map(({ json }) => json);

		const warned = [expect.stringContaining('Item 0 has the same idempotency key')];
		expect(results.map(({ warnings }) => warnings)).toEqual([undefined, undefined, warned]);
		expect(hints).toContain("See the field 'warnings': item 2");
	},
);

test.each([{}, { skipUnsendable: true }, { dryRun: true }])(
	'one key for different recipients is an error before anything goes (%j)',
	async (options) => {
		const { run, server } = await start();
		await expect(
			run([{ to }, { to: 'b@example.test' }], keyed('invoice', options)),
		).rejects.toThrow("Items 0 and 1 have the same 'Idempotency Key', but different recipients");
		expect(server.stats.connections).toBe(0);
	},
);

test('a key whose optional parts are all empty is an error', async () => {
	const { run } = await start();
	await expect(run([{ to }], keyed("=invoice-{{ $json.number ?? '' }}"))).rejects.toThrow(
		'give nothing',
	);
});

test('a later pass of a loop warns of other content under one key, and its error counts for itself', async () => {
	const { run } = await start();
	const context = {};
	const pass = ($runIndex: number, item: object) => {
		const members = { getContext: () => context, getWorkflowDataProxy: () => ({ $runIndex }) };
		return run([item], keyed('news'), { members });
	};

	await pass(0, { to, message: 'One' });
	expect((await pass(1, { to, message: 'One' }))[0].warnings).toBeUndefined();
	expect((await pass(2, { to, message: 'Two' }))[0].warnings).toEqual([
		expect.stringContaining('other content'),
	]);
	const { description } = await pass(3, { to: 'nobody', message: 'Two' }).catch((error) => error);
	expect(description).toMatch(/Nothing was sent in this pass.*are not repeated/);
});

test('one key for different recipients is an error in a loop too, once its email has gone', async () => {
	const { run, server } = await start({
		onRecipient: (address) => (address.startsWith('bad') ? '550 5.1.1 Unknown' : ''),
	});
	const context = {};
	const pass = async ($runIndex: number, address: string) => {
		const members = { getContext: () => context, getWorkflowDataProxy: () => ({ $runIndex }) };
		const options = keyed('news', { skipUnsendable: true });
		return (await run([{ to: address }], options, { members, mode: 'trigger' }))[0].status;
	};

	expect([await pass(0, 'bad@example.test'), await pass(1, to), await pass(2, to)]).toEqual([
		'skipped',
		'sent',
		'alreadySent',
	]);
	await expect(pass(3, 'b@example.test')).rejects.toThrow("have the same 'Idempotency Key'");
	expect(server.recipients()).toEqual([to]);
});
