import type { FakeHostOptions } from '../../../support/fakeHost';
import { breakLinkAfter, type ImapServer, providers } from '../../../support/imapServer';
import { failure, mail, node, path, serve, without } from './setup';

const numbered = (count: number, bytes = 0) =>
	Array.from({ length: count }, (_, n) => mail(n) + `${'x'.repeat(62)}\r\n`.repeat(bytes / 64));
const stored = (server: ImapServer, folder?: string) =>
	server.folder(folder).mails.map(({ raw }) => String(raw));
const uids = (count: number, first = 1) =>
	Array.from({ length: count }, (_, n) => String(first + n));

function appending(
	server: ImapServer,
	mails: string[],
	options: FakeHostOptions = {},
	folderOf = (_index: number) => 'INBOX',
) {
	server.faults.holdReplies ??= 'inOrder';
	const items = mails.map((text) => ({
		json: {},
		binary: { data: { data: btoa(text), mimeType: 'message/rfc822' } },
	}));
	const parameters = (index: number) => ({ operation: 'append', folder: path(folderOf(index)) });
	const { run } = node(server, parameters, [], { items, ...options });
	return async () => (await run()).map(({ json }) => (json.details as any)?.code ?? json.uid);
}

const literalMinus = { capabilities: [...without('LITERAL+').capabilities, 'LITERAL-'] };
/** LOGIN, ID, NAMESPACE and STATUS, and the greeting. */
const OPENING = 5;

test.each([
	['LITERAL+', {}, 64_000, 2],
	['LITERAL- and small emails', literalMinus, 0, 2],
	['LITERAL- and larger emails', literalMinus, 8192, 52],
	['neither', providers.icloud, 0, 52],
])('with %s, 50 emails keep their order and UIDs', async (_name, options, bytes, roundTrips) => {
	for (const order of ['inOrder', 'lastFirst'] as const) {
		const server = await serve(0, options);
		server.faults.holdReplies = order;
		const mails = numbered(50, bytes);
		expect(await appending(server, mails)()).toEqual(uids(50));
		expect(stored(server)).toEqual(mails);
		expect([server.connections, server.roundTrips]).toEqual([1, OPENING + roundTrips]);
	}
});

test('a large email waits for the go-ahead, between others that do not', async () => {
	const server = await serve();
	const mails = [mail('a'), ...numbered(1, 2 ** 21), mail('b')];
	expect(await appending(server, mails)()).toEqual(uids(3));
	expect(stored(server)).toEqual(mails);
	const appends = server.commands.filter((line) => line.startsWith('APPEND'));
	expect(appends.map((line) => line.endsWith('+}'))).toEqual([true, false, true]);
});

test('each folder keeps the order of its items, however it is typed', async () => {
	const server = await serve(0, { folders: { Work: {} } });
	const mails = numbered(5);
	const folders = ['Work', 'INBOX', 'work', 'Missing', 'Work'];
	const run = appending(server, mails, { continueOnFail: true }, (index) => folders[index]);
	expect(await run()).toEqual(['1', '1', '2', '3', 'FOLDER_NOT_FOUND']);
	expect(stored(server, 'Work')).toEqual([mails[0], mails[2], mails[4]]);
});

test("a refusal is one item's, and a retry adds only that email", async () => {
	const server = await serve();
	const mails = numbered(30);
	server.faults.command = ({ args }) =>
		String(args.at(-1)) === mails[2] ? 'NO [OVERQUOTA] Full' : undefined;
	const run = appending(server, mails);
	await expect(run()).rejects.toMatchObject(failure('COMMAND_REFUSED', 2));
	expect(stored(server)).toHaveLength(24);
	server.faults.command = undefined;
	expect(await run()).toEqual(['1', '2', '25', ...uids(22, 3), ...uids(5, 26)]);
	expect(stored(server).sort()).toEqual([...mails].sort());
});

test("a throttled batch waits out Exchange's pause once, not for each email", async () => {
	const server = await serve(0, providers.exchange);
	server.faults.command = ({ name }) =>
		name === 'APPEND'
			? 'BAD Request is throttled. Suggested Backoff Time: 77 milliseconds'
			: undefined;
	const timers = jest.spyOn(globalThis, 'setTimeout');
	const results = await appending(server, numbered(25), { continueOnFail: true })();
	const pauses = timers.mock.calls.filter(([, ms]) => ms === 77);
	timers.mockRestore();
	expect(results).toEqual(Array(25).fill('SERVER_UNAVAILABLE'));
	expect(pauses).toHaveLength(1);
});

describe('after a broken link', () => {
	test.each([0, 7, 30])('with %i stored, each email is there once', async (count) => {
		const server = await serve();
		const mails = numbered(40);
		breakLinkAfter(server, count);
		expect(await appending(server, mails)()).toEqual(uids(40));
		expect(stored(server)).toEqual(mails);
		expect(server.connections).toBe(2);
	});

	test.each([{}, without('UIDPLUS')])('equal emails are counted, old ones not', async (options) => {
		const server = await serve(0, options);
		server.addMail(mail('same'));
		breakLinkAfter(server, 28);
		await appending(server, Array(32).fill(mail('same')))();
		expect(stored(server)).toHaveLength(33);
	});

	test('an email that the server rewrote or stored late is known, and a stranger is not', async () => {
		const server = await serve();
		const mails = numbered(3);
		breakLinkAfter(server, 0, () => {
			server.addMail(mails[2].replace('a@', 'stranger@'));
			let searches = 0;
			server.faults.command = ({ name }, client) => {
				if (client.socket.destroyed) return 'silence';
				if (name === 'UID SEARCH' && searches++ === 0) {
					server.addMail(`Message-ID: <added@example.com>\r\n${mails[0]}`);
				}
				return undefined;
			};
		});
		expect(await appending(server, mails)()).toEqual(['2', '3', '4']);
	});

	test('emails without a Message-ID and with equal headers are told apart by their bodies', async () => {
		const server = await serve();
		const [others, ...mails] = [0, 1, 2].map((n) => `${mail('Alert')}Disk ${n} is full\r\n`);
		breakLinkAfter(server, 1, () => server.addMail(others));
		expect(await appending(server, mails)()).toEqual(['1', '3']);
		expect(stored(server)).toEqual([mails[0], others, mails[1]]);
	});

	test.each([
		['Message-ID: <offer@example.com>\r\n', 'Body of Offer, with a footer'],
		['', '=42ody of Offer'],
	])('an email with the headers %j is known with the body %j', async (headers, body) => {
		const server = await serve();
		const rewritten = mail('Offer', `${headers}Content-Transfer-Encoding: quoted-printable\r\n`);
		breakLinkAfter(server, 0, () => server.addMail(rewritten.replace('Body of Offer', body)));
		expect(await appending(server, [mail('Offer', headers)])()).toEqual(['1']);
	});

	test('a retry looks for what an outage left in doubt', async () => {
		const server = await serve();
		const mails = numbered(10);
		breakLinkAfter(server, 4, () => void server.close());
		const run = appending(server, mails);
		await expect(run()).rejects.toThrow('may have been stored');
		await server.listen();
		expect(await run()).toEqual(uids(10));
		expect(stored(server)).toEqual(mails);
	});

	test('an email that breaks every link fails alone', async () => {
		const server = await serve();
		const mails = numbered(3);
		server.faults.command = ({ args }, { socket }) => {
			if (String(args.at(-1)) === mails[0]) socket.destroy();
			return socket.destroyed ? 'silence' : undefined;
		};
		const run = appending(server, mails, { continueOnFail: true });
		expect(await run()).toEqual(['1', '2', 'CONNECTION_LOST']);
	});
});
