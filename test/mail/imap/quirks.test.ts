import { connectImap } from '../../../nodes/mail/imap/connectImap';
import { resolveFlags } from '../../../nodes/mail/imap/flags';
import type { ImapMailbox } from '../../../nodes/mail/imap/ImapMailbox';
import { findSpecialFolder } from '../../../nodes/mail/imap/list';
import { searchByMessageIds } from '../../../nodes/mail/imap/searchMails';
import { storeLabels } from '../../../nodes/mail/imap/store';
import { downloadBatch, WITHHELD } from '../../../nodes/mail/mailbox/download';
import type { Mailbox } from '../../../nodes/mail/mailbox/mailbox';
import { openMailbox } from '../../support/openMailbox';
import { searchEach, searchPages } from '../../../nodes/mail/mailbox/select';
import { exchangeStandIn, providers } from '../../support/imapServer';
import { serve as servePop3 } from '../../support/pop3Server/testing';
import { fetchAll, mail, open, sent, serve, state } from './setup';

const sessionOf = (mailbox: Mailbox) => (mailbox as ImapMailbox).session;

async function download(mailbox: Mailbox) {
	const entries = await mailbox.describe(await mailbox.search());
	const mails = await downloadBatch(mailbox, entries, { maxBytes: Infinity });
	return mails.map(({ incomplete }) => incomplete ?? 'whole');
}

describe('a server that ignores search keys', () => {
	test('gives only the UIDs within the bounds', async () => {
		const mailbox = await open(await serve(5, providers.qq));
		expect(await mailbox.search({ afterUid: 2, upToUid: 4 })).toEqual(['3', '4']);
	});

	test('has one email deleted, and no other marked as deleted', async () => {
		const server = await serve(3, providers.qq);
		server.addMail(mail(4), { flags: ['\\Deleted'] });
		await (await open(server)).apply({ type: 'delete' }, ['2']);
		expect(state(server)).toEqual(['1', '3', '4 \\Deleted']);
	});
});

test.each(['NO [CANNOT] No', 'BAD Unknown command', 'NO [UNAVAILABLE] UID SEARCH Server error'])(
	'a server that answers SEARCH with %s still gives its email',
	async (reply) => {
		const server = await serve(3);
		server.addMail(mail(4, 'Message-ID: <four@example.com>\r\n'));
		server.faults.command = ({ name }) => (name === 'UID SEARCH' ? reply : undefined);
		const mailbox = await open(server);
		expect(await fetchAll(mailbox)).toEqual(['1', '2', '3', '4']);
		expect(await mailbox.search({ status: 'unread', afterUid: 2 })).toEqual(['3', '4']);
		expect(await mailbox.search({ afterUid: 4 })).toEqual([]);
		expect(
			await searchByMessageIds(sessionOf(mailbox), ['Message-ID'], ['<four@example.com>']),
		).toContain('4');
	},
);

test("a refusal of Gmail's own syntax is an error, as nobody else can evaluate it", async () => {
	const server = await serve(1, providers.gmail);
	server.faults.command = ({ line }) => (line.includes('X-GM-RAW') ? 'BAD No' : undefined);
	await expect(
		(await open(server)).search({ gmailSearch: 'x', withFlags: ['a', 'b'] }),
	).rejects.toMatchObject({ code: 'COMMAND_REFUSED' });
});

test.each([
	['=?ks_c_5601-1987?B?SW52b2ljZSA3?='],
	['=?utf-8?Q?Inv?=\r\n =?utf-8?Q?oice_7?='],
	['Ｉｎｖｏｉｃｅ　７'],
	['Invoice\r\n\t7'],
])('the subject %j is found, whatever the server makes of it', async (subject) => {
	const server = await serve(2, { failsToFind: /SUBJECT/ });
	server.addMail(mail(subject));
	expect(await (await open(server)).search({ subject: 'invoice 7' })).toEqual(['3']);
});

test('a subject in an undeclared encoding stays a candidate', async () => {
	const server = await serve(1);
	server.addMail(Buffer.from('Subject: \x82\x56\r\n\r\n', 'latin1'));
	expect(await (await open(server)).search({ subject: '7' })).toEqual(['2']);
});

test('an address is found however its domain is spelled', async () => {
	const server = await serve(1);
	server.addMail('From: anna@xn--bcher-kva.test\r\n\r\n');
	server.addMail('From: anna@bücher.test\r\n\r\n');
	const mailbox = await open(server);
	for (const from of ['anna@bücher.test', 'anna@xn--bcher-kva.test']) {
		expect(await mailbox.search({ from })).toEqual(['2', '3']);
	}
});

test('Exchange is asked for no word outside ASCII', async () => {
	const server = await serve(0, providers.exchange);
	server.addMail(mail('Grüße Anna'));
	const mailbox = await open(server);
	expect(await mailbox.search({ body: 'Grüße' })).toEqual(['1']);
	expect(await mailbox.search({ body: 'Grüße Anna' })).toEqual(['1']);
	expect(sent(server, 'UID SEARCH')).toEqual(['UID SEARCH ALL', 'UID SEARCH BODY Anna']);
});

test.each(['yahoo', 'exchange'] as const)('%s: a reply is found by References', async (name) => {
	const server = await serve(2, providers[name]);
	server.addMail(mail(3, 'References: <root@example.com>\r\n <gone@example.com>\r\n'));
	const session = sessionOf(await open(server));
	const headers = ['Message-ID', 'References', 'In-Reply-To'];
	expect(await searchByMessageIds(session, headers, ['<root@example.com>'])).toEqual(['3']);
});

describe('a stand-in', () => {
	test('counts as withheld over IMAP', async () => {
		const server = await serve(3, providers.exchange);
		server.faults.fetch = (uid) => (uid === 2 ? 'standIn' : undefined);
		expect(await download(await open(server))).toEqual(['whole', WITHHELD, 'whole']);
	});

	test("does not lend its subject to a filter in the email's place", async () => {
		const server = await serve(3, providers.exchange);
		server.faults.fetch = (uid) => (uid === 2 ? 'standIn' : undefined);
		expect(await (await open(server)).search({ subject: '1' })).toEqual(['1', '2']);
	});

	test('is not what a person wrote, though a Sent copy has no Received header', async () => {
		const server = await serve();
		server.addMail(mail('Retrieval using the IMAP4 protocol failed, what now?'));
		expect(await download(await open(server))).toEqual(['whole']);
	});

	test('counts as withheld over POP3, unless somebody sent it', async () => {
		const server = await servePop3({}, 0);
		server.add(exchangeStandIn('POP3', 1));
		server.add(
			'From: Mail Delivery Subsystem <postmaster>\nSubject: Cannot display Unicode content\n\nx\n',
		);
		server.add(`Received: from elsewhere\n${exchangeStandIn('POP3', 1)}`);
		const mailbox = await openMailbox(server.account(), 'INBOX', {});
		expect(await download(mailbox)).toEqual([WITHHELD, WITHHELD, 'whole']);
		await mailbox.close();
	});
});

describe('Yahoo', () => {
	test('shows all of a large folder, and changes it', async () => {
		const server = await serve(30, { ...providers.yahoo, partialView: 10 });
		const mailbox = await open(server);
		expect(await fetchAll(mailbox)).toHaveLength(30);
		await mailbox.apply({ type: 'delete' }, ['1']);
		await mailbox.apply({ type: 'move', folder: 'Trash' }, ['2']);
		expect([mailbox.count, state(server)[0]]).toEqual([28, '3']);
	});

	test('an email of which it tells only the flags is withheld, not gone', async () => {
		const server = await serve(3, providers.yahoo);
		server.faults.command = ({ line }) =>
			/^UID FETCH (1:3|1:2|2:3|2) .*SIZE/.test(line) ? 'NO [UNAVAILABLE] Server error' : undefined;
		expect(await download(await open(server))).toEqual(['whole', WITHHELD, 'whole']);
	});

	test('an outage is not taken for 500 damaged emails', async () => {
		const server = await serve(500, providers.yahoo);
		server.faults.fetch = () => 'unavailable';
		await expect(download(await open(server))).rejects.toMatchObject({
			code: 'SERVER_UNAVAILABLE',
		});
		expect(sent(server, 'UID FETCH').length).toBeLessThan(70);
	});
});

describe("Gmail's bandwidth block", () => {
	const BLOCK = 'Account exceeded command or bandwidth limits. (Failure)';

	test.each([
		['LOGIN', `NO [ALERT] ${BLOCK}`],
		['LOGIN', 'BYE'],
		['SELECT', `NO [OVERQUOTA] ${BLOCK}`],
		['UID SEARCH', `NO [OVERQUOTA] ${BLOCK}`],
		['UID FETCH', `NO [OVERQUOTA] ${BLOCK}`],
		['UID FETCH', 'BYE'],
	])('at %s as %s ends the work at once', async (at, reply) => {
		const server = await serve(100, providers.gmail);
		server.faults.command = ({ name }, client) => {
			if (name !== at) return undefined;
			if (reply === 'BYE') client.bye(`[OVERQUOTA] ${BLOCK}`);
			return reply === 'BYE' ? 'silence' : reply;
		};
		await expect(open(server).then(download)).rejects.toMatchObject({ code: 'BANDWIDTH_EXCEEDED' });
		expect(sent(server, at)).toHaveLength(1);
	});

	test.each(['SASL', 'RETR'])('is known over POP3 at %s', async (at) => {
		const reply = `-ERR [AUTH] ${BLOCK}`;
		const server = await servePop3({ gmail: true, fault: ({ verb }) => verb === at && { reply } });
		await expect(openMailbox(server.account(), 'INBOX', {}).then(download)).rejects.toMatchObject({
			code: 'BANDWIDTH_EXCEEDED',
		});
	});
});

test("Gmail's labels are listed and stored, and other servers have none", async () => {
	const server = await serve(1, providers.gmail);
	const mailbox = await open(server);
	await storeLabels(sessionOf(mailbox), ['1'], 'add', ['Büro/To do', 'starred', 'Old']);
	await storeLabels(sessionOf(mailbox), ['1'], 'remove', ['Old']);
	expect([...server.folder().mails[0].labels]).toEqual(['B&APw-ro/To do', '\\Starred']);
	expect(await mailbox.describe(['1'])).toMatchObject([{ labels: ['Büro/To do', '\\Starred'] }]);

	const other = await open(await serve(1));
	expect((await other.describe(['1']))[0]).not.toHaveProperty('labels');
	await expect(storeLabels(sessionOf(other), ['1'], 'add', ['x'])).rejects.toMatchObject({
		code: 'NOT_SUPPORTED',
	});
});

test('an empty folder on Proton Bridge is empty', async () => {
	const server = await serve(0, providers.protonBridge);
	const mailbox = await open(server);
	expect(await mailbox.search({ afterUid: 7, status: 'unread' })).toEqual([]);
	server.folder().uidNext = 8;
	server.addMail(mail(8));
	expect(await mailbox.search({ afterUid: 7 })).toEqual(['8']);
});

test('a marked folder wins over one with the usual name', async () => {
	const folders = { Trash: {}, Sent: {}, Korb: { attributes: ['\\trash'] } };
	const server = await serve(0, { ...providers.exchange, folders });
	const found = await connectImap(server.account(), {}).then(async (session) => {
		const paths = [
			await findSpecialFolder(session, 'trash'),
			await findSpecialFolder(session, 'sent'),
		];
		await session.close();
		return paths;
	});
	expect(found).toEqual(['Korb', 'Sent']);
});

test.each([
	['POP3', '+OK ready'],
	['SMTP', '220 mail.example.com ESMTP'],
])('an IMAP credential on a %s port says so, and sends nothing', async (protocol, reply) => {
	const server = await servePop3({ fault: ({ verb }) => verb === 'GREETING' && { reply } });
	await expect(
		openMailbox({ ...server.account(), protocol: 'imap' }, 'INBOX', {}),
	).rejects.toMatchObject({ code: 'INVALID_SETTING', message: expect.stringContaining(protocol) });
	expect(server.commands).toEqual([]);
});

test.each([
	[['Read'], [], { present: ['\\Seen'], absent: [] }],
	[[' unread', 'flagged'], [], { present: ['\\Flagged'], absent: ['\\Seen'] }],
	[['seen'], ['\\UNREAD', '$A', '$a'], { present: ['\\Seen'], absent: ['$A'] }],
])('with %j and without %j is %j', (withFlags, withoutFlags, expected) => {
	expect(resolveFlags(withFlags, withoutFlags)).toEqual(expected);
});

test('flags that contradict each other are refused', () => {
	expect(() => resolveFlags(['Read', 'Unread'])).toThrow('both have and lack \\Seen');
});

describe('large searches', () => {
	test.each([true, false])('pages hold each email once (newest first: %s)', async (newestFirst) => {
		const server = await serve(20_000);
		server.folder().remove(server.folder().mails.filter(({ uid }) => uid % 10 === 0));
		const mailbox = await open(server);
		server.addMail(mail('late'));
		const pages = [];
		for await (const page of searchPages(mailbox, {}, newestFirst)) pages.push(page);
		const all = server.folder().mails.map(({ uid }) => String(uid));
		expect(pages.flat()).toEqual(newestFirst ? all.reverse() : all);
		expect(pages[0].length).toBeLessThan(1100);
	});

	test('200 subjects take one listing and one FETCH', async () => {
		const server = await serve();
		const subjects = Array.from({ length: 200 }, (_, n) => `Order ${n}.`);
		const uids = subjects.map((subject) => [server.addMail(mail(subject))]);
		const mailbox = await open(server);
		const queries = subjects.map((subject) => ({ subject }));
		expect(await searchEach(mailbox, queries)).toEqual(uids);
		expect(sent(server, 'UID')).toHaveLength(2);
	});

	test('new email that the server has told of is listed and described without a check of the folder', async () => {
		const server = await serve(1);
		const mailbox = await open(server);
		await mailbox.search({ afterUid: 1 });
		const waiting = mailbox.waitForMail(20_000);
		server.addMail(mail(2));
		await waiting;
		server.commands.length = 0;
		const entries = await mailbox.describe(await mailbox.search({ afterUid: 1 }));
		expect(entries).toMatchObject([{ uid: '2', size: mail(2).length }]);
		expect(server.commands).toEqual([
			'NOOP',
			'UID SEARCH UID 2:*',
			expect.stringContaining('UID FETCH 2 '),
		]);
	});
});
