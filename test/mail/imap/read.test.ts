import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import type { SearchQuery } from '../../../nodes/mail/mailbox/mailbox';
import { fetchAll, mail, open, sent, serve, state, uidsOf } from './setup';

describe('fetching', () => {
	test('gives each byte, with one FETCH, and sets no flag', async () => {
		const server = await serve();
		const raws = [0, 1, 300_000].map((size) => randomBytes(size));
		for (const raw of raws) server.addMail(raw);
		const mailbox = await open(server);
		const got = [];
		for await (const { bytes } of mailbox.fetch(await mailbox.describe(['1', '2', '3']))) {
			got.push(bytes.toString('hex'));
		}
		expect(got).toEqual(raws.map((raw) => raw.toString('hex')));
		expect(sent(server, 'UID FETCH').filter((line) => line.includes('BODY'))).toHaveLength(1);
		expect(await uidsOf(mailbox.fetchHeaders(['2']))).toEqual(['2']);
		expect(state(server)).toEqual(['1', '2', '3']);
	});

	test('describes in the order asked, without what is gone or is no UID', async () => {
		const server = await serve(1);
		const date = new Date('2026-03-04T09:30:00Z');
		server.addMail('Subject: x\r\n\r\n', { flags: ['\\Seen'], date });
		expect(await (await open(server)).describe(['2', '7', '1:*', '1'])).toMatchObject([
			{ uid: '2', size: 14, flags: ['\\Seen', '\\Recent'], receivedDate: date },
			{ uid: '1' },
		]);
	});

	test("takes no notice of responses for another client's changes", async () => {
		const server = await serve(2);
		server.faults.command = ({ name }, client) => {
			if (name === 'UID FETCH') client.send('* 1 FETCH (FLAGS ())\r\n* 2 FETCH (UID 9 FLAGS ())');
		};
		const mailbox = await open(server);
		expect(await fetchAll(mailbox)).toEqual(['1', '2']);
		expect(await mailbox.describe(['9'])).toEqual([]);
	});

	test.each(['empty', 'omit', 'refuse', 'standIn', 'unavailable'] as const)(
		'leaves out one mail on %s',
		async (fault) => {
			const server = await serve(9);
			server.faults.fetch = (uid) => (uid === 3 ? fault : undefined);
			const mailbox = await open(server);
			expect((await fetchAll(mailbox)).join('')).toBe('12456789');
			expect(await uidsOf(mailbox.fetchHeaders(['2', '3', '4']))).toEqual(['2', '4']);
		},
	);

	test('times out on a stall in the middle of a mail', async () => {
		const server = await serve(3);
		server.faults.fetch = (uid) => (uid === 2 ? 'stall' : undefined);
		const mailbox = await open(server, { timeoutMs: 500 });
		await expect(fetchAll(mailbox)).rejects.toMatchObject({ code: 'TIMEOUT' });
		expect(mailbox.usable).toBe(false);
	});

	test('fails when the link closes in the middle', async () => {
		const server = await serve(3);
		server.faults.fetch = (uid) => (uid === 2 ? server.dropConnections() : undefined);
		await expect(fetchAll(await open(server))).rejects.toMatchObject({ code: 'CONNECTION_LOST' });
	});

	test('holds the server back for a slow consumer, which is no time-out', async () => {
		const server = await serve(0, { security: 'none' });
		const raw = Buffer.alloc(1024 * 1024, 'x');
		for (let n = 0; n < 60; n++) server.folder().add(raw);
		const mailbox = await open(server, { timeoutMs: 600 });
		let count = 0;
		for await (const { uid } of mailbox.fetch(await mailbox.describe(await mailbox.search()))) {
			count++;
			if (uid !== '1') continue;
			await sleep(1500);
			expect(server.downloads.length).toBeLessThan(40);
		}
		expect(count).toBe(60);
	});

	test('goes on after an iteration that was left early', async () => {
		const mailbox = await open(await serve(50));
		for await (const { uid } of mailbox.fetchHeaders(await mailbox.search()))
			if (uid === '2') break;
		expect(await fetchAll(mailbox)).toHaveLength(50);
	});

	test('keeps command lines short for scattered UIDs', async () => {
		const server = await serve(3000);
		const mailbox = await open(server);
		const odd = (await mailbox.search()).filter((uid) => Number(uid) % 2);
		expect(await uidsOf(mailbox.fetch(await mailbox.describe(odd)))).toEqual(odd);
		await mailbox.apply({ type: 'delete' }, odd);
		expect(server.folder().mails).toHaveLength(1500);
		expect(Math.max(...server.commands.map((line) => line.length))).toBeLessThan(1000);
	});
});

describe('searching', () => {
	test.each<[SearchQuery, string]>([
		[{}, '123'],
		[{ afterUid: 0 }, '123'],
		[{ afterUid: 2 }, '3'],
		[{ afterUid: 3 }, ''],
		[{ afterUid: 1, status: 'unread' }, '3'],
		[{ status: 'read' }, '2'],
		[{ subject: 'voice' }, '2'],
		[{ subject: 'Grüße' }, '3'],
		[{ subject: 'Grüße'.normalize('NFD') }, '3'],
		[{ subject: '請求' }, '123'],
		[{ subject: 'voice"\r\nA LOGOUT' }, ''],
		[{ headers: { 'X-A': 'one', 'X-B': 'two' } }, '2'],
		[{ body: 'of Invoice' }, '2'],
		[{ body: 'Grüße' }, '123'],
		[{ withFlags: ['Read'] }, '2'],
		[{ withoutFlags: ['Unread'] }, '2'],
		[{ afterUid: 1, upToUid: 2 }, '2'],
		[{ withFlags: ['seen', '$A', '$B'] }, '2'],
		[{ withFlags: ['$A'], withoutFlags: ['$B', '\\Draft'] }, '3'],
		[{ status: 'unread', withFlags: ['\\Seen'] }, ''],
		[{ minBytes: mail('Invoice', 'X-A: one\r\nX-B: two\r\n').length }, '2'],
		[{ maxBytes: mail(1).length }, '1'],
		[{ since: new Date('2026-03-05T00:10:00+02:00'), before: new Date('2026-03-04T23:59Z') }, '2'],
	])('%j finds %j', async (query, expected) => {
		const server = await serve(1);
		server.addMail(mail('Invoice', 'X-A: one\r\nX-B: two\r\n'), {
			flags: ['\\Seen', '$A', '$B'],
			date: new Date('2026-03-04T23:30:00Z'),
		});
		server.addMail(mail('Grüße', 'X-A: one\r\n'), { flags: ['$A'] });
		expect((await (await open(server)).search(query)).join('')).toBe(expected);
	});

	test('sees mail that the server has not yet told of', async () => {
		const server = await serve(1);
		const mailbox = await open(server);
		server.addMail(mail(2));
		expect(await mailbox.search({ afterUid: 1 })).toEqual(['2']);
	});

	test('exchanges as little for an empty check of a large folder as of a small one', async () => {
		const dialogues = [];
		for (const count of [100, 100_000]) {
			const server = await serve(count);
			const trace: string[] = [];
			const mailbox = await open(server, { trace: (line) => trace.push(line) });
			trace.length = 0;
			expect(await mailbox.search({ afterUid: count })).toEqual([]);
			dialogues.push(trace.join().replace(/\d+/g, '0'));
		}
		expect(dialogues[1]).toBe(dialogues[0]);
	});

	test('shows recent mail to one connection only', async () => {
		const server = await serve(2);
		expect(await (await open(server)).search({ status: 'recent' })).toEqual(['1', '2']);
		expect(await (await open(server)).search({ status: 'recent' })).toEqual([]);
	});

	test('refuses what the server cannot search for', async () => {
		const mailbox = await open(await serve(1, { capabilities: ['IMAP4rev2'] }));
		for (const query of [{ status: 'recent' }, { gmailSearch: 'is:starred' }] as const) {
			await expect(mailbox.search(query)).rejects.toMatchObject({ code: 'NOT_SUPPORTED' });
		}
	});

	test('throws if the folder can be listed in no way, and never takes it for empty', async () => {
		const server = await serve(1);
		const mailbox = await open(server);
		server.faults.command = ({ name }) => (name.startsWith('UID') ? 'NO [CANNOT] No' : undefined);
		await expect(mailbox.search()).rejects.toMatchObject({
			code: 'COMMAND_REFUSED',
			response: 'NO [CANNOT] No',
		});
		expect(mailbox.usable).toBe(true);
	});
});

describe('folder names', () => {
	const folders = {
		'INBOX.Büro.請求 & Co': {},
		'INBOX.Papierkorb': { attributes: ['\\Trash'] },
		'INBOX.Work': {},
		'INBOX.WORK': {},
		'shared.Sales': {},
	};
	const dotted = () => serve(0, { folders, delimiter: '.', prefix: 'INBOX.' });

	test.each([
		['inbox', 'INBOX'],
		['INBOX.Büro.請求 & Co', 'INBOX.Büro.請求 & Co'],
		['büro/請求 & co'.normalize('NFD'), 'INBOX.Büro.請求 & Co'],
		['Trash', 'INBOX.Papierkorb'],
		['WORK', 'INBOX.WORK'],
		['shared.Sales', 'shared.Sales'],
	])('%s is %s', async (typed, folder) => {
		expect((await open(await dotted(), {}, typed)).place.folder).toBe(folder);
	});

	test.each(['work', 'Missing', '*'])('%s is refused with the choices', async (typed) => {
		await expect(open(await dotted(), {}, typed)).rejects.toMatchObject({
			code: 'FOLDER_NOT_FOUND',
			advice: expect.stringContaining('INBOX.Work'),
		});
	});

	test('a line break is refused', async () => {
		await expect(open(await dotted(), {}, 'a\r\nb DELETE INBOX')).rejects.toMatchObject({
			code: 'INVALID_INPUT',
		});
	});
});
