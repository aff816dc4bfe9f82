import { type ImapServer, startImapServer } from '../../support/imapServer';
import type { N8nApi } from '../../support/n8n/N8nApi';
import type { NodeSpec } from '../../support/n8n';
import { parsed } from '../../support/replyTo';
import { startSmtpServer } from '../../support/smtpServer';
import { waitFor } from '../../support/waitFor';

export const DESK = 'desk@example.test';

export const people = (...names: string[]) =>
	names.map((name) => ({
		json: { to: `${name}@example.test`, subject: `Refund for ${name}?`, message: 'May we?' },
	}));

/** Gives each test a mailbox and an SMTP server, and the Send and Wait node that uses them. */
export function useDesk() {
	const cleanUps: Array<() => unknown> = [];
	afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

	return async (n8n: N8nApi, mailboxCredential?: object) => {
		const smtp = await startSmtpServer({ security: 'starttls' });
		const imap: ImapServer = await startImapServer({ user: DESK, folders: { Done: {} } });
		cleanUps.push(smtp.stop, () => imap.close());
		const credentials = [
			await n8n.createCredential('mailroomSmtpApi', smtp.credential),
			await n8n.createCredential('mailroomImapApi', mailboxCredential ?? imap.credential),
		];
		const ask = (parameters: object = {}, settings: Partial<NodeSpec> = {}): NodeSpec => ({
			type: 'mailroomSend',
			name: 'Ask',
			credentials,
			parameters: { operation: 'sendAndWait', from: DESK, ...parameters },
			...settings,
		});
		const sentTo = (name: string) =>
			smtp.mails.filter(({ to }) => to.includes(`${name}@example.test`)).map(({ raw }) => raw);
		const emailTo = (name: string, nth = 0) => waitFor(() => sentTo(name)[nth]);
		const reaches = (id: string, ...statuses: string[]) =>
			waitFor(
				async () => {
					const execution = await n8n.executions.get(id);
					return [...statuses, 'error', 'crashed'].includes(execution.status) && execution;
				},
				{ what: `execution ${id} to be ${statuses}`, intervalMs: 200 },
			);
		return {
			...{ smtp, imap, credentials, ask, sentTo, emailTo },
			subjects: () => smtp.mails.map(({ raw }) => parsed(raw).subject),
			asleep: (id: string) => reaches(id, 'waiting'),
			finished: (id: string) => reaches(id, 'success'),
		};
	};
}
