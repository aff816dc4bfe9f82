import { resolveCharset } from '../../../nodes/mail/message/charset/encodingOption';
import { composeMail } from '../../../nodes/mail/message/compose/composeMail';
import type { OutgoingMail } from '../../../nodes/mail/message/compose/outgoingMail';
import { deliver } from '../../../nodes/mail/send/delivery/deliver';
import { Job, newProgress } from '../../../nodes/mail/send/delivery/Job';
import type { DeliveryPlan } from '../../../nodes/mail/send/delivery/Run';
import type { ConnectionContext, SmtpAccount } from '../../../nodes/mail/transport/account';
import { openSmtp } from '../../../nodes/mail/transport/smtp/openSmtp';
import { type SmtpServer, type SmtpServerOptions, startSmtpServer } from '../../support/smtpServer';

export const at = (...names: string[]) => names.map((name) => `${name}@example.test`);
export const numbered = (count: number) => Array.from({ length: count }, (_, n) => `r${n}`);
const parties = (addresses: string[]) => addresses.map((address) => ({ name: '', address }));

export function mailTo(to: string[], more: Partial<OutgoingMail> = {}): OutgoingMail {
	return {
		addresses: { from: parties(at('shop')), to: parties(to), cc: [], bcc: [], replyTo: [] },
		subject: 'Hello',
		body: { contentType: 'text/plain', content: 'Text' },
		files: [],
		headers: [],
		charset: resolveCharset('UTF-8'),
		...more,
	};
}

export function fileOf(
	fileName: string,
	content: Buffer,
	contentType = 'application/octet-stream',
) {
	return { fileName, contentType, size: content.length, read: async () => content };
}

export const jobOf = (mail: OutgoingMail, index = 0, key?: string) =>
	new Job(index, mail, newProgress(`<${index}@example.test>`), key);

export const jobsTo = (...names: string[]) =>
	names.map((name, index) => jobOf(mailTo(at(name)), index));

export function send(
	account: SmtpAccount,
	jobs: Job[],
	plan: Partial<DeliveryPlan> = {},
	context: ConnectionContext = {},
) {
	return deliver(jobs, {
		open: (signal) => openSmtp(account, { ...context, signal }),
		compose: ({ mail, progress }) => composeMail(mail, progress.messageId),
		connections: 1,
		stopsAtFailure: false,
		backOffMs: [5, 10, 20],
		...plan,
	});
}

/** Gives `reply` the first `times` that it is asked. */
export function failing(times: number, reply: string) {
	return () => (times-- > 0 ? reply : '');
}

/** Starts servers that are stopped after each test. */
export function useSmtpServers() {
	const servers: SmtpServer[] = [];
	afterEach(() => Promise.all(servers.splice(0).map((server) => server.stop())));
	return async (options?: SmtpServerOptions) =>
		servers[servers.push(await startSmtpServer(options)) - 1];
}
