import { SendRate } from '../../../nodes/mail/send/SendRate';
import { openSmtp } from '../../../nodes/mail/smtp/openSmtp';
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

test.each([
	['Gmail', 'onMail', '550 5.4.5 Daily user sending limit exceeded.'],
	[
		'Microsoft',
		'onMail',
		'554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException',
	],
	['SES', 'onMailFrom', '454 Throttling failure: Daily message quota exceeded.'],
])("%s's daily quota stops the run, and the items stay unsent", async (_, hook, reply) => {
	const smtp = await start({ [hook]: () => (smtp.mails.length > 0 ? reply : '') });
	const jobs = jobsTo('a', 'b', 'c');

	expect(await send(smtp.account, jobs)).toMatchObject({ code: 'QUOTA_EXCEEDED', response: reply });

	expect(jobs.flatMap(({ pending }) => pending)).toEqual(at('b', 'c'));
});

test("a recipient's full mailbox is no quota of ours, and is not retried", async () => {
	const onRecipient = jest.fn((to: string) =>
		to[0] === 'b' ? '552 5.2.2 Mailbox over quota' : '',
	);
	const fatal = await send((await start({ onRecipient })).account, [jobOf(mailTo(at('a', 'b')))]);
	expect([fatal, onRecipient.mock.calls.length]).toEqual([undefined, 2]);
});

test("SES's 454 for its rate pauses the run, and then that item goes", async () => {
	const times: number[] = [];
	const smtp = await start({
		onMailFrom: () =>
			times.push(performance.now()) === 2
				? '454 Throttling failure: Maximum sending rate exceeded.'
				: '',
	});

	await send(smtp.account, jobsTo('a', 'b', 'c'), { retries: { times: 1, firstMs: 200 } });

	expect(smtp.mails.flatMap(({ to }) => to)).toEqual(at('a', 'b', 'c'));
	expect(times[2] - times[1]).toBeGreaterThan(190);
});

test("SES's own Message-ID is reported", async () => {
	const smtp = await start({
		server: { authOptional: true },
		onMail: () => '250 Ok 0100018b5c3c0a4f-1a2b-000000',
	});
	const jobs = jobsTo('a');
	const session = await openSmtp({ ...smtp.account }, {});
	// Only the name changes, on a connection that is already open.
	session.endpoint.host = 'email-smtp.eu-west-1.amazonaws.com';

	await send(smtp.account, jobs, { open: async () => session });

	expect(jobs[0].progress.serverMessageId).toBe(
		'<0100018b5c3c0a4f-1a2b-000000@eu-west-1.amazonses.com>',
	);
});

test('250 recipients go in transactions of 100', async () => {
	const smtp = await start();
	await send(smtp.account, [jobOf(mailTo(at(...numbered(250))))]);
	expect(smtp.mails.map(({ to }) => to.length)).toEqual([100, 100, 50]);
});

test.each(['452 4.5.3 Too many recipients', '552 Too many recipients', '452 Try later'])(
	'after %s the rest go in further transactions',
	async (reply) => {
		let count = 0;
		const smtp = await start({
			onMailFrom: () => void (count = 0),
			onRecipient: () => (++count > 10 ? reply : ''),
		});
		await send(smtp.account, [jobOf(mailTo(at(...numbered(65))))]);
		expect(smtp.recipients()).toEqual(at(...numbered(65)).sort());
	},
);

test("Microsoft's 432 leads to fewer connections", async () => {
	const refusals: number[] = [];
	const smtp = await start({
		async onMail(_, connection) {
			await new Promise((resolve) =>
				setTimeout(resolve, connection === 1 && refusals.length < 2 ? 100 : 0),
			);
			if (connection === 1) return '';
			refusals.push(connection);
			return '432 4.3.2 Concurrent connections limit exceeded.';
		},
	});

	await send(smtp.account, jobsTo(...numbered(200)), { connections: 3 });

	expect(smtp.recipients()).toEqual(at(...numbered(200)).sort());
	expect(refusals.sort()).toEqual([2, 3]);
});

test('a server that is busy at first is waited for', async () => {
	const smtp = await start({ onConnect: failing(2, '421 4.3.2 Busy') });
	await send(smtp.account, jobsTo('a'));
	expect(smtp.recipients()).toEqual(at('a'));
});

test('a merge outlasts its tokens, with one asked for each connection', async () => {
	const valid = () => Math.floor(smtp.mails.length / 4);
	const tokens = new Map<number, string>();
	const smtp = await start({
		security: 'starttls',
		acceptsToken: (token) => token === `t${valid()}`,
		onAuth: ({ secret }, connection) => void tokens.set(connection, secret),
		onMailFrom: (_, connection) =>
			tokens.get(connection) === `t${valid()}` ? '' : '530 5.7.57 Not authenticated',
	});
	const login = {
		type: 'oAuth2',
		user: 'user',
		getAccessToken: async () => `t${valid()}`,
	} as const;

	expect(await send({ ...smtp.account, login }, jobsTo(...numbered(18)))).toBeUndefined();

	expect(smtp.recipients()).toEqual(at(...numbered(18)).sort());
	expect([...tokens.values()]).toEqual(['t0', 't1', 't2', 't3', 't4']);
});

test('the rate holds over all connections, and from one run to the next', async () => {
	const smtp = await start();
	const started = performance.now();
	for (const count of [7, 1, 1, 1]) {
		await send(smtp.account, jobsTo(...numbered(count)), {
			connections: 3,
			rate: new SendRate({ account: 'a', perMinute: 1200 }),
		});
	}
	expect(performance.now() - started).toBeGreaterThan(9 * 50);
});

test('an international address asks for SMTPUTF8, and fails only its item without it', async () => {
	const [modern, old] = [await start(), await start({ server: { hideSMTPUTF8: true } })];
	const jobs = jobsTo('jürgen', 'b');

	await send(modern.account, jobsTo('jürgen'));
	await send(old.account, jobs);

	expect(modern.mails).toMatchObject([{ to: at('jürgen'), parameters: [{ SMTPUTF8: true }, {}] }]);
	expect([jobs[0].error?.code, old.recipients()]).toEqual(['SMTPUTF8_UNAVAILABLE', at('b')]);
});

test('a delivery receipt is asked for, or its absence is told', async () => {
	const [modern, old] = [await start(), await start({ server: { hideDSN: true } })];
	const [asked, unasked] = [0, 1].map(() => jobOf(mailTo(at('a'), { deliveryReceipt: true })));

	await send(modern.account, [asked]);
	await send(old.account, [unasked]);

	expect(modern.mails[0].parameters).toEqual([
		{ RET: 'HDRS' },
		{ NOTIFY: 'SUCCESS,FAILURE,DELAY' },
	]);
	expect([asked.progress.warnings, unasked.progress.warnings]).toEqual([
		[],
		[expect.stringContaining('DSN')],
	]);
});

test("a mail over the server's SIZE is not uploaded", async () => {
	const smtp = await start({ server: { size: 2000 } });
	const job = jobOf(mailTo(at('a'), { files: [fileOf('a.bin', Buffer.alloc(2000))] }));
	await send(smtp.account, [job]);
	expect([job.error?.code, smtp.mails]).toEqual(['EMAIL_TOO_LARGE', []]);
});
