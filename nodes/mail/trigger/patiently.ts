import { toMailError } from '../errors/MailError';
import { backOff } from './clock';
import type { TriggerPorts } from './ports';

export interface Patience extends Pick<TriggerPorts, 'clock' | 'warn'> {
	stopping: AbortSignal;
}

/**
 * For a call to n8n's database without which finished mail would be delivered again. Repeats it
 * until it succeeds, or the trigger stops. `task` completes "Cannot".
 */
export async function patiently<T>(
	task: string,
	call: () => Promise<T>,
	{ clock, warn, stopping }: Patience,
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
