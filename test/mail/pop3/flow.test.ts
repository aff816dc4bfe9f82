import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import { WINDOW_BYTES } from '../../../nodes/mail/pop3/pipeline';
import type { Pop3Server } from '../../support/pop3Server';
import { collect, download, open, serve } from '../../support/pop3Server/testing';
import { waitFor } from '../../support/waitFor';

const count = (server: Pop3Server, verb: string) => server.verbs.filter((v) => v === verb).length;
const MEGABYTE = Buffer.from(`A: b\r\n\r\n${'x'.repeat(1024 * 1024)}\r\n`);

test('takes the newest 10 of 50,000 without listing every size', async () => {
	const server = await serve({}, 50_000);
	const mailbox = await open(server.account());
	expect(server.verbs).toEqual(['CAPA', 'AUTH', 'SASL', 'CAPA', 'UIDL']);
	const uids = await mailbox.search();
	expect((await download(mailbox, uids.slice(-10))).at(-1)?.uid).toBe('uid-50000');
	expect(server.commands.map(({ line }) => line)).not.toContain('LIST');

	await mailbox.describe(uids.slice(0, 1000));
	await mailbox.describe(uids.slice(1000, 2000));
	expect(count(server, 'LIST')).toBe(11);
});

test('pipelines only where it is offered', async () => {
	const offering = await serve({}, 100);
	const other = await serve({ capabilities: ['USER', 'UIDL'] }, 100);
	for (const server of [offering, other]) await download(await open(server.account()));
	expect([offering.deepestPipeline, other.deepestPipeline]).toEqual([100, 1]);
});

test('a stalled consumer holds the window, and NOOP keeps the session past the deadline', async () => {
	const server = await serve({}, 0);
	for (let n = 0; n < 20; n++) server.add(MEGABYTE);
	const mailbox = await open(server.account(), { timeoutMs: 1500 });
	let received = 0;
	for await (const { uid } of mailbox.fetch(await mailbox.describe(await mailbox.search()))) {
		received++;
		if (uid !== 'uid-1') continue;
		await waitFor(() => count(server, 'NOOP') >= 3);
		expect(count(server, 'RETR')).toBe(WINDOW_BYTES / 1024 / 1024);
	}
	expect(received).toBe(20);
});

test('gets mails through whose listed sizes are far too small', async () => {
	const server = await serve({}, 0);
	for (let n = 0; n < 30; n++) server.add(MEGABYTE, { size: 1 });
	const mailbox = await open(server.account(), { timeoutMs: 1500 });
	const mails = mailbox.fetch(await mailbox.describe(await mailbox.search()));
	await mails[Symbol.asyncIterator]().next();
	// Longer than the deadline. Had the client read on, it would be idle now and send NOOP.
	await sleep(2000);
	expect(count(server, 'NOOP')).toBe(0);
	expect(await collect(mails)).toHaveLength(29);
});

test("tells of the server's idle timer", async () => {
	const server = await serve();
	const mailbox = await open(server.account());
	server.options.idleTimeoutMs = 50;
	await mailbox.describe(['uid-1']);
	await once(mailbox.connection.ended, 'abort');
	await expect(mailbox.search()).rejects.toMatchObject({
		code: 'CONNECTION_LOST',
		response: '-ERR Disconnected for inactivity.',
	});
});
