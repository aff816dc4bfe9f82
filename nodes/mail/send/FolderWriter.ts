import { setImmediate } from 'node:timers/promises';

import type { MailError } from '../errors';
import { DRAFT, SEEN } from '../imap/flags';
import { findSpecialFolder } from '../imap/list';
import { AccountConnection } from '../mailbox/AccountConnection';
import { type Appender, fillsBatch, type Upload } from '../mailbox/Appender';
import type { ConnectionContext, MailboxAccount } from '../net/account';

/** Stores email in the Sent or Drafts folder. What comes while one batch is under way is the next. */
export class FolderWriter {
	/** Set once the link broke and could not be opened again. */
	failure?: MailError;
	private gathering?: Upload[];
	/** When the newest batch leaves, and when it is done. */
	private started: Promise<void> = Promise.resolve();
	private stored: Promise<void> = Promise.resolve();

	private constructor(
		private readonly connection: AccountConnection,
		private readonly appender: Appender,
		private readonly flags: string[],
	) {}

	/** Throws at once if the account has no such folder. */
	static async open(
		account: MailboxAccount,
		use: 'sent' | 'drafts',
		context: ConnectionContext,
	): Promise<FolderWriter> {
		const connection = new AccountConnection(account, context);
		try {
			const folder = await findSpecialFolder(await connection.imap(), use);
			const appender = await connection.appender(folder);
			return new FolderWriter(connection, appender, use === 'sent' ? [SEEN] : [SEEN, DRAFT]);
		} catch (error) {
			await connection.close();
			throw error;
		}
	}

	/** Resolves once no full batch is waiting, which keeps memory bounded. */
	async room(): Promise<void> {
		while (this.gathering && fillsBatch(this.gathering)) await this.started;
	}

	/** Emails are stored in the order of the calls. Never rejects. */
	async append(raw: Buffer): Promise<Upload> {
		if (!this.gathering || fillsBatch(this.gathering)) this.gathering = this.newBatch();
		const mail: Upload = { raw, flags: this.flags };
		this.gathering.push(mail);
		await this.stored;
		return mail;
	}

	async close(): Promise<void> {
		await this.stored;
		await this.connection.close();
	}

	private newBatch(): Upload[] {
		const batch: Upload[] = [];
		this.started = this.stored.then(async () => {
			await setImmediate();
			if (this.gathering === batch) this.gathering = undefined;
		});
		this.stored = this.started.then(async () => {
			await this.appender.store(batch);
			this.failure = await this.connection.failure();
		});
		return batch;
	}
}
