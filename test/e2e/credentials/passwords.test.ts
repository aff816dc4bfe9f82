import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { createCertificates } from '../../support/certificates';
import { type Dovecot, startDovecot } from '../../support/dovecot';
import { freePort } from '../../support/freePort';
import { type N8n, startN8n } from '../../support/n8n';
import { startPop3Server } from '../../support/pop3Server';
import { type SmtpServer, startSmtpServer } from '../../support/smtpServer';
import { leakedSecrets } from './leaks';

const PASSWORD = 'the-right-smtp-password';
const WRONG_PASSWORD = 'a-password-that-is-wrong';
const TYPES = { imap: 'mailroomImapApi', pop3: 'mailroomPop3Api', smtp: 'mailroomSmtpApi' };
const ROW = { json: { from: 'a@example.test', to: 'b@example.test', subject: 'S', message: 'M' } };
type Protocol = keyof typeof TYPES;
type Security = 'tls' | 'starttls' | 'none';

let n8n: N8n;
let dovecot: Dovecot;
let plainPop3: Awaited<ReturnType<typeof startPop3Server>>;
const smtp = {} as Record<Security, SmtpServer>;
const buttonMessages: string[] = [];

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([
		startN8n({ env: { N8N_LOG_LEVEL: 'debug' } }),
		startDovecot(),
	]);
	plainPop3 = await startPop3Server({ security: 'none', users: { user: PASSWORD } });
	for (const security of ['tls', 'starttls', 'none'] as const) {
		smtp[security] = await startSmtpServer({ security, password: PASSWORD });
	}
});
afterAll(() => {
	const servers = [plainPop3, ...Object.values(smtp)];
	return Promise.all([n8n?.close(), dovecot?.close(), ...servers.map((server) => server?.stop())]);
});

function dataFor(protocol: Protocol, security: Security = 'tls') {
	if (protocol === 'smtp') return smtp[security].credential;
	const port = dovecot.ports[security === 'tls' ? (`${protocol}s` as const) : protocol];
	return dovecot.user().credential(protocol, { security, port });
}

/** `OK`, or the error's code. */
async function press(protocol: Protocol, data: object) {
	const { status, message } = await n8n.testCredential(TYPES[protocol], data);
	buttonMessages.push(message);
	return status === 'OK' ? status : (/\((\w+)\)$/.exec(message)?.[1] ?? message);
}

async function nodeFor(protocol: Protocol, data: object, parameters: object = {}) {
	return {
		type: protocol === 'smtp' ? 'mailroomSend' : 'mailroom',
		credentials: [await n8n.createCredential(TYPES[protocol], data)],
		parameters: { authentication: protocol, options: { trace: true }, ...parameters },
	};
}

async function report(protocol: Protocol, data: object) {
	const run = await n8n.run([await nodeFor(protocol, data, { operation: 'testConnection' })]);
	return run.json()[0];
}

/** Only a run without a trace uses the pool. Gives `success`, or the error's code. */
async function useUntraced(protocol: Protocol, data: object) {
	const run = await n8n.run([await nodeFor(protocol, data, { options: {} })], [ROW]);
	return run.status === 'success' ? run.status : run.error.context.code;
}

describe.each(['imap', 'pop3', 'smtp'] as const)('%s', (protocol) => {
	test.each(['tls', 'starttls', 'none'] as const)(
		'the Test button passes with %s',
		async (kind) => {
			expect(await press(protocol, dataFor(protocol, kind))).toBe('OK');
		},
	);

	test('the Test button takes a host with a scheme and a port, and two CAs on one line', async () => {
		const data = dataFor(protocol);
		const bundle = `${(await createCertificates()).ca}\n${data.caCertificate}`;
		const host = ` ${protocol}s://localhost:${data.port}/ `;
		const typed = { host, port: undefined, caCertificate: bundle.replace(/\r?\n/g, ' ') };
		expect(await press(protocol, { ...data, ...typed })).toBe('OK');
	});

	test('the Test button names each fault', async () => {
		const data = dataFor(protocol);
		const changed = (change: object) => press(protocol, { ...data, ...change });
		expect(await changed({ password: WRONG_PASSWORD })).toBe('LOGIN_REFUSED');
		expect(await changed({ port: await freePort() })).toBe('CONNECT_FAILED');
		expect(await changed({ port: dataFor(protocol, 'none').port })).toBe('TLS_FAILED');
		expect(await changed({ caCertificate: 'not a certificate' })).toBe('INVALID_SETTING');
		expect(await changed({ caCertificate: '' })).toBe('CERTIFICATE_UNTRUSTED');
		expect(await changed({ caCertificate: '', allowUnauthorizedCerts: true })).toBe('OK');
	});

	test('Test Connection reports each step, and stops at the one that fails', async () => {
		const data = dataFor(protocol, 'starttls');
		const good = await report(protocol, data);
		expect(good).toMatchObject({ ok: true, protocol, port: data.port, security: 'starttls' });
		const steps = good.steps.map(({ step }: { step: string }) => step);
		expect(steps.sort()).toEqual(['capabilities', 'connect', 'signIn', 'tls']);

		for (const [change, step, code] of [
			[{ host: 'two words' }, 'credential', 'INVALID_SETTING'],
			[{ port: await freePort() }, 'connect', 'CONNECT_FAILED'],
			[{ caCertificate: '' }, 'tls', 'CERTIFICATE_UNTRUSTED'],
			[{ password: WRONG_PASSWORD }, 'signIn', 'LOGIN_REFUSED'],
		] as const) {
			const { ok, steps } = await report(protocol, { ...data, ...change });
			expect(ok).toBe(false);
			expect(steps.at(-1)).toMatchObject({ step, code, ok: false, advice: expect.any(String) });
		}
	});
});

test('required STARTTLS signs in to no server that lacks it', async () => {
	const plainDovecot = await startDovecot('ssl = no');
	const { logins } = smtp.none.stats;
	try {
		for (const protocol of ['imap', 'pop3', 'smtp'] as const) {
			const port = protocol === 'smtp' ? smtp.none.port : plainDovecot.ports[protocol];
			const data = { ...dataFor(protocol, 'starttls'), port };
			expect(await press(protocol, data)).toBe('STARTTLS_UNAVAILABLE');
		}
		expect(plainDovecot.log).not.toContain('Login:');
		expect(smtp.none.stats.logins).toBe(logins);
	} finally {
		await plainDovecot.close();
	}
});

test('POP before SMTP opens a relay that is closed without it', async () => {
	const relay = await startSmtpServer({
		server: { authOptional: true },
		onMailFrom: () => (plainPop3.logins > 0 ? undefined : '550 5.7.1 Relaying denied'),
	});
	const pop = { login: 'popBeforeSmtp', popPort: plainPop3.port, popSecurity: 'none' };
	const data = { ...relay.credential, ...pop, password: PASSWORD };
	try {
		const closed = await n8n.run([await nodeFor('smtp', { ...data, login: 'none' })], [ROW]);
		expect(closed.status).toBe('error');
		expect(await press('smtp', { ...data, password: WRONG_PASSWORD })).toBe('LOGIN_REFUSED');
		const open = await n8n.run([await nodeFor('smtp', data)], [ROW]);
		expect(open.json()).toMatchObject([{ status: 'sent' }]);
		expect(relay.stats.logins).toBe(0);
	} finally {
		await relay.stop();
	}
});

test('a DKIM key pasted on one line signs', async () => {
	const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
	const key = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString().replace(/\n/g, '');
	const dkim = { dkim: true, dkimDomain: 'example.test', dkimSelector: 's1', dkimPrivateKey: key };
	await n8n.run([await nodeFor('smtp', { ...dataFor('smtp'), ...dkim })], [ROW]);
	expect(smtp.tls.mails.at(-1)?.raw.toString()).toMatch(/DKIM-Signature:[^]*d=example\.test;/);
});

test("n8n's own credentials work, and STARTTLS is used where the built-in uses it", async () => {
	const user = dovecot.user();
	user.write(['Subject: Hello\r\n\r\nText\r\n']);
	const runWith = async (type: 'imap' | 'smtp', data: object) => {
		const credentials = [await n8n.createCredential(type, { host: '127.0.0.1', ...data })];
		const node = { credentials, parameters: { authentication: 'builtIn' } };
		return n8n.run([{ ...node, type: type === 'imap' ? 'mailroom' : 'mailroomSend' }], [ROW]);
	};
	const imap = { user: user.address, password: user.password, port: dovecot.ports.imaps };
	expect((await runWith('imap', imap)).error.context.code).toBe('CERTIFICATE_UNTRUSTED');
	expect((await runWith('imap', { ...imap, allowUnauthorizedCerts: true })).json()).toHaveLength(1);

	const login = { user: 'user', password: PASSWORD, secure: false };
	const plain = await runWith('smtp', { ...login, port: smtp.none.port });
	expect(plain.json()).toMatchObject([{ status: 'sent' }]);
	const offered = await runWith('smtp', { ...login, port: smtp.starttls.port });
	expect(offered.error.context.code).toBe('CERTIFICATE_UNTRUSTED');
});

test('no password is in the log, an execution or a message, with tracing on', async () => {
	await report('pop3', dataFor('pop3'));
	await press('smtp', { ...dataFor('smtp'), password: WRONG_PASSWORD });
	await n8n.run([await nodeFor('smtp', dataFor('smtp'))], [ROW]);
	expect(n8n.log).toMatch(/\[mailroom\].*CAPA/);
	expect(n8n.log).toMatch(/\[mailroomSend\].*AUTH/);
	const secrets = [PASSWORD, WRONG_PASSWORD, dovecot.user().password];
	// The recipient is no secret, and shows that the search finds what is there.
	const found = await leakedSecrets(n8n, [...secrets, ROW.json.to], buttonMessages);
	expect(found).toEqual([ROW.json.to]);
});

test.each(['imap', 'smtp'] as const)(
	'a kept %s connection serves only the same password and the same trust',
	async (protocol) => {
		const data = dataFor(protocol);
		expect(await useUntraced(protocol, data)).toBe('success');
		const { logins } = smtp.tls.stats;
		expect([
			await useUntraced(protocol, { ...data, password: WRONG_PASSWORD }),
			await useUntraced(protocol, { ...data, caCertificate: '' }),
			await useUntraced(protocol, data),
			smtp.tls.stats.logins,
		]).toEqual(['LOGIN_REFUSED', 'CERTIFICATE_UNTRUSTED', 'success', logins]);
	},
);

test('a process exits while its connections are still kept', async () => {
	const { address: user, password } = dovecot.user();
	const imap = {
		protocol: 'imap',
		host: '127.0.0.1',
		caCertificate: dovecot.ca,
		login: { type: 'password', user, password },
	};
	const accounts = [
		smtp.tls.account,
		smtp.starttls.account,
		{ ...imap, security: 'tls', port: dovecot.ports.imaps },
		{ ...imap, security: 'starttls', port: dovecot.ports.imap },
	];
	// A connection that held the process would be closed by the pool, 20 seconds later.
	const script = `
		const kept = [];
		process.on('exit', () => console.log(kept.map(({ usable }) => usable).join()));
		JSON.parse(process.argv[1]).map(async (account) => {
			if (account.protocol === 'smtp') {
				const { connectionPool } = require('./net/ConnectionPool');
				const lease = await connectionPool.lease(account, {}, require('./smtp/openSmtp').openSmtp);
				kept.push(lease.connection);
				return lease.release();
			}
			const { connectImap } = require('./imap/connectImap');
			const session = await connectImap(account, {});
			kept.push(session.client);
			await session.ping();
			await session.close();
		});`;
	const cwd = join(n8n.folder, '.n8n/nodes/node_modules/n8n-nodes-mailroom/dist/nodes/mail');
	const args = ['-e', script, JSON.stringify(accounts)];
	const { stdout } = await promisify(execFile)(process.execPath, args, { cwd });
	expect(stdout.trim()).toBe('true,true,true,true');
});

test("the Test buttons and the nodes obey n8n's network policy", async () => {
	try {
		await n8n.restart({ N8N_SSRF_PROTECTION_ENABLED: 'true' });
		await expectLoopbackBarred();
		await n8n.restart({ N8N_SSRF_ALLOWED_HOSTNAMES: 'localhost' });
		await expectOnlyLocalhostAllowed();
	} finally {
		await n8n.restart({ N8N_SSRF_PROTECTION_ENABLED: 'false', N8N_SSRF_ALLOWED_HOSTNAMES: '' });
	}
});

async function expectLoopbackBarred() {
	const { connections } = smtp.tls.stats;
	for (const protocol of ['imap', 'pop3', 'smtp'] as const) {
		for (const host of ['127.0.0.1', 'localhost']) {
			const data = { ...dataFor(protocol), host };
			expect(await press(protocol, data)).toBe('HOST_BLOCKED');
			expect((await report(protocol, data)).steps).toMatchObject([{ code: 'HOST_BLOCKED' }]);
		}
	}
	expect(smtp.tls.stats.connections).toBe(connections);

	const accessTokenUrl = `http://127.0.0.1:${plainPop3.port}/token`;
	const app = { provider: 'custom', grantType: 'clientCredentials', accessTokenUrl };
	const data = { ...app, clientId: 'id', clientSecret: 'secret', user: 'a', imapHost: '127.0.0.1' };
	const credential = await n8n.createCredential('mailroomOAuth2Api', {
		...data,
		imapPort: dovecot.ports.imaps,
	});
	const parameters = { authentication: 'oAuth2', operation: 'testConnection' };
	const run = await n8n.run([{ type: 'mailroom', credentials: [credential], parameters }]);
	expect(run.json()[0].steps).toMatchObject([{ step: 'token', code: 'HOST_BLOCKED' }]);
}

async function expectOnlyLocalhostAllowed() {
	for (const protocol of ['imap', 'pop3', 'smtp'] as const) {
		expect(await press(protocol, { ...dataFor(protocol), host: 'localhost' })).toBe('OK');
	}
	const { connections } = smtp.tls.stats;
	const results = [];
	for (const host of ['localhost', '127.0.0.1', 'localhost']) {
		results.push(await useUntraced('smtp', { ...dataFor('smtp'), host }));
	}
	expect(results).toEqual(['success', 'HOST_BLOCKED', 'success']);
	expect(smtp.tls.stats.connections).toBe(connections + 1);
}
