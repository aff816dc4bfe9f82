import { certificates } from '../support/certificates';
import { startN8n } from '../support/n8n';
import { withProgress } from '../support/n8n/npm';
import prepareRun from '../support/n8n/prepareRun';
import { OWNER } from '../support/n8n/RestClient';
import { showExamples } from './examples';
import { startMailServers } from './mailServers';

async function main() {
	await prepareRun();
	const servers = await startMailServers();
	// Without the tests' bar on other hosts, so that the editor can try a real mailbox.
	const env = { NODE_OPTIONS: process.env.NODE_OPTIONS ?? '' };
	const n8n = await withProgress('Starting n8n', () => startN8n({ editor: true, env }));
	const credentials = await Promise.all(
		servers.credentials.map(({ type, data, name }) => n8n.createCredential(type, data, name)),
	);
	await showExamples({ n8n, servers, credentials });

	console.log('\nThe mail servers are on 127.0.0.1, with TLS and a certificate of their own:');
	console.table(Object.fromEntries(servers.credentials.map(({ name, data }) => [name, data])), [
		'port',
		'user',
		'password',
	]);
	console.log(
		`A new credential for them needs this as its CA Certificate:\n\n${(await certificates()).ca}`,
	);
	console.log(`
Editor:    ${n8n.url}/home/workflows
Email:     ${OWNER.email}
Password:  ${OWNER.password}

Drop:      ${servers.folder}/drop
           Copy an .eml file into a mailbox's folder there, and it is delivered.
Sent:      ${servers.folder}/sent
           Each email that n8n sends is saved there.

Ctrl-C stops everything and removes the demo's data.`);
}

// n8n and its folder go when this process does, at whatever step it is.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));

main().catch((error) => {
	console.error(error);
	process.exit(1);
});
