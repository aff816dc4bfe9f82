import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
	/** What is waited for, for the time-out's message. The probe's source by default. */
	what?: string;
	timeoutMs?: number;
	intervalMs?: number;
}

type Truthy<T> = Exclude<T, false | null | undefined | 0 | ''>;

/** Calls `probe` until it gives a truthy value, and returns that. A throw counts as "not yet". */
export async function waitFor<T>(
	probe: () => T | Promise<T>,
	{ what = String(probe), timeoutMs = 60_000, intervalMs = 25 }: WaitOptions = {},
): Promise<Truthy<T>> {
	const deadline = performance.now() + timeoutMs;
	for (;;) {
		let failure = '';
		try {
			const value = await probe();
			if (value) return value as Truthy<T>;
		} catch (error) {
			failure = `\nThe last try failed with: ${String(error)}`;
		}
		if (performance.now() > deadline) {
			throw new Error(`Waited ${timeoutMs} ms in vain for ${what}${failure}`);
		}
		await sleep(intervalMs);
	}
}
