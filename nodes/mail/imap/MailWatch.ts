import { LONGEST_TIMER_MS } from '../async';
import type { MailError } from '../errors';
import type { ImapClient } from './ImapClient';

/** Hears of new mail: through IDLE (RFC 2177) while someone waits, else in any reply. */
export class MailWatch {
	/** Set by each EXISTS until a search clears it, so that none is missed between two waits. */
	announced = false;
	/** Whether a change of flags counts as news too. */
	hearsFlags = false;
	private failure?: MailError;
	private wake?: () => void;

	constructor(private readonly client: ImapClient) {}

	announce(): void {
		this.announced = true;
		this.wake?.();
	}

	/** Leaves IDLE running, as imapflow ends it before the next command. */
	async wait(timeoutMs: number, signal?: AbortSignal): Promise<void> {
		if (!this.announced && !this.failure && !signal?.aborted) {
			await new Promise<void>((resolve) => {
				const wake = (): void => {
					this.wake = undefined;
					clearTimeout(timer);
					signal?.removeEventListener('abort', wake);
					resolve();
				};
				const timer = setTimeout(wake, Math.min(timeoutMs, LONGEST_TIMER_MS));
				signal?.addEventListener('abort', wake);
				this.wake = wake;
				this.listen();
			});
		}
		if (this.failure) throw this.failure;
	}

	/** Enters IDLE if someone waits. A link that breaks in it is reported through `fail`. */
	listen(): void {
		if (this.wake && this.client.offers('IDLE')) this.client.idle().catch(() => {});
	}

	fail(error: MailError): void {
		this.failure = error;
		this.wake?.();
	}
}
