import { sleep } from '../async';

/** When each account last started a mail, so that loop passes and executions share one rate. */
const lastStarts = new Map<string, number>();

/** Resolves when the next mail may start, or when `signal` aborts. */
export type Pacer = (signal: AbortSignal) => Promise<void>;

export function pacer(account: string, ratePerMinute: number): Pacer {
	return async (signal) => {
		while (ratePerMinute > 0 && !signal.aborted) {
			const now = performance.now();
			const wait = (lastStarts.get(account) ?? -Infinity) + 60_000 / ratePerMinute - now;
			if (wait <= 0) return void lastStarts.set(account, now);
			await sleep(wait, signal);
		}
	};
}
