import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

import type { SmtpAccount } from '../../../nodes/mail/net/account';
import { connectionError } from '../../../nodes/mail/net/connectionError';
import { verifySmtp } from '../../../nodes/mail/smtp/openSmtp';
import { certificates } from '../../support/certificates';
import { useSmtpServers } from '../send/setup';

const start = useSmtpServers();
const failure = (account: SmtpAccount, context = {}) =>
	verifySmtp(account, context).then(
		() => Promise.reject(new Error('It worked')),
		(error) => error,
	);

async function rawServer(serve: (socket: Socket) => void, security = 'none') {
	const server = createServer((socket) => serve(socket.on('error', () => {}))).unref();
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const { port } = server.address() as AddressInfo;
	return {
		protocol: 'smtp',
		host: '127.0.0.1',
		port,
		security,
		login: { type: 'none' },
	} as SmtpAccount;
}

test.each(['tls', 'starttls'] as const)('reports each step over %s', async (security) => {
	const steps: string[] = [];
	await verifySmtp((await start({ security })).account, { onStep: (step) => steps.push(step) });
	expect(steps).toEqual(['connect', 'tls', 'signIn', 'capabilities']);
});

test.each(['PLAIN', 'LOGIN'])('signs in with %s, and traces no secret', async (method) => {
	const password = 'pässword\r\nQUIT'.repeat(method === 'PLAIN' ? 40 : 1);
	const seen: object[] = [];
	const server = await start({
		server: { authMethods: [method] },
		onAuth: (auth) => void seen.push(auth),
		password,
	});
	const trace: string[] = [];

	await verifySmtp(server.account, { trace: (line) => trace.push(line) });

	expect(seen).toEqual([{ method, user: 'user', secret: password }]);
	const sent = trace.filter((line) => line.startsWith('C:')).slice(1, -1);
	expect(sent).toEqual([`C: AUTH ${method}`, 'C: ***', ...(method === 'LOGIN' ? ['C: ***'] : [])]);
});

test('tells a wrong password from a passing fault', async () => {
	const server = await start();
	const login = { type: 'password', user: 'user', password: 'wrong' } as const;
	expect(await failure({ ...server.account, login })).toMatchObject({ code: 'LOGIN_REFUSED' });
	server.script.onAuth = () => '454 4.7.0 Temporary authentication failure';
	expect(await failure(server.account)).toMatchObject({ code: 'SERVER_UNAVAILABLE' });
});

test("Microsoft's refusal of passwords points to OAuth2", async () => {
	const server = await start({
		onAuth: () => '535 5.7.139 Authentication unsuccessful, basic authentication is disabled.',
	});
	expect((await failure(server.account)).advice).toContain('OAuth2');
});

test("a token that is refused by Gmail's continuation is renewed once", async () => {
	const server = await start({ security: 'tls', acceptsToken: (token) => token === 'new' });
	const getAccessToken = jest.fn(async (refused?: string) => (refused ? 'new' : 'old'));
	await verifySmtp(
		{ ...server.account, login: { type: 'oAuth2', user: 'user', getAccessToken } },
		{},
	);
	expect(getAccessToken.mock.calls).toEqual([[], ['old']]);
});

test('neither a password nor a token goes out where STARTTLS is missing', async () => {
	const onAuth = jest.fn();
	const { account } = await start({ onAuth, acceptsToken: () => true });
	const token = { type: 'oAuth2', user: 'user', getAccessToken: async () => 'token' } as const;

	expect(await failure({ ...account, security: 'starttls' })).toMatchObject({
		code: 'STARTTLS_UNAVAILABLE',
	});
	expect(await failure({ ...account, security: 'starttls', login: token })).toMatchObject({
		code: 'STARTTLS_UNAVAILABLE',
	});
	expect(onAuth).not.toHaveBeenCalled();
});

test('an untrusted certificate fails, also where STARTTLS is optional', async () => {
	const { account } = await start({ security: 'starttls' });
	const error = await failure({ ...account, caCertificate: undefined, starttlsOptional: true });
	expect(error.code).toBe('CERTIFICATE_UNTRUSTED');
});

test('TLS on a STARTTLS port, and the reverse, name the setting to change', async () => {
	const [plain, secure] = [await start({ security: 'starttls' }), await start({ security: 'tls' })];
	expect((await failure({ ...plain.account, security: 'tls' })).advice).toContain(
		"Set 'Security' to STARTTLS",
	);
	expect(
		(await failure({ ...secure.account, security: 'starttls' }, { timeoutMs: 1500 })).advice,
	).toContain("'Security' to TLS");
});

test('a server without sign-in is not taken for a signed-in one', async () => {
	const { account } = await start({ server: { disabledCommands: ['AUTH'] } });
	expect(await failure(account)).toMatchObject({ code: 'SIGN_IN_UNAVAILABLE' });
});

test.each([
	['+OK POP3 ready\r\n', 'PROTOCOL_ERROR'],
	['220-more\r\n'.repeat(10_000), 'PROTOCOL_ERROR'],
	['554 No service\r\n', 'COMMAND_REFUSED'],
	['421 Busy\r\n', 'SERVER_UNAVAILABLE'],
	['220 cut', 'CONNECTION_LOST'],
])('greeting %#', async (greeting, code) => {
	expect(await failure(await rawServer((socket) => socket.end(greeting)))).toMatchObject({ code });
});

test('replies slipped in behind STARTTLS end the session', async () => {
	const replies = ['250-x\r\n250 STARTTLS\r\n', '220 Go\r\n250 AUTH PLAIN\r\n'];
	const account = await rawServer((socket) => {
		socket.on('data', () => socket.write(replies.shift() ?? '')).write('220 x\r\n');
	}, 'starttls');
	expect(await failure(account)).toMatchObject({ code: 'CONNECTION_LOST' });
});

test('falls back to HELO', async () => {
	const { account } = await start({ server: { disabledCommands: ['EHLO'] } });
	const trace: string[] = [];
	await verifySmtp(
		{ ...account, login: { type: 'none' }, clientName: 'n8n.test' },
		{ trace: (line) => trace.push(line) },
	);
	expect(trace).toContain('C: HELO n8n.test');
});

test('signs in with CRAM-MD5 where nothing else is offered', async () => {
	// The example of RFC 2195.
	const challenge = btoa('<1896.697170952@postoffice.reston.mci.net>');
	const replies = ['250-x\r\n250 AUTH CRAM-MD5\r\n', `334 ${challenge}\r\n`, '235 OK\r\n'];
	const heard: string[] = [];
	const account = await rawServer((socket) => {
		socket.write('220 x\r\n');
		socket.on('data', (line) => heard.push(`${line}`) && socket.write(replies.shift() ?? ''));
	});
	const login = { type: 'password', user: 'tim', password: 'tanstaaftanstaaf' } as const;
	await verifySmtp({ ...account, login }, {});
	expect(atob(heard[2])).toBe('tim b913a602c7eda7a495b4e6e7334d3890');
});

test("n8n's own credential goes on without a sign-in that is not offered", async () => {
	const server = await start({ server: { disabledCommands: ['AUTH'] } });
	await verifySmtp({ ...server.account, signInOptional: true }, {});
	expect(server.stats).toMatchObject({ connections: 1, logins: 0 });
});

test('after the handshake, a TLS error is a lost link', async () => {
	const { cert, key, ca } = await certificates();
	const account = await rawServer((socket) => {
		const secure = new TLSSocket(socket, { isServer: true, cert, key }).on('error', () => {});
		secure.write('220 x\r\n');
		secure.once('data', () => writeSync((socket as any)._handle.fd, '554 Too many commands\r\n'));
	}, 'tls');
	expect(await failure({ ...account, caCertificate: ca })).toMatchObject({
		code: 'CONNECTION_LOST',
	});
});

test('a time-out on connecting mentions blocked ports, for SMTP only', () => {
	const adviceFor = (protocol: 'smtp' | 'imap') =>
		connectionError({ code: 'ETIMEDOUT' }, { protocol, host: 'a.test', port: 1, security: 'tls' })
			.advice;
	expect(adviceFor('smtp')).toContain('block outgoing SMTP');
	expect(adviceFor('imap')).not.toContain('SMTP');
});
