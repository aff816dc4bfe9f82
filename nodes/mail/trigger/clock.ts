import { setTimeout } from 'node:timers/promises';

export interface Clock {
	now(): number;
	/** Resolves early, and never rejects, when `signal` aborts. */
	sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
	now: () => Date.now(),
	sleep: (ms, signal) =>
		setTimeout(Math.min(Math.max(ms, 0), LONGEST_TIMER_MS), undefined, { signal }).catch(() => {}),
};

export function backOff(firstMs: number, failures: number, longestMs: number): number {
	return Math.min(firstMs * 2 ** (failures - 1), Math.max(firstMs, longestMs));
}
