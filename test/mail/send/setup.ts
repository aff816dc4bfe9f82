import { resolveCharset } from '../../../nodes/mail/charset/encodingOption';
import { composeMail } from '../../../nodes/mail/compose/composeMail';
import type { OutgoingMail } from '../../../nodes/mail/compose/outgoingMail';
import type { ConnectionContext, SmtpAccount } from '../../../nodes/mail/net/account';
import { deliver } from '../../../nodes/mail/send/deliver';
import { newProgress, SendJob } from '../../../nodes/mail/send/SendJob';
import { SendRate } from '../../../nodes/mail/send/SendRate';
import type { DeliveryPlan } from '../../../nodes/mail/send/SendRun';
import { openSmtp } from '../../../nodes/mail/smtp/openSmtp';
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
	new SendJob(index, mail, newProgress(`<${index}@example.test>`), key);

export const jobsTo = (...names: string[]) =>
	names.map((name, index) => jobOf(mailTo(at(name)), index));

export function send(
	account: SmtpAccount,
	jobs: SendJob[],
	plan: Partial<DeliveryPlan> = {},
	context: ConnectionContext = {},
) {
	return deliver(jobs, {
		open: (signal) => openSmtp(account, { ...context, signal }),
		compose: ({ mail, progress }) => composeMail(mail, progress.messageId),
		connections: 1,
		stopsAtFailure: false,
		retries: { times: 3, firstMs: 5 },
		rate: new SendRate({ minuteMs: 50 }),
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

export const EXCHANGE_LIMIT =
	'421 4.4.2 Message submission rate for this client has exceeded the configured limit';
