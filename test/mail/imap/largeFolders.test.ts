import { searchEach, searchPages } from '../../../nodes/mail/mailbox/select';
import { type ImapServerOptions, providers } from '../../support/imapServer';
import { mail, open, sent, serve } from './setup';

/** A folder in which 1,500 others follow the `old` emails. `read` has each UID whose headers are fetched. */
async function serveBehind(old: Array<string | Buffer>, options: ImapServerOptions = {}) {
	const server = await serve(0, options);
	for (const one of old) server.addMail(one);
	for (let n = 0; n < 1500; n++) server.addMail(mail('other'));
	const read: number[] = [];
	server.faults.fetch = (uid) => void read.push(uid);
	return { server, read, mailbox: await open(server) };
}

const OLD = [
	'From: "Doe, Anna" <anna@acme.test>\r\nSubject: Invoice\r\n 7\r\nX-Ticket: T-47\r\n\r\n',
	mail('=?utf-8?Q?Gr=C3=BC=C3=9Fe_Anna?='),
];

test.each([
	['an ordinary server', {}],
	['Gmail', providers.gmail],
	['Exchange', providers.exchange],
	['Yahoo', providers.yahoo],
])('on %s, only the newest headers and its finds are read', async (_name, options) => {
	const { mailbox, read } = await serveBehind(OLD, options);
	for (const [query, uid] of [
		[{ subject: 'invoice 7' }, '1'],
		[{ from: 'Doe, Anna' }, '1'],
		[{ subject: 'grüße anna', status: 'unread', withoutFlags: ['a', 'b'] }, '2'],
	] as const) {
		read.length = 0;
		expect(await mailbox.search(query as object)).toEqual([uid]);
		expect(read.length).toBeLessThanOrEqual(501);
	}
	expect(await mailbox.search({ headers: { 'X-Ticket': 't-4' } })).toEqual(['1']);
});

test('an old subject that the server cannot decode is found', async () => {
	const undeclared = Buffer.from('Subject: \x82\x56\r\n\r\n', 'latin1');
	const { mailbox } = await serveBehind([undeclared]);
	expect(await mailbox.search({ subject: '7' })).toEqual(['1']);
});

test('a word index hides no part of a word in new email, or among few candidates', async () => {
	const { server, mailbox } = await serveBehind([mail('Your INV1042 is due')], providers.gmail);
	server.folder().mails[0].flags.add('\\Flagged');
	const newest = server.addMail(mail('INV1043'));
	expect(await mailbox.search({ subject: 'INV' })).toContain(newest);
	expect(await mailbox.search({ subject: 'INV', withFlags: ['\\Flagged'] })).toEqual(['1']);
	expect(await mailbox.search({ subject: 'our INV1042 i' })).toEqual(['1']);
});

test('a server that refuses the words still gives the match', async () => {
	const { server, mailbox } = await serveBehind(OLD);
	server.faults.command = ({ line }) => (line.includes('SUBJECT') ? 'BAD No' : undefined);
	expect(await mailbox.search({ subject: 'invoice' })).toEqual(['1']);
});

test.each([[['LITERAL+']], [[]]])('several filters share one reading (%j)', async (more) => {
	const capabilities = ['IMAP4rev1', ...more];
	const { mailbox, read } = await serveBehind(OLD, { capabilities });
	const queries = [{ subject: 'invoice' }, { subject: 'Grüße Anna' }];
	expect(await searchEach(mailbox, queries)).toEqual([['1'], ['2']]);
	expect(read).toHaveLength(1002);
});

test('a repeated search reads only the headers of new email', async () => {
	const { server, mailbox, read } = await serveBehind([]);
	await mailbox.search({ subject: 'invoice' });
	const uid = server.addMail(mail('invoice'));
	read.length = 0;
	expect(await mailbox.search({ subject: 'invoice' })).toEqual([uid]);
	expect(read).toEqual([Number(uid)]);
});

test('the newest match is found without a search of the older email', async () => {
	const server = await serve(3000);
	const pages = searchPages(await open(server), { subject: '2400' }, true);
	expect((await pages.next()).value).toEqual(['2400']);
	expect(sent(server, 'UID SEARCH')).toEqual([expect.stringContaining('UID 2001:* OR')]);
});
