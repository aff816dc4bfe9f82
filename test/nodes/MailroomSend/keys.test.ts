import { MemoryRowStore } from '../../support/MemoryRowStore';
import { useSendNode } from './sendHost';

let mockStore: MemoryRowStore;
jest.mock('../../../nodes/shared/n8n/n8nRowStore', () => ({ n8nRowStore: () => mockStore }));
beforeEach(() => void (mockStore = new MemoryRowStore()));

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
	['={{ $json.numbr }}', '$json.numbr'],
	['=invoice-{{ $json.numbr }}', '$json.numbr'],
	['={{ $json.to }}/{{ $json.numbr }}', '$json.numbr'],
	['=invoice-{{ $json.numbr * 1 }}', '$json.numbr * 1'],
	['=invoice-{{ $json.blank }}', '$json.blank'],
	['={{ $json.none }}/{{ $json.blank }}', '$json.none'],
])('the key %s is an error, and nothing is sent', async (key, code) => {
	const { run, server } = await start();
	await expect(run([{ to, blank: ' ', none: null }], keyed(key))).rejects.toThrow(
		`{{ ${code} }} in 'Idempotency Key' gives nothing`,
	);
	expect(server.mails).toEqual([]);
});

test('an optional part and the number 0 make a key', async () => {
	const { run } = await start();
	const rows = [0, 1, 0].map((number) => ({ to, number, suffix: null }));
	const key = "=invoice-{{ $json.number }}{{ $json.suffix }}{{ $json.copy ?? '' }}";
	const results = await run(rows, keyed(key, { connections: 1 }));
	expect(results.map(({ status }) => status)).toEqual(['sent', 'sent', 'alreadySent']);
});

test.each([false, true])(
	'another email under a used key is told of (dry run: %s)',
	async (dryRun) => {
		const { prepare } = await start();
		const rows = [
			{ to },
			{ to: to.toUpperCase() },
			{ to: 'b@example.test' },
			{ to, subject: 'New' },
		];
		const { run, hints } = prepare(rows, keyed('k', { dryRun, connections: 1 }));

		const results = (await run()).map(({ json }) => json);

		const warned = [expect.stringContaining('Item 0 has the same idempotency key')];
		expect(results.map(({ warnings }) => warnings)).toEqual([undefined, undefined, warned, warned]);
		expect(hints).toContain("See the field 'warnings': items 2-3");
	},
);
