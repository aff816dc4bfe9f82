import type { Downloaded, Runs } from './Runs';
import { type WatcherContext, WatcherPart } from './WatcherPart';

/** With small batches, this many emails still share one request to the server. */
const MIN_BUFFERED_MAILS = 100;
/** An idle workflow waits only for this many, and works on them while the rest comes. */
const MIN_FIRST_MAILS = 10;

/** Holds downloaded email, and starts executions as slots become free. */
export class Dispatcher extends WatcherPart {
	/** An email that has been tried before runs alone, so that it cannot fail others. */
	private retries: Downloaded[] = [];
	private buffer: Array<Downloaded & { addedAt: number }> = [];
	private bufferedBytes = 0;
	private moreComing = false;
	private closed = false;
	private timer?: AbortController;
	private runsSuspect = false;
	private readonly maxBytes = this.ports.executor.maxBatchBytes;
	private readonly running = new Set<Promise<void>>();

	constructor(
		context: WatcherContext,
		private readonly runs: Runs,
		private readonly onProgress: () => void,
	) {
		super(context);
	}

	get waiting(): number {
		return this.retries.length + this.buffer.length;
	}

	get isBusy(): boolean {
		return this.running.size > 0 || this.retries.length > 0 || this.hasFullBatch;
	}

	get takesRetry(): boolean {
		return this.retries.length === 0;
	}

	/**
	 * How much more may be downloaded. Undefined while the buffer is over half full, so that fetches
	 * stay large.
	 */
	get room(): { mails: number; bytes: number } | undefined {
		const { maxBytes } = this;
		const isIdle = this.running.size + this.waiting === 0;
		const least = isIdle ? MIN_FIRST_MAILS : MIN_BUFFERED_MAILS;
		const capacity = Math.max(this.settings.batchSize, least);
		const halfFull = this.buffer.length > capacity / 2 || this.bufferedBytes > maxBytes / 2;
		if (halfFull && this.hasFullBatch) return undefined;
		return { mails: capacity - this.buffer.length, bytes: maxBytes - this.bufferedBytes };
	}

	add(downloaded: Downloaded): void {
		if (downloaded.email.key) {
			this.retries.push(downloaded);
		} else {
			this.buffer.push({ ...downloaded, addedAt: this.clock.now() });
			this.bufferedBytes += downloaded.mail.bytes.length;
		}
		this.dispatch();
	}

	/** While more is coming, a batch waits to fill. */
	expectMore(moreComing: boolean): void {
		this.moreComing = moreComing;
		this.dispatch();
	}

	/** Starts no more executions, and waits for those that run. */
	async close(): Promise<void> {
		this.closed = true;
		this.timer?.abort();
		this.retries = [];
		this.buffer = [];
		await Promise.all(this.running);
	}

	private get hasFullBatch(): boolean {
		return this.buffer.length >= this.settings.batchSize || this.bufferedBytes >= this.maxBytes;
	}

	private dispatch(): void {
		const pause = this.runs.pausedUntil - this.clock.now();
		if (pause > 0) return this.dispatchAfter(pause);
		while (!this.closed && !this.runsSuspect && this.running.size < this.settings.concurrency) {
			// An email during which n8n died runs with no other beside it, so that it takes none along.
			const isSuspect = Boolean(this.retries[0]?.email.crashes);
			if (isSuspect && this.running.size > 0) return;
			if (this.retries.length === 0 && !this.hasFullBatch) {
				if (this.buffer.length === 0 || this.moreComing) return;
				const wait = this.buffer[0].addedAt + this.settings.flushLatencyMs - this.clock.now();
				if (wait > 0) return this.dispatchAfter(wait);
			}
			const taken = this.retries.length > 0 ? this.retries.splice(0, 1) : this.takeBatch();
			// An email can have changed while it waited, as when a person's Retry has finished it.
			const batch = taken.filter(({ email, mail }) => email.mail === mail);
			if (batch.length > 0) this.start(batch, isSuspect);
			else this.onProgress();
		}
	}

	private start(batch: Downloaded[], isSuspect: boolean): void {
		this.runsSuspect = isSuspect;
		const run: Promise<void> = this.runs.start(batch).then(() => {
			this.running.delete(run);
			this.runsSuspect = false;
			this.dispatch();
			this.onProgress();
		});
		this.running.add(run);
	}

	private takeBatch(): Downloaded[] {
		let count = 0;
		let bytes = 0;
		for (const { mail } of this.buffer.slice(0, this.settings.batchSize)) {
			if (count > 0 && bytes + mail.bytes.length > this.maxBytes) break;
			bytes += mail.bytes.length;
			count++;
		}
		this.bufferedBytes -= bytes;
		return this.buffer.splice(0, count);
	}

	private dispatchAfter(ms: number): void {
		if (this.closed) return;
		this.timer?.abort();
		this.timer = new AbortController();
		const { signal } = this.timer;
		void this.clock.sleep(ms, signal).then(() => signal.aborted || this.dispatch());
	}
}
