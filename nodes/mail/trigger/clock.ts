import { sleep } from '../async';

export const DAY_MS = 24 * 60 * 60_000;

export interface Clock {
	now(): number;
	/** Resolves early, and never rejects, when `signal` aborts. */
	sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = { now: () => Date.now(), sleep };

export function backOff(firstMs: number, failures: number, longestMs: number): number {
	return Math.min(firstMs * 2 ** (failures - 1), Math.max(firstMs, longestMs));
}
