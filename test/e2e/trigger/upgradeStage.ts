import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

import type { N8n } from '../../support/n8n';
import { installN8n } from '../../support/n8n/installN8n';
import { folder, type Protocol, watch } from './rig';

export const ADDRESSES = { imap: 'upgrade-imap@example.test', pop3: 'upgrade-pop3@example.test' };

/** The workflow that wrote `format1.json`: it answers each email once, keyed by its subject. */
export async function answeringWorkflow(
	n8n: N8n,
	protocol: Protocol,
	credential: object,
	smtp: object,
) {
	const subject = "={{ $('Trigger').first().json.subject }}";
	const send = {
		type: 'mailroomSend',
		name: 'Send',
		credentials: [await n8n.createCredential('mailroomSmtpApi', smtp)],
		parameters: {
			source: 'parameters',
			from: 'desk@example.test',
			to: 'customer@example.test',
			subject,
			message: 'Received',
			options: { idempotencyKey: subject },
		},
	};
	const action =
		protocol === 'imap'
			? { afterSuccess: 'move', moveTo: folder('Done') }
			: { afterSuccess: 'delete' };
	const parameters = { ...action, options: { maxAttempts: 2, concurrency: 2 } };
	return await watch(n8n, protocol, credential, { parameters, then: [send] });
}

/** Runs one statement on n8n's SQLite database for each list of values. */
export async function sql(n8n: N8n, statement: string, values: unknown[][] = [[]]): Promise<any[]> {
	const script = `
		const [path, statement, values] = JSON.parse(require('node:fs').readFileSync(0));
		const prepared = new (require('node:sqlite').DatabaseSync)(path, { timeout: 30000 }).prepare(statement);
		console.log(JSON.stringify(values.flatMap((row) => prepared.all(...row))));`;
	const input = JSON.stringify([join(n8n.folder, '.n8n/database.sqlite'), statement, values]);
	const { node } = await installN8n();
	return JSON.parse(String(execFileSync(node, ['--no-warnings', '-e', script], { input })));
}
