import iconv from 'iconv-lite';

import { canRunDebianServers } from '../../support/debianServers';
import { binary, type Execution, sharedN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { eventually, folder, mails, publish } from '../trigger/rig';
import { RealAccount, type RealServer, realServers } from './realServers';

let n8n: Awaited<ReturnType<typeof sharedN8n>>;
beforeAll(async () => {
	n8n = await sharedN8n();
});
afterAll(() => n8n?.close());

const PDF = Buffer.from('%PDF-1.4 invoice');
const crlf = (text: string) => Buffer.from(text.replaceAll('\n', '\r\n'));
/** Courier's POP3 sends a stand-in for an email with raw UTF-8 in a header. */
const RAW_UTF8 = crlf(`From: Jürgen <juergen@example.com>
Subject: raw
Content-Type: multipart/mixed; boundary=b

--b

Grüße
--b
Content-Type: application/pdf; name=invoice.pdf
Content-Transfer-Encoding: base64

${PDF.toString('base64')}
--b--
`);
/** As Korean Outlook writes it. Neither Dovecot's search nor Courier's reads this charset. */
const KOREAN = crlf(`From: kim@example.com
Subject: =?ks_c_5601-1987?B?${iconv.encode('Invoice 청구서', 'cp949').toString('base64')}?=

Text
`);

const subjects = (run: Execution, node?: string) => run.json(node).map(({ subject }) => subject);

for (const [name, start] of Object.entries(realServers)) {
	const canRun = name === 'Dovecot' || canRunDebianServers;
	(canRun ? describe : describe.skip)(name, () => {
		const users = Array.from({ length: 12 }, (_, index) => `user${index}`);
		let server: RealServer;
		beforeAll(async () => {
			server = await start(users);
		});
		afterAll(() => server?.close());

		async function newAccount(protocol: 'imap' | 'pop3' = 'imap') {
			const account = new RealAccount(server, users.pop()!);
			const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
			const credentials = [await n8n.createCredential(type, account.credential(protocol))];
			const node = (label: string, operation: string, parameters = {}, settings = {}) => ({
				type: 'mailroom',
				name: label,
				credentials,
				parameters: { authentication: protocol, operation, ...parameters },
				...settings,
			});
			return { account, node };
		}

		test.each(['imap', 'pop3'] as const)(
			'Get Many over %s reads, filters and deletes',
			async (protocol) => {
				const { account, node } = await newAccount(protocol);
				await account.add([...mails('first'), RAW_UTF8, KOREAN, ...mails('last')]);
				const once = { executeOnce: true };
				const run = await n8n.run([
					node('All', 'getMany', { output: 'full', options: { includeRaw: true } }),
					node('Encoded', 'getMany', { filters: { subject: 'invoice' } }, once),
					node('Take', 'getMany', { limit: 2, afterReceive: 'delete' }, once),
				]);
				expect(subjects(run, 'All')).toEqual(['first', 'raw', 'Invoice 청구서', 'last']);
				const [first, raw] = run.items('All');
				expect(await n8n.download(first.binary!.raw)).toEqual(sampleMail('first'));
				expect(raw.json.kind).toBe('message');
				expect(await n8n.download(raw.binary!.attachment_0)).toEqual(PDF);
				expect(subjects(run, 'Encoded')).toEqual(['Invoice 청구서']);
				expect(subjects(run, 'Take')).toEqual(['first', 'raw']);
				expect(await account.state()).toEqual([expect.any(String), expect.stringMatching(/^last/)]);
			},
		);

		test('each filter finds its emails, and no others', async () => {
			const { account, node } = await newAccount();
			const from = {
				From: 'Anna <anna@acme.test>',
				To: 'a@example.com; sales@example.com',
				'X-Ticket': 'T-47',
			};
			await account.add([sampleMail('read', { text: 'Grüße, order 1042', headers: from })], {
				flags: ['\\Seen', '\\Flagged'],
			});
			await account.add([sampleMail('other', { text: 'order 1043 and 1042' })], {
				flags: ['$Paid'],
			});
			await account.add([sampleMail('large', { text: 'x '.repeat(2000) })]);
			const html = { text: '<p>Gr&uuml;&szlig;e</p>', headers: { 'Content-Type': 'text/html' } };
			await account.add([sampleMail('html', html)], { flags: ['\\Answered'] });
			const cases: Array<[object, string[]]> = [
				[{ status: 'unread' }, ['other', 'large', 'html']],
				[{ withFlags: 'flagged, Read' }, ['read']],
				[{ withFlags: '$paid' }, ['other']],
				[{ withoutFlags: 'Unread' }, ['read']],
				[{ from: 'ANNA@acme.test' }, ['read']],
				[{ from: '@acme.test', to: 'sales@example.com' }, ['read']],
				[{ body: 'order 1042' }, ['read']],
				[{ body: 'grüße' }, ['read', 'html']],
				[{ headers: { header: [{ name: 'X-Ticket', value: 't-4' }] } }, ['read']],
				[{ minSizeKb: 2 }, ['large']],
				[{ since: '2020-01-01', subject: 'THE' }, ['other']],
				[{ before: '2020-01-01' }, []],
			];
			const run = await n8n.run(
				cases.map(([filters], at) => node(`${at}`, 'getMany', { filters }, { after: ['Start'] })),
			);
			expect(cases.map(([filters], at) => [filters, subjects(run, `${at}`)])).toEqual(cases);
		});

		test('header filters find old email in a large folder, whatever its encoding', async () => {
			const { account, node } = await newAccount();
			const headers = { From: '"Doe, Anna" <anna@acme.test>', 'X-Ticket': 'T-47' };
			await account.add([KOREAN, sampleMail('Invoices', { headers }), ...mails('other')]);
			await account.imap(async (client) => {
				// Each copy doubles the others, to 512.
				for (let round = 0; round < 9; round++) {
					await client.mailboxOpen('INBOX');
					await client.messageCopy('3:*', 'INBOX');
				}
				expect((await client.mailboxOpen('INBOX')).exists).toBe(514);
			});
			const cases: Array<[object, string[]]> = [
				[{ subject: 'invoice' }, ['Invoice 청구서', 'Invoices']],
				[{ subject: '청구서', status: 'unread' }, ['Invoice 청구서']],
				[{ from: 'anna', subject: 'voice' }, ['Invoices']],
				[{ headers: { header: [{ name: 'X-Ticket', value: 't-4' }] } }, ['Invoices']],
			];
			const run = await n8n.run(
				cases.map(([filters], at) => node(`${at}`, 'getMany', { filters }, { after: ['Start'] })),
			);
			expect(cases.map(([filters], at) => [filters, subjects(run, `${at}`)])).toEqual(cases);
		});

		test('the actions change their email, and spare one that another program has marked', async () => {
			const { account, node } = await newAccount();
			const [, done] = await account.createFolders('Backup', 'Büro', 'Trash');
			await account.add(mails('theirs'), { flags: ['\\Deleted'] });
			await account.add(mails('invoice', 'spam', 'kept'));
			const run = await n8n.run([
				node('Read', 'getMany', { filters: { subject: 'invoice' } }),
				node('Flag', 'setFlags', { addFlags: ['flagged', 'seen'], addKeywords: '$Paid' }),
				node('Copy', 'copy', { copyTo: folder('Backup') }),
				node('Move', 'move', { moveTo: folder('büro') }),
				node('Get', 'get'),
				node('Trash', 'moveToTrash'),
				node('Spam', 'getMany', { folder: folder('INBOX'), filters: { subject: 'spam' } }),
				node('Delete', 'delete'),
			]);
			expect(run.json('Get')).toMatchObject([{ subject: 'invoice', folder: done }]);
			expect(run.json('Delete')).toMatchObject([{ deleted: true }]);
			const invoice = ['invoice $Paid \\Flagged \\Seen'];
			expect(await account.state('Backup')).toEqual(invoice);
			expect(await account.state('Trash')).toEqual(invoice);
			expect(await account.state('Büro')).toEqual([]);
			expect(await account.state()).toEqual(['theirs \\Deleted', 'kept']);
		});

		test('the picker and Get Thread keep INBOX once there is another folder', async () => {
			const { account, node } = await newAccount();
			const [sent] = await account.createFolders('Sent');
			await account.add(mails('question', 'unrelated'));
			const headers = { References: '<question@example.com>', Date: '5 Mar 2026 09:00:00 +0000' };
			const run = await n8n.run(
				[
					node('Append', 'append', { folder: folder('Sent') }),
					node('Get', 'get', { findBy: 'messageId', messageId: 'question@example.com' }),
					node('Thread', 'getThread', {
						findBy: 'messageId',
						messageId: 'answer@example.com',
						folder: folder('Sent'),
					}),
				],
				[{ json: {}, binary: { data: binary(sampleMail('answer', { headers }), 'answer.eml') } }],
			);
			expect(run.json('Get')).toMatchObject([{ subject: 'question', folder: 'INBOX' }]);
			expect(run.json('Thread')).toMatchObject([
				{ subject: 'question', folder: 'INBOX' },
				{ subject: 'answer', folder: sent },
			]);
			const { results } = await n8n.listSearch(node('Pick', 'move'), 'searchFolders');
			expect(results.map(({ value }) => value)).toEqual(['INBOX', sent]);
		});

		test('a folder is renamed and deleted over a connection that has just read it', async () => {
			const { account, node } = await newAccount();
			await account.createFolders('Old');
			await account.add(mails('theirs'), { folder: 'Old', flags: ['\\Deleted'] });
			await account.add(mails('ours'), { folder: 'Old' });
			const onFolder = (label: string, operation: string, parameters = {}) =>
				node(label, operation, { resource: 'folder', ...parameters });
			const run = await n8n.run([
				node('Read', 'getMany', { folder: folder('Old'), afterReceive: 'markRead', limit: 1 }),
				onFolder('Rename', 'rename', { folder: folder('Old'), newPath: '受信' }),
				onFolder('Create', 'create', { path: 'New' }),
				onFolder('List', 'getMany', { options: { includeStatus: true } }),
			]);
			expect(run.json('List')).toMatchObject([
				{ folder: 'INBOX', holdsEmails: true },
				{ folder: expect.stringMatching(/New$/), emails: 0, subscribed: true },
				{ folder: expect.stringMatching(/受信$/), emails: 2, subscribed: true },
			]);
			const remove = { folder: folder('受信'), deleteEmails: true };
			const deleted = await n8n.run([onFolder('Delete', 'delete', remove)]);
			expect(deleted.json()).toMatchObject([{ emails: 2, deleted: true }]);
		});

		test('a kept connection sees new email, and leaves it recent', async () => {
			const { account, node } = await newAccount();
			await account.add(mails('first'));
			const get = async (parameters: object) =>
				subjects(await n8n.run([node('Get', 'getMany', parameters)]));
			expect(await get({ afterReceive: 'markRead' })).toEqual(['first']);
			await account.deliver(sampleMail('second'));
			expect(await get({ filters: { status: 'recent' } })).toEqual(['second']);
		});

		test.each([
			['imap', { afterSuccess: 'move', moveTo: folder('Done') }],
			['pop3', { afterSuccess: 'delete' }],
		] as const)('the trigger over %s delivers each email once', async (protocol, after) => {
			const { account } = await newAccount();
			await account.createFolders('Done');
			await account.add(mails('old'));
			const watched = await publish(n8n, protocol, account.credential(protocol), {
				parameters: after,
			});
			await account.add([...mails('one'), RAW_UTF8]);
			await watched.arrival('raw');
			await account.add(mails('two'));
			await watched.arrival('two');
			await eventually(async () => expect(await account.state()).toHaveLength(1));
			await watched.finish();
			expect(watched.subjects().sort()).toEqual(['one', 'raw', 'two']);
			expect(await account.state('Done')).toHaveLength(protocol === 'imap' ? 3 : 0);
			expect(await watched.reports()).toEqual([]);
		});
	});
}
