import type { Delivery, DeliveryResult, TriggerPorts } from './ports';
import type { TriggerSettings } from './triggerSettings';

/** With small batches, this many mails still share one request to the server. */
const MIN_BUFFERED_MAILS = 100;
/** An idle workflow waits only for this many, and works on them while the rest comes. */
const MIN_FIRST_MAILS = 10;

export interface Room {
	mails: number;
	bytes: number;
}

export interface DispatchListener {
	/** Never rejects. No later execution's workflow begins until this is done. */
	settle(batch: Delivery[], result: DeliveryResult): Promise<void>;
	changed(): void;
}

/** Holds the next batch's downloaded mail, and starts executions as slots become free. */
export class Dispatcher {
	private retries: Delivery[] = [];
	private buffer: Array<Delivery & { addedAt: number }> = [];
	private bufferedBytes = 0;
	private moreComing = false;
	private closed = false;
	private flushTimer?: AbortController;
	private takenSlots = 0;
	/** From the start of an execution until its end is in the ledger. */
	private readonly running = new Set<Promise<void>>();
	private settlements: Promise<unknown> = Promise.resolve();

	constructor(
		private readonly settings: TriggerSettings,
		private readonly ports: TriggerPorts,
		private readonly listener: DispatchListener,
	) {}

	get waiting(): number {
		return this.retries.length + this.buffer.length;
	}

	get isBusy(): boolean {
		return this.running.size > 0 || this.retries.length > 0 || this.hasFullBatch;
	}

	get takesRetry(): boolean {
		return this.retries.length === 0;
	}

	/** Nothing until half the buffer is free, so that downloads come in few large requests. */
	get room(): Room | undefined {
		const { maxBatchBytes } = this.ports.handOff;
		const isIdle = this.running.size + this.waiting === 0;
		const capacity = Math.max(
			this.settings.batchSize,
			isIdle ? MIN_FIRST_MAILS : MIN_BUFFERED_MAILS,
		);
		const halfFull = this.buffer.length > capacity / 2 || this.bufferedBytes > maxBatchBytes / 2;
		if (halfFull && this.hasFullBatch) return undefined;
		return { mails: capacity - this.buffer.length, bytes: maxBatchBytes - this.bufferedBytes };
	}

	add(delivery: Delivery): void {
		if (delivery.attempt > 1) {
			this.retries.push(delivery);
		} else {
			this.buffer.push({ ...delivery, addedAt: this.ports.clock.now() });
			this.bufferedBytes += delivery.mail.bytes.length;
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
		this.flushTimer?.abort();
		this.retries = [];
		this.buffer = [];
		await Promise.all(this.running);
	}

	private get hasFullBatch(): boolean {
		return (
			this.buffer.length >= this.settings.batchSize ||
			this.bufferedBytes >= this.ports.handOff.maxBatchBytes
		);
	}

	private dispatch(): void {
		while (!this.closed && this.takenSlots < this.settings.concurrency) {
			const batch = this.takesRetry ? this.takeBatch() : this.retries.splice(0, 1);
			if (batch.length === 0) return;
			const run: Promise<void> = this.run(batch).then(() => {
				this.running.delete(run);
				this.listener.changed();
			});
			this.running.add(run);
		}
	}

	/** n8n sets up the next execution while this one's end is written to the ledger. */
	private async run(batch: Delivery[]): Promise<void> {
		const earlierSettled = this.settlements;
		this.takenSlots++;
		const result = await this.ports.handOff.deliver(batch, earlierSettled);
		await earlierSettled;
		const settled = this.listener.settle(batch, result);
		this.settlements = this.settlements.then(() => settled);
		this.takenSlots--;
		this.dispatch();
		this.listener.changed();
		await settled;
	}

	private takeBatch(): Delivery[] {
		if (this.buffer.length === 0) return [];
		if (!this.hasFullBatch) {
			if (this.moreComing) return [];
			const wait = this.buffer[0].addedAt + this.settings.flushLatencyMs - this.ports.clock.now();
			if (wait > 0) {
				this.dispatchAfter(wait);
				return [];
			}
		}
		let count = 0;
		let bytes = 0;
		for (const { mail } of this.buffer.slice(0, this.settings.batchSize)) {
			if (count > 0 && bytes + mail.bytes.length > this.ports.handOff.maxBatchBytes) break;
			bytes += mail.bytes.length;
			count++;
		}
		this.bufferedBytes -= bytes;
		return this.buffer.splice(0, count);
	}

	private dispatchAfter(ms: number): void {
		this.flushTimer?.abort();
		this.flushTimer = new AbortController();
		const { signal } = this.flushTimer;
		void this.ports.clock.sleep(ms, signal).then(() => signal.aborted || this.dispatch());
	}
}
