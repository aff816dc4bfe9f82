import type { IDataObject, IRun, ITriggerFunctions, IWorkflowSettings } from 'n8n-workflow';

import { type ErrorCode, MailError, type MailErrorOptions, toMailError } from '../mail/errors';
import type { RawMail } from '../mail/mailbox/mailbox';
import type { Batch, Delivery, ExecutionState, Executor, ManualRetry } from '../mail/trigger/ports';
import * as records from '../shared/n8n/executionRecords';
import { toNodeError } from '../shared/nodeError';

/** Email that passes through n8n's database takes many times its size in memory. */
const MAX_PACKED_BATCH_BYTES = 8 * 1024 * 1024;
const MAX_LOCAL_BATCH_BYTES = 24 * 1024 * 1024;

/** The one item that `trigger()` emits and `execute()` takes as its input. */
export type Ticket = {
	/** `packed` is only for an execution in another process. */
	batch?: Pick<Batch, 'receiptKey' | 'owner'> & { packed?: PackedDelivery[] };
	report?: MailErrorOptions & { code: ErrorCode; message: string };
};

/** n8n passes it on as JSON, which turns the entry's date into text. */
type PackedDelivery = Omit<Delivery, 'mail'> & { mail: Omit<RawMail, 'bytes'>; base64: string };

/** By the key of their receipt: the batches that run in this process, and need not pass through n8n. */
export const localBatches = new Map<string, Batch>();

export function pack({ mail: { bytes, ...mail }, ...delivery }: Delivery): PackedDelivery {
	return { ...delivery, mail, base64: bytes.toString('base64') };
}

export function unpack({ mail, base64, ...delivery }: PackedDelivery): Delivery {
	const { receivedDate } = mail.entry;
	const entry = { ...mail.entry, receivedDate: receivedDate ? new Date(receivedDate) : undefined };
	return { ...delivery, mail: { ...mail, entry, bytes: Buffer.from(base64, 'base64') } };
}

/** Engine 2.0 does not tell a trigger how its execution ended. */
export function engineRefusal(settings: IWorkflowSettings = {}): MailError | undefined {
	if (settings.engineType !== 'v2') return undefined;
	return new MailError('HOST_UNSUPPORTED', 'Mailroom Trigger cannot run on Engine 2.0', {
		advice: 'Switch this workflow back to the default engine. Its emails wait until then.',
	});
}

/** Runs each batch, and each report, as an n8n execution. */
export class N8nExecutor implements Executor {
	readonly runsElsewhere = records.isQueueMode();
	readonly maxBatchBytes = this.runsElsewhere ? MAX_PACKED_BATCH_BYTES : MAX_LOCAL_BATCH_BYTES;
	/** n8n spends a query on each key, so executions get one only where they can be queued. */
	private readonly usesKeys = records.queuesExecutions();
	private hasReportedEngine = false;

	constructor(private readonly host: ITriggerFunctions) {}

	async execute(batch: Batch): Promise<ExecutionState> {
		const { receiptKey, owner, deliveries } = batch;
		try {
			if (!this.runsElsewhere) localBatches.set(receiptKey, batch);
			const packed = this.runsElsewhere ? deliveries.map(pack) : undefined;
			const run = await this.emit({ batch: { receiptKey, owner, packed } }, receiptKey);
			this.hasReportedEngine = false;
			return stateOf(run.status, run);
		} catch (error) {
			// n8n changes a workflow's engine without restarting its triggers.
			const workflow = await records.findWorkflow(this.host.getWorkflow().id!).catch(() => {});
			const refusal = engineRefusal(workflow?.settings);
			if (refusal && !this.hasReportedEngine) this.report(refusal);
			this.hasReportedEngine = refusal !== undefined;
			const { message } = refusal ?? toMailError(error);
			return records.WORKER_LOST.test(message)
				? { status: 'crashed' }
				: { status: 'failed', reason: message };
		} finally {
			localBatches.delete(receiptKey);
		}
	}

	async lookUp(ids: string[], receiptKeys: string[]): Promise<Map<string, ExecutionState>> {
		const states = new Map<string, ExecutionState>();
		for (const { id, status } of await records.findExecutions(ids)) {
			const run = status === 'error' ? await records.readExecution(id) : undefined;
			states.set(id, stateOf(status, run));
		}
		for (const record of await records.findExecutions(receiptKeys, 'deduplicationKey')) {
			states.set(record.deduplicationKey!, stateOf(record.status));
		}
		return states;
	}

	async manualRetries(afterId: string): Promise<ManualRetry[]> {
		const found = await records.findRetries(this.host.getWorkflow().id!, afterId);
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

	/** `key` lands on the execution's record, and is the only way to find one that has not begun. */
	private async emit(ticket: Ticket, key?: string): Promise<IRun> {
		const done = this.host.helpers.createDeferredPromise<IRun>();
		const item = { json: ticket as IDataObject };
		this.host.emit([[item]], undefined, done, this.usesKeys ? key : undefined);
		return await done.promise;
	}
}

function stateOf(status: records.ExecutionRecord['status'], run?: IRun): ExecutionState {
	const { error, lastNodeExecuted: node } = run?.data?.resultData ?? {};
	if (records.WORKER_LOST.test(error?.message ?? '')) return { status: 'crashed' };
	if (status === 'canceled')
		return { status: 'failed', node, reason: 'The execution was stopped or timed out' };
	if (status !== 'error')
		return { status: status === 'new' || status === 'unknown' ? 'running' : status };
	// Unlike the error's context, its description lasts through a sub-workflow.
	const isFinal = error?.description?.endsWith('(REPLY_LIMIT)');
	return { status: 'failed', node, reason: error?.message, isFinal };
}
