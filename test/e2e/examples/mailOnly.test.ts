import { readFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { simpleParser } from 'mailparser';

import { bounceOf } from '../../support/bounce';
import { dataTableRows } from '../../support/n8n/dataTables';
import { exampleFile, parametersOf } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { startSmtpServer } from '../../support/smtpServer';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

async function smtpAccount() {
	const server = await startSmtpServer();
	return { server, smtp: await lab.n8n.createCredential('mailroomSmtpApi', server.credential) };
}

test('invoice intake saves PDFs, and sorts the email into Processed and Errors', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Invoice mailbox');
	await user.createFolder('Processed');
	await user.createFolder('Errors');
	const workflow = await lab.load('invoice-intake', [credential]);
	await workflow.publish();
	const pdf = (name: string, content = `%PDF ${name}`) => ({ name, content });
	const csv = { name: 'positions.csv', content: 'a,b' };
	const tooDeep = Array.from(
		{ length: 60 },
		(_, n) => `Content-Type: multipart/mixed; boundary=b${n}x\r\n\r\n--b${n}x\r\n`,
	);

	for (const mail of [
		sampleMail('None'),
		sampleMail('Empty', { files: [pdf('empty.pdf', '')] }),
		`Subject: Unreadable\r\n${tooDeep.join('')}`,
		sampleMail('Two', { files: [pdf('a, b.pdf'), csv, pdf("../it's.PDF")] }),
		sampleMail('No ID', { headers: { 'Message-ID': null }, files: [pdf('c.pdf')] }),
	]) {
		await user.deliver(mail);
	}

	await waitFor(async () => (await user.subjects()).length === 1, PATIENT);
	expect(await user.subjects()).toEqual(['Unreadable']);
	expect(await user.subjects('Processed')).toEqual(['Two', 'No ID']);
	expect((await user.subjects('Errors')).sort()).toEqual(['Empty', 'None']);
	const booked = (await workflow.waitForExecutions(2, 'success'))
		.flatMap((execution) => execution.json('Book the invoice'))
		.map(({ path }) => [relative(lab.n8n.filesFolder, path), readFileSync(path, 'utf8')]);
	expect(booked).toEqual([
		['invoices/_Two@example.com_/a, b.pdf', '%PDF a, b.pdf'],
		["invoices/_Two@example.com_/it's.PDF", "%PDF ../it's.PDF"],
		[expect.stringMatching(/^invoices\/no-id-\w+\/c\.pdf$/), '%PDF c.pdf'],
	]);
});

test('the helpdesk answers people in their thread, and no robot', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await smtpAccount();
	server.script.onMail = ({ raw }) => user.deliver(raw);
	const workflow = await lab.load('helpdesk', [credential, smtp]);
	await workflow.publish();
	const mails = [
		sampleMail('Away', { headers: { 'Auto-Submitted': 'auto-replied' } }),
		sampleMail('News', { headers: { 'List-Id': '<news.example.com>' } }),
		sampleMail('Shipped', { headers: { From: 'Shop <No-Reply@example.com>' } }),
		sampleMail('Nobody', { headers: { From: null } }),
		bounceOf('<lost@example.com>', 'gone@example.test'),
		sampleMail('Help', { headers: { References: '<first@example.com>' } }),
		sampleMail('"Form" {{ 1 + 1 }} =?utf-8?q?=00?=', {
			headers: {
				From: 'noreply@example.com',
				'Reply-To': 'visitor@example.com',
				'Message-ID': null,
			},
		}),
	];

	for (const mail of mails) await user.deliver(mail);

	// Both answers come back to the mailbox, as from a second helpdesk.
	await workflow.waitForExecutions(mails.length + 2, 'success');
	expect(await workflow.executions('error')).toEqual([]);
	expect(server.recipients()).toEqual(['billing@example.com', 'visitor@example.com']);
	const [help, form] = await Promise.all(server.mails.map(({ raw }) => simpleParser(raw)));
	expect(help).toMatchObject({
		subject: 'Re: Help',
		inReplyTo: '<Help@example.com>',
		references: ['<first@example.com>', '<Help@example.com>'],
		text: expect.stringMatching(/ticket number is [0-9A-Z]{10}\./),
	});
	expect(form.subject).toBe('Re: "Form" {{ 1 + 1 }}');
	expect(form.text).not.toBe(help.text);
	await server.stop();
});

test('the helpdesk answers once when a later step fails and the email comes again', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await smtpAccount();
	const workflow = await lab.load('helpdesk', [credential, smtp], (example) => {
		parametersOf(example, 'New request').options.retryDelay = 0;
		Object.assign(
			example.nodes.find(({ name }) => name === 'Open the ticket')!,
			{
				type: 'n8n-nodes-base.code',
				parameters: {
					jsCode:
						"if ($('New request').first().json.attempt < 2) throw new Error('Down'); return [];",
				},
			},
		);
	});
	await workflow.publish();

	await user.deliver(sampleMail('Help'));

	const attempts = await workflow.waitForExecutions(2);
	expect(attempts.map((one) => [one.status, one.json('Acknowledge')[0].status])).toEqual([
		['error', 'sent'],
		['success', 'alreadySent'],
	]);
	expect(server.mails).toHaveLength(1);
	await server.stop();
});

test('the mail merge sends each row once, and matches early and late bounces', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Bounce mailbox');
	const { server, smtp } = await smtpAccount();
	const csv = join(lab.n8n.filesFolder, 'mail-merge.csv');
	await copyFile(exampleFile('mail-merge.csv'), csv);
	const workflow = await lab.load('mail-merge', [credential, smtp], (example) => {
		parametersOf(example, 'Read the CSV').fileSelector = csv;
	});
	await workflow.publish();
	const rows = async () =>
		(await dataTableRows(lab.n8n, 'mail_merge')).sort((a, b) => a.customer - b.customer);
	const bounced = (count: number) =>
		waitFor(async () => (await rows()).filter((row) => row.bounce).length === count, PATIENT);
	// This bounce is in the table before the Send node has finished.
	server.script.onMail = async ({ to: [to], raw }) => {
		if (to !== 'gone@example.test') return;
		await user.deliver(bounceOf((await simpleParser(raw)).messageId!, to));
		await bounced(1);
	};

	const first = await workflow.run();

	expect(first.json('Rows to correct')).toMatchObject([{ customer: '1004' }]);
	const [harbour, bakery] = await rows();
	await user.deliver(bounceOf(harbour.messageId, harbour.email, { action: 'delayed' }));
	await user.deliver(sampleMail('No report', { headers: { From: 'MAILER-DAEMON@example.com' } }));
	await user.deliver(bounceOf(bakery.messageId, bakery.email, { diagnostic: "552 It's full" }));
	await bounced(2);
	expect(await rows()).toMatchObject([
		{ customer: '1001', status: 'sent', bounce: null },
		{ customer: '1002', status: 'sent', bounce: "baeckerei@example.test: 552 It's full" },
		{ customer: '1003', status: 'sent', bounce: 'gone@example.test: 550 No such user' },
	]);

	const second = await workflow.run();

	expect(second.json('Record the row')).toHaveLength(3);
	expect((await rows()).map(({ bounce }) => Boolean(bounce))).toEqual([false, true, true]);
	expect(server.mails.map(({ from }) => from)).toEqual(Array(3).fill('bounces@example.com'));
	const toBakery = server.mails.find(({ to }) => to[0] === bakery.email)!;
	expect((await simpleParser(toBakery.raw)).text).toContain('Dear Bäckerei Süd,');
	expect(await workflow.executions('error')).toEqual([]);
	await server.stop();
});
