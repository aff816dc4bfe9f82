import { setImmediate } from 'node:timers/promises';

import type { MailError } from '../errors';
import { DRAFT, SEEN } from '../imap/flags';
import { findSpecialFolder } from '../imap/list';
import { AccountSession } from '../mailbox/AccountSession';
import { Appender, fillsBatch, type Upload } from '../mailbox/Appender';
import type { ConnectionContext, MailboxAccount } from '../net/account';

interface Batch {
	mails: Upload[];
	stored: Promise<void>;
}

/** Stores email in Sent or Drafts. What comes while one batch is under way makes up the next. */
export class FolderWriter {
	/** Set once the link broke and could not be opened again. */
	failure?: MailError;
	/** The newest batch, until it leaves. */
	private gathering?: Batch;
	private underWay?: Promise<void>;

	private constructor(
		private readonly connection: AccountSession,
		private readonly appender: Appender,
		private readonly flags: string[],
	) {}

	/** Throws at once if the account has no such folder. */
	static async open(
		account: MailboxAccount,
		use: 'sent' | 'drafts',
		context: ConnectionContext,
	): Promise<FolderWriter> {
		const connection = new AccountSession(account, context);
		try {
			const appender = await connection.use(
				async (on) => await Appender.open(on, await findSpecialFolder(await on.imap(), use)),
			);
			return new FolderWriter(connection, appender, use === 'sent' ? [SEEN] : [SEEN, DRAFT]);
		} catch (error) {
			await connection.close();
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
			this.gathering = { mails, stored: this.connection.use((on) => this.store(on, mails)) };
		}
		const mail: Upload = { raw, flags: this.flags };
		this.gathering.mails.push(mail);
		await this.gathering.stored;
		return mail;
	}

	async close(): Promise<void> {
		await this.connection.use((session) => session.close());
	}

	private async store(connection: AccountSession, mails: Upload[]): Promise<void> {
		// Lets the emails that are ready in this tick join the batch.
		await setImmediate();
		if (this.gathering?.mails === mails) this.gathering = undefined;
		await (this.underWay = this.appender.store(mails));
		this.failure = connection.failure;
	}
}
