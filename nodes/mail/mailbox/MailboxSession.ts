import { MailError } from '../errors';
import type { Mailbox } from './mailbox';

/** A mailbox that may be opened several times over, and in which UIDs keep their meaning. */
export class MailboxSession {
	private current?: Mailbox;
	private uidValidity?: string;

	constructor(private readonly connect: () => Promise<Mailbox>) {}

	/** The open mailbox, or a new connection if there is none. */
	async open(): Promise<Mailbox> {
		if (this.current?.usable) return this.current;
		this.abort();
		this.current = await this.connect();
		const { uidValidity, folder } = this.current.place;
		this.uidValidity ??= uidValidity;
		if (uidValidity !== this.uidValidity) {
			this.abort();
			throw new MailError('FOLDER_CHANGED', `The folder "${folder}" was replaced during the run`, {
				advice: 'Run the workflow again. No email was changed.',
			});
		}
		return this.current;
	}

	async close(): Promise<void> {
		await this.current?.close();
		this.current = undefined;
	}

	abort(): void {
		this.current?.abort();
		this.current = undefined;
	}
}
