/**
 * The sender. `deliver` puts one SendJob for each email in a SendRun, and starts a SendWorker for
 * each connection. A worker takes an email through these steps:
 *
 * 1. Look up its idempotency key, wait for its turn at the account's SendRate, and compose it.
 * 2. Offer the envelope. This delivers nothing, so after any fault it is simply repeated.
 * 3. Claim the key, and upload the email. Until the last byte, a fault still means that nothing went.
 * 4. Wait for the server's word. Without one the outcome is unknown, and the email is never resent.
 *
 * The next email's steps 1 and 2 overlap step 4. A refusal fails a recipient or renews the connection.
 * Where it concerns the account, or may do, the Breaker pauses the run or stops it.
 */
import { MailError } from '../errors';
import { Breaker } from './Breaker';
import type { SendJob } from './SendJob';
import { type DeliveryPlan, SendRun } from './SendRun';
import { SendWorker } from './SendWorker';

/** A further connection pays only if it has a few emails to carry. */
const EMAILS_FOR_A_CONNECTION = 3;
/** After a cancellation, how long the emails that have left may wait for the server's word. */
const GRACE_MS = 3000;

/** Sends what the jobs still lack. Returns the fault that ended the run early, if one did. */
export async function deliver(jobs: SendJob[], plan: DeliveryPlan): Promise<MailError | undefined> {
	const open = jobs.filter((job) => !job.isFinished);
	const run = new SendRun(open, plan);
	const breaker = new Breaker(run);
	const cancel = (): void => {
		const advice = 'Nothing more was sent.';
		run.halt(new MailError('CANCELLED', 'The sending was cancelled', { advice }));
		setTimeout(() => run.dropping.abort(), GRACE_MS).unref();
	};
	if (plan.signal?.aborted) cancel();
	plan.signal?.addEventListener('abort', cancel);

	const workers: Array<Promise<void>> = [];
	const join = async (): Promise<void> => {
		if (plan.hasRoom?.() === false) return;
		const worker = new SendWorker(run, breaker);
		if (await worker.connect()) workers.push(worker.work());
	};
	// Further connections are opened only after the first, so that a wrong password is tried once.
	const first = new SendWorker(run, breaker, (transport) => {
		run.checkAll(transport);
		if (!run.wants(open[0])) return;
		const wanted = Math.min(plan.connections, Math.ceil(open.length / EMAILS_FOR_A_CONNECTION));
		for (let count = 1; count < wanted; count++) void join();
	});
	workers.push(first.work());
	// The list grows while the first worker runs, which Promise.all would not see.
	for (const worker of workers) await worker;
	// Where a failed item stops the node anyway, it stays failed, so that a retry gets past it.
	if (!plan.stopsAtFailure) breaker.review();

	plan.signal?.removeEventListener('abort', cancel);
	// Gives QUIT time to leave, then drops the connections that are still being opened.
	setTimeout(() => run.dropping.abort(), 1000).unref();
	return run.fatal;
}
