import { openMailbox } from '../../support/openMailbox';
import type { Login } from '../../../nodes/mail/net/account';
import { waitFor } from '../../support/waitFor';
import { fetchAll, open, serve, without } from './setup';

const tokenLogin = (...tokens: string[]): Login => ({
	type: 'oAuth2',
	user: 'user@example.com',
	getAccessToken: async (refused) => tokens[refused ? 1 : 0],
});

test('opens in four round trips, and leaves with LOGOUT alone', async () => {
	const server = await serve();
	await (await openMailbox(server.account(), 'INBOX', {}, { dedicated: true })).close();
	const names = server.commands.map((line) => line.split(' ')[0]);
	expect(names).toEqual(['LOGIN', 'ID', 'NAMESPACE', 'SELECT', 'LOGOUT']);
	await waitFor(() => server.clients.size === 0);
});

test.each([
	['tls', ['connect', 'tls', 'signIn', 'capabilities']],
	['starttls', ['connect', 'tls', 'signIn', 'capabilities']],
	['none', ['connect', 'signIn', 'capabilities']],
] as const)('reads mail with security %s and reports each step', async (security, expected) => {
	const steps: string[] = [];
	const server = await serve(2, { security });
	const mailbox = await open(server, { onStep: (step) => steps.push(step) });
	expect(await fetchAll(mailbox)).toEqual(['1', '2']);
	expect(steps).toEqual(expected);
});

test('sends no password when STARTTLS is missing or refused', async () => {
	const plain = await serve(0, { security: 'none' });
	const refusing = await serve(0, { security: 'starttls' });
	refusing.faults.command = () => 'NO Not today';
	for (const server of [plain, refusing]) {
		await expect(
			openMailbox(server.account({ security: 'starttls' }), 'INBOX', {}),
		).rejects.toMatchObject({ code: 'STARTTLS_UNAVAILABLE' });
		expect(server.commands.join()).not.toContain(server.password);
	}
});

test.each(['tls', 'starttls'] as const)('verifies the certificate with %s', async (security) => {
	const server = await serve(0, { security });
	const account = server.account({ caCertificate: undefined });
	await expect(openMailbox(account, 'INBOX', {})).rejects.toMatchObject({
		code: 'CERTIFICATE_UNTRUSTED',
	});
	const mailbox = await openMailbox({ ...account, allowUnauthorizedCerts: true }, 'INBOX', {});
	await mailbox.close();
});

test('names the setting when the port speaks the other kind of TLS', async () => {
	const starttls = await serve(0, { security: 'starttls' });
	await expect(
		openMailbox(starttls.account({ security: 'tls' }), 'INBOX', {}),
	).rejects.toMatchObject({ code: 'TLS_FAILED', advice: expect.stringContaining('STARTTLS') });
	const tls = await serve();
	await expect(
		openMailbox(tls.account({ security: 'starttls' }), 'INBOX', { timeoutMs: 300 }),
	).rejects.toMatchObject({ advice: expect.stringContaining("'Security' to TLS") });
});

test('obeys the network policy', async () => {
	const server = await serve();
	const checkHost = () => {
		throw new Error('barred');
	};
	await expect(open(server, { network: { checkHost, lookup: jest.fn() } })).rejects.toMatchObject({
		code: 'HOST_BLOCKED',
	});
	expect(server.connections).toBe(0);
});

test.each(['pä ß', 'a "b" \\c', 'a\r\nb LOGOUT'])('signs in with password %j', async (password) => {
	expect((await open(await serve(0, { password }))).usable).toBe(true);
});

test.each([
	['NO [AUTHENTICATIONFAILED] Wrong', 'LOGIN_REFUSED'],
	['NO [UNAVAILABLE] Later', 'SERVER_UNAVAILABLE'],
	['NO [ALERT] Too many simultaneous connections. (Failure)', 'SERVER_UNAVAILABLE'],
])('tells %s as %s', async (reply, code) => {
	const server = await serve();
	server.faults.command = () => reply;
	await expect(open(server)).rejects.toMatchObject({ code, response: reply });
	await waitFor(() => server.clients.size === 0);
});

test('keeps the password out of an error, also when the server repeats it', async () => {
	const server = await serve();
	server.faults.command = ({ line }) => `BAD Cannot read ${line}`;
	const trace: string[] = [];
	const error = await open(server, { trace: (line) => trace.push(line) }).catch((e) => e);
	expect(error.response).toContain('Cannot read');
	expect(JSON.stringify([error, error.message, trace])).not.toContain(server.password);
});

test.each([[{}], [without('SASL-IR')]])('refreshes a refused token once', async (options) => {
	const server = await serve(0, { ...options, checkToken: (token) => token === 'fresh' });
	const trace: string[] = [];
	const account = server.account({ login: tokenLogin('stale', 'fresh') });
	await (await openMailbox(account, 'INBOX', { trace: (line) => trace.push(line) })).close();
	expect(server.connections).toBe(2);
	expect(trace.join()).toContain('AUTHENTICATE XOAUTH2');
	expect(trace.join()).not.toContain(btoa('user=user@example.com'));

	await expect(
		openMailbox(server.account({ login: tokenLogin('stale', 'stale too') }), 'INBOX', {}),
	).rejects.toMatchObject({ code: 'LOGIN_REFUSED' });
});

test('never sends a token without TLS', async () => {
	const server = await serve(0, { security: 'none', checkToken: () => true });
	await expect(
		openMailbox(server.account({ login: tokenLogin('token') }), 'INBOX', {}),
	).rejects.toMatchObject({ code: 'INVALID_SETTING' });
	expect(server.connections).toBe(0);
});

test('traces the dialogue without the password or a body', async () => {
	const server = await serve(1);
	server.faults.command = ({ name }, client) => {
		if (name === 'UID FETCH') client.send('* 1 FETCH (UID 9 BODY[] "Body of 9")');
	};
	const trace: string[] = [];
	await fetchAll(await open(server, { trace: (line) => trace.push(line) }));
	expect(trace.join('\n')).toMatch(/^C: \w+ SELECT INBOX\n(.*\n)*S: \* 1 FETCH/m);
	expect(trace.join()).not.toMatch(/imap-secret|Body of/);
});

test('fails with CANCELLED when the signal aborts a command', async () => {
	const server = await serve();
	const controller = new AbortController();
	const mailbox = await open(server, { signal: controller.signal });
	server.faults.command = () => {
		controller.abort();
		return 'silence';
	};
	await expect(mailbox.search()).rejects.toMatchObject({ code: 'CANCELLED' });
	expect(mailbox.usable).toBe(false);
});

test.each(['LOGIN', 'ID', 'NAMESPACE', 'SELECT'])('times out on a silent %s', async (silent) => {
	const server = await serve();
	server.faults.command = ({ name }) => (name === silent ? 'silence' : undefined);
	await expect(open(server, { timeoutMs: 400 })).rejects.toMatchObject({ code: 'TIMEOUT' });
});
