import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';

import { tableIn } from '../../support/htmlTable';
import { exampleFile, parametersOf } from '../../support/n8n/examples';
import { useLab } from './setup';

const lab = useLab();
const CSV = readFileSync(exampleFile('daily-report.csv'), 'utf8');

async function daily(csv: string) {
	const { server, smtp } = await lab.smtpAccount();
	const path = join(lab.n8n.filesFolder, `${randomUUID()}.csv`);
	writeFileSync(path, csv);
	const workflow = await lab.load('daily-report', [smtp], (example) => {
		parametersOf(example, 'Read the CSV').fileSelector = path;
	});
	const mails = () =>
		Promise.all(
			server.mails
				.toSorted((a, b) => a.to[0].localeCompare(b.to[0]))
				.map(({ raw }) => simpleParser(raw)),
		);
	return { server, workflow, path, mails };
}

test('each manager gets their own open invoices, once a day', async () => {
	const { workflow, mails } = await daily(`\ufeff${CSV},,,,,\n`);
	expect((await workflow.run()).status).toBe('success');
	const [north, south] = await mails();
	expect(north.subject).toBe('Open invoices: 3');
	expect(tableIn(north.html as string).at(-1)).toEqual(['Total', '', '', '13,657.75']);
	expect(tableIn(south.html as string)).toEqual([
		['Invoice', 'Customer', 'Due Date', 'Amount'],
		['001042', 'Müller & Söhne', '2026-03-04', '89.90'],
		['001045', 'Müller & Söhne', '2026-03-11', '-35.00'],
		['Total', '', '', '54.90'],
	]);
	expect(south.attachments.map(({ filename }) => filename)).toEqual(['report.xlsx']);

	await workflow.run();
	expect(await mails()).toHaveLength(2);
});

test('an amount that is no number holds back one report, which goes once it is corrected', async () => {
	const { workflow, path, mails } = await daily(CSV.replace('89.90', 'ask'));
	expect((await workflow.run()).error.message).toContain('"ask" in the field "amount"');
	expect((await mails()).map(({ subject }) => subject)).toEqual(['Open invoices: 3']);

	writeFileSync(path, CSV);
	expect((await workflow.run()).status).toBe('success');
	expect(await mails()).toHaveLength(2);
});

test('a row without a manager fails the run, and reaches its manager once it is corrected', async () => {
	const { workflow, path, mails } = await daily(CSV.replace('North@example.com', ''));
	expect((await workflow.run()).error.message).toContain("'To Email' is empty");
	expect((await mails()).map(({ text }) => text!.includes('may be incomplete'))).toEqual([
		true,
		true,
	]);

	writeFileSync(path, CSV);
	expect((await workflow.run()).status).toBe('success');
	expect((await mails()).map(({ subject }) => subject)).toEqual(
		[2, 3, 2].map((count) => `Open invoices: ${count}`),
	);
});

test('a refused manager fails the run, and the other gets their report', async () => {
	const { server, workflow, mails } = await daily(CSV);
	server.script.onRecipient = (to) =>
		to.startsWith('north') ? '550 5.1.1 No such user' : undefined;
	expect((await workflow.run()).status).toBe('error');
	expect((await mails()).map(({ subject }) => subject)).toEqual(['Open invoices: 2']);
});

test('a renamed column sends nothing', async () => {
	const { workflow, mails } = await daily(CSV.replace('amount', 'amounts'));
	expect((await workflow.run()).error.message).toContain('The nearest is "amounts"');
	expect(await mails()).toEqual([]);
});
