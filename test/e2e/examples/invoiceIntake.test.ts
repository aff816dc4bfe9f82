import { readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';

import { pdf as pdfOf, PDF_SCAN, pdfText } from '../../support/documents';
import { parametersOf } from '../../support/n8n/examples';
import { type SampleFile, sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

const PASS = 'mx.example.com; dmarc=pass header.from=supplier.example';
const pdf = (name: string, content: string | Buffer = pdfOf([pdfText(name)])) => ({
	name,
	content,
});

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
		const check = parametersOf(example, 'Check the email');
		check.jsCode = check.jsCode.replace("'supplier.example'", "' @Supplier.Example'");
	});
	await workflow.publish();
	const bill = [pdf('bill.pdf')];
	const tooDeep = Array.from(
		{ length: 60 },
		(_, n) => `Content-Type: multipart/mixed; boundary=b${n}x\r\n\r\n--b${n}x\r\n`,
	);
	const inner = invoice('Attached', [pdf('inner.pdf')], { From: 'billing@unchecked.example' });
	const setAside = {
		None: invoice('None', undefined),
		Empty: invoice('Empty', [pdf('empty.pdf', '')]),
		Page: invoice('Page', [
			{ ...pdf('page.pdf', '<html>Pay here</html>'), type: 'application/pdf' },
		]),
		Damaged: invoice('Damaged', [pdf('cut.pdf', '%PDF-1.4 and no more')]),
		Zipped: invoice('Zipped', [pdf('terms.pdf'), { name: 'bill.zip', content: 'PK' }]),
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
		invoice('Inner', [{ name: 'inner.eml', content: inner }]),
		invoice('Scan', [pdf('scan.pdf', pdfOf([PDF_SCAN]))]),
	]) {
		await user.deliver(mail);
	}

	const executions = await workflow.waitForExecutions(13);
	expect(executions.flatMap(({ error }) => error?.message ?? [])).toEqual([]);
	expect(executions.map((one) => one.json('Check the email')[0].problem)).toEqual([
		'The email has no PDF',
		'empty.pdf is not a PDF',
		'page.pdf is not a PDF',
		'cut.pdf is damaged',
		'bill.zip may hold an invoice',
		expect.stringContaining('deep'),
		'The sender check says "fail"',
		'The sender check says "unknown"',
		'The sender is not a known supplier',
		...Array(4).fill(''),
	]);
	await waitFor(async () => (await user.subjects()).length === 0, PATIENT);
	expect(await user.subjects('Processed')).toEqual(['Two', 'No ID', 'Inner', 'Scan']);
	expect(await user.subjects('To check')).toEqual(Object.keys(setAside));
	const saved = executions.slice(-4).flatMap((execution) => execution.json('Save the PDFs'));
	const paths = saved.map(({ files }) => files[0].path);
	expect(paths.map((path) => relative(directory, path))).toEqual([
		'supplier.example/2026-03/a, b.pdf',
		"supplier.example/2026-03/it's.PDF",
		expect.stringContaining('supplier.example/2026-03/Rechnung 2026.12'),
		'supplier.example/2026-03/inner.pdf',
		'supplier.example/2026-03/scan.pdf',
	]);
	expect(readFileSync(paths[1])).toEqual(pdf("../it's.PDF").content);
	expect(saved[3].attachmentText).toMatch(/\ninner\.pdf/);
	expect(await readdir(directory, { recursive: true })).toHaveLength(2 + saved.length);
});
