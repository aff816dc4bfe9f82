import { setMaxListeners } from 'node:events';

import { MailError } from '../errors';
import { SendConnection } from './SendConnection';
import type { SendJob } from './SendJob';
import { type DeliveryPlan, SendRun } from './SendRun';
import { SendWorker } from './SendWorker';

/** A further connection pays only if it has a few mails to carry. */
const ROWS_FOR_A_CONNECTION = 3;
/** After a cancellation, how long the mails that have left may wait for the server's word. */
const GRACE_MS = 3000;

/** Sends what the jobs still lack. Returns the fault that ended the run early, if one did. */
export async function deliver(jobs: SendJob[], plan: DeliveryPlan): Promise<MailError | undefined> {
	const open = jobs.filter((job) => !job.isFinished);
	const run = new SendRun(open, plan);
	const dropping = new AbortController();
	setMaxListeners(0, dropping.signal);
	const cancel = (): void => {
		run.halt(
			new MailError('CANCELLED', 'The sending was cancelled', { advice: 'Nothing more was sent.' }),
		);
		setTimeout(() => dropping.abort(), GRACE_MS).unref();
	};
	if (plan.signal?.aborted) cancel();
	plan.signal?.addEventListener('abort', cancel);

	const workers: Array<Promise<void>> = [];
	const join = async (): Promise<void> => {
		const connection = new SendConnection(run, dropping.signal);
		if (!(await connection.transport())) return;
		if (run.queue.isDrained) await connection.close();
		else workers.push(new SendWorker(run, connection).work());
	};
	// The others wait for the first, so that a wrong password is tried once.
	const first = new SendConnection(run, dropping.signal, (transport) => {
		run.checkRows(transport);
		if (!run.queue.wants(open[0])) return;
		const wanted = Math.min(plan.connections, Math.ceil(open.length / ROWS_FOR_A_CONNECTION));
		for (let count = 1; count < wanted; count++) void join();
	});
	workers.push(new SendWorker(run, first).work());
	for (const worker of workers) await worker;

	plan.signal?.removeEventListener('abort', cancel);
	// Gives QUIT time to leave, then drops the connections that are still being opened.
	setTimeout(() => dropping.abort(), 1000).unref();
	return run.fatal;
}
