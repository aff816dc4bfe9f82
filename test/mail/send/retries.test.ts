import { randomBytes } from 'node:crypto';

import { SendRun } from '../../../nodes/mail/send/SendRun';
import {
	at,
	failing,
	fileOf,
	jobOf,
	jobsTo,
	mailTo,
	numbered,
	send,
	useSmtpServers,
} from './setup';

const start = useSmtpServers();

describe.each([
	['with PIPELINING', false],
	['without it', true],
])('%s', (_, hidePIPELINING) => {
	const server = { hidePIPELINING };

	test('a 4xx is retried for that recipient alone, and a 5xx never', async () => {
		const asked: string[] = [];
		const busy = failing(2, '450 4.2.1 Busy');
		const smtp = await start({
			server,
			onRecipient(to) {
				asked.push(to[0]);
				return to[0] === 'b' ? busy() : to[0] === 'c' ? '550 5.1.1 Unknown' : '';
			},
		});
		const job = jobOf(mailTo(at('a', 'b', 'c')));

		await send(smtp.account, [job]);

		expect(asked.join('')).toBe('abcbb');
		expect(smtp.mails.map(({ to }) => to)).toEqual([at('a'), at('b')]);
		expect(job.error).toMatchObject({ code: 'RECIPIENT_REFUSED', response: '550 5.1.1 Unknown' });
	});

	test.each([
		['onMailFrom', '451 4.3.0 Later'],
		['onMailFrom', '421 4.4.2 Closing'],
		['onMailFrom', 'drop'],
		['onRecipient', '421 4.4.2 Closing'],
		['onRecipient', 'drop'],
		['onMail', '452 4.3.1 Full'],
		['onMail', '421 4.4.2 Closing'],
	])('%s answering %s loses and doubles nothing', async (hook, reply) => {
		let calls = 0;
		const smtp = await start({ server, [hook]: () => (++calls === 2 ? reply : '') });
		const jobs = jobsTo('a', 'b', 'c');

		expect(await send(smtp.account, jobs)).toBeUndefined();

		expect(smtp.recipients()).toEqual(at('a', 'b', 'c'));
		expect(jobs.map(({ accepted }) => accepted[0])).toEqual(at('a', 'b', 'c'));
	});

	test.each([
		['onMail', '554 5.7.1 Spam', 'EMAIL_REFUSED', 1],
		['onRecipient', '450 4.2.1 Busy', 'RECIPIENT_REFUSED', 4],
	])('%s answering %s fails the item', async (hook, reply, code, tries) => {
		const answer = jest.fn(() => reply);
		const jobs = jobsTo('a');
		await send((await start({ server, [hook]: answer })).account, jobs);
		expect([jobs[0].error?.code, answer.mock.calls.length]).toEqual([code, tries]);
	});

	test('only the mail whose last byte had left is unknown', async () => {
		const smtp = await start({ server, onMail: ({ to }) => (to[0][0] === 'b' ? 'drop' : '') });
		const jobs = jobsTo('a', 'b', 'c');

		await send(smtp.account, jobs);

		expect(jobs.map(({ error }) => error?.code)).toEqual([
			undefined,
			'DELIVERY_UNKNOWN',
			undefined,
		]);
		expect(smtp.recipients()).toEqual(at('a', 'b', 'c'));
	});

	test('a failure stops the items after it, and those before it are seen through', async () => {
		const smtp = await start({
			server,
			onRecipient: failing(1, '450 4.2.1 Busy'),
			onMail: ({ to }) => (to[0][0] === 'c' ? '554 No' : ''),
		});
		await send(smtp.account, jobsTo('a', 'b', 'c', 'd', 'e'), { stopsAtFailure: true });
		expect(smtp.recipients()).toEqual(at('a', 'b'));
	});
});

test("one recipient's refusal is not taken for the next one's when the link then breaks", async () => {
	const drop = failing(1, 'drop');
	const smtp = await start({ onRecipient: (to) => (to[0] === 'a' ? '550 5.1.1 Unknown' : drop()) });
	await send(smtp.account, [jobOf(mailTo(at('a', 'b')))]);
	expect(smtp.recipients()).toEqual(at('b'));
});

test('a link that breaks in the middle of a mail is retried', async () => {
	const smtp = await start({ onFirstBytes: failing(1, 'drop'), keepBodies: false });
	const job = jobOf(mailTo(at('a'), { files: [fileOf('large.bin', randomBytes(16_000_000))] }));

	await send(smtp.account, [job]);

	expect([job.error, smtp.recipients(), smtp.stats.connections]).toEqual([undefined, at('a'), 2]);
});

test('silence after the last byte is unknown, and before it a retry', async () => {
	const never = new Promise<void>(() => {});
	let stalls = 1;
	const smtp = await start({ onMailFrom: () => (stalls-- > 0 ? never : ''), onMail: () => never });
	const jobs = jobsTo('a');

	await send(smtp.account, jobs, {}, { timeoutMs: 1500 });

	expect([jobs[0].error?.code, smtp.stats.connections]).toEqual(['DELIVERY_UNKNOWN', 2]);
});

test('a link that keeps breaking, or a server that is gone, ends the run', async () => {
	const smtp = await start({ onRecipient: () => 'drop' });
	expect(await send(smtp.account, jobsTo('a', 'b'))).toMatchObject({ code: 'CONNECTION_LOST' });
	await smtp.stop();
	expect(await send(smtp.account, jobsTo('a'))).toMatchObject({ code: 'CONNECT_FAILED' });
});

test('a wrong password is tried once', async () => {
	const smtp = await start({ onAuth: () => '535 5.7.8 No' });
	const fatal = await send(smtp.account, jobsTo(...numbered(20)), { connections: 3 });
	expect([fatal?.code, smtp.stats.connections]).toEqual(['LOGIN_REFUSED', 1]);
});

test('a server that wants a sign-in ends the run', async () => {
	const { account } = await start();
	const fatal = await send({ ...account, login: { type: 'none' } }, jobsTo('a', 'b'));
	expect(fatal).toMatchObject({ code: 'LOGIN_REFUSED', response: expect.stringMatching(/^530/) });
});

test('cancelling lets the mail that has left finish, and sends no other', async () => {
	const cancel = new AbortController();
	const smtp = await start({ onMail: () => cancel.abort() });
	const jobs = jobsTo('a', 'b', 'c');

	const fatal = await send(smtp.account, jobs, { signal: cancel.signal });

	expect([fatal?.code, jobs[0].accepted, smtp.recipients()]).toEqual([
		'CANCELLED',
		at('a'),
		at('a'),
	]);
});

test('the next envelope leaves before the last mail is confirmed: one round trip for each', async () => {
	const { account } = await start();
	const trace: string[] = [];
	const compose = async () => [Buffer.from('Subject: x\r\n\r\n')];

	await send(
		account,
		jobsTo(...numbered(20)),
		{ compose },
		{ trace: (line) => trace.push(line[0]) },
	);

	const greetingAndSignIn = 2;
	expect(trace.join('').match(/CS/g)).toHaveLength(greetingAndSignIn + 20 + 1);
});

test('a pause that ends between two looks at the clock holds up nothing', async () => {
	const jobs = jobsTo('a');
	const queue = new SendRun(jobs, {} as never);
	let now = 0;
	const clock = jest.spyOn(Date, 'now').mockImplementation(() => now++);
	queue.pause(2);
	const taking = queue.take();
	clock.mockRestore();
	expect(await taking).toBe(jobs[0]);
});
