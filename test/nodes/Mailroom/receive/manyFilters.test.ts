import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { fakeHost } from '../../../support/fakeHost';
import { type ImapServer, startImapServer } from '../../../support/imapServer';
import { largeMail, sampleMail } from '../../../support/sampleMail';
import { count, mailroom, serverWith, subjects } from './setup';

const orders = Array.from({ length: 200 }, (_, i) => `order-${i}-x`);
const itemsOf = (wanted: string[]) => wanted.map((subject) => ({ json: { subject } }));
const filters = { subject: '={{ $json.subject }}' };

describe('over IMAP', () => {
	let server: ImapServer;

	beforeEach(async () => {
		server = await startImapServer({ security: 'none', folders: { Done: {} } });
		for (const subject of orders) server.addMail(sampleMail(subject));
	});
	afterEach(() => server.close());

	const run = (wanted: string[], parameters: object) =>
		fakeHost(new Mailroom(), {
			credential: server.credential,
			items: itemsOf(wanted),
			parameters,
		}).run();
	const sent = (verb: string) => server.commands.filter((line) => line.includes(verb)).length;

	test('200 items with a filter each share four fetches and one move', async () => {
		const wanted = orders.toReversed();
		const items = await run(wanted, { filters, afterReceive: 'move', moveTo: 'Done' });
		expect(items).toMatchObject(
			wanted.map((subject, item) => ({ json: { subject, folder: 'Done' }, pairedItem: { item } })),
		);
		expect([server.connections, sent('UID FETCH'), sent('UID MOVE')]).toEqual([1, 4, 1]);
	});

	test('an email that two filters match comes for both, unless the first takes it away', async () => {
		const wanted = ['order-7-', 'der-7-x'];
		const both = await run(wanted, { filters });
		expect(both.map(({ json }) => json.message)).toEqual(['Hello\n', 'Hello\n']);
		const unread = { ...filters, status: 'unread' };
		expect(await run(wanted, { filters: unread, afterReceive: 'markRead' })).toHaveLength(1);
		expect(await run(wanted, { filters, afterReceive: 'markRead' })).toHaveLength(2);
		expect(await run(wanted, { filters, afterReceive: 'delete' })).toHaveLength(1);
	});

	test('each item fills its limit from what the items before it left', async () => {
		const items = await run(['order', 'rder', 'der'], {
			filters,
			limit: 2,
			afterReceive: 'delete',
		});
		expect(subjects(items)).toEqual(orders.slice(0, 6));
	});
});

test('over POP3, 200 items sign in once, and read each header and each email once', async () => {
	const server = await serverWith(orders.map((subject) => sampleMail(subject)));
	const items = await mailroom(server, { filters }, { items: itemsOf(orders) }).run();
	expect(subjects(items)).toEqual(orders);
	expect([server.logins, count(server, 'TOP'), count(server, 'RETR')]).toEqual([1, 200, 200]);
});

test("one item's unreadable email stops all before any change, or fails that item alone", async () => {
	const server = await serverWith([sampleMail('one'), largeMail('two'), sampleMail('three')]);
	const options = { maxMessageKb: 1, onUnreadable: 'stop' };
	const run = (continueOnFail: boolean) =>
		mailroom(
			server,
			{ filters, options, afterReceive: 'delete' },
			{ items: itemsOf(['one', 'two', 'three']), continueOnFail },
		).run();
	await expect(run(false)).rejects.toMatchObject({ context: { itemIndex: 1 } });
	expect(server.uids()).toHaveLength(3);
	expect(await run(true)).toMatchObject([
		{ json: { subject: 'one' } },
		{ json: { subject: 'three' } },
		{ json: { details: { code: 'EMAIL_UNREADABLE' } }, pairedItem: { item: 1 } },
	]);
	expect(server.uids()).toEqual(['uid-2']);
});
