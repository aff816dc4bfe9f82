import type { MailboxAccount } from '../../../nodes/mail/net/account';
import { popBeforeSmtp } from '../../../nodes/mail/smtp/openSmtp';
import type { Pop3Server, Pop3ServerOptions } from '../../support/pop3Server';
import { download, open, serve } from '../../support/pop3Server/testing';

const withToken = (server: Pop3Server, first: string, renewed = first): MailboxAccount => ({
	...server.account(),
	login: {
		type: 'oAuth2',
		user: server.user,
		getAccessToken: async (refused) => (refused ? renewed : first),
	},
});

describe.each<[string, Pop3ServerOptions, string[]]>([
	['PLAIN', { apop: true }, ['AUTH', 'SASL']],
	['PLAIN past 255 octets', { users: { a: 'pä ß'.repeat(60) } }, ['AUTH', 'SASL']],
	['USER', { apop: true, capabilities: ['USER', 'UIDL'] }, ['USER', 'PASS']],
	['APOP', { apop: true, capabilities: ['UIDL'] }, ['APOP']],
])('%s', (_, options, verbs) => {
	test('signs in, and traces neither secrets nor bodies', async () => {
		const server = await serve(options);
		const trace: string[] = [];
		await download(await open(server.account(), { trace: (line) => trace.push(line) }));
		expect(server.verbs.slice(1, 2 + verbs.length)).toEqual([...verbs, 'CAPA']);
		const proof = server.commands[verbs.length].line.split(' ').at(-1)!;
		expect(trace).toContain('C: RETR 1');
		for (const secret of [proof, server.credential().password, 'Body', 'Subject']) {
			expect(trace.join('\n')).not.toContain(secret);
		}
	});

	test('tries a wrong password once', async () => {
		const server = await serve(options);
		const account = server.account();
		server.options.users = { [server.user]: 'changed' };
		await expect(open(account)).rejects.toMatchObject({ code: 'LOGIN_REFUSED' });
		expect(server.verbs).toEqual(['CAPA', ...verbs]);
	});
});

test('turns to APOP when a server without CAPA refuses USER', async () => {
	const server = await serve({
		apop: true,
		capabilities: null,
		fault: ({ verb }) => verb === 'USER' && { reply: '-ERR no' },
	});
	await open(server.account());
	expect(server.verbs.slice(0, 3)).toEqual(['CAPA', 'USER', 'APOP']);
});

test('keeps a secret that the server repeats out of the error and the trace', async () => {
	const server = await serve({
		fault: ({ verb, line }) => verb === 'SASL' && { reply: `-ERR [SYS/TEMP] ${line} pop3-secret` },
	});
	const trace: string[] = [];
	const error = await open(server.account(), { trace: (line) => trace.push(line) }).catch((e) => e);
	expect(error.response).toBe('-ERR [SYS/TEMP] *** ***');
	expect(trace.at(-1)).toBe(`S: ${error.response}`);
});

test.each([
	{ user: 'a\r\nDELE 1', password: 'b' },
	{ user: 'a', password: 'b\nDELE 1' },
	{ user: 'a\0b', password: 'c' },
])('refuses %j before connecting', async (login) => {
	const server = await serve();
	await expect(
		open({ ...server.account(), login: { type: 'password', ...login } }),
	).rejects.toMatchObject({ code: 'INVALID_SETTING' });
	expect(server.connections).toBe(0);
});

test.each([
	['[IN-USE] try again later', 'MAILBOX_LOCKED'],
	['Unable to lock maildrop', 'MAILBOX_LOCKED'],
	['maildrop already locked', 'MAILBOX_LOCKED'],
	['Mailbox is in use', 'MAILBOX_LOCKED'],
	['/var/mail/.a.pop lock busy! Is another session active?', 'MAILBOX_LOCKED'],
	['[LOGIN-DELAY] no', 'LOGIN_DELAYED'],
	['Login allowed only every 15 minutes', 'LOGIN_DELAYED'],
	['Minimum time between mail checks not reached', 'LOGIN_DELAYED'],
	['[SYS/TEMP] no', 'SERVER_UNAVAILABLE'],
	['Temporary authentication failure', 'SERVER_UNAVAILABLE'],
	['Server Unavailable. 21', 'SERVER_UNAVAILABLE'],
	['[AUTH] Wrong password, try again later', 'LOGIN_REFUSED'],
	['Your account is locked', 'LOGIN_REFUSED'],
	['Mailbox is blocked', 'LOGIN_REFUSED'],
	['Logon failure: unknown user name or bad password.', 'LOGIN_REFUSED'],
])('"%s" is %s', async (text, code) => {
	const server = await serve({ checkPassword: () => text });
	await expect(open(server.account())).rejects.toMatchObject({ code, response: `-ERR ${text}` });
});

describe('STLS', () => {
	test('sends nothing else in plain text, drops what was buffered, and reports each step', async () => {
		const server = await serve({
			security: 'starttls',
			fault: ({ verb }) =>
				verb === 'STLS' && { rewrite: () => Buffer.from('+OK\r\n+OK\r\nEXPIRE 0\r\n.\r\n') },
		});
		const steps: string[] = [];
		const mailbox = await open(server.account(), { onStep: (step) => steps.push(step) });
		expect(mailbox.traits.dropsRetrieved).toBe(false);
		expect(server.commands.filter(({ secure }) => !secure)).toMatchObject([{ verb: 'STLS' }]);
		expect(steps).toEqual(['connect', 'tls', 'signIn', 'capabilities']);
	});

	test('never falls back to plain text', async () => {
		const server = await serve({ security: 'none' });
		await expect(open({ ...server.account(), security: 'starttls' })).rejects.toMatchObject({
			code: 'STARTTLS_UNAVAILABLE',
		});
		expect(server.verbs).toEqual(['STLS']);
	});
});

describe.each([{ gmail: true }, { gmail: false }])('XOAUTH2 with %j', (options) => {
	const checkToken = (_: string, token: string) => token === 'good';

	test('goes in two lines, and a refused token is renewed once', async () => {
		const server = await serve({ ...options, checkToken });
		const trace: string[] = [];
		await open(withToken(server, 'old', 'good'), { trace: (line) => trace.push(line) });
		expect(trace.filter((line) => /^C: (AUTH|\*)/.test(line))).toEqual(
			Array(2).fill(['C: AUTH XOAUTH2', 'C: ***']).flat(),
		);
		expect(server.commands.some(({ line }) => line === '')).toBe(options.gmail);
	});

	test('takes a refused token for a refusal', async () => {
		const server = await serve({ ...options, checkToken });
		await expect(open(withToken(server, 'bad'))).rejects.toMatchObject({ code: 'LOGIN_REFUSED' });
	});

	test('is never sent without TLS', async () => {
		const server = await serve({ ...options, checkToken, security: 'none' });
		await expect(open(withToken(server, 'good'))).rejects.toMatchObject({
			code: 'INVALID_SETTING',
		});
		expect(server.connections).toBe(0);
	});
});

describe('POP before SMTP', () => {
	test('signs in and leaves', async () => {
		const server = await serve();
		await popBeforeSmtp(server.account(), {});
		expect(server.verbs).toEqual(['CAPA', 'AUTH', 'SASL', 'QUIT']);
	});

	test('passes while a trigger holds the mailbox, but not with a wrong password', async () => {
		const server = await serve();
		await open(server.account());
		await popBeforeSmtp(server.account(), {});
		server.options.checkPassword = () => false;
		await expect(popBeforeSmtp(server.account(), {})).rejects.toMatchObject({
			code: 'LOGIN_REFUSED',
		});
	});

	test('gives up connecting after 15 s', async () => {
		const server = await serve();
		jest.useFakeTimers({ doNotFake: ['nextTick'] });
		try {
			const failure = popBeforeSmtp(server.account(), {}).catch((error) => error);
			jest.advanceTimersByTime(15_000);
			expect(await failure).toMatchObject({
				code: 'TIMEOUT',
				message: expect.stringContaining('after 15 s'),
			});
		} finally {
			jest.useRealTimers();
		}
	});
});

test('signs in where AUTH takes nothing but the name of the mechanism', async () => {
	const server = await serve({
		fault: ({ line }) => /^AUTH \S+ /.test(line) && { reply: '-ERR Protocol error. 14' },
	});
	expect((await open(server.account())).usable).toBe(true);
});
