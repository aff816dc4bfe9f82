import { KeyedMutex } from '../async';
import type { AccountConnection } from '../mailbox/AccountConnection';

const IDLE_MS = 1000;

/**
 * An IMAP connection that serves one caller at a time, and goes back to the pool while nobody uses
 * it. A run that sends also needs other connections. If runs held this one while they waited for
 * those, enough of them at once would all wait for each other.
 */
export class SerialConnection {
	private readonly mutex = new KeyedMutex();
	private idle?: NodeJS.Timeout;

	constructor(private readonly connection: AccountConnection) {}

	async use<T>(work: (connection: AccountConnection) => Promise<T>): Promise<T> {
		return await this.mutex.run(async () => {
			clearTimeout(this.idle);
			try {
				return await work(this.connection);
			} finally {
				// The pool keeps no traced connection, so each pause would cost a sign-in.
				if (!this.connection.context.trace) {
					this.idle = setTimeout(() => void this.close(), IDLE_MS).unref();
				}
			}
		});
	}

	/** Never rejects. A later `use` connects again. */
	async close(): Promise<void> {
		await this.mutex.run(async () => {
			clearTimeout(this.idle);
			await this.connection.close();
		});
	}
}
