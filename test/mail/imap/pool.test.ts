import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import { connectImap } from '../../../nodes/mail/imap/connectImap';
import { ImapClient } from '../../../nodes/mail/imap/ImapClient';
import { folderStatus } from '../../../nodes/mail/imap/list';
import { AccountSession } from '../../../nodes/mail/mailbox/AccountSession';
import { verifyAccount } from '../../../nodes/mail/mailbox/checkConnection';
import { openMailbox } from '../../support/openMailbox';
import type { ConnectionContext, MailboxAccount } from '../../../nodes/mail/net/account';
import { FolderWriter } from '../../../nodes/mail/send/FolderWriter';
import { CAPABILITIES, providers } from '../../support/imapServer';
import { serve as servePop3 } from '../../support/pop3Server/testing';
import { waitFor } from '../../support/waitFor';
import { mail, open, sent, serve, state } from './setup';

/** One run's use of the inbox. */
async function list(account: MailboxAccount, context: ConnectionContext = {}) {
	const mailbox = await openMailbox(account, 'INBOX', context);
	const uids = await mailbox.search();
	await mailbox.close();
	return { uids, uidValidity: mailbox.place.uidValidity };
}

test('runs share one sign-in, and each sees new email and a replaced folder', async () => {
	const server = await serve(1);
	const first = await list(server.account());
	server.addMail(mail(2));
	expect(await list(server.account())).toEqual({ ...first, uids: ['1', '2'] });
	const { uidValidity } = server.createFolder('INBOX');
	expect(await list(server.account())).toEqual({ uids: [], uidValidity: String(uidValidity) });
	expect(server.connections).toBe(1);
});

test('a large folder stays open for reading, until it is replaced or Recent is asked for', async () => {
	const server = await serve(5000);
	const read = async (query = {}) => {
		const mailbox = await openMailbox(server.account(), 'INBOX', {}, { readOnly: true });
		const { length } = await mailbox.search(query);
		await mailbox.close();
		return [length, sent(server, 'EXAMINE').length];
	};
	await read();
	server.addMail(mail('new'));
	expect(await read()).toEqual([5001, 1]);
	for (const stored of server.folder().mails) stored.recent = false;
	expect(await read({ status: 'recent' })).toEqual([0, 2]);
	server.createFolder('INBOX');
	expect(await read()).toEqual([0, 3]);
});

test('a large folder is opened again if the server keeps new email from the open one', async () => {
	const server = await serve(5000);
	const newest = async () => {
		const mailbox = await openMailbox(server.account(), 'INBOX', {}, { readOnly: true });
		const uids = await mailbox.search({ afterUid: 5000 });
		await mailbox.close();
		return uids;
	};
	await newest();
	[...server.clients][0].sync = () => {};
	// The count stays as it was.
	server.folder().remove([server.folder().mails[0]]);
	server.addMail(mail('new'));
	expect(await newest()).toEqual(['5001']);
});

test('Sent copies of separate runs share it too', async () => {
	const server = await serve(0, providers.exchange);
	for (const subject of ['one', 'two']) {
		await list(server.account());
		const writer = new FolderWriter(new AccountSession(server.account(), {}), 'sent');
		await writer.append(Buffer.from(mail(subject)));
		await writer.close();
	}
	expect([server.connections, state(server, 'Sent Items').length]).toEqual([1, 2]);
});

test('another password or other trust does not get the connection', async () => {
	const server = await serve();
	await list(server.account());
	const login = { type: 'password', user: server.user, password: 'wrong' } as const;
	await expect(list(server.account({ login }))).rejects.toMatchObject({ code: 'LOGIN_REFUSED' });
	await expect(list(server.account({ caCertificate: undefined }))).rejects.toMatchObject({
		code: 'CERTIFICATE_UNTRUSTED',
	});
});

test('the network policy is asked again', async () => {
	const server = await serve();
	await list(server.account());
	const checkHost = () => {
		throw new Error('barred');
	};
	await expect(
		list(server.account(), { network: { checkHost, lookup: jest.fn() } }),
	).rejects.toMatchObject({ code: 'HOST_BLOCKED' });
});

describe.each([
	['opening a folder', async (account: MailboxAccount) => (await list(account)).uids.length],
	[
		'an action',
		async (account: MailboxAccount) => {
			const connection = new AccountSession(account, {});
			const { count } = await connection.mailbox('INBOX', 'write');
			await connection.close();
			return count;
		},
	],
	[
		'other work',
		(account: MailboxAccount) =>
			connectImap(account, {}).then(async (session) => {
				const { messages } = await folderStatus(session, 'INBOX', { messages: true });
				await session.close();
				return messages;
			}),
	],
])('a stale connection costs only a reconnect, for %s', (_work, count) => {
	test.each(['NO [EXPIRED] Sign in again', 'BAD Command received in Invalid state.'])(
		'every command gets %s',
		async (reply) => {
			const server = await serve(2);
			await list(server.account());
			const [kept] = server.clients;
			server.faults.command = (_command, client) => (client === kept ? reply : undefined);
			expect(await count(server.account())).toBe(2);
			expect(server.connections).toBe(2);
		},
	);

	test.each(['closed while idle', 'reset at the next command', 'BYE at the next command'])(
		'%s',
		async (how) => {
			const server = await serve(2);
			await list(server.account());
			const [kept] = server.clients;
			if (how === 'closed while idle') kept.socket.destroy();
			server.faults.command = (_command, client) => {
				if (client !== kept) return undefined;
				if (how.startsWith('BYE')) client.bye('Session invalidated - AccessTokenExpired');
				else client.socket.destroy();
				return 'silence';
			};
			expect(await count(server.account())).toBe(2);
			expect(server.connections).toBe(2);
		},
	);
});

test('a kept connection that has gone silent is replaced', async () => {
	const server = await serve(1);
	await list(server.account(), { timeoutMs: 1500 });
	const [kept] = server.clients;
	server.faults.command = (_command, client) => (client === kept ? 'silence' : undefined);
	expect((await list(server.account(), { timeoutMs: 1500 })).uids).toEqual(['1']);
});

test('a renewed token gets a connection of its own', async () => {
	const tokens: string[] = [];
	const server = await serve(0, { checkToken: (token) => !!tokens.push(token) });
	let current = 'first';
	const getAccessToken = async () => current;
	const account = server.account({ login: { type: 'oAuth2', user: server.user, getAccessToken } });
	await list(account);
	await list(account);
	current = 'second';
	await list(account);
	expect(tokens).toEqual(['first', 'second']);
});

test('40 runs at once stay within 8 connections', async () => {
	const server = await serve(1);
	const runs = await Promise.all(Array.from({ length: 40 }, () => list(server.account())));
	expect(runs.flatMap(({ uids }) => uids)).toHaveLength(40);
	expect(server.connections).toBeLessThanOrEqual(8);
});

test('runs queue where the server allows fewer', async () => {
	const server = await serve(1);
	server.faults.command = ({ name }) =>
		name === 'LOGIN' && [...server.clients].filter(({ signedIn }) => signedIn).length >= 2
			? 'NO [ALERT] Too many simultaneous connections. (Failure)'
			: undefined;
	const runs = await Promise.all(Array.from({ length: 12 }, () => list(server.account())));
	expect(runs.flatMap(({ uids }) => uids)).toHaveLength(12);
});

test.each([
	['bye', 'tls', 'SERVER_UNAVAILABLE'],
	['bye', 'none', 'SERVER_UNAVAILABLE'],
	['reset', 'tls', 'CONNECTION_LOST'],
	['reset', 'none', 'CONNECTION_LOST'],
] as const)(
	'runs queue where the server turns more away by %s (%s)',
	async (by, security, code) => {
		const server = await serve(1, { security });
		server.faults.crowded = { above: 0, by };
		await expect(list(server.account())).rejects.toMatchObject({ code });
		server.faults.crowded.above = 2;
		const runs = await Promise.all(Array.from({ length: 30 }, () => list(server.account())));
		expect(runs.flatMap(({ uids }) => uids)).toHaveLength(30);
		expect(server.connections).toBeLessThanOrEqual(2);
	},
);

test('waits that hold every connection make way for a run', async () => {
	const server = await serve(1);
	const ending = new AbortController();
	const waiting = await Promise.all(Array.from({ length: 8 }, () => open(server)));
	const waits = waiting.map((mailbox) => mailbox.waitForMail(600_000, ending.signal));
	expect((await list(server.account())).uids).toEqual(['1']);
	expect(server.connections).toBe(8);
	ending.abort();
	await Promise.all(waits);
});

test('a mailbox that was closed cannot reach the next run', async () => {
	const server = await serve(1);
	const earlier = await open(server);
	await earlier.close();
	const later = await open(server);
	await expect(earlier.apply({ type: 'delete' }, ['1'])).rejects.toThrow();
	expect(earlier.count).toBeUndefined();
	earlier.abort();
	expect(await later.search()).toEqual(['1']);
	expect(server.connections).toBe(1);
});

test('a connection with a FETCH still arriving, or a cancelled one, is not kept', async () => {
	const server = await serve(50);
	const reading = await open(server);
	for await (const { uid } of reading.fetchHeaders(await reading.search())) if (uid === '2') break;
	await reading.close();
	const cancelling = new AbortController();
	await open(server, { signal: cancelling.signal });
	cancelling.abort();
	await waitFor(() => server.clients.size === 0);
	expect(server.connections).toBe(2);
});

test("an ended run's cancellation does not reach the next run", async () => {
	const server = await serve(1);
	const cancelling = new AbortController();
	await list(server.account(), { signal: cancelling.signal });
	const later = await open(server);
	cancelling.abort();
	expect(await later.search()).toEqual(['1']);
});

test.each([[['UNSELECT']], [[]]])(
	"renaming the last run's folder expunges nothing (%j)",
	async (more) => {
		const server = await serve(0, {
			capabilities: [...CAPABILITIES, ...more],
			folders: { Old: {} },
		});
		server.addMail(mail(1), { folder: 'Old', flags: ['\\Deleted'] });
		await (await open(server, {}, 'Old')).close();
		await connectImap(server.account(), {}).then(async (session) => {
			await session.run('rename', (client) => client.mailboxRename('Old', 'New'));
			await session.close();
		});
		expect([server.connections, state(server, 'New')]).toEqual([1, ['1 \\Deleted']]);
	},
);

test('a connection test signs in anew, and keeps nothing', async () => {
	const server = await serve();
	const account = server.account();
	await list(account);
	await verifyAccount(account, {});
	expect([sent(server, 'LOGIN').length, sent(server, 'LOGOUT').length]).toEqual([2, 1]);
	server.password = 'changed';
	await expect(verifyAccount(account, {})).rejects.toMatchObject({ code: 'LOGIN_REFUSED' });
});

test.each(['tls', 'starttls'] as const)(
	'a process exits while it keeps one (%s)',
	async (security) => {
		const server = await serve(0, { security });
		const program = `require('./test/support/openMailbox.ts')
		.openMailbox(${JSON.stringify(server.account())}, 'INBOX', {})
		.then((mailbox) => mailbox.close())`;
		await promisify(execFile)(process.execPath, ['--import', 'tsx', '--eval', program]);
		// Had the connection held the process until it expired, it would have signed out.
		expect(server.commands.at(-1)).toBe('SELECT INBOX');
	},
);

test('POP3 is never kept', async () => {
	const server = await servePop3();
	await list(server.account());
	await list(server.account());
	expect(server.logins).toBe(2);
	await waitFor(() => server.openConnections === 0);
});

test("imapflow's queue is overridden only while commands are pipelined", async () => {
	const server = await serve();
	await connectImap(server.account(), {}).then(async (session) => {
		const isPlain = () => Object.getPrototypeOf(session.client) === ImapClient.prototype;
		expect([isPlain(), await session.allTogether([1], async () => isPlain()), isPlain()]).toEqual([
			true,
			[false],
			true,
		]);
		await session.close();
	});
});
