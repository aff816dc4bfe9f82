import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type Credential, type N8n, startN8n } from '../../support/n8n';
import { type Example, readExample, withCredentials } from '../../support/n8n/examples';
import type { N8nOptions } from '../../support/n8n/N8n';

export const PATIENT = { timeoutMs: 120_000, intervalMs: 250 };

/** An n8n and a Dovecot for one test file. */
export function useLab(options?: N8nOptions) {
	const lab = {
		n8n: undefined as unknown as N8n,
		dovecot: undefined as unknown as Dovecot,

		async mailbox(protocol: 'imap' | 'pop3', name: string, address?: string) {
			const user = lab.dovecot.user(address);
			const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
			const credential = await lab.n8n.createCredential(type, user.credential(protocol), name);
			return { user, credential };
		},

		/** Imports the example's own file. `change` is what a user would set by hand. */
		load(name: string, credentials: Credential[], change?: (example: Example) => void) {
			const example = withCredentials(readExample(name), credentials);
			change?.(example);
			return lab.n8n.importWorkflow(example);
		},
	};
	beforeAll(async () => {
		[lab.n8n, lab.dovecot] = await Promise.all([startN8n(options), startDovecot()]);
	});
	afterAll(() => Promise.all([lab.n8n?.close(), lab.dovecot?.close()]));
	return lab;
}
