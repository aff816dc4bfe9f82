import type { Socket } from 'node:net';

import type { ConnectionContext, SmtpAccount } from '../../../nodes/mail/net/account';
import { ConnectionPool } from '../../../nodes/mail/net/ConnectionPool';
import type { DeliveryPlan } from '../../../nodes/mail/send/SendRun';
import { openSmtp, verifySmtp } from '../../../nodes/mail/smtp/openSmtp';
import { startProxy } from '../../support/proxy';
import { waitFor } from '../../support/waitFor';
import { at, jobsTo, numbered, send, useSmtpServers } from './setup';

const start = useSmtpServers();
let pool: ConnectionPool;
beforeEach(() => void (pool = new ConnectionPool()));

/** One execution. It has no retries, so only what the pool hides goes unnoticed. */
async function run(
	account: SmtpAccount,
	names = ['a'],
	context: ConnectionContext = {},
	plan: Partial<DeliveryPlan> = {},
) {
	const jobs = jobsTo(...names);
	const fatal = await send(account, jobs, {
		open: (signal) => pool.lease(account, { ...context, signal }, openSmtp),
		hasRoom: () => pool.hasRoom(account),
		retries: { times: 0, firstMs: 0 },
		...plan,
	});
	return (fatal ?? jobs.find(({ error }) => error)?.error)?.code ?? 'sent';
}

const withToken = (account: SmtpAccount, getAccessToken: (refused?: string) => Promise<string>) =>
	({ ...account, login: { type: 'oAuth2', user: 'user', getAccessToken } }) as SmtpAccount;

test('runs with the same credential share one sign-in, also after a refusal', async () => {
	const smtp = await start({ onRecipient: (to) => (to[0] === 'x' ? '550 5.1.1 Unknown' : '') });
	const results = [];
	for (const name of 'axb') results.push(await run(structuredClone(smtp.account), [name]));
	expect([results, smtp.stats.logins]).toEqual([['sent', 'RECIPIENT_REFUSED', 'sent'], 1]);
});

test.each([
	[{ login: { type: 'password', user: 'user', password: 'wrong' } }, 'LOGIN_REFUSED'],
	[{ caCertificate: undefined }, 'CERTIFICATE_UNTRUSTED'],
	[{ clientName: 'other.test' }, 'sent'],
])('a credential that differs in %j gets its own connection', async (change, result) => {
	const smtp = await start({ security: 'starttls' });
	await run(smtp.account);
	expect(await run({ ...smtp.account, ...change } as SmtpAccount)).toBe(result);
	expect(smtp.stats.connections).toBe(2);
});

test.each(['checkHost', 'lookup'])("the network policy's %s is asked again", async (barring) => {
	const smtp = await start();
	const account = { ...smtp.account, host: 'localhost' };
	let barred = '';
	const network = {
		checkHost() {
			if (barred === 'checkHost') throw new Error('Barred');
		},
		lookup: (_host: string, _options: object, done: any) =>
			done(barred === 'lookup' ? new Error('Barred') : null, [{ address: '127.0.0.1', family: 4 }]),
	};
	expect(await run(account, ['a'], { network })).toBe('sent');
	barred = barring;
	expect([await run(account, ['b'], { network }), smtp.recipients()]).toEqual([
		'HOST_BLOCKED',
		at('a'),
	]);
});

describe('a stale connection costs a silent reconnect', () => {
	test.each([
		['onMailFrom', 'drop'],
		['onMailFrom', '421 4.4.2 Timeout exceeded'],
		['onMailFrom', '530 5.7.57 Not authenticated'],
		['onMailFrom', '550 Nein'],
		['onRecipient', 'drop'],
		['onRecipient', '554 5.7.1 Relay access denied'],
	])('where %s answers %s', async (hook, reply) => {
		const smtp = await start();
		await run(smtp.account, ['a']);
		smtp.script[hook] = (_: unknown, connection: number) => (connection === 1 ? reply : '');
		expect([await run(smtp.account, ['b']), smtp.recipients()]).toEqual(['sent', at('a', 'b')]);
	});

	test.each(['reset', 'blackHole'] as const)('after a %s', async (fault) => {
		pool = new ConnectionPool({ staleMs: 200 });
		const smtp = await start();
		const proxy = await startProxy(smtp.port);
		const account = { ...smtp.account, port: proxy.port };
		await run(account, ['a']);
		proxy[fault]();
		proxy.restore();
		const result = await run(account, ['b']).finally(() => proxy.close());
		expect([result, smtp.recipients()]).toEqual(['sent', at('a', 'b')]);
	});
});

test('a renewed token gets a new connection, which is kept under the token that was taken', async () => {
	let token = 'first';
	const smtp = await start({ security: 'starttls', acceptsToken: (given) => given !== 'revoked' });
	const account = withToken(smtp.account, async (refused) =>
		refused ? (token = 'second') : token,
	);
	const logins = [];
	for (const next of ['first', 'first', 'revoked', 'second']) {
		token = next;
		logins.push(await run(account), smtp.stats.logins);
	}
	expect(logins).toEqual(['sent', 1, 'sent', 1, 'sent', 2, 'sent', 2]);
});

describe("the provider's limit of connections", () => {
	test('holds across executions', async () => {
		const smtp = await start();
		const account = { ...smtp.account, maxConnections: 3 };
		const runs = numbered(8).map((name) =>
			run(
				account,
				numbered(9).map((n) => name + n),
				{},
				{ connections: 3 },
			),
		);
		expect(new Set(await Promise.all(runs))).toEqual(new Set(['sent']));
		expect([new Set(smtp.recipients()).size, smtp.mails.length]).toEqual([72, 72]);
		expect(smtp.stats.connections).toBe(3);
	});

	test('does not make one email wait for the end of a merge', async () => {
		const smtp = await start();
		const account = { ...smtp.account, maxConnections: 1 };
		let single: Promise<string> | undefined;
		smtp.script.onMail = () => void (single ??= run(account, ['single']));
		await run(account, numbered(30));
		expect(await single).toBe('sent');
		expect(smtp.mails.findIndex(({ to }) => to[0].startsWith('single'))).toBeLessThan(10);
	});

	test('is learnt from a server that turns further ones away', async () => {
		const smtp = await start({ onConnect: (_, number) => (number > 2 ? '421 4.7.0 Busy' : '') });
		const results = await Promise.all(numbered(6).map((name) => run(smtp.account, [name])));
		expect([new Set(results), smtp.mails.length]).toEqual([new Set(['sent']), 6]);
	});

	test('leaves a merge with as many workers as the server takes connections', async () => {
		const smtp = await start({ onConnect: (_, number) => (number > 2 ? '421 4.7.0 Busy' : '') });
		const leases = jest.spyOn(pool, 'lease');
		// The merge must still be running when the server turns the third connection away.
		smtp.script.onMail = async () =>
			void (await waitFor(() => smtp.stats.connections === 3 && smtp.stats.open === 2));
		expect(await run(smtp.account, numbered(100), {}, { connections: 3 })).toBe('sent');
		expect(leases.mock.calls.length).toBeLessThan(10);
	});

	test('gives way when nothing comes free, and a wait can be cancelled', async () => {
		pool = new ConnectionPool({ stallMs: 50 });
		const account = { ...(await start()).account, maxConnections: 1 };
		await pool.lease(account, {}, openSmtp);
		const cancel = new AbortController();
		const waiting = pool.lease(account, { signal: cancel.signal }, openSmtp);
		cancel.abort();
		await expect(waiting).rejects.toMatchObject({ code: 'CANCELLED' });
		expect(await run(account)).toBe('sent');
	});

	test('gives way once for all who wait behind a long holder', async () => {
		pool = new ConnectionPool({ stallMs: 200 });
		const account = { ...(await start()).account, maxConnections: 1 };
		const holder = await pool.lease(account, {}, openSmtp);
		const waiting = [1, 2].map(() => pool.lease(account, {}, openSmtp));
		(await waiting[0]).release();
		expect(holder.isAwaited).toBe(false);
		(await waiting[1]).release();
		expect(pool.hasRoom(account)).toBe(true);
	});
});

test.each([{ idleMs: 20 }, { maxAgeMs: 0 }])('a connection is closed after %j', async (times) => {
	pool = new ConnectionPool(times);
	const smtp = await start();
	expect(await run(smtp.account)).toBe('sent');
	await waitFor(() => smtp.stats.open === 0);
});

test('only a connection in use keeps the process alive', async () => {
	const { account } = await start({ security: 'tls' });
	let socket: Socket;
	const open = (same: SmtpAccount, context: ConnectionContext) =>
		openSmtp(same, { ...context, onSocket: (opened) => context.onSocket!((socket = opened)) });
	const holds = [];
	for (let count = 0; count < 2; count++) {
		const lease = await pool.lease(account, {}, open);
		holds.push((socket! as any)._handle._parent.hasRef());
		lease.release();
		holds.push((socket! as any)._handle._parent.hasRef());
	}
	expect(holds).toEqual([true, false, true, false]);
});

test('cancelling an execution that has ended does not drop its connection', async () => {
	const smtp = await start();
	const cancel = new AbortController();
	(await pool.lease(smtp.account, { signal: cancel.signal }, openSmtp)).release();
	cancel.abort();
	expect([await run(smtp.account), smtp.stats.logins]).toEqual(['sent', 1]);
});

test('a test of the credential, and a traced run, sign in anew', async () => {
	const smtp = await start();
	await run(smtp.account);
	await verifySmtp(smtp.account, {});
	await run(smtp.account, ['a'], { trace: () => {} });
	expect(smtp.stats.logins).toBe(3);
});
