import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { type N8n, startN8n } from '../../support/n8n';
import { LOOPBACK_ONLY } from '../../support/n8n/environment';

const POSTMARK = 'From ann@example.com Mon Jan  4 09:30:00 2027\n';
const folder = mkdtempSync(join(tmpdir(), 'mailroom-mbox-'));
let n8n: N8n;

beforeAll(async () => {
	const NODE_OPTIONS = `${LOOPBACK_ONLY} --max-old-space-size=512`;
	n8n = await startN8n({ env: { NODE_OPTIONS, N8N_RESTRICT_FILE_ACCESS_TO: folder } });
});
afterAll(async () => {
	await n8n?.close();
	rmSync(folder, { recursive: true });
});

const mbox = (count: number, mail: (index: number) => string) =>
	Array.from({ length: count }, (_, index) => `${POSTMARK}${mail(index)}\n\n`).join('');

/** Each text is another, as n8n stores equal ones once. */
const tiny = (index: number) =>
	`From: a${index}@example.com\nMessage-ID: <${index}@example.com>\nSubject: ${index}\n\nHi ${index}`;
const ordinary = (index: number) =>
	`Received: from a.example by mx.example with ESMTPS id ${index}; 4 Jan 2027 10:00 +0000\n`.repeat(
		20,
	) +
	tiny(index) +
	'\nThe parcel left our store this morning, and should be with you by Friday.'.repeat(66);

function parse(content: string, parameters = {}) {
	const fileSelector = join(folder, 'archive.mbox');
	writeFileSync(fileSelector, content);
	return n8n.run([
		{ type: 'readWriteFile', parameters: { fileSelector } },
		{ type: 'mailroom', name: 'Parse', parameters: { operation: 'parse', ...parameters } },
		{ type: 'limit' },
	]);
}

describe('on a heap of 512 MB, an mbox', () => {
	test.each([
		['30,000 ordinary emails', () => mbox(30_000, ordinary), 'table'],
		['99,000 tiny emails', () => mbox(99_000, tiny), 'table'],
		['99,000 tiny emails, as Full', () => mbox(99_000, tiny), 'full'],
	])('of %s is refused', async (_, content, output) => {
		const { error } = await parse(content(), { output });
		expect(error.context.code).toBe('OUTPUT_TOO_LARGE');
	});

	test('of three million stubs is refused for their number', async () => {
		const { error } = await parse(mbox(3_000_000, () => 'To: a'));
		expect(error.message).toContain('more than 100000 emails');
	});

	test('with five million escaped lines gives that email as unreadable, and the next', async () => {
		const lines = (index: number) => (index === 0 ? '\n>From a'.repeat(5_000_000) : '');
		const run = await parse(mbox(2, (index) => tiny(index) + lines(index)));
		expect(run.json('Parse')).toMatchObject([
			{ subject: '0', unreadable: expect.stringContaining('more than 32 MB') },
			{ subject: '1', unreadable: '' },
		]);
	});

	test.each([
		['3,000 ordinary emails', 3000, ordinary],
		['20,000 tiny emails', 20_000, tiny],
	])('of %s is read', async (_, count, mail) => {
		expect((await parse(mbox(count, mail))).json('Parse')).toHaveLength(count);
	});
});
