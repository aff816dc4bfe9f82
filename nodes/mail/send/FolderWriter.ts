import { setImmediate } from 'node:timers/promises';

import { toMailError } from '../errors';
import { DRAFT, SEEN } from '../imap/flags';
import { COMMANDS_AT_ONCE } from '../imap/ImapSession';
import { findSpecialFolder } from '../imap/list';
import type { AccountSession } from '../mailbox/AccountSession';
import { Appender, fillsBatch, type Upload } from '../mailbox/Appender';
import { smtpReply } from '../smtp/reply';
import type { SendJob } from './SendJob';
import type { Handover, SendTransport } from './SendTransport';

/** Stores email in Sent or Drafts. What comes while one batch is under way makes up the next. */
export class FolderWriter {
	private appender?: Appender;
	/** The newest batch, until it leaves. */
	private gathering?: { mails: Upload[]; stored: Promise<void> };
	private underWay?: Promise<unknown>;
	private lastCopy?: Promise<void>;

	constructor(
		private readonly session: AccountSession,
		private readonly use: 'sent' | 'drafts',
	) {}

	/** Signs in and finds the folder, which the first batch would otherwise do. */
	async open(): Promise<void> {
		await this.session.use(() => (this.underWay = this.connect()));
	}

	/** Resolves once no full batch is waiting, which keeps memory bounded. */
	async room(): Promise<void> {
		while (this.gathering && fillsBatch(this.gathering.mails)) {
			await Promise.allSettled([this.underWay]);
			await setImmediate();
		}
	}

	/** Emails are stored in the order of the calls. Never rejects. */
	async append(raw: Buffer): Promise<Upload> {
		if (!this.gathering || fillsBatch(this.gathering.mails)) {
			const mails: Upload[] = [];
			const stored = this.session
				.use(() => (this.underWay = this.store(mails)))
				.catch((error: unknown) => {
					if (this.gathering?.mails === mails) this.gathering = undefined;
					for (const mail of mails) mail.error = toMailError(error);
				});
			this.gathering = { mails, stored };
		}
		const mail: Upload = { raw, flags: this.use === 'sent' ? [SEEN] : [SEEN, DRAFT] };
		this.gathering.mails.push(mail);
		await this.gathering.stored;
		return mail;
	}

	/** Resolves when the copy is in line. The email has gone by then, so a failure is only a warning. */
	async saveCopy(chunks: Buffer[], job: Pick<SendJob, 'warn'>): Promise<void> {
		await this.room();
		this.lastCopy = this.append(Buffer.concat(chunks)).then(({ error }) => {
			if (error) job.warn(`The email was sent, but its copy was not saved: ${error.message}`);
		});
	}

	async close(): Promise<void> {
		await this.lastCopy;
		// This rejects where the credential cannot be read, and then nothing is open.
		await this.session.use(() => this.session.close()).catch(() => {});
	}

	private async connect(): Promise<Appender> {
		const { session, use } = this;
		this.appender ??= await Appender.open(
			session,
			await findSpecialFolder(await session.imap(), use),
		);
		return this.appender;
	}

	private async store(mails: Upload[]): Promise<void> {
		const appender = await this.connect();
		// Lets the emails that are ready in this tick join the batch.
		await setImmediate();
		if (this.gathering?.mails === mails) this.gathering = undefined;
		await appender.store(mails);
	}
}

/** The Drafts folder takes email as an SMTP server does, so drafts get the same retries and keys. */
export async function openDrafts(session: AccountSession): Promise<SendTransport> {
	const drafts = new FolderWriter(session, 'drafts');
	await drafts.open().catch(async (error: unknown) => {
		await drafts.close();
		throw error;
	});
	return {
		get usable(): boolean {
			return !session.failure;
		},
		overlaps: true,
		maxHandovers: COMMANDS_AT_ONCE,
		offer: async ({ recipients: taken }) => ({ agreed: taken.length, taken, refusals: [] }),
		async send(chunks) {
			await drafts.room();
			return { handover: drafts.append(Buffer.concat(chunks)).then(asHandover) };
		},
		close: async () => await drafts.close(),
		abort() {},
	};
}

function asHandover({ error, inDoubtAfter }: Upload): Handover {
	if (!error) return { reply: smtpReply(250, ['Saved as a draft']) };
	if (inDoubtAfter) throw error;
	// What is no refusal of this draft is put off. Connecting again then shows whether it lasts.
	return { reply: smtpReply(error.code === 'COMMAND_REFUSED' ? 554 : 451, [error.message]) };
}
