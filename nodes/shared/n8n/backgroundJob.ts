import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'n8n-workflow';

import { toMailError } from '../../mail/errors';
import { isInsideN8n, n8nInternal } from './internals';
import { instanceSettings } from './sleepingExecutions';

const STEP_MS = 500;
const AFTER_FAILURE_MS = 5000;
/** Updating the package loads this module again, and only the newest copy may run the job. */
const NEWEST = Symbol.for('n8n-nodes-mailroom.waitKeeper');
const copies = globalThis as { [NEWEST]?: unknown };

interface Job {
	step(): Promise<void>;
	stop(): void;
}

export function log(level: 'info' | 'warn', line: string): void {
	n8nInternal<Logger>('Logger')[level](`[Mailroom Send and Wait] ${line}`);
}

/**
 * Repeats a step while this is the main process that may wake executions. n8n has no hook for a
 * package's start, but makes an instance of each node when it loads one: call this in its constructor.
 */
export function runInLeader(makeJob: () => Job): void {
	if (copies[NEWEST] === repeat || !isInsideN8n()) return;
	copies[NEWEST] = repeat;
	// It fails only where n8n lacks even its settings or its logger, which Test Connection reports.
	repeat(makeJob).catch(() => {});
}

async function repeat(makeJob: () => Job): Promise<void> {
	let job: Job | undefined;
	await setTimeout(STEP_MS, undefined, { ref: false });
	while (copies[NEWEST] === repeat && instanceSettings().instanceType === 'main') {
		try {
			if (mayWakeExecutions()) await (job ??= makeJob()).step();
			else job?.stop();
			await setTimeout(STEP_MS, undefined, { ref: false });
		} catch (error) {
			const { code, message } = toMailError(error);
			log('warn', `Open waits cannot be looked after: ${message}`);
			if (code === 'HOST_UNSUPPORTED') break;
			await setTimeout(AFTER_FAILURE_MS, undefined, { ref: false });
		}
	}
	job?.stop();
}

/** An execution that is woken while n8n starts or stops can be lost. Of several mains, one may wake. */
function mayWakeExecutions(): boolean {
	return (
		instanceSettings().isLeader &&
		n8nInternal<{ fullyReady: boolean }>('Server').fullyReady &&
		!n8nInternal<{ isShuttingDown(): boolean }>('ShutdownService').isShuttingDown()
	);
}
