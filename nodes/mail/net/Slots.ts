import { cancelled } from '../errors';

/** A server that refused a further connection may have had a passing fault, so ask again in time. */
const LOWERED_FOR_MS = 60_000;

/** Counts an account's connections in use. Those beyond its limit wait, first come first served. */
export class Slots {
	taken = 0;
	private lowered = { limit: Infinity, until: 0 };
	private readonly waiters: Array<() => void> = [];
	private stall?: NodeJS.Timeout;

	/**
	 * When no slot has come free for `stallMs`, one waiter goes beyond the limit. The holders may be
	 * waiting for each other's accounts, and only the server knows whether it takes one more.
	 */
	constructor(
		private readonly usualLimit: number,
		private readonly stallMs: number,
	) {}

	get limit(): number {
		return Date.now() < this.lowered.until ? this.lowered.limit : this.usualLimit;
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
		while (this.isAwaited && this.taken < this.limit) this.admitNext();
	}

	lowerTo(limit: number): void {
		this.lowered = { limit: Math.min(limit, this.limit), until: Date.now() + LOWERED_FOR_MS };
	}

	private admitNext(): void {
		this.taken++;
		this.waiters.shift()?.();
		this.watchForStall();
	}

	private watchForStall(): void {
		clearTimeout(this.stall);
		if (this.isAwaited) this.stall = setTimeout(() => this.admitNext(), this.stallMs);
	}
}
