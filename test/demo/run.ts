import { simpleParser } from 'mailparser';

import { startN8n } from '../support/n8n';
import type { Credential, N8n, Workflow } from '../support/n8n';
import {
	credentialTypesOf,
	exampleNames,
	readExample,
	withCredentials,
} from '../support/n8n/examples';
import { withProgress } from '../support/n8n/npm';
import prepareRun from '../support/n8n/prepareRun';
import { OWNER } from '../support/n8n/RestClient';
import type { ReceivedMail } from '../support/smtpServer';
import { startMailServers } from './mailServers';

const FIRST_EXAMPLE = 'receive-and-send';

/** Every example that the demo has the credentials for. */
async function loadExamples(n8n: N8n, credentials: Credential[]) {
	const types = new Set(credentials.map(({ type }) => type));
	const workflows = new Map<string, Workflow>();
	for (const name of exampleNames()) {
		const example = readExample(name);
		if (!credentialTypesOf(example).every((type) => types.has(type))) continue;
		workflows.set(name, await n8n.importWorkflow(withCredentials(example, credentials)));
	}
	return workflows;
}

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
	const workflows = await loadExamples(n8n, credentials);
	const first = workflows.get(FIRST_EXAMPLE)!;
	await runFirstExample(first);

	console.log(`
Examples:  ${[...workflows.keys()].join(', ')}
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
