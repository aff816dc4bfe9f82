import { simpleParser } from 'mailparser';

import { startN8n, type Workflow } from '../support/n8n';
import { readExample, withCredentials } from '../support/n8n/examples';
import { withProgress } from '../support/n8n/npm';
import prepareRun from '../support/n8n/prepareRun';
import { OWNER } from '../support/n8n/RestClient';
import type { ReceivedMail } from '../support/smtpServer';
import { showHelpdesk, showInvoiceIntake, showMailMerge } from './examples';
import { startMailServers } from './mailServers';

const FIRST_EXAMPLE = 'receive-and-send';

async function printArrival({ to, raw }: ReceivedMail) {
	const { subject, attachments } = await simpleParser(raw);
	const files = attachments.map(({ filename }) => ` [${filename}]`).join('');
	console.log(`  The SMTP server got "${subject}" for ${to.join(', ')}${files}`);
}

async function runFirstExample(workflow: Workflow) {
	console.log(`\nRunning examples/${FIRST_EXAMPLE}.json`);
	const execution = await workflow.run();
	console.log('\nRead over POP3:');
	console.table(execution.json('Read the mailbox'), ['from', 'subject', 'attachments']);
	console.log('Sent over SMTP:');
	console.table(execution.json('Tell the team'), ['status', 'to', 'response']);
}

async function main() {
	await prepareRun();
	const servers = await startMailServers();
	servers.smtp.script.onMail = printArrival;
	// Without the tests' bar on other hosts, so that the editor can try a real mailbox.
	const env = { NODE_OPTIONS: process.env.NODE_OPTIONS ?? '' };
	const n8n = await withProgress('Starting n8n', () => startN8n({ editor: true, env }));

	const credentials = await Promise.all(
		servers.credentials.map(({ type, data, name }) => n8n.createCredential(type, data, name)),
	);
	const first = await n8n.importWorkflow(withCredentials(readExample(FIRST_EXAMPLE), credentials));
	await runFirstExample(first);
	for (const show of [showInvoiceIntake, showHelpdesk, showMailMerge]) {
		await show({ n8n, servers, credentials });
	}

	console.log(`
Editor:    ${n8n.url}/workflow/${first.id}
Email:     ${OWNER.email}
Password:  ${OWNER.password}

Ctrl-C stops everything and removes the demo's data.`);
}

// n8n and its folder go when this process does, at whatever step it is.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));

main().catch((error) => {
	console.error(error);
	process.exit(1);
});
