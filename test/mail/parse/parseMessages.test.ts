import { randomBytes } from 'node:crypto';

import { parseMessage } from '../../../nodes/mail/parse/parseMessage';
import { parseMessages } from '../../../nodes/mail/parse/parseMessages';
import { ParserWorker } from '../../../nodes/mail/parse/ParserWorker';
import { fullOptions } from '../../conformance/compare';
import { DELIVERY_REPORT } from './report/reports';
import { base64Part, bytesOf, multipart, part } from './samples';

const numbered = (index: number) => bytesOf(`Subject: ${index}\n\nText`);
const limits = { memoryMb: 64, taskSeconds: 60, idleSeconds: 30 };

async function collect(mails: Buffer[]) {
	const messages = [];
	for await (const message of parseMessages(mails, fullOptions)) messages.push(message);
	return messages;
}

afterEach(() => jest.useRealTimers());

test('the thread gives what the calling thread would, and leaves the bytes with the caller', async () => {
	const files = [
		base64Part('image/png', randomBytes(100_000)),
		part('application/pdf', 'x'.repeat(5e6)),
	];
	const mails = [DELIVERY_REPORT, multipart('mixed', part('text/html', '<p>a'), ...files), ''].map(
		(mail) => bytesOf(`Date: 3 Mar 2026 09:15 +0900\n${mail}`),
	);
	const messages = await collect(mails);
	const expected = mails.map((mail) => parseMessage(mail, fullOptions));

	const comparable = (list: typeof messages) =>
		list.map((message) => ({
			...message,
			files: message.files.map((file) => ({ ...file, content: file.content.toString('base64') })),
		}));
	expect(comparable(messages)).toEqual(comparable(expected));
	expect(expected[1].files).toHaveLength(2);
});

test('callers at the same time each get their own mails, in order, also after one has left', async () => {
	const numbers = (from: number) => Array.from({ length: 150 }, (_, index) => from + index);
	for await (const message of parseMessages(numbers(0).map(numbered), fullOptions)) {
		expect(message.subject).toBe('0');
		break;
	}
	const results = await Promise.all(
		[1000, 2000].map((from) => collect(numbers(from).map(numbered))),
	);
	expect(results.flat().map(({ subject }) => Number(subject))).toEqual([
		...numbers(1000),
		...numbers(2000),
	]);
});

test("a mail that exhausts the thread's memory is unreadable, and the rest go on", async () => {
	const worker = new ParserWorker(limits);
	const greedy = bytesOf(`Subject: Greedy\n${part('text/html', '<p>word'.repeat(3e6))}`);
	const messages = await Promise.all(
		[numbered(1), greedy, numbered(2)].map((mail) => worker.parse(mail, fullOptions)),
	);
	expect(messages).toMatchObject([
		{ subject: '1', unreadable: '' },
		{ subject: 'Greedy', unreadable: 'The email needs more than 64 MB of memory to parse' },
		{ subject: '2', unreadable: '' },
	]);
}, 120_000);

test('a mail that passes the time limit is unreadable, the rest go on, and the idle thread ends', async () => {
	jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
	const worker = new ParserWorker(limits);
	const parsing = [1, 2].map((index) => worker.parse(numbered(index), fullOptions));
	jest.advanceTimersByTime(61_000);
	expect(await Promise.all(parsing)).toMatchObject([
		{ subject: '1', unreadable: 'The email took more than 60 seconds to parse' },
		{ subject: '2', unreadable: '' },
	]);

	expect(worker.isRunning).toBe(true);
	jest.advanceTimersByTime(31_000);
	expect(worker.isRunning).toBe(false);
});

test('a fault that is not the mail’s is an error, so that no policy deletes the mail', async () => {
	const options = { ...fullOptions, uncloneable: () => {} };
	await expect(new ParserWorker(limits).parse(numbered(1), options)).rejects.toMatchObject({
		code: 'UNEXPECTED',
	});
});
