import type { Logger } from 'n8n-workflow';

import { toMailError } from '../../mail/errors';
import { isInsideN8n, n8nInternal } from './internals';
import { instanceSettings, mayWakeExecutions } from './sleepingExecutions';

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
	const logger = n8nInternal<Logger>('Logger');
	logger[level](`[Mailroom Send and Wait] ${line}`);
}

/**
 * Repeats a step while this is the main process that may wake executions. n8n has no hook for a
 * package's start, but makes an instance of each node when it loads one: call this in its constructor.
 */
export function runInLeader(job: Job): void {
	if (copies[NEWEST] === repeat || !isInsideN8n()) return;
	copies[NEWEST] = repeat;
	setTimeout(() => void repeat(job), STEP_MS).unref();
}

async function repeat(job: Job): Promise<void> {
	const isNewest = copies[NEWEST] === repeat;
	let pauseMs = STEP_MS;
	try {
		if (instanceSettings().instanceType !== 'main') return;
		if (isNewest && mayWakeExecutions()) await job.step();
		else job.stop();
	} catch (error) {
		const { code, message } = toMailError(error);
		try {
			log('warn', `Open waits cannot be looked after: ${message}`);
		} catch {
			return;
		}
		if (code === 'HOST_UNSUPPORTED') return;
		pauseMs = AFTER_FAILURE_MS;
	}
	if (isNewest) setTimeout(() => void repeat(job), pauseMs).unref();
}
