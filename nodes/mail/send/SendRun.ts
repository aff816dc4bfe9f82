import { setMaxListeners } from 'node:events';

import { leastBytes } from '../compose/composeMail';
import { MailError } from '../errors';
import { JobQueue } from './JobQueue';
import type { KeyLedger, KeyState } from './keys/KeyLedger';
import type { Pacer } from './pacer';
import { classifyRefusal, type Refusal, type RefusalClass } from './refusal';
import type { SendJob } from './SendJob';
import type { SendTransport } from './SendTransport';

const BACK_OFF_MS = [1000, 2000, 4000, 8000, 16_000];

export interface DeliveryPlan {
	/** Aborting `signal` drops the connection. */
	open(signal: AbortSignal): Promise<SendTransport>;
	compose(job: SendJob): Promise<Buffer[]>;
	connections: number;
	/** Whether a row that fails keeps the rows after it from being sent. */
	stopsAtFailure: boolean;
	pace?: Pacer;
	ledger?: KeyLedger;
	/** Told which earlier attempts a key has, before its mail is composed. */
	onKey?(job: SendJob, state: KeyState): void;
	/** Called once for a mail, when the server first accepts it. */
	onAccepted?(job: SendJob, chunks: Buffer[]): Promise<void>;
	onFinished?(job: SendJob): void;
	signal?: AbortSignal;
	/** The pause before each further try. */
	backOffMs?: number[];
}

/** What the connections of one delivery share, and the rules on what follows a try. */
export class SendRun {
	readonly queue: JobQueue;
	/** Why the run ended early, where no single row is to blame. */
	fatal?: MailError;
	/** Workers that have had a connection and still take rows. */
	workers = 0;
	private readonly halting = new AbortController();

	constructor(
		private readonly jobs: SendJob[],
		readonly plan: DeliveryPlan,
	) {
		this.queue = new JobQueue(jobs);
		setMaxListeners(0, this.halting.signal);
	}

	get halted(): AbortSignal {
		return this.halting.signal;
	}

	/** Undefined when the tries are used up. */
	backOff(setbacks: number): number | undefined {
		return (this.plan.backOffMs ?? BACK_OFF_MS)[setbacks];
	}

	halt(error: MailError): void {
		this.fatal ??= error;
		this.halting.abort();
		this.queue.stopAfter(-1);
	}

	/** A row that the server has ruled out in advance counts as invalid: it fails before any is sent. */
	checkRows(transport: SendTransport): void {
		for (const job of this.jobs.filter(({ isFinished }) => !isFinished)) {
			job.fault = transport.objection(job.envelope(leastBytes(job.mail)));
			if (job.fault && this.plan.stopsAtFailure) this.queue.stopAfter(-1);
		}
	}

	release(job: SendJob, delayMs = 0): void {
		if (job.isFinished) {
			if (job.error && this.plan.stopsAtFailure && !job.progress.isKnownToFail) {
				this.queue.stopAfter(job.index);
			}
			if (job.error) job.progress.isKnownToFail = true;
			this.plan.onFinished?.(job);
		}
		this.queue.release(job, delayMs);
	}

	/** The link broke while nothing could have gone. */
	retryAfterBreak(job: SendJob, error: MailError): void {
		const delayMs = this.backOff(job.setbacks++);
		if (delayMs === undefined) this.halt(error);
		this.release(job, delayMs);
	}

	/** Records the refusals that are final, and returns the verdicts and when to try the others again. */
	judge(
		job: SendJob,
		refusals: Refusal[],
		othersTaken: boolean,
	): { verdicts: Set<RefusalClass>; delayMs: number } {
		const backOffMs = this.backOff(job.setbacks);
		const verdicts = new Set<RefusalClass>();
		let delayMs: number | undefined;
		for (const refusal of refusals) {
			const verdict = classifyRefusal(refusal, othersTaken);
			verdicts.add(verdict);
			if (verdict === 'quota') this.halt(quotaExceeded(refusal));
			else if (verdict === 'signedOut' || verdict === 'tooManyRecipients') continue;
			else if (verdict === 'permanent' || backOffMs === undefined) job.refusals.push(refusal);
			else delayMs = backOffMs;
		}
		if (delayMs === undefined) return { verdicts, delayMs: 0 };
		job.setbacks++;
		if (verdicts.has('throttled')) this.queue.pause(delayMs);
		return { verdicts, delayMs };
	}
}

/** Tells the job who has its mail already. */
export async function consultLedger(
	job: SendJob,
	{ ledger, onKey }: Pick<DeliveryPlan, 'ledger' | 'onKey'>,
): Promise<KeyState | undefined> {
	if (!job.key || !ledger || job.isFinished) return undefined;
	const state = await ledger.lookUp(job.key, job.pending);
	onKey?.(job, state);
	job.adopt(state);
	return state;
}

function quotaExceeded({ reply }: Refusal): MailError {
	return new MailError('QUOTA_EXCEEDED', `The account's sending quota is used up: ${reply.text}`, {
		advice: 'Retry this execution when the quota has reset, usually within 24 hours.',
		response: reply.text,
	});
}
