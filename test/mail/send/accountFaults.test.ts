import { classifyRefusal } from '../../../nodes/mail/send/refusal';
import type { SendJob } from '../../../nodes/mail/send/SendJob';
import { SendRate } from '../../../nodes/mail/send/SendRate';
import { smtpReply } from '../../../nodes/mail/smtp/reply';
import { MemoryStore } from '../../support/MemoryStore';
import { at, EXCHANGE_LIMIT, jobOf, jobsTo, mailTo, numbered, send, useSmtpServers } from './setup';

const start = useSmtpServers();
const failed = (jobs: SendJob[]) => jobs.filter(({ error }) => error).map(({ index }) => index);

test.each([
	['recipient', '550 5.1.1 <rate@a.test>: User unknown', 'own'],
	['recipient', '550 5.1.1 <a@b.test>: host mx.best-rate.example said: User unknown', 'own'],
	['recipient', '450 4.1.1 <a@b.test>: host mx.b.test said: Ratelimit exceeded', 'own'],
	['recipient', '550 5.1.1 Daily message quota of this mailbox is used up', 'own'],
	['recipient', '451 4.4.1 No answer from mx.RefuseQuota.example[192.0.2.1]:25', 'unclear'],
	['recipient', '554 5.7.1 OutboundSpam@b.test: denied', 'unclear'],
	['recipient', '550 5.7.1 Mailbox unavailable: unable to relay', 'unclear'],
	['recipient', '550 Unrouteable address', 'own'],
	['recipient', '550 User a@b.test has exceeded its 24-hour sending limit.', 'quota'],
	['email', '554 5.7.1 Looks like spam: best rate, per day, slow down', 'unclear'],
	[
		'email',
		'554 5.2.0 STOREDRV.Submission.Exception:SendAsDeniedException.MapiExceptionSendAsDenied; x',
		'blocked',
	],
	['recipient', '450 4.2.1 The user is receiving mail at a rate that prevents delivery', 'own'],
	['recipient', '450 4.2.0 Recipient address rejected: Greylisted', 'unclear'],
	['recipient', '450 4.1.2 Recipient address rejected: Domain not found', 'own'],
	['recipient', '550 Requested action not taken: mailbox unavailable', 'own'],
	['recipient', '554 5.7.1 User unknown', 'own'],
	['recipient', '524 5.2.4 Mailing list expansion problem', 'own'],
	['recipient', '554 5.7.1 <a@b.test>: Relay access denied', 'unclear'],
	['recipient', '550 Invalid recipient: <a@b.test>', 'unclear'],
	['recipient', '451 4.7.1 Ratelimit exceeded', 'throttled'],
	['recipient', '550 5.1.1 User has exceeded its 24-hour sending limit', 'quota'],
	['recipient', '550 Domain has exceeded the max emails per hour', 'quota'],
	['sender', '452 4.5.3 Too many recipients: Too many messages sent', 'sessionEnded'],
	['sender', '421 too many messages in this connection', 'sessionEnded'],
	['sender', '450 4.7.1 Error: too much mail from 192.0.2.1', 'throttled'],
	['sender', EXCHANGE_LIMIT, 'minuteLimit'],
	['email', '452 4.4.5 Maximum number of messages per session exceeded', 'sessionEnded'],
	['email', '552 5.3.4 Message size exceeds fixed limit', 'own'],
	['email', '554 5.7.1 Spam', 'unclear'],
] as const)('a refused %s with "%s" is %s', (of, text, expected) => {
	const reply = smtpReply(parseInt(text), [text.slice(4)]);
	expect(classifyRefusal({ address: '', reply, of }, false)).toBe(expected);
});

describe('a lasting fault of the account stops the run, and fails no item', () => {
	test.each([
		[
			'onMail',
			'554 5.2.0 STOREDRV.Submission.Exception:OutboundSpamException; RefuseQuota',
			'QUOTA_EXCEEDED',
			1,
		],
		[
			'onMail',
			'554 5.2.252 SendAsDenied; a@b.test not allowed to send as c@b.test',
			'SENDER_REFUSED',
			1,
		],
		[
			'onMail',
			'550 5.2.252 Sender throttled due to continuous invalid recipients',
			'QUOTA_EXCEEDED',
			1,
		],
		['onMail', '554 5.2.2 mailbox full; STOREDRV.Submission.Exception', 'QUOTA_EXCEEDED', 1],
		['onMail', '554 Nein, id=ID', 'EMAIL_REFUSED', 3],
		['onMailFrom', '553 Nein', 'SENDER_REFUSED', 3],
		['onRecipient', '553 5.7.1 Sender address rejected: not owned by user', 'SENDER_REFUSED', 3],
		['onRecipient', '554 5.7.1 Relay access denied', 'RECIPIENT_REFUSED', 10],
		['onRecipient', '550 5.7.1 Sending from your mailbox is disabled', 'RECIPIENT_REFUSED', 10],
	])('%s answering %s', async (hook, reply, code, tries) => {
		let refusals = 0;
		const smtp = await start({
			[hook]: () => (smtp.mails.length < 5 ? '' : reply.replace('=ID', `=${++refusals}`)),
		});
		const jobs = jobsTo(...numbered(100));

		expect(await send(smtp.account, jobs)).toMatchObject({ code });

		expect([refusals, failed(jobs), smtp.mails.length]).toEqual([tries, [], 5]);
		expect(jobs.filter(({ isFinished }) => !isFinished)).toHaveLength(95);
		expect(jobs.filter(({ progress }) => progress.isKnownToFail)).toEqual([]);
	});

	test('also with one email in each run, until one is accepted', async () => {
		const smtp = await start({ onMail: ({ to }) => (to[0][0] === 'x' ? '554 Nein' : '') });
		const results = [];
		// The second is a retry of the first, and so no other email.
		for (const [name, id] of [
			['x', 0],
			['x', 0],
			['x', 1],
			['x', 2],
			['x', 3],
			['a', 4],
			['x', 5],
		] as const) {
			const jobs = [jobOf(mailTo(at(name)), id)];
			const fatal = await send(smtp.account, jobs, {
				rate: new SendRate({ account: 'one by one' }),
			});
			results.push(fatal ? 'stops' : jobs[0].error ? 'fails' : 'sent');
		}
		expect(results).toEqual(['fails', 'fails', 'fails', 'stops', 'stops', 'sent', 'fails']);
	});

	test.each([
		['554 5.7.1 Relay access denied', ['a']],
		['550 relay not permitted', ['a', 'b', 'c']],
		['550 5.7.1 Authentication required', ['a']],
	])('%s does so also for as few as %j', async (reply, names) => {
		const jobs = jobsTo(...names);
		const fatal = await send((await start({ onRecipient: () => reply })).account, jobs);
		expect([fatal?.code, fatal?.response, failed(jobs)]).toEqual(['RECIPIENT_REFUSED', reply, []]);
	});

	test('a refused sender does so at once, also for one email', async () => {
		const onMailFrom = jest.fn(() => '553 5.7.1 Not yours');
		const jobs = jobsTo('a');
		const fatal = await send((await start({ onMailFrom })).account, jobs);
		expect([fatal?.code, onMailFrom.mock.calls.length, failed(jobs)]).toEqual([
			'SENDER_REFUSED',
			1,
			[],
		]);
	});
});

describe("an item's own fault fails only that item", () => {
	test.each([
		['554 5.7.1 Spam', [1, 2, 4, 5]],
		['552 5.3.4 Too large', [1, 2, 3, 4, 5]],
	])('with %s for the items %j', async (reply, bad) => {
		const smtp = await start({ onMail: ({ to }) => (bad.includes(Number(to[0][1])) ? reply : '') });
		const jobs = jobsTo(...numbered(7));
		expect([await send(smtp.account, jobs), failed(jobs)]).toEqual([undefined, bad]);
	});

	test.each(['550 5.1.1', '450 4.1.1'])(
		'with %s from a host whose name has a word for a limit',
		async (code) => {
			const reply = `${code} <a@b.test>: unverified address: host mx.best-rate.example[192.0.2.1] said: 550 5.1.1 User unknown (in reply to RCPT TO command)`;
			const smtp = await start({ onRecipient: (to) => (to[0] === 'a' ? reply : '') });
			const [jobs, onPause] = [jobsTo('a', 'b'), jest.fn()];
			expect([await send(smtp.account, jobs, { onPause }), failed(jobs)]).toEqual([undefined, [0]]);
			expect(onPause).not.toHaveBeenCalled();
		},
	);

	test('with one refused sender among others', async () => {
		const smtp = await start({
			onMailFrom: (from) => (from[0] === 'x' ? '553 5.7.1 Not yours' : ''),
		});
		const jobs = [jobOf(mailTo(at('a'), { bounceAddress: at('x')[0] })), jobOf(mailTo(at('b')), 1)];
		expect(await send(smtp.account, jobs)).toBeUndefined();
		expect([jobs[0].error?.code, smtp.recipients()]).toEqual(['SENDER_REFUSED', at('b')]);
	});

	test('with a relay that takes only some domains', async () => {
		const smtp = await start({ onRecipient: (to) => (to[0] === 'a' ? '554 Relay denied' : '') });
		const jobs = jobsTo('a', 'b');
		expect([await send(smtp.account, jobs), failed(jobs)]).toEqual([undefined, [0]]);
	});

	test('with an unclear 4xx that lasts while other emails go', async () => {
		const smtp = await start({ onRecipient: (to) => (to[0] === 'a' ? '451 Local problem' : '') });
		const jobs = jobsTo('a', 'b');
		expect([await send(smtp.account, jobs), failed(jobs)]).toEqual([undefined, [0]]);
	});
});

describe('a passing fault of the account fails no item', () => {
	test.each([
		['onMailFrom', EXCHANGE_LIMIT, 'SERVER_UNAVAILABLE'],
		['onMailFrom', '451 4.3.0 Later', 'SERVER_UNAVAILABLE'],
		['onMail', '432 4.3.2 Concurrent connections limit exceeded', 'SERVER_UNAVAILABLE'],
		['onRecipient', '451 4.3.0 Temporary lookup failure', 'RECIPIENT_REFUSED'],
		['onRecipient', '451 4.3.0 Unknown error', 'RECIPIENT_REFUSED'],
		['onRecipient', '450 Action not taken: mailbox unavailable', 'RECIPIENT_REFUSED'],
		['onRecipient', '450 4.2.0 Greylisted', 'RECIPIENT_REFUSED'],
	])('if %s never stops answering %s, the run ends', async (hook, reply, code) => {
		const smtp = await start({ [hook]: () => reply });
		const jobs = jobsTo('a', 'b');
		expect([(await send(smtp.account, jobs))?.code, failed(jobs)]).toEqual([code, []]);
	});

	test.each(['onRecipient', 'onMail'])(
		'a limit in unknown words at %s is outlasted, or ends the run',
		async (hook) => {
			let asked = 0;
			const smtp = await start({ [hook]: () => (++asked % 6 === 0 ? '' : '451 Nicht jetzt') });
			const jobs = jobsTo(...numbered(8));
			const fatal = await send(smtp.account, jobs);
			expect([failed(jobs), fatal === undefined]).toEqual([[], smtp.mails.length === 8]);
		},
	);

	test('a cancellation ends the pause', async () => {
		const cancel = new AbortController();
		const smtp = await start({ onMailFrom: () => EXCHANGE_LIMIT });
		const plan = { rate: new SendRate(), signal: cancel.signal, onPause: () => cancel.abort() };
		expect(await send(smtp.account, jobsTo('a'), plan)).toMatchObject({ code: 'CANCELLED' });
	});
});

test.each([
	['onMailFrom', '452 4.5.3 Too many recipients: Too many messages sent'],
	['onMailFrom', '550 Too many messages in this session'],
	['onMailFrom', 'drop'],
	['onMail', '452 4.4.5 Maximum number of messages per session exceeded'],
])('a cap for each session (%s, %s) costs a new connection and no pause', async (hook, reply) => {
	const smtp = await start({
		server: { hidePIPELINING: reply === 'drop' },
		[hook]: (_: unknown, number: number) =>
			smtp.mails.filter(({ connection }) => connection === number).length >= 4 ? reply : '',
	});
	expect(
		await send(smtp.account, jobsTo(...numbered(10)), {
			retries: { times: 0, firstMs: 0 },
			onPause: () => {
				throw new Error('Paused');
			},
		}),
	).toBeUndefined();
	expect([smtp.recipients(), smtp.stats.connections]).toEqual([at(...numbered(10)), 3]);
});

test("Amazon SES's 50 recipients are found out once", async () => {
	const onMail = jest.fn(({ to }) =>
		to.length > 50 ? '554 Transaction failed: Recipient count exceeds 50.' : '',
	);
	const smtp = await start({ onMail });
	const job = jobOf(mailTo(at(...numbered(120))));
	await send(smtp.account, [job]);
	expect([job.error, onMail.mock.calls.length]).toEqual([undefined, 4]);
	expect(smtp.mails.map(({ to }) => to.length)).toEqual([50, 50, 20]);
});

describe("a set rate's shared row", () => {
	const signal = new AbortController().signal;

	test("makes a process wait for another's email", async () => {
		const store = new MemoryStore();
		const startedElsewhere = await store.updateShared('rate/one', () => Date.now());
		await new SendRate({ account: 'one', perMinute: 600, store: () => store }).turn(signal);
		expect(Number(store.shared.get('rate/one')) - startedElsewhere).toBeGreaterThanOrEqual(100);
	});

	test('is done without where there is no store', async () => {
		const store = jest.fn(() => {
			throw new Error('Not saved');
		});
		await new SendRate({ account: 'two', perMinute: 600, store }).turn(signal);
		await new SendRate({ account: 'three', store }).turn(signal);
		expect(store).toHaveBeenCalledTimes(1);
	});
});
