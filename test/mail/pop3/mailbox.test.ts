import type { Pop3ServerOptions } from '../../support/pop3Server';
import { pop3MailboxSuite } from '../../support/pop3Server/mailboxSuite';
import { collect, download, mailNumber, open, serve } from '../../support/pop3Server/testing';
import { waitFor } from '../../support/waitFor';

describe.each<[string, Pop3ServerOptions]>([
	['TLS', {}],
	['STLS, without pipelining', { security: 'starttls', capabilities: ['USER', 'UIDL', 'TOP'] }],
	['a server without CAPA', { security: 'none', capabilities: null }],
	['a server without UIDL', { capabilities: ['USER', 'TOP', 'PIPELINING'] }],
	['a server without TOP', { capabilities: ['USER', 'UIDL'] }],
	['Gmail', { gmail: true }],
])('%s', (_, options) => {
	pop3MailboxSuite(async (mails) => {
		const server = await serve(options, 0);
		for (const mail of mails) server.add(mail);
		return server.account();
	});
});

test('refuses a server that has neither UIDL nor TOP', async () => {
	const server = await serve({ capabilities: ['USER'] });
	await expect(open(server.account())).rejects.toMatchObject({ code: 'NOT_SUPPORTED' });
});

test('does not change identities because UIDL failed once', async () => {
	const server = await serve({ fault: ({ verb }) => verb === 'UIDL' && { reply: '-ERR oops' } });
	await expect(open(server.account())).rejects.toMatchObject({ code: 'COMMAND_REFUSED' });
});

test('without UIDL, a mail keeps its uid when the server marks it read', async () => {
	const server = await serve({ capabilities: ['USER', 'TOP'], locking: false }, 1);
	const before = await (await open(server.account())).search();
	server.mails()[0].bytes = Buffer.from(`Status: RO\r\n${mailNumber(1)}`);
	expect(await (await open(server.account())).search()).toEqual(before);
});

test.each([0, 5, 10_000_000])('a listed size of %d does not change the bytes', async (size) => {
	const server = await serve({}, 0);
	server.add(mailNumber(1), { size });
	expect(await download(await open(server.account()))).toMatchObject([{ text: mailNumber(1) }]);
});

test('leaves out a mail that the server withholds', async () => {
	const server = await serve({ fault: ({ line }) => / 2\b/.test(line) && { reply: '-ERR gone' } });
	const mailbox = await open(server.account());
	const others = [{ uid: 'uid-1' }, { uid: 'uid-3' }];
	expect(await download(mailbox)).toMatchObject(others);
	expect(await collect(mailbox.fetchHeaders(await mailbox.search()))).toMatchObject(others);
});

test('refuses what only IMAP can do', async () => {
	const mailbox = await open((await serve()).account());
	for (const call of [
		() => mailbox.search({ status: 'unread' }),
		() => mailbox.search({ withFlags: ['\\Seen'] }),
		() => mailbox.checkAction({ type: 'markRead' }),
		() => mailbox.apply({ type: 'move', folder: 'Done' }, ['uid-1']),
	]) {
		await expect(call()).rejects.toMatchObject({ code: 'NOT_SUPPORTED' });
	}
	expect(await mailbox.search({ status: 'all', from: 'x', withFlags: [] })).toHaveLength(3);
});

test('a lost link is noticed between two calls', async () => {
	const server = await serve();
	const mailbox = await open(server.account());
	server.dropConnections();
	await waitFor(() => !mailbox.usable);
	await expect(mailbox.search()).rejects.toMatchObject({ code: 'CONNECTION_LOST' });
});
