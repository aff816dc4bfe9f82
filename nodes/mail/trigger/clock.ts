import { sleep } from '../async';
import { toMailError } from '../errors';
import type { TriggerPorts } from './ports';

export interface Clock {
	now(): number;
	/** Resolves early, and never rejects, when `signal` aborts. */
	sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = { now: () => Date.now(), sleep };

export function backOff(firstMs: number, failures: number, longestMs: number): number {
	return Math.min(firstMs * 2 ** (failures - 1), Math.max(firstMs, longestMs));
}

export interface RetryContext extends Pick<TriggerPorts, 'clock' | 'warn'> {
	stopping: AbortSignal;
}

/**
 * For a call to n8n's database without which finished mail would be delivered again. Repeats it
 * until it succeeds, or the trigger stops. `task` completes "Cannot".
 */
export async function retryUntilStopped<T>(
	task: string,
	call: () => Promise<T>,
	{ clock, warn, stopping }: RetryContext,
): Promise<T | undefined> {
	for (let failures = 1; ; failures++) {
		try {
			return await call();
		} catch (error) {
			warn(`Cannot ${task} in n8n's database: ${toMailError(error).message}`);
			if (stopping.aborted) return undefined;
			await clock.sleep(backOff(1000, failures, 30_000), stopping);
		}
	}
}
