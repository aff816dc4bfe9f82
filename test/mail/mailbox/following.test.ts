import { backOff, withRetries } from '../../../nodes/mail/backOff';
import { AccountSession } from '../../../nodes/mail/mailbox/AccountSession';
import { FolderCursor } from '../../../nodes/mail/mailbox/FolderCursor';
import { Follower } from '../../../nodes/mail/mailbox/Follower';
import type { MailboxAccount } from '../../../nodes/mail/net/account';
import { waitFor } from '../../support/waitFor';
import { mail, sent, serve } from '../imap/setup';

const withPassword = (account: MailboxAccount, password: string) =>
	({ ...account, login: { ...account.login, password } }) as MailboxAccount;

afterEach(() => jest.restoreAllMocks());

test('pauses double up to the longest, and retries end', async () => {
	expect([1, 2, 3, 4, 5000].map((n) => backOff(10, n, 50))).toEqual([10, 20, 40, 50, 50]);
	const work = jest.fn().mockRejectedValue(new Error('Down'));
	await expect(withRetries(work, { times: 2, firstMs: 1 })).rejects.toThrow('Down');
	await expect(withRetries(work, { times: 2, firstMs: 1, mayPass: () => false })).rejects.toThrow();
	expect(work).toHaveBeenCalledTimes(4);
});

describe('a session', () => {
	test('tries a refused password once, and a corrected one at once', async () => {
		const server = await serve(1);
		let account = withPassword(server.account(), 'wrong');
		const session = new AccountSession(async () => account, {});
		for (let item = 0; item < 3; item++) {
			await expect(session.mailbox('INBOX', 'read')).rejects.toMatchObject({
				code: 'LOGIN_REFUSED',
			});
		}
		account = server.account();
		expect((await session.mailbox('INBOX', 'read')).count).toBe(1);
		expect(sent(server, 'LOGIN')).toHaveLength(2);
		await session.close();
	});

	test('never takes its UIDs to another mailbox', async () => {
		const [first, second] = [await serve(1), await serve(1)];
		let account = first.account();
		const session = new AccountSession(async () => account, {});
		await session.mailbox('INBOX', 'write');
		await session.close();
		account = second.account();
		await expect(session.mailbox('INBOX', 'write')).rejects.toMatchObject({ code: 'CANCELLED' });
		expect([session.isOutdated, second.connections]).toEqual([true, 0]);
	});

	test.each([false, true])(
		'connects anew after a break, if dedicated (%s) only when told',
		async (dedicated) => {
			const server = await serve(1);
			const session = new AccountSession(server.account(), {}, { dedicated });
			const before = await session.mailbox('INBOX', 'read');
			server.dropConnections();
			await waitFor(() => !before.usable);
			expect((await session.mailbox('INBOX', 'read')).usable).toBe(!dedicated);
			if (dedicated) session.abort();
			expect(await (await session.mailbox('INBOX', 'read')).search()).toEqual(['1']);
			expect(server.connections).toBe(2);
			await session.close();
		},
	);
});

describe('a cursor', () => {
	async function reader(start = {}) {
		const server = await serve(3);
		const session = new AccountSession(server.account(), {});
		const cursor = new FolderCursor(start);
		const read = async (withheld: string[] = [], options = {}) => {
			let given!: string[];
			const mailbox = await session.mailbox('INBOX', 'read');
			await cursor.read(mailbox, async (uids) => ((given = uids), withheld), options);
			return given;
		};
		return { server, read };
	}

	test('goes on past a withheld email, and asks for it after a pause or at the last look', async () => {
		const { server, read } = await reader({ afterUid: 1 });
		const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now());
		expect(await read(['2'])).toEqual(['2', '3']);
		server.addMail(mail(4));
		expect(await read()).toEqual(['4']);
		now.mockReturnValue(Date.now() + 1000);
		expect(await read(['2'])).toEqual(['2']);
		expect(await read([], { isLast: true })).toEqual(['2']);
		expect(await read([], { isLast: true })).toEqual([]);
	});

	test('gives an email that comes to match later', async () => {
		const { server, read } = await reader();
		const options = { query: { status: 'read' } };
		expect(await read([], options)).toEqual([]);
		server.folder('INBOX').mails[0].flags.add('\\Seen');
		expect([await read([], options), await read([], options)]).toEqual([['1'], []]);
	});

	test('starts afresh in a renumbered folder', async () => {
		const { read } = await reader({ uidValidity: 'former', afterUid: 9 });
		expect(await read()).toEqual(['1', '2', '3']);
	});
});

test("a follower's pause ends when the credential is corrected, and it then hears of email", async () => {
	const server = await serve(0);
	let account = withPassword(server.account(), 'wrong');
	const session = new AccountSession(async () => account, {}, { dedicated: true });
	const follower = new Follower(session);
	const failures: string[] = [];
	let uids: string[] = [];
	const following = follower.follow({
		async step() {
			uids = await (await session.mailbox('INBOX', 'read')).search();
			await follower.rest(Infinity, 'INBOX');
		},
		onFailure: ({ code }) => (failures.push(code), 3_600_000),
	});
	await waitFor(() => failures.length > 0);
	account = server.account();
	await waitFor(() => server.commands.includes('IDLE'));
	server.addMail(mail(1));
	await waitFor(() => uids.length > 0);
	follower.stop();
	await following;
	await session.close();
	expect([failures, server.connections]).toEqual([['LOGIN_REFUSED'], 2]);
});
