import type { Email } from './ledger/Ledger';
import type { Runs } from './Runs';
import { type WatcherContext, WatcherPart } from './WatcherPart';

/** With small batches, this many emails still share one request to the server. */
const MIN_BUFFERED_MAILS = 100;
/** An idle workflow waits only for this many, and works on them while the rest comes. */
const MIN_FIRST_MAILS = 10;

/** Holds downloaded email, and starts executions as slots become free. */
export class Dispatcher extends WatcherPart {
	readonly buffer = new Set<Email>();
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

	/** An email loses its place with any change, as when a person's Retry has finished it. */
	get waiting(): Email[] {
		for (const email of this.buffer) if (!email.download) this.buffer.delete(email);
		return [...this.buffer];
	}

	/** An email that has been tried before goes first, and alone, so that it cannot fail others. */
	get retry(): Email | undefined {
		return this.waiting.find(({ key }) => key);
	}

	get isBusy(): boolean {
		return this.running.size > 0 || this.retry !== undefined || this.hasFullBatch;
	}

	/** How much more may be downloaded. None while the buffer is over half full, so that fetches stay large. */
	get room(): { mails: number; bytes: number } | undefined {
		const { maxBytes, bytes } = this;
		const { length } = this.waiting;
		const least = this.running.size + length === 0 ? MIN_FIRST_MAILS : MIN_BUFFERED_MAILS;
		const capacity = Math.max(this.settings.batchSize, least);
		if ((length > capacity / 2 || bytes > maxBytes / 2) && this.hasFullBatch) return undefined;
		return { mails: capacity - length, bytes: maxBytes - bytes };
	}

	/** Starts the executions that can start. While more is coming, a batch waits to fill. */
	dispatch(moreComing = this.moreComing): void {
		this.moreComing = moreComing;
		while (!this.closed && !this.runsSuspect && this.running.size < this.settings.concurrency) {
			const { retry, waiting } = this;
			const isReady = retry !== undefined || this.hasFullBatch;
			if (!isReady && (waiting.length === 0 || moreComing)) return;
			const flushAt = isReady ? 0 : waiting[0].download!.at + this.settings.flushLatencyMs;
			const wait = Math.max(flushAt, this.runs.pausedUntil) - this.clock.now();
			if (wait > 0) return this.dispatchAfter(wait);
			// An email during which n8n died runs with no other beside it, so that it takes none along.
			if (retry?.crashes && this.running.size > 0) return;
			this.runsSuspect = Boolean(retry?.crashes);
			this.start(retry ? [retry] : this.nextBatch());
		}
	}

	/** Starts no more executions, and waits for those that run. */
	async close(): Promise<void> {
		this.closed = true;
		this.timer?.abort();
		await Promise.all(this.running);
	}

	private get bytes(): number {
		return this.waiting.reduce((sum, email) => sum + bytesOf(email), 0);
	}

	private get hasFullBatch(): boolean {
		return this.waiting.length >= this.settings.batchSize || this.bytes >= this.maxBytes;
	}

	private start(batch: Email[]): void {
		const run: Promise<void> = this.runs.start(batch).then(() => {
			this.running.delete(run);
			this.runsSuspect = false;
			this.dispatch();
			this.onProgress();
		});
		this.running.add(run);
	}

	private nextBatch(): Email[] {
		let bytes = 0;
		return this.waiting.slice(0, this.settings.batchSize).filter((email, index) => {
			bytes += bytesOf(email);
			return index === 0 || bytes <= this.maxBytes;
		});
	}

	private dispatchAfter(ms: number): void {
		this.timer?.abort();
		this.timer = new AbortController();
		const { signal } = this.timer;
		void this.clock.sleep(ms, signal).then(() => signal.aborted || this.dispatch());
	}
}

function bytesOf({ download }: Email): number {
	return download!.mail.bytes.length;
}
