import { setImmediate } from 'node:timers/promises';

import { composeMail } from '../../mail/compose/composeMail';
import { dkimSigner } from '../../mail/compose/dkimSigner';
import { digest } from '../../mail/digest';
import { type MailError, toMailError } from '../../mail/errors';
import { userOf } from '../../mail/net/account';
import { connectionPool } from '../../mail/net/ConnectionPool';
import { deliver } from '../../mail/send/deliver';
import { draftsTransport } from '../../mail/send/draftsTransport';
import { FolderWriter } from '../../mail/send/FolderWriter';
import { KeyLedger } from '../../mail/send/keys/KeyLedger';
import { pooledSmtp } from '../../mail/send/pooledSmtp';
import type { SendJob } from '../../mail/send/SendJob';
import { SendRate } from '../../mail/send/SendRate';
import { consultLedger, type DeliveryPlan } from '../../mail/send/SendRun';
import { SentCopies } from '../../mail/send/SentCopies';
import { connectionContext } from '../../shared/account/connectionContext';
import { n8nStore } from '../../shared/n8n/n8nStore';
import { messageIdFrom } from './Journal';
import { previewOf } from './outcome';
import { OwnMailbox } from './OwnMailbox';
import type { ReadyItem } from './prepareItems';
import type { Sending } from './sending';

/** Marks a dry run's file, which Send Existing refuses. */
export const DRY_RUN_HEADER = 'X-Mailroom-Dry-Run';
const PROGRESS_INTERVAL_MS = 10_000;

type Preparation = Pick<DeliveryPlan, 'compose' | 'ledger' | 'onKey'>;
type Route = Pick<DeliveryPlan, 'open' | 'connections' | 'hasRoom' | 'rate'>;

function prepare(sending: Sending, jobs: SendJob[]): Preparation {
	const { host, account, settings, journal, nodeTag } = sending;
	const isDraft = settings.saveTo === 'drafts';
	const sign = dkimSigner(isDraft ? undefined : account.dkim);
	const keys = jobs.flatMap(({ key }) => key ?? []);
	return {
		compose: async ({ mail, progress }) =>
			await sign(await composeMail(mail, progress.messageId, isDraft)),
		ledger: keys.length > 0 ? new KeyLedger(n8nStore(host), keys) : undefined,
		// Made from the key, so that an item which is held back shows the Message-ID of the earlier email.
		onKey({ index, mail, progress }, { key, period }) {
			if (key === journal.retryKey(index) || mail.existing?.messageId) return;
			progress.messageId = messageIdFrom([nodeTag, key, period], mail.addresses.from[0].address);
		},
	};
}

/** Composes each email that would be sent into an .eml file. Opens no connection and takes no key. */
export async function rehearse(sending: Sending, emails: ReadyItem[]): Promise<void> {
	const { host } = sending;
	const jobs = emails.map(({ job }) => job);
	const preparation = prepare(sending, jobs);
	const keys = new Set<string | undefined>();
	for (const email of emails) {
		const { job } = email;
		await setImmediate();
		if (host.getExecutionCancelSignal()?.aborted) break;
		await consultLedger(job, preparation);
		if (job.key && keys.has(job.key)) job.adopt({ accepted: job.pending, uncertain: [] });
		keys.add(job.key);
		if (job.isFinished) continue;
		try {
			const mark = Buffer.from(`${DRY_RUN_HEADER}: yes\r\n`);
			const bytes = Buffer.concat([mark, ...(await preparation.compose(job))]);
			const name = `email-${job.index}.eml`;
			const file = await host.helpers.prepareBinaryData(bytes, name, 'message/rfc822');
			email.rehearsal = { file, preview: await previewOf(job.mail) };
		} catch (error) {
			job.fault = toMailError(error);
		}
	}
}

/** Sends the emails, or saves them as drafts. Returns the fault that ended the run early, if any. */
export async function dispatch(
	sending: Sending,
	jobs: SendJob[],
	onFinished?: (job: SendJob) => void,
): Promise<MailError | undefined> {
	const { host, account, settings, mailbox, log } = sending;
	// The IMAP connection that has read the originals can serve for the copies or drafts.
	if (settings.saveTo !== 'none') await mailbox.close();
	const preparation = prepare(sending, jobs);
	const savesCopies = settings.saveTo === 'sent' && !account.filesSentMail;
	const copies = savesCopies ? new SentCopies(mailbox) : undefined;

	let finished = jobs.filter((job) => job.isFinished).length;
	const progress = setInterval(
		() => log('info', `${finished} of ${jobs.length} emails done`),
		PROGRESS_INTERVAL_MS,
	);
	const fatal = await deliver(jobs, {
		...preparation,
		...(settings.saveTo === 'drafts' ? toDrafts(sending) : toServer(sending, copies)),
		signal: host.getExecutionCancelSignal(),
		stopsAtFailure: settings.stopsAtFailure,
		onAccepted: async (job, chunks) => await copies?.save(chunks, (text) => job.warn(text)),
		onFinished(job) {
			finished++;
			onFinished?.(job);
		},
		onPause: (delayMs, response) =>
			log('warn', `Pausing for ${Math.ceil(delayMs / 1000)} s, as the server said: ${response}`),
	}).finally(() => clearInterval(progress));
	await copies?.close();
	await preparation.ledger?.close().catch((error: unknown) => {
		log('warn', `Idempotency keys could not be brought up to date: ${toMailError(error).message}`);
	});
	return fatal;
}

function toDrafts({ host, node, settings }: Sending): Route {
	return {
		async open(signal) {
			const session = new OwnMailbox(host, node, settings.trace, signal);
			return draftsTransport(await FolderWriter.open(session, 'drafts'));
		},
		connections: 1,
	};
}

function toServer({ host, account, settings }: Sending, copies?: SentCopies): Route {
	const id = digest(`${account.host}:${account.port} ${userOf(account)}`, 64);
	const perMinute = settings.ratePerMinute || account.ratePerMinute;
	return {
		async open(signal) {
			copies?.connectEarly();
			return await pooledSmtp(account, connectionContext(host, { trace: settings.trace, signal }));
		},
		connections: settings.connections,
		hasRoom: () => connectionPool.hasRoom(account),
		rate: new SendRate({ account: id, perMinute, store: () => n8nStore(host) }),
	};
}
