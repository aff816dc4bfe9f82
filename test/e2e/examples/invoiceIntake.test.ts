import { readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';

import { parametersOf } from '../../support/n8n/examples';
import { type SampleFile, sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

const PASS = 'mx.example.com; dmarc=pass header.from=supplier.example';
const pdf = (name: string, content = `%PDF-1.4 ${name}`) => ({ name, content });

function invoice(subject: string, files: SampleFile[] | undefined, headers = {}) {
	const usual = { 'Authentication-Results': PASS, From: 'Billing <billing@Supplier.example>' };
	return sampleMail(subject, { files, headers: { ...usual, ...headers } });
}

test("files the suppliers' PDFs, and sets all else aside without saving it", async () => {
	const { user, credential } = await lab.mailbox('imap', 'Invoice mailbox', {
		trustedChecker: 'mx.example.com',
	});
	await user.createFolder('Processed');
	await user.createFolder('To check');
	const directory = join(lab.n8n.filesFolder, 'invoice-example');
	const workflow = await lab.load('invoice-intake', [credential], (example) => {
		parametersOf(example, 'Save the PDFs').options.directory = directory;
	});
	await workflow.publish();
	const bill = [pdf('bill.pdf')];
	const tooDeep = Array.from(
		{ length: 60 },
		(_, n) => `Content-Type: multipart/mixed; boundary=b${n}x\r\n\r\n--b${n}x\r\n`,
	);
	const setAside = {
		None: invoice('None', undefined),
		Empty: invoice('Empty', [pdf('empty.pdf', '')]),
		Unreadable: `Subject: Unreadable\r\n${tooDeep.join('')}`,
		Forged: invoice('Forged', bill, { 'Authentication-Results': PASS.replace('pass', 'fail') }),
		SelfChecked: invoice('SelfChecked', bill, {
			'Authentication-Results': PASS.replace('mx.example.com', 'mx.evil.example'),
		}),
		Lookalike: invoice('Lookalike', bill, {
			From: '"billing@supplier.example" <billing@supp1ier.example>',
			'Authentication-Results': PASS.replace('supplier', 'supp1ier'),
		}),
	};

	for (const mail of [
		...Object.values(setAside),
		invoice('Two', [
			pdf('a, b.pdf'),
			{ name: 'positions.csv', content: 'a,b' },
			pdf("../it's.PDF"),
		]),
		invoice('No ID', [pdf('Rechnung 2026.12')], { 'Message-ID': null }),
	]) {
		await user.deliver(mail);
	}

	const executions = await workflow.waitForExecutions(8);
	expect(executions.flatMap(({ error }) => error?.message ?? [])).toEqual([]);
	expect(executions.map((one) => one.json('Check the email')[0].problem)).toEqual([
		'The email has no PDF',
		'A PDF is empty',
		expect.stringContaining('deep'),
		'The sender check says "fail"',
		'The sender check says "unknown"',
		'The sender is not a known supplier',
		'',
		'',
	]);
	await waitFor(async () => (await user.subjects()).length === 0, PATIENT);
	expect(await user.subjects('Processed')).toEqual(['Two', 'No ID']);
	expect(await user.subjects('To check')).toEqual(Object.keys(setAside));
	const booked = executions
		.slice(-2)
		.flatMap((execution) => execution.json('Book the invoice'))
		.map(({ path }) => [relative(directory, path), readFileSync(path, 'utf8')]);
	expect(booked).toEqual([
		['supplier.example/2026-03/a, b.pdf', '%PDF-1.4 a, b.pdf'],
		["supplier.example/2026-03/it's.PDF", "%PDF-1.4 ../it's.PDF"],
		[
			expect.stringContaining('supplier.example/2026-03/Rechnung 2026.12'),
			'%PDF-1.4 Rechnung 2026.12',
		],
	]);
	expect(await readdir(directory, { recursive: true })).toHaveLength(2 + booked.length);
});
