import type { IDataObject, IRun, ITriggerFunctions } from 'n8n-workflow';

import { type MailError, toMailError } from '../mail/errors';
import type { Batch, ExecutionState, Executor, ManualRetry } from '../mail/trigger/ports';
import {
	type ExecutionFailure,
	type ExecutionRecord,
	failureOf,
	findExecutions,
	findManualRetries,
	findWorkflow,
	isQueueMode,
	queuesExecutions,
	readFailure,
} from '../shared/n8n/executionRecords';
import { engineRefusal } from '../shared/n8n/publishing';
import { toNodeError } from '../shared/nodeError';
import { localBatches, pack, type Ticket } from './ticket';

/** Email that passes through n8n's database takes many times its size in memory. */
const MAX_PACKED_BATCH_BYTES = 8 * 1024 * 1024;
const MAX_LOCAL_BATCH_BYTES = 24 * 1024 * 1024;

/** Runs each batch, and each report, as an n8n execution. */
export class N8nExecutor implements Executor {
	readonly runsElsewhere = isQueueMode();
	readonly maxBatchBytes = this.runsElsewhere ? MAX_PACKED_BATCH_BYTES : MAX_LOCAL_BATCH_BYTES;
	/** n8n spends a query on each key, so executions get one only where they can be queued. */
	private readonly usesKeys = queuesExecutions();
	private hasReportedEngine = false;

	constructor(private readonly host: ITriggerFunctions) {}

	async execute(batch: Batch): Promise<ExecutionState> {
		const { receiptKey, owner, deliveries } = batch;
		try {
			if (!this.runsElsewhere) localBatches.set(receiptKey, batch);
			const packed = this.runsElsewhere ? deliveries.map(pack) : undefined;
			const { status, data } = await this.emit(
				{ batch: { receiptKey, owner, packed } },
				receiptKey,
			);
			this.hasReportedEngine = false;
			const result = data?.resultData;
			return stateOf(status, failureOf(result?.error, result?.lastNodeExecuted));
		} catch (error) {
			return stateOf('error', (await this.checkEngine()) ?? failureOf(toMailError(error)));
		} finally {
			localBatches.delete(receiptKey);
		}
	}

	async lookUp(ids: string[], receiptKeys: string[]): Promise<Map<string, ExecutionState>> {
		const states = new Map<string, ExecutionState>();
		for (const { id, status } of await findExecutions(ids)) {
			states.set(id, stateOf(status, status === 'error' ? await readFailure(id) : {}));
		}
		for (const record of await findExecutions(receiptKeys, 'deduplicationKey')) {
			states.set(record.deduplicationKey!, stateOf(record.status));
		}
		return states;
	}

	async manualRetries(afterId: string): Promise<ManualRetry[]> {
		const found = await findManualRetries(this.host.getWorkflow().id as string, afterId);
		return found.map((one) => ({ id: one.id, retryOf: `${one.retryOf}`, ...stateOf(one.status) }));
	}

	/**
	 * A report fails in the trigger's own step, so it reaches the error workflow that is chosen now.
	 * n8n's `saveFailedExecution` knows only the one that was chosen when the trigger started.
	 */
	report(error: MailError): void {
		const { host } = this;
		const node = host.getNode();
		const save = (): void => host.saveFailedExecution(toNodeError(node, error));
		// A step that continues on error would hand the report to the workflow as an item.
		if (node.continueOnFail || (node.onError ?? 'stopWorkflow') !== 'stopWorkflow') return save();
		const { code, message, advice, response, details } = error;
		this.emit({ report: { code, message, advice, response, details } }).catch(save);
	}

	/** n8n changes a workflow's engine without restarting its triggers. */
	private async checkEngine(): Promise<ExecutionFailure | undefined> {
		const workflow = await findWorkflow(this.host.getWorkflow().id!).catch(() => undefined);
		const refusal = engineRefusal(workflow?.settings);
		if (!refusal) return undefined;
		if (!this.hasReportedEngine) this.report(refusal);
		this.hasReportedEngine = true;
		return { reason: refusal.message };
	}

	/** `key` lands on the execution's record, and is the only way to find one that has not begun. */
	private async emit(ticket: Ticket, key?: string): Promise<IRun> {
		const done = this.host.helpers.createDeferredPromise<IRun>();
		const item = { json: ticket as IDataObject };
		this.host.emit([[item]], undefined, done, this.usesKeys ? key : undefined);
		return await done.promise;
	}
}

function stateOf(
	status: ExecutionRecord['status'],
	{ code, isWorkerLost, ...failure }: ExecutionFailure = {},
): ExecutionState {
	if (status === 'crashed' || isWorkerLost) return { status: 'crashed' };
	if (status === 'error') return { status: 'failed', ...failure, isFinal: code === 'REPLY_LIMIT' };
	if (status === 'canceled') {
		return { status: 'failed', ...failure, reason: 'The execution was stopped or timed out' };
	}
	return { status: status === 'new' || status === 'unknown' ? 'running' : status };
}
