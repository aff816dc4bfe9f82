import { cancelled } from '../errors';

/** What made the limit lower or higher may pass, so the usual one returns after this time. */
const ADJUSTED_FOR_MS = 60_000;

/** Counts an account's connections in use. Those beyond its limit wait, first come first served. */
export class Slots {
	taken = 0;
	private adjusted = { limit: Infinity, until: 0 };
	private readonly waiters: Array<() => void> = [];
	private stall?: NodeJS.Timeout;

	/**
	 * When no slot has come free for `stallMs`, the limit rises by one. The holders may be waiting
	 * for email or for each other, and only the server knows whether it takes one more.
	 */
	constructor(
		private readonly usualLimit: number,
		private readonly stallMs: number,
	) {}

	get limit(): number {
		return Date.now() < this.adjusted.until ? this.adjusted.limit : this.usualLimit;
	}

	get hasRoom(): boolean {
		return this.taken < this.limit && !this.isAwaited;
	}

	get isAwaited(): boolean {
		return this.waiters.length > 0;
	}

	async take(signal?: AbortSignal): Promise<void> {
		if (signal?.aborted) throw cancelled();
		if (this.hasRoom) return void this.taken++;
		await new Promise<void>((resolve, reject) => {
			const admit = (): void => {
				signal?.removeEventListener('abort', giveUp);
				resolve();
			};
			const giveUp = (): void => {
				this.waiters.splice(this.waiters.indexOf(admit), 1);
				if (!this.isAwaited) clearTimeout(this.stall);
				reject(cancelled());
			};
			signal?.addEventListener('abort', giveUp);
			if (this.waiters.push(admit) === 1) this.watchForStall();
		});
	}

	free(): void {
		this.taken--;
		this.admitWaiters();
	}

	adjust(limit: number): void {
		this.adjusted = { limit, until: Date.now() + ADJUSTED_FOR_MS };
	}

	private admitWaiters(): void {
		while (this.isAwaited && this.taken < this.limit) {
			this.taken++;
			this.waiters.shift()?.();
			this.watchForStall();
		}
	}

	private watchForStall(): void {
		clearTimeout(this.stall);
		if (!this.isAwaited) return;
		this.stall = setTimeout(() => {
			this.adjust(Math.max(this.taken + 1, this.limit));
			this.admitWaiters();
		}, this.stallMs);
	}
}
