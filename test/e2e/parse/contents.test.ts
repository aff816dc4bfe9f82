import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { HTML_IN_RTF, HTML_OF_RTF, INVOICE_MSG } from '../../mail/parse/outlook/msg';
import { property, winmail } from '../../mail/parse/outlook/winmail';
import { providers, startImapServer } from '../../support/imapServer';
import { binary } from '../../support/n8n';
import { largeMail, sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { n8n, nodesFor, PROTOCOLS, subjects, userWith } from '../receive/setup';

const smime = (name: string) => readFileSync(join(__dirname, `../../mail/parse/smime/${name}.eml`));
const pdf = { name: 'Rechnung 2026.12', content: '%PDF-1.4' };
const logo = { name: 'logo.png', content: 'png', type: 'image/png', cid: 'logo' };

test('invoices are filed from every container, and an encrypted email is not deleted', async () => {
	const user = userWith([
		sampleMail('plain', { files: [pdf, { name: 'terms.txt', content: 'x' }] }),
		smime('signed-streamed'),
		sampleMail('forward', { files: [{ name: 'a.msg', content: INVOICE_MSG }] }),
		smime('encrypted'),
	]);
	const node = await nodesFor('imap', user.credential('imap'));
	const directory = join(n8n.filesFolder, 'filed');
	const options = {
		attachments: 'directory',
		directory,
		filePath: '{domain}/{year}-{month}/{fileName}',
		attachmentTypes: 'pdf',
		unpackAttachedEmails: true,
		onUnreadable: 'delete',
	};
	const items = (await n8n.run([node({ output: 'full', afterReceive: 'delete', options })])).json();
	expect(items).toMatchObject([
		{
			attachments: join(directory, 'example.com/2026-03/Rechnung 2026.12'),
			skippedFiles: [{ fileName: 'terms.txt' }],
		},
		{ text: 'Please pay.', files: [{ fileName: 'a.pdf' }] },
		{
			attachments: join(directory, "acme.example/2027-01/März's.pdf"),
			files: [{ from: '"Lee, Jörg" <joerg@acme.example>', sentDate: '2027-01-04T09:30:00.000Z' }],
		},
		{ unreadable: 'The email is encrypted', skippedFiles: [{ fileName: 'smime.p7m' }] },
	]);
	expect(readFileSync(items[0].attachments, 'utf8')).toBe(pdf.content);
	expect(await user.subjects()).toEqual(['Invoice']);
});

test('a trigger that deletes unreadable email delivers and keeps an encrypted one', async () => {
	const user = userWith([smime('encrypted'), largeMail('large')]);
	const node = await nodesFor('imap', user.credential('imap'));
	const parameters = {
		startFrom: 'beginning',
		options: { onUnreadable: 'delete', maxMessageKb: 1 },
	};
	const workflow = await n8n.createWorkflow([
		node(parameters, { type: 'mailroomTrigger', name: 'Trigger' }),
	]);
	await workflow.publish();
	const runs = await workflow.waitForExecutions(2);
	await waitFor(async () => !(await user.subjects()).includes('large'));
	await workflow.unpublish();
	expect(runs.flatMap((run) => run.items('Trigger'))).toMatchObject([
		{ json: { unreadable: 'The email is encrypted', attachments: 'smime.p7m' } },
	]);
	expect(await user.subjects()).toEqual(['Invoice']);
});

test("Gmail's labels are a field, and an email past a limit does not stop the next", async () => {
	const gmail = await startImapServer(providers.gmail);
	try {
		let nested = sampleMail('innermost');
		for (let depth = 0; depth <= 50; depth++)
			nested = Buffer.from(`Subject: nested\r\nContent-Type: message/rfc822\r\n\r\n${nested}`);
		gmail.addMail(nested);
		gmail.folder().add(sampleMail('paid')).labels.add('Bezahlt M&AOQ-rz').add('\\Starred');
		const node = await nodesFor('imap', gmail.credential);
		const run = await n8n.run([node({ output: 'full', options: { unpackAttachedEmails: true } })]);
		expect(run.json()).toMatchObject([
			{ subject: 'nested', unreadable: 'The email has parts nested more than 50 deep' },
			{ subject: 'paid', unreadable: '', labels: ['Bezahlt März', '\\Starred'] },
		]);
	} finally {
		await gmail.close();
	}
});

test.each(PROTOCOLS)(
	"over %s, the sender check is that of the mailbox's own server",
	async (protocol) => {
		const checked = (subject: string, own: string) =>
			Buffer.concat([
				Buffer.from(
					`Authentication-Results: ${own}\r\nAuthentication-Results: mx.test; dmarc=pass\r\n`,
				),
				sampleMail(subject),
			]);
		const user = userWith([
			checked('real', 'mx.test; dkim=pass header.d=mail.example.com'),
			checked('forged', 'mx.test; dmarc=fail header.from=example.com'),
			checked('other domain', 'mx.test; dkim=pass header.d=example.org'),
		]);
		const node = await nodesFor(protocol, {
			...user.credential(protocol),
			trustedChecker: 'MX.test',
		});
		const run = await n8n.run([node({ output: 'full' })]);
		expect(run.json().map(({ senderCheck }) => senderCheck.result)).toEqual([
			'pass',
			'fail',
			'unknown',
		]);
	},
);

test('Parse reads an .msg and an mbox as Markdown, and refuses a PDF', async () => {
	const html = sampleMail('b', { text: '<h1>Hi</h1>', files: [logo] });
	const outlook = sampleMail('a', {
		text: 'Yes\r\n-- \r\nBo',
		files: [{ name: 'winmail.dat', content: winmail([property(0x1009, HTML_IN_RTF)]) }],
	});
	const mbox = [outlook, html].map((mail) => `From - Mon Jan 4 09:30:00 2027\r\n${mail}\r\n`);
	const options = { bodyType: 'markdown', embedImages: true };
	const run = await n8n.run(
		[
			{
				type: 'mailroom',
				parameters: { operation: 'parse', output: 'full', options },
				onError: 'continueRegularOutput',
			},
		],
		[INVOICE_MSG, mbox.join(''), pdf.content].map((file) => ({
			json: {},
			binary: { upload: binary(file, 'file') },
		})),
	);
	expect(run.json()).toMatchObject([
		{ subject: 'Rechnung für März', message: 'Да & a\\<b' },
		{ subject: 'a', html: HTML_OF_RTF, signature: '-- \nBo' },
		{
			message: '# Hi',
			contentType: 'text/markdown',
			html: expect.stringContaining('src="data:image/png;base64,cG5n"'),
		},
		{ details: { code: 'INVALID_INPUT' } },
	]);
});

test('Parse finds the original, and the compact item is short', async () => {
	const text = `${'word '.repeat(900)}\r\n\r\nOp 3 mrt 2026 om 09:15 schreef Ann:\r\n> Old`;
	const headers = { 'Auto-Submitted': 'auto-generated', References: '<1@x> <2@x>' };
	const node = await nodesFor(
		'imap',
		userWith([sampleMail('Form', { text, headers })]).credential('imap'),
	);
	const run = await n8n.run([
		node({ options: { includeRaw: true } }, { name: 'Get' }),
		{
			type: 'mailroom',
			parameters: { operation: 'parse', output: 'compact', options: { maxTextLength: 9 } },
		},
	]);
	expect(run.items('Get')[0].binary!.raw.fileName).toMatch(/^Form \w{12}\.eml$/);
	expect(subjects(run)).toEqual(['Form']);
	expect(run.json()).toMatchObject([
		{ message: 'word word… [cut: 4490 more characters]', threadId: '<1@x>', kind: 'notification' },
	]);
});

test('the trigger keeps the HTML and its images for a Forward further on', async () => {
	const user = userWith([sampleMail('a', { files: [logo] })]);
	const node = await nodesFor('imap', user.credential('imap'));
	const parameters = { startFrom: 'beginning', options: { skipInlineImages: true } };
	const nothingPasses = { type: 'splitOut', parameters: { fieldToSplitOut: 'absent' } };
	const smtp = await n8n.createCredential('mailroomSmtpApi', user.credential('imap'));
	const workflow = await n8n.createWorkflow([
		node(parameters, { type: 'mailroomTrigger', name: 'Trigger' }),
		nothingPasses,
		{
			type: 'mailroomSend',
			credentials: [smtp],
			parameters: { authentication: 'smtp', operation: 'forward', to: 'a@example.com' },
		},
	]);
	await workflow.publish();
	const [run] = await workflow.waitForExecutions(1);
	await workflow.unpublish();
	const [{ json, binary: files }] = run.items('Trigger');
	expect([json.contentType, Object.keys(files!)]).toEqual(['text/plain', ['inline_0', 'body']]);
	expect(String(await n8n.download(files!.body))).toBe('Hello<img src="cid:logo">');
});
