import { setImmediate, setTimeout } from 'node:timers/promises';

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Resolves early, and never rejects, when `signal` aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
	const delayMs = Math.min(Math.max(ms, 0), LONGEST_TIMER_MS);
	await setTimeout(delayMs, undefined, { signal }).catch(() => {});
}

/** Time, as the watchers see it, so that a test can make days pass at once. */
export interface Clock {
	now(): number;
	sleep: typeof sleep;
}

export const systemClock: Clock = { now: () => Date.now(), sleep };

/** Runs work one piece at a time for each key, in the order asked. A failure holds up nothing. */
export class KeyedMutex {
	private readonly last = new Map<string, Promise<unknown>>();

	async run<T>(work: () => Promise<T>, key = ''): Promise<T> {
		const turn = (this.last.get(key) ?? Promise.resolve()).then(work, work);
		this.last.set(key, turn);
		try {
			return await turn;
		} finally {
			if (this.last.get(key) === turn) this.last.delete(key);
		}
	}
}

/**
 * Joins the calls of one turn of the event loop into one call of `run` for each key, so that they
 * share its round trips. `run` answers in the order asked.
 */
export function batched<Input, Output>(
	run: (inputs: Input[]) => Promise<Output[]>,
): (input: Input, key?: string) => Promise<Output> {
	const open = new Map<string, { inputs: Input[]; outputs: Promise<Output[]> }>();
	const start = async (key: string, inputs: Input[]): Promise<Output[]> => {
		await setImmediate();
		open.delete(key);
		return await run(inputs);
	};
	return async (input, key = '') => {
		const inputs = open.get(key)?.inputs ?? [];
		const outputs = open.get(key)?.outputs ?? start(key, inputs);
		open.set(key, { inputs, outputs });
		const at = inputs.push(input) - 1;
		return (await outputs)[at];
	};
}
