import type { LookupFunction } from 'node:net';
import type { TLSSocket } from 'node:tls';

import type { ConnectionContext, Endpoint } from '../../../nodes/mail/net/account';
import { connectionError } from '../../../nodes/mail/net/connectionError';
import { connectSocket, tlsOptions } from '../../../nodes/mail/net/connectSocket';
import { certificates, createCertificates } from '../../support/certificates';
import { open, serve } from '../../support/pop3Server/testing';

async function connect(endpoint: Endpoint, context: ConnectionContext = {}) {
	const socket = (await connectSocket(endpoint, context)) as TLSSocket;
	socket.destroy();
	return { authorized: socket.authorized };
}

const failure = (code: string, advice: string) => ({
	code,
	advice: expect.stringContaining(advice),
});

test('trusts a CA however it was pasted', async () => {
	const account = (await serve()).account();
	const { ca, cert } = await certificates();
	const other = (await createCertificates()).ca;
	for (const caCertificate of [
		ca.replace(/\r?\n/g, ' '),
		ca.replace(/\r?\n/g, '\\n'),
		ca.replace(/-----.*-----/g, ''),
		`subject=Other\n${other}\n${ca}`,
		cert,
	]) {
		expect(await connect({ ...account, caCertificate })).toEqual({ authorized: true });
	}
	await expect(connect({ ...account, caCertificate: 'ca.pem' })).rejects.toMatchObject(
		failure('INVALID_SETTING', 'BEGIN CERTIFICATE'),
	);
});

describe.each(['tls', 'starttls'] as const)('with %s', (security) => {
	test('refuses an unknown CA, unless told not to', async () => {
		const account = { ...(await serve({ security })).account(), caCertificate: ' ' };
		await expect(open(account)).rejects.toMatchObject(
			failure('CERTIFICATE_UNTRUSTED', "'CA Certificate'"),
		);
		expect((await open({ ...account, allowUnauthorizedCerts: true })).usable).toBe(true);
	});

	test.each([
		[{ names: ['localhost'] }, "'Host'"],
		[{ expired: true }, 'renewed'],
	])('refuses a certificate with %j', async (flaw, advice) => {
		const server = await serve({ security, certificates: await createCertificates(flaw) });
		await expect(open(server.account())).rejects.toMatchObject(
			failure('CERTIFICATE_UNTRUSTED', advice),
		);
		expect(server.verbs).not.toContain('AUTH');
	});
});

test('sends a name, but no address, as the server name', () => {
	const nameFor = (host: string) => tlsOptions({ host, port: 995, security: 'tls' }).servername;
	expect(['localhost.', '127.0.0.1', '::1'].map(nameFor)).toEqual([
		'localhost',
		undefined,
		undefined,
	]);
});

test('names the fix for TLS on a STARTTLS port', async () => {
	const account = (await serve({ security: 'starttls' })).account();
	await expect(connect({ ...account, security: 'tls' })).rejects.toMatchObject(
		failure('TLS_FAILED', "'Security' to STARTTLS"),
	);
});

test('names the fix for STARTTLS on a TLS port', async () => {
	const account = { ...(await serve()).account(), security: 'starttls' as const };
	await expect(open(account, { timeoutMs: 1000 })).rejects.toMatchObject(
		failure('TIMEOUT', "'Security' to TLS"),
	);
	expect(
		connectionError(new Error('Greeting never received'), { ...account, port: 465 }),
	).toMatchObject(failure('TLS_FAILED', "'Security' to TLS"));
});

test('reports a stopped server, a bad port and a cancelled start', async () => {
	const server = await serve();
	const account = server.account();
	await expect(connect(account, { signal: AbortSignal.abort() })).rejects.toMatchObject({
		code: 'CANCELLED',
	});
	await expect(connect({ ...account, port: NaN })).rejects.toMatchObject({
		code: 'INVALID_SETTING',
	});
	await server.stop();
	await expect(connect(account)).rejects.toMatchObject(failure('CONNECT_FAILED', 'running'));
});

describe('the network policy', () => {
	const failing =
		(code?: string): LookupFunction =>
		(_name, _options, callback) =>
			process.nextTick(callback, Object.assign(new Error('no'), { code }));
	const barring = () => {
		throw new Error('no');
	};

	test.each([
		['HOST_BLOCKED', { checkHost: barring, lookup: failing('ENOTFOUND') }],
		['HOST_BLOCKED', { checkHost: () => {}, lookup: failing() }],
		['CONNECT_FAILED', { checkHost: () => {}, lookup: failing('ENOTFOUND') }],
	])('stops the connection with %s', async (code, network) => {
		const server = await serve();
		await expect(
			connect({ ...server.account(), host: 'localhost' }, { network }),
		).rejects.toMatchObject({ code });
		expect(server.connections).toBe(0);
	});
});
