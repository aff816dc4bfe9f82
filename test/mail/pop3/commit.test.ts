import type { Pop3Server } from '../../support/pop3Server';
import { DELETE, download, mailNumber, open, serve } from '../../support/pop3Server/testing';
import { waitFor } from '../../support/waitFor';

/** Reads every mail and notes these for deletion. */
async function readAll(server: Pop3Server, uids: string[]) {
	const mailbox = await open(server.account());
	await download(mailbox);
	await mailbox.apply(DELETE, uids);
	return mailbox;
}

test('deletes in the same session when nothing that was read is to stay', async () => {
	const server = await serve();
	const mailbox = await readAll(server, server.uids());
	expect(server.verbs).not.toContain('DELE');
	await Promise.all([mailbox.close(), mailbox.close()]);
	expect([server.uids(), server.logins]).toEqual([[], 1]);
});

test('deletes nothing after abort', async () => {
	const server = await serve();
	const mailbox = await readAll(server, server.uids());
	mailbox.abort();
	mailbox.abort();
	await expect(mailbox.close()).rejects.toMatchObject({ code: 'CANCELLED' });
	expect([server.uids().length, server.connections]).toEqual([3, 1]);
});

test('closes a silent link that owes nothing, without waiting for the deadline', async () => {
	const server = await serve();
	const mailbox = await readAll(server, []);
	server.options.fault = () => ({ cut: 'stall' });
	await mailbox.close();
	expect(mailbox.usable).toBe(false);
});

test('abort reaches the second session', async () => {
	const server = await serve({ lockLingerMs: 60_000 });
	const mailbox = await readAll(server, ['uid-1']);
	const closing = mailbox.close();
	await waitFor(() => server.connections > 1);
	mailbox.abort();
	await expect(closing).rejects.toMatchObject({ code: 'CANCELLED' });
});

describe.each([{ gmail: true }, { hidesRetrieved: true }])('on a server with %j', (options) => {
	test.each([[[]], [['uid-2']]])('hides nothing that was only read, deleting %j', async (uids) => {
		const server = await serve({ ...options, lockLingerMs: 150 });
		const kept = server.uids().filter((uid) => !uids.includes(uid as never));
		await (await readAll(server, uids)).close();
		expect(server.uids()).toEqual(kept);
	});
});

test('Gmail: 600 mails come through a window of 250, pipelined after the sign-in', async () => {
	const server = await serve({ gmail: true }, 600);
	const counts = [];
	for (let round = 0; round < 3; round++) {
		const mailbox = await open(server.account());
		expect(mailbox.traits).toMatchObject({ dropsRetrieved: true, loginDelaySeconds: 300 });
		const uids = (await download(mailbox)).map(({ uid }) => uid);
		counts.push(uids.length);
		await mailbox.apply(DELETE, uids);
		await mailbox.close();
	}
	expect(counts).toEqual([250, 250, 100]);
	expect(server.deepestPipeline).toBeGreaterThan(50);
});

test('Gmail: recent: goes to the server as typed', async () => {
	const server = await serve({ gmail: true });
	server.mails()[0].hidden = true;
	const mailbox = await open(server.account(`recent:${server.user}`));
	expect(mailbox.traits.dropsRetrieved).toBe(false);
	expect(await mailbox.search()).toHaveLength(3);
});

test('needs no second sign-in where a login delay is advertised and mail is kept', async () => {
	const server = await serve({ loginDelayMs: 600_000 });
	await (await readAll(server, ['uid-1'])).close();
	expect(server.uids()).toEqual(['uid-2', 'uid-3']);
});

test('rather fails than lets mail expire, when the second sign-in is too early', async () => {
	const server = await serve({ gmail: true, loginDelayMs: 600_000 });
	const mailbox = await readAll(server, ['uid-1']);
	await expect(mailbox.close()).rejects.toMatchObject({ code: 'LOGIN_DELAYED' });
	expect(server.uids()).toHaveLength(3);
});

test('commits by UIDL after the link died and the numbers changed', async () => {
	const server = await serve();
	const mailbox = await readAll(server, ['uid-1']);
	server.dropConnections();
	await waitFor(() => !mailbox.usable);
	server.maildrop().mails.shift();
	await mailbox.apply(DELETE, ['uid-3']);
	await mailbox.close();
	expect(server.uids()).toEqual(['uid-2']);
});

test('reports a refused DELE, and commits the others', async () => {
	const server = await serve({ refuseDelete: (uid) => uid === 'uid-2' });
	await expect((await readAll(server, server.uids())).close()).rejects.toMatchObject({
		code: 'COMMAND_REFUSED',
		details: { uids: ['uid-2'] },
	});
	expect(server.uids()).toEqual(['uid-2']);
});

test('reports a refused QUIT', async () => {
	const server = await serve({ fault: ({ verb }) => verb === 'QUIT' && { reply: '-ERR disk' } });
	await expect((await readAll(server, server.uids())).close()).rejects.toMatchObject({
		code: 'COMMAND_REFUSED',
		response: '-ERR disk',
		details: { uids: ['uid-1', 'uid-2', 'uid-3'] },
	});
});

describe('copies that share a UIDL', () => {
	async function serveCopies() {
		const server = await serve({}, 0);
		for (const n of [1, 2, 3]) server.add(mailNumber(n), { uid: 'U' });
		return server;
	}

	test('keep their uids while they are deleted in the order listed', async () => {
		const server = await serveCopies();
		const taken = [];
		while (server.uids().length > 0) {
			const mailbox = await open(server.account());
			const [first] = await mailbox.search();
			taken.push(...(await download(mailbox, [first])));
			await mailbox.apply(DELETE, [first]);
			await mailbox.close();
		}
		expect(taken).toEqual([
			{ uid: 'U×3', text: mailNumber(3) },
			{ uid: 'U×2', text: mailNumber(2) },
			{ uid: 'U', text: mailNumber(1) },
		]);
	});

	test('do not lose a second one when the answer to QUIT is lost', async () => {
		const server = await serveCopies();
		server.options.fault = ({ verb, connection }) =>
			verb === 'QUIT' && connection === 1 && { cut: 'reset', afterBytes: 0 };
		const mailbox = await open(server.account());
		await mailbox.apply(DELETE, ['U']);
		await mailbox.close();
		expect([server.uids().length, server.logins]).toEqual([2, 2]);
	});
});
