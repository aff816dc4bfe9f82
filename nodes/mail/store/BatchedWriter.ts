import { KeyedMutex } from '../async';
import { type Retries, withRetries } from '../backOff';
import type { Store } from './Store';

/** Changes rows in the map. It runs again if a write fails, so a second run must do no harm. */
export interface Edit<T> {
	keys: string[];
	apply(rows: Map<string, T>): void;
}

const LATER_MS = 50;
/** How long a write waits for the other callers. A transaction takes about as long. */
const GATHER_MS = 2;
/** For a write that someone waits for. */
const RETRIES: Retries = { times: 4, firstMs: 200 };
/** After that, edits are still tried every five seconds for ten minutes. */
const BACKGROUND = { everyMs: 5000, tries: 120 };

/** Writes edits in their order, and all that are waiting in one transaction. */
export class BatchedWriter<T> {
	private readonly waiting = new Set<Edit<T>>();
	private readonly writes = new KeyedMutex();
	/** The waiting edits that hold up a caller, and how many there were when the last write ended. */
	private readonly awaited = new Set<Edit<T>>();
	private callers = 0;
	private onGathered?: () => void;
	private timer?: NodeJS.Timeout;

	constructor(
		private readonly store: Store,
		private readonly retries = RETRIES,
	) {}

	/** If this rejects, the edit may have been written, and otherwise still waits to be. */
	async now(edit: Edit<T>): Promise<void> {
		this.waiting.add(edit);
		if (this.awaited.add(edit).size >= this.callers) this.onGathered?.();
		await this.flush((other) => other === edit);
	}

	/** The edit goes with the next write, or alone after a moment. */
	later(edit: Edit<T>): void {
		this.waiting.add(edit);
		this.schedule(LATER_MS, BACKGROUND.tries);
	}

	/** Resolves when the waiting edits that match are written. */
	async flush(matches: (edit: Edit<T>) => boolean = () => true): Promise<void> {
		const edits = [...this.waiting].filter(matches);
		const writeIfWaiting = async (): Promise<void> => {
			if (edits.some((edit) => this.waiting.has(edit))) await this.write();
		};
		if (edits.length > 0) await withRetries(() => this.writes.run(writeIfWaiting), this.retries);
	}

	private schedule(delayMs: number, tries: number): void {
		this.timer ??= setTimeout(() => {
			this.timer = undefined;
			this.writes
				.run(async () => await this.write())
				.catch(() => tries > 0 && this.schedule(BACKGROUND.everyMs, tries - 1));
		}, delayMs).unref();
	}

	/** Callers that work side by side would otherwise take turns, each with a write of its own. */
	private async gather(): Promise<void> {
		if (this.awaited.size >= this.callers) return;
		await new Promise<void>((resolve) => {
			this.onGathered = resolve;
			setTimeout(resolve, GATHER_MS);
		});
	}

	private async write(): Promise<void> {
		if (this.waiting.size === 0) return;
		await this.gather();
		const edits = [...this.waiting];
		const keys = [...new Set(edits.flatMap((edit) => edit.keys))];
		await this.store.update<T>(keys, (before) => {
			const after = new Map(before);
			for (const edit of edits) edit.apply(after);
			return {
				set: [...after].filter(([key, row]) => row !== before.get(key)),
				remove: [...before.keys()].filter((key) => !after.has(key)),
			};
		});
		this.callers = this.awaited.size;
		for (const edit of edits) {
			this.waiting.delete(edit);
			this.awaited.delete(edit);
		}
	}
}
