import { openMailbox } from '../../support/openMailbox';
import type { Login } from '../../../nodes/mail/net/account';
import { AccountSession } from '../../../nodes/mail/mailbox/AccountSession';
import { FolderWriter } from '../../../nodes/mail/send/FolderWriter';
import { providers } from '../../support/imapServer';
import { waitFor } from '../../support/waitFor';
import { fetchAll, mail, open, sent, serve, state } from './setup';

const NOT_CONNECTED = 'BAD User is authenticated but not connected.';

function numberedTokens(): Login {
	let count = 0;
	return {
		type: 'oAuth2',
		user: 'user@example.com',
		getAccessToken: async () => `token${++count}`,
	};
}

describe.each([
	['gmail', '[Gmail]/Gesendet', '[Gmail]/Entwürfe', '[Gmail]/Papierkorb'],
	['exchange', 'Sent Items', 'Drafts', 'Deleted Items'],
	['yahoo', 'Sent', 'Draft', 'Trash'],
	['icloud', 'Sent Messages', 'Drafts', 'Deleted Messages'],
] as const)('%s', (name, sentFolder, drafts, trash) => {
	test('a search for part of a word misses nothing', async () => {
		const server = await serve(0, providers[name]);
		server.addMail(mail('Invoice 1042', 'To: billing@example.com\r\nX-Ref: AB1042\r\n'));
		const query = { subject: 'voice', from: 'xampl', to: 'bill', headers: { 'X-Ref': '1042' } };
		expect(await (await open(server)).search(query)).toEqual(['1']);
	});

	test('Sent, Drafts and Trash are found by their use', async () => {
		const server = await serve(1, providers[name]);
		for (const use of ['sent', 'drafts'] as const) {
			const writer = new FolderWriter(new AccountSession(server.account(), {}), use);
			await writer.append(Buffer.from(mail(use)));
			await writer.close();
		}
		await (await open(server)).apply({ type: 'move', folder: 'Trash' }, ['1']);
		expect([sentFolder, drafts, trash, 'INBOX'].map((folder) => state(server, folder))).toEqual([
			['1 \\Seen'],
			['1 \\Seen \\Draft'],
			['1'],
			[],
		]);
	});
});

describe('Gmail', () => {
	test('has no recent mail, and takes its own search syntax', async () => {
		const server = await serve(2, providers.gmail);
		const mailbox = await open(server);
		await expect(mailbox.search({ status: 'recent' })).rejects.toMatchObject({
			code: 'NOT_SUPPORTED',
		});
		expect(await mailbox.search({ gmailSearch: 'subject:2' })).toEqual(['2']);
		expect(sent(server, 'UID SEARCH')).toEqual(['UID SEARCH X-GM-RAW subject:2']);
	});

	test("a bad token's challenge gets an empty line, and then the refusal", async () => {
		const server = await serve(0, { ...providers.gmail, checkToken: () => false });
		await expect(
			openMailbox(server.account({ login: numberedTokens() }), 'INBOX', {}),
		).rejects.toMatchObject({
			code: 'LOGIN_REFUSED',
			response: providers.gmail.loginRefusal,
		});
	});
});

describe('Exchange', () => {
	test.each(['IDLE', 'UID FETCH'])('ends %s when the token expires', async (expiresIn) => {
		const tokens: string[] = [];
		const server = await serve(1, {
			...providers.exchange,
			checkToken: (one) => !!tokens.push(one),
		});
		server.faults.command = ({ name }, client) => {
			if (name !== expiresIn) return undefined;
			client.bye('Session invalidated - AccessTokenExpired');
			return 'silence';
		};
		const account = server.account({ login: numberedTokens() });
		const mailbox = await openMailbox(account, 'INBOX', {});
		await expect(fetchAll(mailbox).then(() => mailbox.waitForMail(60_000))).rejects.toMatchObject({
			code: 'CONNECTION_LOST',
			response: expect.stringContaining('AccessTokenExpired'),
		});
		await (await openMailbox(account, 'INBOX', {})).close();
		expect(tokens).toEqual(['token1', 'token2']);
	});

	test.each(['NAMESPACE', 'SELECT'])('"not connected" at %s is tried again', async (failsAt) => {
		const server = await serve(1, providers.exchange);
		server.faults.command = ({ name }) =>
			name === failsAt && server.connections < 3 ? NOT_CONNECTED : undefined;
		expect(await fetchAll(await open(server))).toEqual(['1']);
		await waitFor(() => server.clients.size === 1);
	});

	test('"not connected" that lasts names its causes', async () => {
		const server = await serve(0, providers.exchange);
		server.faults.command = ({ name }) => (name === 'NAMESPACE' ? NOT_CONNECTED : undefined);
		await expect(open(server)).rejects.toMatchObject({
			code: 'LOGIN_REFUSED',
			advice: expect.stringContaining('IMAP or POP3 is on'),
		});
		expect(server.connections).toBe(3);
	});
});

describe('Yahoo', () => {
	test('every command stays within MESSAGELIMIT, and no mail is passed over', async () => {
		const server = await serve(2500, providers.yahoo);
		const mailbox = await open(server);
		const all = await mailbox.search();
		expect(all).toEqual(Array.from({ length: 2500 }, (_, index) => String(index + 1)));
		expect(await mailbox.search({ afterUid: 100, status: 'unread' })).toEqual(all.slice(100));
		expect(await fetchAll(mailbox)).toEqual(all);
		await mailbox.apply({ type: 'markRead' }, all);
		await mailbox.apply({ type: 'move', folder: 'Trash' }, all.slice(0, 1200));
		await mailbox.apply({ type: 'delete' }, all.slice(1200, -1));
		expect(state(server)).toEqual(['2500 \\Seen']);
		expect(state(server, 'Trash')).toHaveLength(1200);
	});

	test('is polled, as it has no IDLE', async () => {
		const server = await serve(0, providers.yahoo);
		const mailbox = await open(server);
		expect(mailbox.traits.notifies).toBe(false);
		server.addMail(mail(1));
		await mailbox.waitForMail(10);
		expect(await mailbox.search()).toEqual(['1']);
		expect(sent(server, 'IDLE')).toEqual([]);
	});
});
