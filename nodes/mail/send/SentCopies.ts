import { type MailError, toMailError } from '../errors';
import type { AccountSession } from '../mailbox/AccountSession';
import { FolderWriter } from './FolderWriter';

/** Puts copies in the Sent folder. The email has gone by then, so a failure is only a warning. */
export class SentCopies {
	private writer?: Promise<FolderWriter>;
	/** Copies are stored in order, so this one ends last. */
	private last?: Promise<void>;

	constructor(private readonly session: AccountSession) {}

	/** Signs in to IMAP while SMTP does. A failure is told later, with each copy. */
	connectEarly(): void {
		this.open().catch(() => {});
	}

	/** Resolves when the copy is in line, so that the next email does not wait for it. */
	async save(chunks: Buffer[], warn: (warning: string) => void): Promise<void> {
		const raw = Buffer.concat(chunks);
		const fail = (error: unknown): void =>
			warn(`The email was sent, but its copy was not saved: ${toMailError(error).message}`);
		await this.open().then(async (writer) => {
			await writer.room();
			this.last = writer.append(raw).then(({ error }) => error && fail(error));
		}, fail);
	}

	/** Every warning has been given when this resolves. */
	async close(): Promise<void> {
		await Promise.allSettled([this.writer, this.last]);
		await this.session.close();
	}

	private async open(): Promise<FolderWriter> {
		this.writer ??= FolderWriter.open(this.session, 'sent').catch((error: MailError) => {
			// The session knows when to connect again. A missing folder is looked for only once.
			if (this.session.failure || error.category === 'connection') this.writer = undefined;
			throw error;
		});
		return await this.writer;
	}
}
