import { setImmediate } from 'node:timers/promises';

import { DRAFT, SEEN } from '../imap/flags';
import { findSpecialFolder } from '../imap/list';
import type { AccountSession } from '../mailbox/AccountSession';
import { Appender, fillsBatch, type Upload } from '../mailbox/Appender';

interface Batch {
	mails: Upload[];
	stored: Promise<void>;
}

/** Stores email in Sent or Drafts. What comes while one batch is under way makes up the next. */
export class FolderWriter {
	/** The newest batch, until it leaves. */
	private gathering?: Batch;
	private underWay?: Promise<void>;

	private constructor(
		readonly session: AccountSession,
		private readonly appender: Appender,
		private readonly flags: string[],
	) {}

	/** Throws at once if the account has no such folder. */
	static async open(session: AccountSession, use: 'sent' | 'drafts'): Promise<FolderWriter> {
		try {
			const appender = await session.use(
				async () =>
					await Appender.open(session, await findSpecialFolder(await session.imap(), use)),
			);
			return new FolderWriter(session, appender, use === 'sent' ? [SEEN] : [SEEN, DRAFT]);
		} catch (error) {
			await session.close();
			throw error;
		}
	}

	/** Resolves once no full batch is waiting, which keeps memory bounded. */
	async room(): Promise<void> {
		while (this.gathering && fillsBatch(this.gathering.mails)) {
			await this.underWay;
			await setImmediate();
		}
	}

	/** Emails are stored in the order of the calls. Never rejects. */
	async append(raw: Buffer): Promise<Upload> {
		if (!this.gathering || fillsBatch(this.gathering.mails)) {
			const mails: Upload[] = [];
			this.gathering = { mails, stored: this.session.use(() => this.store(mails)) };
		}
		const mail: Upload = { raw, flags: this.flags };
		this.gathering.mails.push(mail);
		await this.gathering.stored;
		return mail;
	}

	async close(): Promise<void> {
		await this.session.use(() => this.session.close());
	}

	private async store(mails: Upload[]): Promise<void> {
		// Lets the emails that are ready in this tick join the batch.
		await setImmediate();
		if (this.gathering?.mails === mails) this.gathering = undefined;
		await (this.underWay = this.appender.store(mails));
	}
}
