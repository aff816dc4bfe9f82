import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type Credential, type SharedN8n, sharedN8n } from '../../support/n8n';
import { type Example, readExample, withCredentials } from '../../support/n8n/examples';
import { type SmtpServer, startSmtpServer } from '../../support/smtpServer';

export const PATIENT = { timeoutMs: 300_000, intervalMs: 250 };

/** An n8n and a Dovecot for one test file. */
export function useLab(start: () => Promise<any> = sharedN8n) {
	const servers: SmtpServer[] = [];
	const lab = {
		n8n: undefined as unknown as SharedN8n,
		dovecot: undefined as unknown as Dovecot,

		async mailbox(protocol: 'imap' | 'pop3', name: string, fields = {}) {
			const user = lab.dovecot.user();
			const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
			const credential = await lab.n8n.createCredential(
				type,
				user.credential(protocol, fields),
				name,
			);
			return { user, credential };
		},

		async smtpAccount() {
			const server = await startSmtpServer();
			servers.push(server);
			return { server, smtp: await lab.n8n.createCredential('mailroomSmtpApi', server.credential) };
		},

		/** Imports the example's own file. `change` is what a user would set by hand. */
		load(name: string, credentials: Credential[], change?: (example: Example) => void) {
			const example = withCredentials(readExample(name), credentials);
			change?.(example);
			return lab.n8n.importWorkflow(example);
		},
	};
	beforeAll(async () => {
		[lab.n8n, lab.dovecot] = await Promise.all([start(), startDovecot()]);
	});
	afterAll(async () => {
		await lab.n8n?.close();
		await Promise.all([lab.dovecot?.close(), ...servers.map((server) => server.stop())]);
	});
	return lab;
}
