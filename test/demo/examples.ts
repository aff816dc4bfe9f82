import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';

import { bounceOf } from '../support/bounce';
import type { Credential, N8n } from '../support/n8n';
import { dataTableRows } from '../support/n8n/dataTables';
import {
	exampleFile,
	parametersOf,
	readExample,
	setFields,
	withCredentials,
} from '../support/n8n/examples';
import { waitFor } from '../support/waitFor';
import type { MailServers } from './mailServers';
import { FORGED_INVOICE, OUT_OF_OFFICE, sampleMails } from './sampleMails';

interface Demo {
	n8n: N8n;
	servers: MailServers;
	credentials: Credential[];
}

const BOUNCING_ADDRESS = 'gone@example.test';

function load({ n8n, credentials }: Demo, name: string) {
	return n8n.importWorkflow(withCredentials(readExample(name), credentials));
}

async function publish(demo: Demo, name: string) {
	console.log(`\nPublishing examples/${name}.json`);
	const workflow = await load(demo, name);
	await workflow.publish();
	return workflow;
}

async function showReceiveAndSend(demo: Demo) {
	const { pop3 } = demo.servers;
	const workflow = await load(demo, 'receive-and-send');
	console.log('\nPublishing examples/receive-and-send.json, on a mailbox with three emails');
	for (const mail of await sampleMails(pop3.data.user)) pop3.deliver(mail);
	await workflow.edit(({ nodes }) => (nodes[0].parameters.startFrom = 'beginning'));
	await workflow.publish();
	await workflow.waitForExecutions(3, 'success');
}

async function showInvoiceIntake(demo: Demo) {
	const { invoices } = demo.servers;
	const workflow = await publish(demo, 'invoice-intake');
	const [invoice] = await sampleMails(invoices.data.user);
	const [forged] = await sampleMails(invoices.data.user, [FORGED_INVOICE]);
	console.log('  An invoice arrives, and a forged one');
	invoices.deliver(invoice);
	invoices.deliver(forged);

	const [execution] = await workflow.waitForExecutions(2, 'success');
	console.log(`  Saved ${execution.json('Save the PDFs')[0].files[0].path}`);
	const count = (folder: string) => invoices.server.folder(folder).mails.length;
	await waitFor(() => count('INBOX') === 0, { what: 'the email to move', timeoutMs: 120_000 });
	console.log(`  Processed holds ${count('Processed')}, To check holds ${count('To check')}`);
}

async function showHelpdesk(demo: Demo) {
	const { support } = demo.servers;
	const workflow = await publish(demo, 'helpdesk');
	const [, question] = await sampleMails(support.data.user);
	const [automatic] = await sampleMails(support.data.user, [OUT_OF_OFFICE]);
	console.log('  An automatic reply arrives, and a question');
	support.deliver(automatic);
	support.deliver(question);
	await workflow.waitForExecutions(1, 'success');
}

async function showMailMerge(demo: Demo) {
	const { n8n, servers } = demo;
	const csvPath = join(n8n.filesFolder, 'mail-merge.csv');
	await copyFile(exampleFile('mail-merge.csv'), csvPath);
	const replies = await publish(demo, 'mail-merge-replies');
	console.log('Running examples/mail-merge.json');
	const workflow = await load(demo, 'mail-merge');
	await workflow.edit((stored) => setFields(stored, 'Settings', { csvPath, testRecipient: '' }));
	const { error } = await workflow.run();
	console.log(`  One row has no address, which the run reports: ${error.message}`);

	console.log(`  The email to ${BOUNCING_ADDRESS} bounces`);
	const { raw } = servers.smtp.mails.find(({ to }) => to.includes(BOUNCING_ADDRESS))!;
	servers.accounts.deliver(bounceOf((await simpleParser(raw)).messageId!, BOUNCING_ADDRESS));
	await replies.waitForExecutions(1, 'success');
	console.table(await dataTableRows(n8n, 'mail_merge'), ['customer', 'status', 'bounce']);
}

async function showDailyReport(demo: Demo) {
	const csvPath = join(demo.n8n.filesFolder, 'daily-report.csv');
	await copyFile(exampleFile('daily-report.csv'), csvPath);
	console.log('\nRunning examples/daily-report.json');
	const workflow = await load(demo, 'daily-report');
	await workflow.edit((stored) => (parametersOf(stored, 'Read the CSV').fileSelector = csvPath));
	await workflow.run();
}

/** Runs the examples that need no person, and leaves two more in the editor to try. */
export async function showExamples(demo: Demo) {
	for (const show of [
		showReceiveAndSend,
		showInvoiceIntake,
		showHelpdesk,
		showMailMerge,
		showDailyReport,
	]) {
		await show(demo);
	}
	for (const name of ['helpdesk-answer', 'approval']) await load(demo, name);
}
