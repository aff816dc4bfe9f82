import { backOff, type Clock } from './clock';

const LONGEST_RETRY_DELAY_MS = 24 * 60 * 60_000;

export interface Retry {
	uid: string;
	failedAttempts: number;
	/** Downloads that failed, which use up no attempt. */
	failedDownloads: number;
}

/** Mail that waits for another try. */
export class Retries {
	/** Soonest first. */
	private readonly waiting: Array<Retry & { dueAt: number }> = [];

	constructor(
		private readonly firstDelayMs: number,
		private readonly clock: Clock,
	) {}

	get nextDueAt(): number {
		return this.waiting[0]?.dueAt ?? Infinity;
	}

	afterFailedAttempt(uid: string, failedAttempts: number): void {
		const delay = backOff(this.firstDelayMs, failedAttempts, LONGEST_RETRY_DELAY_MS);
		this.add({ uid, failedAttempts, failedDownloads: 0 }, delay);
	}

	afterFailedDownload(retry: Retry): void {
		const failedDownloads = retry.failedDownloads + 1;
		this.add({ ...retry, failedDownloads }, backOff(1000, failedDownloads, 60 * 60_000));
	}

	takeDue(): Retry | undefined {
		return this.nextDueAt <= this.clock.now() ? this.waiting.shift() : undefined;
	}

	private add(retry: Retry, delayMs: number): void {
		const dueAt = this.clock.now() + delayMs;
		const after = this.waiting.findLastIndex((other) => other.dueAt <= dueAt);
		this.waiting.splice(after + 1, 0, { ...retry, dueAt });
	}
}
