import { randomUUID } from 'node:crypto';
import type { IRun, ITriggerFunctions } from 'n8n-workflow';

import { toMailError } from '../mail/errors';
import type { ParseOptions } from '../mail/message';
import { parseAhead } from '../mail/parse/parseMessages';
import type { RowStore } from '../mail/store/rowStore';
import { type RetryContext, retryUntilStopped, systemClock } from '../mail/trigger/clock';
import { Receipt } from '../mail/trigger/ledger/Receipt';
import type { Delivery, DeliveryResult, HandOff, MailOutcome } from '../mail/trigger/ports';
import { type BatchTicket, type LocalBatch, localBatches, pack } from './batchTransfer';

/** Mail that passes through n8n's database takes many times its size in memory. */
const MAX_PACKED_BATCH_BYTES = 8 * 1024 * 1024;
const MAX_LOCAL_BATCH_BYTES = 24 * 1024 * 1024;
const WATCHDOG_INTERVAL_MS = 5000;
const TIME_LIMIT_GRACE_MS = 10_000;

type Ending = { status: 'success' | 'waiting' } | { status: 'failed'; reason: string };

/** Runs each batch as an n8n execution. */
export class ExecutionHandOff implements HandOff {
	private runsElsewhere = process.env.EXECUTIONS_MODE === 'queue';

	constructor(
		private readonly host: ITriggerFunctions,
		private readonly store: RowStore,
		private readonly parse: ParseOptions,
		private readonly patience: RetryContext,
	) {}

	get maxBatchBytes(): number {
		return this.runsElsewhere ? MAX_PACKED_BATCH_BYTES : MAX_LOCAL_BATCH_BYTES;
	}

	async deliver(deliveries: Delivery[], earlierSettled: Promise<unknown>): Promise<DeliveryResult> {
		const batchId = randomUUID();
		const batch: LocalBatch = { deliveries, earlierSettled };
		localBatches.set(batchId, batch);
		try {
			if (this.runsElsewhere) return await this.runElsewhere(batchId, batch);
			// n8n takes longer to set up an execution than most mail takes to parse.
			const sources = deliveries.map(({ mail }) => mail.bytes);
			parseAhead(sources, this.parse);
			return resultOf(await this.emit({ batchId }), batch.outcomes);
		} catch (error) {
			return { status: 'failed', reason: toMailError(error).message };
		} finally {
			// Queue mode can also be set through a file, so go by whether the execution came for its mail.
			this.runsElsewhere = localBatches.delete(batchId);
		}
	}

	private async runElsewhere(batchId: string, batch: LocalBatch): Promise<DeliveryResult> {
		await batch.earlierSettled;
		const receipt = new Receipt(this.store, batchId);
		const ended = new AbortController();
		const ending = await Promise.race([
			this.emit({ batchId, mails: batch.deliveries.map(pack) }),
			timeLimitPassed(receipt, ended.signal),
		]);
		ended.abort();
		const read = (): Promise<MailOutcome[] | undefined> =>
			receipt.readOutcomes(batch.deliveries.length);
		const outcomes =
			batch.outcomes ?? (await retryUntilStopped("read a worker's receipt", read, this.patience));
		// A row that stays behind is better than a success that counts as a failure.
		await receipt.discard(outcomes).catch(() => {});
		return resultOf(ending, outcomes);
	}

	private async emit(ticket: BatchTicket): Promise<Ending> {
		try {
			const done = this.host.helpers.createDeferredPromise<IRun>();
			this.host.emit([[{ json: ticket }]], undefined, done);
			const { status, data } = await done.promise;
			if (status === 'success' || status === 'waiting') return { status };
			return { status: 'failed', reason: data?.resultData.error?.message ?? `Execution ${status}` };
		} catch (error) {
			return { status: 'failed', reason: toMailError(error).message };
		}
	}
}

/** A green execution proves nothing unless the trigger's own step made the items. */
function resultOf(ending: Ending, outcomes: MailOutcome[] | undefined): DeliveryResult {
	if (ending.status === 'failed') return { ...ending, outcomes };
	if (outcomes) return { ...ending, outcomes };
	return { status: 'failed', reason: 'The execution ended without taking the email' };
}

/**
 * In queue mode n8n never tells of an execution that it ended for its time limit. The limit counts
 * from when a worker began, so neither a long queue nor a workflow without a limit is taken for lost.
 */
async function timeLimitPassed(receipt: Receipt, ended: AbortSignal): Promise<Ending> {
	let seconds: number | undefined;
	while (seconds === undefined && !ended.aborted) {
		await systemClock.sleep(WATCHDOG_INTERVAL_MS, ended);
		if (!ended.aborted) seconds = (await receipt.timeLimit().catch(() => undefined))?.value;
	}
	await systemClock.sleep((seconds ?? 0) * 1000 + TIME_LIMIT_GRACE_MS, ended);
	return { status: 'failed', reason: 'The execution timed out' };
}
