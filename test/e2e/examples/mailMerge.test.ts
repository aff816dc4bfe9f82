import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from 'iconv-lite';
import { simpleParser } from 'mailparser';

import { bounceOf } from '../../support/bounce';
import type { Credential } from '../../support/n8n';
import { addDataTableRow, dataTableRows } from '../../support/n8n/dataTables';
import { exampleFile, parametersOf, setFields } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

function merge(smtp: Credential, csv: Uint8Array | string, options = {}, settings = {}) {
	const csvPath = join(lab.n8n.filesFolder, `${randomUUID()}.csv`);
	writeFileSync(csvPath, csv);
	return lab.load('mail-merge', [smtp], (example) => {
		setFields(example, 'Settings', { csvPath, ...settings });
		Object.assign(parametersOf(example, 'Send').options, options);
	});
}

const EXCEL =
	'Customer;Name; Email ;Balance\r\n0012;"Süd; Nord";Sued@example.test ;1,50 €\r\n;;;\r\n';

test.each([
	['semicolons in Windows-1252', encode(EXCEL, 'windows-1252')],
	['a byte order mark and a sep line', `\uFEFFsep=;\r\n${EXCEL}`],
	['tabs in UTF-16', encode(`\uFEFF${EXCEL.replace(/;(?! Nord)/g, '\t')}`, 'utf16le')],
])('takes a CSV with %s', async (_form, csv) => {
	const { smtp } = await lab.smtpAccount();
	const run = await (await merge(smtp, csv, { dryRun: true }, { testRecipient: '' })).run();

	expect(run.json('Send').map(({ preview }) => preview)).toMatchObject([
		{
			to: 'sued@example.test',
			subject: 'Your statement, customer 0012',
			message: expect.stringContaining('Dear Süd; Nord,\n\nYour balance is 1,50 €.'),
		},
	]);
});

test('a CSV without the column email is an error', async () => {
	const { smtp } = await lab.smtpAccount();
	const run = await (await merge(smtp, 'customer;address\n1;a@example.test\n')).run();
	expect(run.error.message + run.error.description).toContain('no column named email');
});

test('tests first, sends each row once, and leaves out who bounced or unsubscribed', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Accounts mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const workflow = await merge(smtp, readFileSync(exampleFile('mail-merge.csv')));
	const run = async (settings: Record<string, string>, dryRun = false) => {
		server.mails.length = 0;
		await workflow.edit((stored) => {
			setFields(stored, 'Settings', settings);
			parametersOf(stored, 'Send').options.dryRun = dryRun;
		});
		const { error } = await workflow.run();
		expect(error.message).toMatch(/^1 of the emails did not go\. Customer 1004: /);
	};
	const rows = async () =>
		(await dataTableRows(lab.n8n, 'mail_merge')).sort((a, b) => a.customer - b.customer);
	const skipList = async () =>
		(await dataTableRows(lab.n8n, 'do_not_mail')).map(({ email }) => email);

	await run({});
	expect(server.recipients()).toEqual(Array(3).fill('you@example.com'));
	await run({ testRecipient: '' }, true);
	expect(server.mails).toEqual([]);
	expect(await rows()).toEqual([]);

	const replies = await lab.load('mail-merge-replies', [credential]);
	await replies.publish();
	// This bounce is in the table before the Send node has finished.
	server.script.onMail = async ({ to: [to], raw }) => {
		if (to !== 'gone@example.test') return;
		await user.deliver(bounceOf((await simpleParser(raw)).messageId!, to));
		await waitFor(async () => (await skipList()).length === 1, PATIENT);
	};
	await run({});

	expect(server.mails.map(({ from }) => from)).toEqual(Array(3).fill('accounts@example.com'));
	const [harbour, bakery] = await rows();
	const answer = (From: string, text: string) =>
		sampleMail(`Re: ${From}`, { headers: { From }, text });
	await user.deliver(bounceOf(harbour.messageId, harbour.email, { action: 'delayed' }));
	await user.deliver(sampleMail('No report', { headers: { From: 'MAILER-DAEMON@example.com' } }));
	await user.deliver(answer(harbour.email, 'Thanks.\r\n\r\n> unsubscribe'));
	await user.deliver(answer(bakery.email.toUpperCase(), 'Unsubscribe, please'));
	await waitFor(async () => (await skipList()).length === 2, PATIENT);
	expect(await rows()).toMatchObject([
		{ customer: '1001', status: 'sent', bounce: null },
		{ customer: '1002', status: 'sent', bounce: null },
		{ customer: '1003', status: 'sent', bounce: '550 No such user' },
	]);

	await run({});
	expect(server.mails).toEqual([]);
	await run({ mailing: 'statement-2' });
	expect(server.recipients()).toEqual([harbour.email]);
	expect(await replies.executions('error')).toEqual([]);
});

test('leaves out who has unsubscribed, however the cell names them', async () => {
	const { server, smtp } = await lab.smtpAccount();
	const cells = [
		'Out <OUT@example.test>',
		'"Out, Jo" <out@example.test>',
		'first@example.test, Out <out@example.test>',
		'out@example.test; second@example.test',
		'third@example.test out@example.test',
		'mailto:out@example.test',
		'ｏｕｔ＠example.test.',
		'john smith@example.test',
		'g,h@example.test',
		'',
	];
	const rows = cells.map((cell, n) => `${n},A,"${cell.replaceAll('"', '""')}",1`);
	const csv = ['customer,name,email,balance', ...rows].join('\n');
	// A first run creates the tables.
	await (await merge(smtp, csv, { dryRun: true })).run();
	await addDataTableRow(lab.n8n, 'do_not_mail', { email: 'out@example.test' });

	const run = await (await merge(smtp, csv, {}, { mailing: 'cells', testRecipient: '' })).run();

	expect(server.recipients().sort()).toEqual(
		['first', 'second', 'third'].map((name) => `${name}@example.test`),
	);
	expect(run.error.message).toContain('Customer 8: "g,h@example.test" is not a clear address.');
	expect(run.error.message.match(/(?<=Customer )\d+/g)).toEqual(['5', '6', '7', '8', '9']);
});

test('records what went before a quota stop, and sends the rest in the next run', async () => {
	const { server, smtp } = await lab.smtpAccount();
	const rows = [1, 2, 3, 4].map((n) => `${n},A,q${n}@example.test,1`);
	const csv = ['customer,name,email,balance', ...rows].join('\n');
	const settings = { mailing: 'quota', testRecipient: '' };
	const workflow = await merge(smtp, csv, { connections: 1 }, settings);
	const log = async () =>
		(await dataTableRows(lab.n8n, 'mail_merge'))
			.filter(({ mailing }) => mailing === 'quota')
			.map(({ customer, status }) => `${customer} ${status}`)
			.sort();
	server.script.onMail = () =>
		server.mails.length < 2 ? undefined : '550 5.4.5 Daily user sending limit exceeded.';

	const stopped = await workflow.run();
	expect(stopped.error.message).toMatch(/^2 of the emails did not go\. Customer 3: .*quota/i);
	expect(await log()).toEqual(['1 sent', '2 sent']);

	server.script.onMail = undefined;
	expect((await workflow.run()).status).toBe('success');
	expect(await log()).toEqual(['1 sent', '2 sent', '3 sent', '4 sent']);
	expect(server.recipients()).toEqual([1, 2, 3, 4].map((n) => `q${n}@example.test`));
});

test('a refused address holds up no other row, and fails the run', async () => {
	const { server, smtp } = await lab.smtpAccount();
	const rows = [1, 2, 3].map((n) => `${n},A,r${n}@example.test,1`);
	const csv = ['customer,name,email,balance', ...rows].join('\n');
	server.script.onMail = ({ to }) => (to[0] === 'r1@example.test' ? '550 5.1.1 Gone' : undefined);

	const settings = { mailing: 'refused', testRecipient: '' };
	const run = await (await merge(smtp, csv, { connections: 1 }, settings)).run();

	expect(run.error.message).toMatch(/^1 of the emails did not go\. Customer 1: .*5\.1\.1/);
	const log = await dataTableRows(lab.n8n, 'mail_merge');
	expect(log.filter(({ mailing }) => mailing === 'refused')).toMatchObject([
		{ customer: '2', status: 'sent' },
		{ customer: '3', status: 'sent' },
	]);
});

test.each([
	['a mistyped column', 'nmae\n1,a@example.test,1,A', 'list', '"name"'],
	['two rows for one key', 'name\n1,a@example.test,1,A\n1,a@example.test,2,A', 'list', 'Two rows'],
	['a mailing without a name', 'name\n1,a@example.test,1,A', '', 'a name in Settings'],
])('%s sends nothing, and fails the run', async (_fault, rest, mailing, message) => {
	const { server, smtp } = await lab.smtpAccount();
	const run = await (await merge(smtp, `customer,email,balance,${rest}`, {}, { mailing })).run();
	expect(run.error.message).toContain(message);
	expect(server.mails).toEqual([]);
});
