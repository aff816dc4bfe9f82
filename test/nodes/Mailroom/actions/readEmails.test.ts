import { providers } from '../../../support/imapServer';
import { sampleMail } from '../../../support/sampleMail';
import { act, failure, node, path, received, sent, serve, state } from './setup';

const subjects = (items: Array<{ subject: string }>) => items.map(({ subject }) => subject);

describe('Get', () => {
	test('gives the item of Get Many, in the order of the input, and downloads each once', async () => {
		const server = await serve(3);
		const [first, , third] = await received(server);
		server.downloads.length = 0;
		const output = await node(server, { operation: 'get' }, [third, first, { uid: 3 }]).run();
		expect(output).toMatchObject(
			[third, first, third].map((json, item) => ({ json, pairedItem: { item } })),
		);
		expect(server.downloads).toEqual([1, 3]);
	});

	test('finds by Message-ID, gives the original, and leaves the email recent', async () => {
		const server = await serve();
		const raws = ['xa1', 'a1'].map((subject) => sampleMail(subject));
		for (const raw of raws) server.addMail(raw);
		const parameters = { operation: 'get', findBy: 'messageId', options: { includeRaw: true } };
		const items = [{ messageId: ' a1@example.com' }, { messageId: '<1@example.com>' }];
		expect(await node(server, parameters, items, { continueOnFail: true }).run()).toMatchObject([
			{ json: { uid: '2' }, binary: { raw: { data: raws[1].toString('base64') } } },
			{ json: { details: { code: 'EMAIL_NOT_FOUND' } } },
		]);
		expect(server.folder().mails.every(({ recent }) => recent)).toBe(true);
	});

	test('looks for many Message-IDs in few, short commands', async () => {
		const server = await serve();
		const names = Array.from({ length: 60 }, (_, index) => `m${index}`);
		for (const name of names) server.addMail(sampleMail(name));
		const items = names.map((name) => ({ messageId: `<${name}@example.com>` }));
		expect(subjects(await act(server, { operation: 'get', findBy: 'messageId' }, items))).toEqual(
			names,
		);
		expect(server.commands.length).toBeLessThan(16);
		expect(server.commands.every((line) => line.length < 1000)).toBe(true);
	});

	test('follows On Unreadable Email for each item', async () => {
		const server = await serve(1);
		server.addMail(sampleMail('large', { text: 'x '.repeat(900) }));
		const get = (onUnreadable: string) => ({
			operation: 'get',
			options: { maxMessageKb: 1, onUnreadable },
		});
		const items = [{ uid: 1 }, { uid: 2 }];
		expect(await act(server, get('flag'), items)).toMatchObject([
			{ unreadable: '' },
			{ subject: 'large', unreadable: expect.stringContaining('Max Email Size') },
		]);
		await expect(act(server, get('stop'), items)).rejects.toMatchObject(
			failure('EMAIL_UNREADABLE', 1),
		);
	});
});

describe('Get Thread', () => {
	const letter = (subject: string, day: number, headers = {}) =>
		sampleMail(subject, { headers: { Date: `${day} Mar 2026 09:00:00 +0000`, ...headers } });

	async function conversation() {
		const server = await serve(0, { folders: { Sent: {}, Archive: {}, Project: {} } });
		const answer = letter('answer', 2, { 'In-Reply-To': '<question@example.com>' });
		server.addMail(letter('thanks', 3, { 'In-Reply-To': '<answer@example.com>' }));
		server.addMail(letter('alone', 1, { 'Message-ID': null }));
		server.addMail(letter('bye', 4, { References: '<lost@example.com> <thanks@example.com>' }));
		server.addMail(answer, { folder: 'Sent' });
		for (const raw of [answer, letter('question', 1)]) server.addMail(raw, { folder: 'Archive' });
		server.addMail(letter('aside', 5, { References: '<lost@example.com>' }), { folder: 'Project' });
		return server;
	}

	test('follows the links across folders from any email, and gives each once', async () => {
		const server = await conversation();
		const items = [{ uid: 3 }, { uid: 2 }, { uid: 2, folder: 'Archive' }];
		const output = await node(server, { operation: 'getThread' }, items).run();
		const of = (item: number) =>
			output
				.filter(({ pairedItem }) => (pairedItem as any).item === item)
				.map(({ json }) => `${json.subject} ${json.folder}`);
		expect(of(0)).toEqual(['question Archive', 'answer Sent', 'thanks INBOX', 'bye INBOX']);
		expect(of(1)).toEqual(['alone INBOX']);
		expect(of(2)).toHaveLength(4);
		expect(server.connections).toBe(1);
	});

	// Yahoo cannot search References, which is fetched instead.
	test.each([
		[30, {}],
		[40, providers.yahoo],
	])('asks for 100 threads in under %i round trips', async (most, options) => {
		const server = await serve(0, { ...options, folders: { Sent: {} } });
		const names = Array.from({ length: 100 }, (_, n) => `question${n}`);
		for (const name of names) {
			server.addMail(letter(name, 1));
			const headers = { 'In-Reply-To': `<${name}@example.com>` };
			server.addMail(letter(`re-${name}`, 2, headers), { folder: 'Sent' });
		}
		server.faults.holdReplies = 'lastFirst';
		const items = names.map((_, n) => ({ uid: n + 1 }));
		expect(subjects(await act(server, { operation: 'getThread' }, items))).toEqual(
			names.flatMap((name) => [name, `re-${name}`]),
		);
		expect(sent(server, 'UID SEARCH').length).toBeGreaterThan(50);
		expect(server.roundTrips).toBeLessThan(most);
	});

	test.each([
		['cannot search References', providers.yahoo],
		['ignores search keys', providers.qq],
		['refuses to search', {}],
	])('is whole on a server that %s', async (fault, options) => {
		const server = await serve(0, options);
		server.addMail(letter('question', 1));
		server.addMail(letter('other', 2));
		server.addMail(
			letter('answer', 3, { References: '<question@example.com> <lost@example.com>' }),
		);
		if (fault === 'refuses to search') {
			server.faults.command = ({ name }) => (name === 'UID SEARCH' ? 'BAD Unknown' : undefined);
		}
		const parameters = {
			operation: 'getThread',
			findBy: 'messageId',
			messageId: 'question@example.com',
		};
		expect(subjects(await act(server, parameters))).toEqual(['question', 'answer']);
	});

	test('looks in the folders that are named', async () => {
		const parameters = { operation: 'getThread', uid: '1', options: { otherFolders: 'project' } };
		expect(subjects(await act(await conversation(), parameters))).toEqual([
			'thanks',
			'bye',
			'aside',
		]);
	});

	test("takes Gmail's own conversation", async () => {
		const server = await serve(0, providers.gmail);
		const inThread = (subject: string, day: number, id: string) =>
			letter(subject, day, { 'X-GM-THRID': id });
		server.addMail(inThread('second', 2, '1001'));
		for (const raw of [
			inThread('first', 1, '1001'),
			inThread('second', 2, '1001'),
			inThread('other', 3, '1002'),
		]) {
			server.addMail(raw, { folder: '[Gmail]/Alle Nachrichten' });
		}
		expect(await act(server, { operation: 'getThread', uid: '1' })).toMatchObject([
			{ subject: 'first' },
			{ subject: 'second', folder: 'INBOX' },
		]);
	});
});

describe('Append', () => {
	const file = (bytes: Buffer | string) => ({
		json: {},
		binary: { data: { data: Buffer.from(bytes).toString('base64'), mimeType: 'message/rfc822' } },
	});

	test('stores files byte for byte, with flags and date', async () => {
		const server = await serve(0, providers.gmail);
		const raw = Buffer.from('Subject: caf\xe9\r\n\r\nbare\nline\r\n', 'latin1');
		const options = { flags: 'draft, $Mine', receivedDate: '2026-03-04 09:30' };
		const items = [
			file(raw),
			file('From a@example.com Wed Mar  4 09:30:00 2026\nSubject: x\n\nText\n'),
		];
		const parameters = { operation: 'append', folder: path('Drafts'), options };
		const folder = '[Gmail]/Entwürfe';
		expect(await act(server, parameters, [], { items })).toMatchObject([
			{ folder, uid: '1' },
			{ folder, uid: '2' },
		]);
		expect(server.folder(folder).mails).toMatchObject([
			{ raw, date: new Date('2026-03-04T09:30:00Z') },
			{ raw: Buffer.from('Subject: x\r\n\r\nText\r\n') },
		]);
		expect(state(server, folder)[0]).toBe('1 \\Draft $Mine');
		expect(sent(server, 'LIST').length).toBeLessThan(3);
	});

	test.each([
		[{ source: 'text', eml: 'Subject: x\r\nTo: a@example.com\n\nText' }, ''],
		[{}, '\ufeffSubject: x\rTo: a@example.com\r\rText\r'],
	])('mends the line ends of %j %j', async (parameters, content) => {
		const server = await serve();
		await act(server, { operation: 'append', ...parameters }, [], { items: [file(content)] });
		const [{ raw }] = server.folder().mails;
		expect(String(raw)).toBe('Subject: x\r\nTo: a@example.com\r\n\r\nText\r\n');
	});

	test('takes text, refuses what is no email, and repeats nothing in a retry', async () => {
		const server = await serve();
		const texts = ['Subject: Hi\n\nText', '{"subject": "Hi"}'];
		const parameters = (index: number) => ({
			operation: 'append',
			source: 'text',
			eml: texts[index],
		});
		const { run } = node(server, parameters, [{}, {}]);
		await expect(run()).rejects.toMatchObject(failure('INVALID_INPUT', 1));
		texts[1] = 'Subject: Again\n\nText';
		expect(await run()).toHaveLength(2);
		expect(subjects(await received(server))).toEqual(['Hi', 'Again']);
	});
});
