import { setMaxListeners } from 'node:events';

import { backOff } from '../backOff';
import { leastBytes } from '../compose/composeMail';
import type { MailError } from '../errors';
import type { Lease } from '../net/ConnectionPool';
import { JobQueue } from './JobQueue';
import type { KeyLedger } from './keys/KeyLedger';
import type { SendJob } from './SendJob';
import type { SendRate } from './SendRate';
import type { SendTransport } from './SendTransport';

const RETRIES = { times: 5, firstMs: 1000 };

export interface DeliveryPlan {
	/** Aborting `signal` drops the connection. */
	open(signal: AbortSignal): Promise<SendTransport | Lease<SendTransport>>;
	compose(job: SendJob): Promise<Buffer[]>;
	connections: number;
	/** Whether a further connection can be had without waiting for another execution. */
	hasRoom?(): boolean;
	/** Whether an email that fails keeps the emails after it from being sent. */
	stopsAtFailure: boolean;
	rate: SendRate;
	ledger?: KeyLedger;
	/** Called once for an email, when the server first accepts it. */
	onAccepted?(job: SendJob, chunks: Buffer[]): Promise<void>;
	/** Told when the whole run pauses, and of the server's reply that caused it. */
	onPause?(delayMs: number, response: string): void;
	signal?: AbortSignal;
	retries?: typeof RETRIES;
}

/** What the workers of one delivery share. */
export class SendRun {
	readonly queue: JobQueue;
	/** Why the run ended early, where no single email is to blame. */
	fatal?: MailError;
	/** Workers that have had a connection and still take emails. */
	workers = 0;
	attempts = 0;
	/** In one transaction, as far as the server's refusals have shown. */
	maxRecipients = Infinity;
	/** Ends the waits for the rate. */
	readonly halting = new AbortController();
	/** Drops the connections. */
	readonly dropping = new AbortController();

	constructor(
		readonly jobs: SendJob[],
		readonly plan: DeliveryPlan,
	) {
		this.queue = new JobQueue(jobs);
		setMaxListeners(0, this.halting.signal, this.dropping.signal);
	}

	/** Undefined when the tries are used up. */
	backOff(setbacks: number): number | undefined {
		const { times, firstMs } = this.plan.retries ?? RETRIES;
		return setbacks < times ? backOff(firstMs, setbacks + 1) : undefined;
	}

	halt(error: MailError): void {
		this.fatal ??= error;
		this.halting.abort();
		this.queue.stopAfter(-1);
	}

	/** An email that the server has ruled out in advance is invalid: it fails before any is sent. */
	checkAll(transport: SendTransport): void {
		for (const job of this.jobs.filter(({ isFinished }) => !isFinished)) {
			job.fault = transport.objection?.(job.envelope(leastBytes(job.mail)));
			if (job.fault && this.plan.stopsAtFailure) this.queue.stopAfter(-1);
		}
	}

	/** Ends a worker's turn with a job. An unfinished one comes round again after `delayMs`. */
	release(job: SendJob, delayMs = 0): void {
		if (job.isFinished) {
			if (job.error && this.plan.stopsAtFailure && !job.progress.isKnownToFail) {
				this.queue.stopAfter(job.index);
			}
			if (job.error) job.progress.isKnownToFail = true;
			job.onFinished?.();
		}
		this.queue.release(job, delayMs);
	}
}
