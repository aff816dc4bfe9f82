import { composeMail } from '../../../nodes/mail/compose/composeMail';
import { AccountSession } from '../../../nodes/mail/mailbox/AccountSession';
import { FolderWriter, openDrafts } from '../../../nodes/mail/send/FolderWriter';
import type { SendJob } from '../../../nodes/mail/send/SendJob';
import { breakLinkAfter, type ImapServer } from '../../support/imapServer';
import { waitFor } from '../../support/waitFor';
import { mail, sent, serve, state } from '../imap/setup';
import { at, failing, jobsTo, numbered, send } from './setup';

const folders = { Sent: {}, Drafts: {} };

const header = (server: ImapServer, folder: string, name: string) =>
	server.folder(folder).mails.map(({ raw }) => RegExp(`^${name}: (.*)`, 'm').exec(`${raw}`)![1]);

/** `loginReply` may be `drop`. */
function onLogin(server: ImapServer, loginReply: () => string) {
	server.faults.command = ({ name }, { socket }) => {
		const reply = name === 'LOGIN' ? loginReply() : '';
		if (reply === 'drop') socket.destroy();
		return reply;
	};
}

async function endSessions(server: ImapServer, loginReply: () => string) {
	onLogin(server, loginReply);
	server.bye('AccessTokenExpired');
	await waitFor(() => server.clients.size === 0);
}

describe('drafts', () => {
	const saveDrafts = (server: ImapServer, jobs: SendJob[], plan = {}, context = {}) =>
		send(undefined as never, jobs, {
			open: () => openDrafts(new AccountSession(server.account(), context)),
			...plan,
		});

	test.each([Infinity, 30])('go in batches, in order and once (break at %d)', async (breakAt) => {
		const server = await serve(0, { folders });
		server.faults.holdReplies = 'inOrder';
		breakLinkAfter(server, breakAt);
		const jobs = jobsTo(...numbered(100));
		await saveDrafts(server, jobs);
		expect(jobs.filter(({ accepted }) => accepted.length !== 1)).toEqual([]);
		expect(header(server, 'Drafts', 'To')).toEqual(at(...numbered(100)));
		expect(state(server, 'Drafts')[0]).toBe('1 \\Seen \\Draft');
		expect(server.connections).toBe(breakAt === Infinity ? 1 : 2);
		expect(server.roundTrips).toBeLessThan(breakAt === Infinity ? 20 : 50);
	});

	test('one that the server puts off is tried again, and one that it refuses is not', async () => {
		const server = await serve(0, { folders });
		const replies = ['NO [UNAVAILABLE] Try again later', 'NO [OVERQUOTA] Full'];
		server.faults.command = ({ name }) => (name === 'APPEND' ? replies.shift() : undefined);
		const jobs = jobsTo('a', 'b');
		await saveDrafts(server, jobs, { retries: { times: 1, firstMs: 500 } });
		expect(jobs.map(({ error }) => error?.code)).toEqual([undefined, 'EMAIL_REFUSED']);
		expect(header(server, 'Drafts', 'To')).toEqual(at('a'));
	});

	test('a failure to connect again leaves none in doubt', async () => {
		const server = await serve(0, { folders });
		const jobs = jobsTo('a', 'b');
		let mails = 0;
		const compose = async ({ mail, progress }: SendJob) => {
			if (++mails === 2) {
				await waitFor(() => jobs[0].isFinished);
				await endSessions(server, failing(1, 'drop'));
			}
			return await composeMail(mail, progress.messageId);
		};
		await saveDrafts(server, jobs, { compose });
		expect(jobs.map(({ error }) => error)).toEqual([undefined, undefined]);
		expect(header(server, 'Drafts', 'To')).toEqual(at('a', 'b'));
	});

	test('one that a silent server may yet store is not sent again', async () => {
		const server = await serve(0, { folders });
		server.faults.command = ({ name }) => (name === 'APPEND' ? 'silence' : undefined);
		const jobs = jobsTo('a');
		await saveDrafts(server, jobs, {}, { timeoutMs: 2000 });
		expect([jobs[0].error?.code, sent(server, 'APPEND').length]).toEqual(['DELIVERY_UNKNOWN', 1]);
	});

	test('one that cannot be looked for after a break is reported as unknown', async () => {
		const server = await serve(0, { folders });
		breakLinkAfter(server, 0, () => void server.close());
		const jobs = jobsTo('a');
		await saveDrafts(server, jobs);
		expect(jobs[0].error?.code).toBe('DELIVERY_UNKNOWN');
	});
});

describe('Sent copies', () => {
	function copying(server: ImapServer) {
		const copies = new FolderWriter(new AccountSession(server.account(), {}), 'sent');
		const warnings: string[] = [];
		const save = async (...subjects: string[]) => {
			for (const subject of subjects) {
				await copies.saveCopy([Buffer.from(mail(subject))], {
					warn: (text) => void warnings.push(text),
				});
			}
		};
		const close = async () => {
			await copies.close();
			return { saved: server.folders.has('Sent') && header(server, 'Sent', 'Subject'), warnings };
		};
		return { copies, save, close, warnings };
	}
	afterEach(() => jest.restoreAllMocks());

	test('go in batches, and hold up the sending only when a full one waits', async () => {
		const server = await serve(0, { folders });
		server.faults.holdReplies = 'inOrder';
		const { save, close } = copying(server);
		await save(...numbered(25));
		expect(sent(server, 'APPEND')).toEqual([]);
		await save(...numbered(100).slice(25));
		expect(sent(server, 'APPEND').length).toBeGreaterThanOrEqual(50);
		expect(await close()).toEqual({ saved: numbered(100), warnings: [] });
		// The greeting, LOGIN, ID, NAMESPACE, LIST and STATUS, and four batches.
		expect([server.connections, server.roundTrips]).toEqual([1, 10]);
	});

	test.each(['drop', 'NO [UNAVAILABLE] Busy'])('outlast a first sign-in with %s', async (reply) => {
		const server = await serve(0, { folders });
		onLogin(server, failing(1, reply));
		const { save, close } = copying(server);
		await save('a', 'b');
		expect(await close()).toEqual({ saved: ['a', 'b'], warnings: [] });
	});

	test('use the connection that was opened ahead of them', async () => {
		const server = await serve(0, { folders });
		const { copies, save, close } = copying(server);
		void copies.open();
		await waitFor(() => sent(server, 'STATUS').length === 1);
		await save('a');
		expect([await close(), server.connections]).toEqual([{ saved: ['a'], warnings: [] }, 1]);
	});

	test('go on some time after an outage', async () => {
		const server = await serve(0, { folders });
		await server.close();
		const { save, close, warnings } = copying(server);
		await save('a');
		await waitFor(() => warnings.length === 1);
		await server.listen();
		await save('b');
		await waitFor(() => warnings.length === 2);
		jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 30_000);
		await save('c');
		const warning = expect.stringContaining('copy was not saved');
		expect(await close()).toEqual({ saved: ['c'], warnings: [warning, warning] });
	});

	test.each([
		['outlast a failure to connect again', failing(1, 'drop'), ['a', 'b', 'c'], 3],
		['try a password that is now refused once', () => 'NO [AUTHENTICATIONFAILED] No', ['a'], 2],
	])('%s', async (_name, loginReply, saved, logins) => {
		const server = await serve(0, { folders });
		const { save, close } = copying(server);
		await save('a');
		await waitFor(() => state(server, 'Sent').length === 1);
		await endSessions(server, loginReply);
		await save('b', 'c');
		expect(await close()).toMatchObject({ saved, warnings: { length: 3 - saved.length } });
		expect(sent(server, 'LOGIN')).toHaveLength(logins);
	});

	test.each([
		[{}, 'no Sent folder'],
		[{ Sent: { readOnly: true } }, 'read-only'],
	])('each get a warning with the folders %j', async (folders, reason) => {
		const server = await serve(0, { folders });
		const { save, close } = copying(server);
		await save('a', 'b');
		expect((await close()).warnings).toEqual(Array(2).fill(expect.stringContaining(reason)));
		expect(server.connections).toBe(1);
	});
});

test("a writer that has nothing to store leaves the account's one connection to another", async () => {
	const server = await serve(0, { folders: { Sent: {} } });
	const open = () =>
		new FolderWriter(new AccountSession({ ...server.account(), maxConnections: 1 }, {}), 'sent');
	const writers = [open(), open()];
	for (const writer of writers) await writer.open();

	for (const writer of writers) {
		await writer.append(Buffer.from('Subject: a\r\n\r\n'));
		await writer.close();
	}

	expect([server.folder('Sent').mails.length, server.connections]).toEqual([2, 1]);
});
