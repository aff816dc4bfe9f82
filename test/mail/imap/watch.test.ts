import { openMailbox } from '../../support/openMailbox';
import type { ImapServer } from '../../support/imapServer';
import { startProxy } from '../../support/proxy';
import { waitFor } from '../../support/waitFor';
import { mail, open, sent, serve } from './setup';

const FOREVER = 3_600_000;
const idling = (server: ImapServer) => waitFor(() => [...server.clients].some((one) => one.idling));

test('enters IDLE at once each time, and wakes for each mail', async () => {
	const server = await serve();
	const mailbox = await open(server);
	for (const uid of [1, 2, 3]) {
		const waiting = mailbox.waitForMail(FOREVER);
		await idling(server);
		server.addMail(mail(uid));
		await waiting;
		expect(await mailbox.search({ afterUid: uid - 1 })).toEqual([String(uid)]);
	}
	expect(sent(server, 'IDLE')).toHaveLength(3);
});

test('wakes for mail that came between the search and the wait', async () => {
	const server = await serve(1);
	const mailbox = await open(server);
	await mailbox.search();
	server.addMail(mail(2));
	// The server tells of it in this reply, and never again.
	await mailbox.apply({ type: 'delete' }, ['1']);
	await mailbox.waitForMail(FOREVER);
	expect(await mailbox.search()).toEqual(['2']);
});

test('waits on when nothing is new, until the time is up or the signal aborts', async () => {
	const server = await serve(1);
	const mailbox = await open(server);
	server.addMail(mail(2));
	await mailbox.search();
	await mailbox.waitForMail(10);
	const controller = new AbortController();
	let woke = false;
	const waiting = mailbox.waitForMail(Infinity, controller.signal).then(() => (woke = true));
	await idling(server);
	expect(woke).toBe(false);
	controller.abort();
	await waiting;
	expect(await mailbox.search()).toEqual(['1', '2']);
});

test('restarts IDLE during a long wait', async () => {
	const server = await serve();
	const mailbox = await open(server, { timeoutMs: 800 });
	const waiting = mailbox.waitForMail(FOREVER);
	await waitFor(() => sent(server, 'IDLE').length >= 4);
	server.addMail(mail(1));
	await waiting;
	expect(await mailbox.search()).toEqual(['1']);
});

test('keeps the link alive between calls', async () => {
	const server = await serve(1);
	const mailbox = await open(server, { timeoutMs: 800 });
	await waitFor(() => sent(server, 'NOOP').length >= 4);
	expect(await mailbox.search()).toEqual(['1']);
});

test.each(['silent', 'refused'])('finds new mail when IDLE is %s', async (fault) => {
	const server = await serve();
	server.faults.silentIdle = true;
	server.faults.command = ({ name }) => (name === 'IDLE' && fault === 'refused' ? 'BAD No' : '');
	const mailbox = await open(server, { timeoutMs: 800 });
	const waiting = mailbox.waitForMail(FOREVER);
	await waitFor(() => sent(server, 'IDLE').length);
	server.addMail(mail(1));
	await waiting;
	expect(await mailbox.search()).toEqual(['1']);
});

test('times out when the server ignores DONE', async () => {
	const server = await serve();
	server.faults.ignoreDone = true;
	const mailbox = await open(server, { timeoutMs: 500 });
	await mailbox.waitForMail(1);
	await expect(mailbox.search()).rejects.toMatchObject({ code: 'TIMEOUT' });
});

test('notices a link that went dead in IDLE', async () => {
	const server = await serve();
	const proxy = await startProxy(server.port);
	const account = server.account({ port: proxy.port });
	const waiting = (await openMailbox(account, 'INBOX', { timeoutMs: 600 })).waitForMail(FOREVER);
	await idling(server);
	proxy.blackHole();
	await expect(waiting).rejects.toMatchObject({ code: 'TIMEOUT' });
	await proxy.close();
});

test('ends the wait when the link closes, or is dropped by us', async () => {
	const server = await serve();
	const [lost, aborted] = [await open(server), await open(server)];
	const waits = Promise.allSettled([lost, aborted].map((one) => one.waitForMail(FOREVER)));
	aborted.abort();
	server.dropConnections();
	expect(await waits).toMatchObject([
		{ reason: { code: 'CONNECTION_LOST' } },
		{ reason: { code: 'CANCELLED' } },
	]);
	await lost.close();
});

test.each([
	['replaced', (server: ImapServer) => server.createFolder('Work')],
	['deleted', (server: ImapServer) => server.folders.delete('Work')],
	['renumbered', (server: ImapServer) => [...server.clients][0].send('* OK [UIDVALIDITY 7] New')],
])('ends the session when its folder is %s', async (_, change) => {
	const server = await serve(0, { folders: { Work: {} } });
	const mailbox = await open(server, {}, 'Work');
	await mailbox.search();
	change(server);
	await expect(mailbox.search()).rejects.toMatchObject({ code: 'FOLDER_CHANGED' });
	expect(mailbox.usable).toBe(false);
});

test('finds a replaced folder in time, even if STATUS answers for the old one', async () => {
	const server = await serve();
	const mailbox = await open(server, { timeoutMs: 500 });
	const old = `* STATUS INBOX (UIDVALIDITY ${mailbox.place.uidValidity})`;
	server.faults.command = ({ name }, client) => {
		if (name === 'STATUS') client.send(old);
		return name === 'STATUS' ? 'OK Told' : undefined;
	};
	server.createFolder('INBOX');
	const error = await waitFor(() =>
		mailbox.search().then(
			() => undefined,
			(failure) => failure,
		),
	);
	expect(error.code).toBe('FOLDER_CHANGED');
});

test('goes on after a warning that is not about its folder', async () => {
	const server = await serve(1);
	const mailbox = await open(server);
	[...server.clients][0].send('* NO [ALERT] The mailbox is nearly full');
	expect([await mailbox.search(), await mailbox.search()]).toEqual([['1'], ['1']]);
	expect(sent(server, 'SELECT')).toHaveLength(2);
});
