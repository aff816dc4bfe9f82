import type { N8n } from '../../support/n8n';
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
