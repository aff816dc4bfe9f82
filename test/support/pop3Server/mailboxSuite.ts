import { randomBytes } from 'node:crypto';

import type { MailboxAccount } from '../../../nodes/mail/net/account';
import { collect, DELETE, download, mailNumber, open } from './testing';

const latin1 = (text: string) => Buffer.from(text, 'latin1');
const five = [1, 2, 3, 4, 5].map(mailNumber);

/** What holds on every POP3 server. `accountWith` gives a new account that holds these mails. */
export function pop3MailboxSuite(accountWith: (mails: Buffer[]) => Promise<MailboxAccount>) {
	const remaining = async (account: MailboxAccount) =>
		(await download(await open(account))).map(({ text }) => text);

	test('gives each mail byte for byte, with its size', async () => {
		const mails = [
			'Subject: dots\r\n\r\n.\r\n..\r\n.a\r\n...\r\nend\r\n.\r\n',
			'Subject: \xe4\xf6\r\n\r\n\x80\xff\x1b$B\xc3\x28\r\n',
			'Subject: replies\r\n\r\n-ERR no\r\n+OK yes\r\n\r\n\r\n',
			`Subject: long line\r\n\r\n${'x'.repeat(200_000)}\r\n`,
		];
		const mailbox = await open(await accountWith(mails.map(latin1)));
		const entries = await mailbox.describe(await mailbox.search());
		expect(entries.map(({ size }) => size)).toEqual(mails.map(({ length }) => length));
		expect((await collect(mailbox.fetch(entries))).map(({ text }) => text)).toEqual(mails);
	});

	test('gives a 25 MB mail whole', async () => {
		const body = randomBytes(18_500_000).toString('base64').replace(/.{76}/g, '$&\r\n');
		const mail = `Subject: large\r\n\r\n${body}\r\n`;
		const [received] = await remaining(await accountWith([latin1(mail)]));
		expect(received === mail).toBe(true);
	});

	test('has nothing to give from an empty mailbox', async () => {
		expect(await remaining(await accountWith([]))).toEqual([]);
	});

	test('gives headers alone, in the order asked, and leaves out what is gone', async () => {
		const mailbox = await open(await accountWith(five.map(latin1)));
		const uids = await mailbox.search();
		expect(await collect(mailbox.fetchHeaders([uids[3], 'gone\r\nDELE 1', uids[0]]))).toEqual([
			{ uid: uids[3], text: 'Subject: Mail 4\r\n\r\n' },
			{ uid: uids[0], text: 'Subject: Mail 1\r\n\r\n' },
		]);
	});

	test('deletes at close what was noted, and the rest keeps its uids', async () => {
		const account = await accountWith(five.map(latin1));
		const mailbox = await open(account);
		const mails = await download(mailbox);
		await mailbox.apply(DELETE, [mails[0].uid, mails[2].uid, mails[2].uid, 'gone']);
		await mailbox.close();
		expect(mailbox.usable).toBe(false);
		expect(await download(await open(account))).toEqual([mails[1], mails[3], mails[4]]);
	});

	test('empties the mailbox', async () => {
		const account = await accountWith(five.map(latin1));
		const mailbox = await open(account);
		await download(mailbox);
		await mailbox.apply(DELETE, await mailbox.search());
		await mailbox.close();
		expect(await remaining(account)).toEqual([]);
	});

	test('stays usable after breaking out of a download', async () => {
		const account = await accountWith(five.map(latin1));
		const mailbox = await open(account);
		const uids = await mailbox.search();
		for await (const { uid } of mailbox.fetch(await mailbox.describe(uids))) {
			await mailbox.apply(DELETE, [uid]);
			break;
		}
		expect(await download(mailbox, [uids[4]])).toEqual([{ uid: uids[4], text: five[4] }]);
		await mailbox.close();
		expect(await remaining(account)).toEqual(five.slice(1));
	});

	test('can be opened again as soon as it is closed', async () => {
		const account = await accountWith(five.map(latin1));
		for (let round = 0; round < 3; round++) {
			const mailbox = await open(account);
			expect(await download(mailbox)).toHaveLength(5);
			await mailbox.close();
		}
	});
}
