import { sleep } from '../async';
import type { MailError } from '../errors';
import type { ImapClient } from './ImapClient';

/** Hears of new mail: through IDLE (RFC 2177) while someone waits, else in any reply. */
export class MailWatch {
	/** Set by each EXISTS until a search clears it, so that none is missed between two waits. */
	announced = false;
	/** Whether a change of flags counts as news too. */
	hearsFlags = false;
	private failure?: MailError;
	/** Set while someone waits. */
	private waiting?: AbortController;

	constructor(private readonly client: ImapClient) {}

	announce(): void {
		this.announced = true;
		this.waiting?.abort();
	}

	/** Leaves IDLE running, as imapflow ends it before the next command. */
	async wait(timeoutMs: number, signal?: AbortSignal): Promise<void> {
		if (!this.announced && !this.failure && !signal?.aborted) {
			const waiting = (this.waiting = new AbortController());
			const wake = (): void => waiting.abort();
			signal?.addEventListener('abort', wake);
			this.listen();
			await sleep(timeoutMs, waiting.signal);
			signal?.removeEventListener('abort', wake);
			this.waiting = undefined;
		}
		if (this.failure) throw this.failure;
	}

	/** Enters IDLE if someone waits. A link that breaks in it is reported through `fail`. */
	listen(): void {
		if (this.waiting && this.client.offers('IDLE')) this.client.idle().catch(() => {});
	}

	fail(error: MailError): void {
		this.failure = error;
		this.waiting?.abort();
	}
}
