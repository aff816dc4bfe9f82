import { randomUUID } from 'node:crypto';
import type { IExecuteFunctions } from 'n8n-workflow';

import { messageIdFrom, newProgress, type SendProgress } from '../../mail/send/SendJob';
import type { Result } from './result';

interface Saved {
	seed?: string;
	runIndex?: number;
	/** By item index. Failed executions of 0.2.0 hold it under this name. */
	rows?: Record<number, SendProgress>;
	results?: Journal['results'];
	/** Lasts for the whole execution: each series' count, and the ordinals that it has given out. */
	ordinals?: Record<string, number>;
	/** Lasts for the whole execution too. */
	usedKeys?: Journal['usedKeys'];
}

/**
 * What this run of the node has sent. It lives in the node's context, which n8n keeps through Retry
 * On Fail and a manual retry, and shares between the passes of a loop.
 */
export class Journal {
	/** Which pass of a loop this is. */
	readonly runIndex: number;
	/** By item index, for those that a retry could not read again, as their draft is gone. */
	readonly results: Record<number, Result | undefined>;
	/** By the digest of each typed idempotency key whose email is through: its pass, and two digests. */
	readonly usedKeys: Record<string, [runIndex: number, recipients?: string, content?: string]>;
	private readonly saved: Saved;
	private readonly progress: Record<number, SendProgress>;
	private readonly isManualRetry: boolean;

	constructor(host: IExecuteFunctions) {
		const saved = (this.saved = host.getContext('node') as Saved);
		const runIndex = (this.runIndex = host.getWorkflowDataProxy(0).$runIndex as number);
		this.isManualRetry = host.getMode() === 'retry' && saved.seed !== undefined;
		saved.seed ??= randomUUID();
		if (saved.runIndex !== runIndex) this.discard();
		this.progress = saved.rows ??= {};
		this.results = saved.results ??= {};
		this.usedKeys = saved.usedKeys ??= {};
		saved.runIndex = runIndex;
	}

	progressOf(itemIndex: number, senderAddress: string): SendProgress {
		const messageId = messageIdFrom(this.place(itemIndex), senderAddress);
		return (this.progress[itemIndex] ??= newProgress(messageId));
	}

	/** One failed execution can be retried twice, and neither retry sees the other's context. */
	retryKey(itemIndex: number): string | undefined {
		return this.isManualRetry ? JSON.stringify(['retry', ...this.place(itemIndex)]) : undefined;
	}

	/**
	 * Numbers this execution's emails of one series from 1, through all passes of a loop. A retried item
	 * keeps its number, and so does an email whose `content` has been numbered before.
	 */
	ordinal(series: string, itemIndex: number, content?: string): number {
		const ordinals = (this.saved.ordinals ??= {});
		const next = (): number => (ordinals[series] = (ordinals[series] ?? 0) + 1);
		return (ordinals[`${series} ${this.runIndex}.${itemIndex}`] ??= content
			? (ordinals[`${series} ${content}`] ??= next())
			: next());
	}

	/** For when n8n will not try this run again, so that the execution's data stays small. */
	discard(): void {
		delete this.saved.rows;
		delete this.saved.results;
	}

	private place(itemIndex: number): unknown[] {
		return [this.saved.seed, this.saved.runIndex, itemIndex];
	}
}
