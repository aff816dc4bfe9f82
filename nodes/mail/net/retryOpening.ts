import { sleep } from '../async';
import { type MailError, toMailError } from '../errors';

/** Such a fault shows at once and often passes at once. Others point to the settings, or take long. */
export function isBriefFault({ code }: MailError): boolean {
	return code === 'CONNECTION_LOST' || code === 'SERVER_UNAVAILABLE';
}

/** Tries again after each pause. A cancellation cuts the pause short, and `open` then reports it. */
export async function retryOpening<T>(
	open: () => Promise<T>,
	{
		pausesMs,
		mayPass = isBriefFault,
		signal,
	}: { pausesMs: number[]; mayPass?: (error: MailError) => boolean; signal?: AbortSignal },
): Promise<T> {
	for (const pauseMs of pausesMs) {
		try {
			return await open();
		} catch (error) {
			if (!mayPass(toMailError(error))) throw error;
		}
		await sleep(pauseMs, signal);
	}
	return await open();
}
