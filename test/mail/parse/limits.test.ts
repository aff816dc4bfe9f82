import { LIMITS } from '../../../nodes/mail/parse/ParseContext';
import { ParserWorker } from '../../../nodes/mail/parse/ParserWorker';
import { fullOptions } from '../../conformance/compare';
import { pathologicalBodies, pathologicalHeads } from './pathological';
import { multipart, parse, part } from './samples';

const nested = (depth: number, wrap: (inner: string) => string): string =>
	depth === 0 ? part('image/png', 'x') : wrap(nested(depth - 1, wrap));
const parts = (count: number, each = part('image/png', 'x')) =>
	multipart('mixed', ...Array(count).fill(each));
const padding = (bytes: number) => `X-Padding: ${'x'.repeat(bytes)}`;

test.each([
	['256 KB', () => `${padding(LIMITS.headerBytes)}\n\n`],
	['4 MB of headers', () => parts(21, part('image/png', 'x', padding(200_000)))],
	['32 MB of text', () => `\n${'x'.repeat(LIMITS.textBytes + 1)}`],
	['2000000 lines', () => '\n'.repeat(LIMITS.textLines + 2)],
	['5000 parts', () => parts(LIMITS.parts)],
	['50 deep', () => nested(51, (inner) => multipart('mixed', inner))],
	['50 deep', () => nested(51, (inner) => part('message/rfc822', inner))],
])('past %s, the mail is unreadable and keeps its head', async (limit, mail) => {
	expect(await parse(`Subject: Hi\n${mail()}`, { unpackAttachedMessages: true })).toMatchObject({
		subject: 'Hi',
		files: [],
		unreadable: expect.stringContaining(limit),
	});
});

test('a mail past the size limit is not read', async () => {
	const mail = Buffer.alloc(LIMITS.messageBytes + 1);
	mail.write('Subject: Hi\r\n\r\n');
	expect(await parse(mail)).toMatchObject({
		subject: 'Hi',
		unreadable: 'The email is larger than 256 MB',
	});
});

test('just below the limits, everything arrives', async () => {
	expect((await parse(parts(LIMITS.parts - 1))).files).toHaveLength(LIMITS.parts - 1);
	expect((await parse(nested(50, (inner) => multipart('mixed', inner)))).files).toHaveLength(1);
});

/** Linear work on these sizes takes well under a second. Quadratic work is given up, as unreadable. */
const worker = new ParserWorker({ memoryMb: 1024, taskSeconds: 15, idleSeconds: 1 });

test.each([
	...pathologicalHeads.map(([name, make]) => [name, make, 250_000] as const),
	...pathologicalBodies.map(([name, make]) => [name, make, 500_000] as const),
])('gets through %s', async (_, make, size) => {
	const mail = Buffer.from(make(size), 'latin1');
	const message = await worker.parse(mail, { ...fullOptions, bodyType: 'markdown' });
	expect(message.unreadable).toBe('');
});
