import { sleep } from './async';
import { type MailError, toMailError } from './errors';

/** The pause after so many failures in a row: `firstMs` after one, and twice as long after each more. */
export function backOff(firstMs: number, failures: number, longestMs = Infinity): number {
	return Math.min(firstMs * 2 ** (failures - 1), Math.max(firstMs, longestMs));
}

/** Such a fault shows at once and often passes at once. Others point to the settings, or take long. */
export function isBriefFault({ code }: MailError): boolean {
	return code === 'CONNECTION_LOST' || code === 'SERVER_UNAVAILABLE';
}

export interface Retries {
	/** How often to try again. */
	times: number;
	firstMs: number;
	/** Whether an error is worth another try. Without it, every error is. */
	mayPass?(error: MailError): boolean;
	/** Cuts a pause short. The next try then has to report the cancellation. */
	signal?: AbortSignal;
}

export async function withRetries<T>(work: () => Promise<T>, retries: Retries): Promise<T> {
	for (let failures = 1; ; failures++) {
		try {
			return await work();
		} catch (error) {
			if (failures > retries.times || retries.mayPass?.(toMailError(error)) === false) throw error;
		}
		await sleep(backOff(retries.firstMs, failures), retries.signal);
	}
}
