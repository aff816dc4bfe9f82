import { setImmediate } from 'node:timers/promises';

import { composeMail, textPartOf } from '../../mail/compose/composeMail';
import { dkimSigner } from '../../mail/compose/dkimSigner';
import type { OutgoingMail } from '../../mail/compose/outgoingMail';
import { digest } from '../../mail/digest';
import { type MailError, toMailError } from '../../mail/errors';
import { userOf } from '../../mail/net/account';
import { connectionPool } from '../../mail/net/ConnectionPool';
import { deliver } from '../../mail/send/deliver';
import { FolderWriter, openDrafts } from '../../mail/send/FolderWriter';
import { SendRate } from '../../mail/send/SendRate';
import type { DeliveryPlan } from '../../mail/send/SendRun';
import { openSmtp } from '../../mail/smtp/openSmtp';
import { connectionContext } from '../../shared/account/connectionContext';
import { n8nStore } from '../../shared/n8n/n8nStore';
import { addressList, type Email } from './outcome';
import { OwnMailbox } from './OwnMailbox';
import type { Result } from './result';
import type { Sending } from './sending';

/** Marks a dry run's file, which Send Existing refuses. */
export const DRY_RUN_HEADER = 'X-Mailroom-Dry-Run';
const PROGRESS_INTERVAL_MS = 10_000;

function composer({ account, saveTo }: Sending): DeliveryPlan['compose'] {
	const isDraft = saveTo === 'drafts';
	const sign = dkimSigner(isDraft ? undefined : account.dkim);
	return async ({ mail, progress }) =>
		await sign(await composeMail(mail, progress.messageId, isDraft));
}

/** Composes each email that would be sent into an .eml file. Opens no connection and takes no key. */
export async function rehearse(sending: Sending, emails: Email[]): Promise<void> {
	const { host } = sending;
	const compose = composer(sending);
	const ledger = sending.ledgerFor(emails);
	const keys = new Set<string | undefined>();
	for (const email of emails) {
		await setImmediate();
		if (host.getExecutionCancelSignal()?.aborted) break;
		await email.lookUp(ledger);
		if (email.key && keys.has(email.key)) email.adopt({ accepted: email.pending, uncertain: [] });
		keys.add(email.key);
		if (email.isFinished) continue;
		try {
			const mark = Buffer.from(`${DRY_RUN_HEADER}: yes\r\n`);
			const bytes = Buffer.concat([mark, ...(await compose(email))]);
			const name = `email-${email.index}.eml`;
			const file = await host.helpers.prepareBinaryData(bytes, name, 'message/rfc822');
			email.rehearsal = { file, preview: await previewOf(email.mail) };
		} catch (error) {
			email.fault = toMailError(error);
		}
	}
}

async function previewOf(mail: OutgoingMail): Promise<Result['preview']> {
	const { addresses, subject, body, files } = mail;
	return {
		from: addressList(addresses.from),
		to: addressList(addresses.to),
		cc: addressList(addresses.cc),
		bcc: addressList(addresses.bcc),
		subject,
		message: await textPartOf(body),
		attachments: files.map(({ fileName }) => fileName).join(', '),
	};
}

/** Sends the emails, or saves them as drafts. Returns the fault that ended the run early, if any. */
export async function dispatch(sending: Sending, emails: Email[]): Promise<MailError | undefined> {
	const { host, account, saveTo, mailbox, log } = sending;
	// The IMAP connection that has read the originals can serve for the copies or drafts.
	if (saveTo !== 'none') await mailbox.close();
	const compose = composer(sending);
	const ledger = sending.ledgerFor(emails);
	const savesCopies = saveTo === 'sent' && !account.filesSentMail;
	const copies = savesCopies ? new FolderWriter(mailbox, 'sent') : undefined;

	const progress = setInterval(() => {
		const finished = emails.filter(({ isFinished }) => isFinished);
		log('info', `${finished.length} of ${emails.length} emails done`);
	}, PROGRESS_INTERVAL_MS);
	const fatal = await deliver(emails, {
		...routeOf(sending, copies),
		compose,
		ledger,
		signal: host.getExecutionCancelSignal(),
		stopsAtFailure: sending.stopsAtFailure,
		onAccepted: async (job, chunks) => await copies?.saveCopy(chunks, job),
		onPause: (delayMs, response) =>
			log('warn', `Pausing for ${Math.ceil(delayMs / 1000)} s, as the server said: ${response}`),
	}).finally(() => clearInterval(progress));
	await copies?.close();
	await ledger?.close().catch((error: unknown) => {
		log('warn', `Idempotency keys could not be brought up to date: ${toMailError(error).message}`);
	});
	return fatal;
}

type Route = Pick<DeliveryPlan, 'open' | 'connections' | 'hasRoom' | 'rate'>;

function routeOf(sending: Sending, copies?: FolderWriter): Route {
	const { host, node, account, trace, connections } = sending;
	if (sending.saveTo === 'drafts') {
		const open: Route['open'] = (signal) => openDrafts(new OwnMailbox(host, node, trace, signal));
		return { open, connections: 1, rate: new SendRate() };
	}
	const id = digest(`${account.host}:${account.port} ${userOf(account)}`, 64);
	const perMinute = sending.ratePerMinute || account.ratePerMinute;
	return {
		async open(signal) {
			// Signs in to IMAP while SMTP does. A failure is told later, with each copy.
			copies?.open().catch(() => {});
			const context = connectionContext(host, { trace, signal });
			// The pool keeps no traced connection, so each pause between emails would cost a sign-in.
			return await (trace
				? openSmtp(account, context)
				: connectionPool.lease(account, context, openSmtp));
		},
		connections,
		hasRoom: () => connectionPool.hasRoom(account),
		rate: new SendRate({ account: id, perMinute, store: () => n8nStore(host) }),
	};
}
