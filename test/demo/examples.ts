import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';

import { bounceOf } from '../support/bounce';
import type { Credential, N8n } from '../support/n8n';
import { dataTableRows } from '../support/n8n/dataTables';
import {
	type Example,
	exampleFile,
	parametersOf,
	readExample,
	withCredentials,
} from '../support/n8n/examples';
import { waitFor } from '../support/waitFor';
import type { MailServers } from './mailServers';
import { OUT_OF_OFFICE, sampleMails } from './sampleMails';

interface Demo {
	n8n: N8n;
	servers: MailServers;
	credentials: Credential[];
}

const BOUNCING_ADDRESS = 'gone@example.test';

async function publish({ n8n, credentials }: Demo, name: string, change?: (one: Example) => void) {
	console.log(`\nPublishing examples/${name}.json`);
	const example = withCredentials(readExample(name), credentials);
	change?.(example);
	const workflow = await n8n.importWorkflow(example);
	await workflow.publish();
	return workflow;
}

export async function showInvoiceIntake(demo: Demo) {
	const { invoices } = demo.servers;
	const workflow = await publish(demo, 'invoice-intake');
	const [invoice, question] = await sampleMails(invoices.user);
	console.log('  An invoice arrives, and an email without a PDF');
	invoices.addMail(invoice);
	invoices.addMail(question);

	const [execution] = await workflow.waitForExecutions(1, 'success');
	console.log(`  Saved ${execution.json('Book the invoice')[0].path}`);
	const count = (folder: string) => invoices.folder(folder).mails.length;
	await waitFor(() => count('INBOX') === 0, { what: 'the email to move', timeoutMs: 120_000 });
	console.log(`  Processed holds ${count('Processed')}, Errors holds ${count('Errors')}`);
}

export async function showHelpdesk(demo: Demo) {
	const { support } = demo.servers;
	const workflow = await publish(demo, 'helpdesk');
	const [, question] = await sampleMails(support.user);
	const [automatic] = await sampleMails(support.user, [OUT_OF_OFFICE]);
	console.log('  A question arrives, and an automatic reply');
	support.addMail(question);
	support.addMail(automatic);
	await workflow.waitForExecutions(2, 'success');
}

export async function showMailMerge(demo: Demo) {
	const { n8n, servers } = demo;
	const csv = join(n8n.filesFolder, 'mail-merge.csv');
	await copyFile(exampleFile('mail-merge.csv'), csv);
	const workflow = await publish(demo, 'mail-merge', (example) => {
		parametersOf(example, 'Read the CSV').fileSelector = csv;
	});
	await workflow.run();

	console.log(`  The email to ${BOUNCING_ADDRESS} bounces`);
	const { raw } = servers.smtp.mails.find(({ to }) => to.includes(BOUNCING_ADDRESS))!;
	servers.bounces.addMail(bounceOf((await simpleParser(raw)).messageId!, BOUNCING_ADDRESS));
	await workflow.waitForExecutions(2, 'success');
	console.table(await dataTableRows(n8n, 'mail_merge'), ['customer', 'status', 'bounce']);
}
