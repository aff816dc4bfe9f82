import { setTimeout } from 'node:timers/promises';

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Resolves early, and never rejects, when `signal` aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
	const delayMs = Math.min(Math.max(ms, 0), LONGEST_TIMER_MS);
	await setTimeout(delayMs, undefined, { signal }).catch(() => {});
}
