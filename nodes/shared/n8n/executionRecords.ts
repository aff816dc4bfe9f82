import type { ExecutionStatus, IRun, IWorkflowBase, IWorkflowSettings } from 'n8n-workflow';

import { n8nInternal } from './internals';

/** What n8n says of an execution whose worker died. */
export const WORKER_LOST = /failed to be processed too many times/;

const IDS_PER_QUERY = 500;
const COLUMNS = ['id', 'status', 'retryOf', 'startedAt', 'stoppedAt', 'deletedAt'];

export interface ExecutionRecord {
	id: string;
	/** `discarded`: it has ended, and the workflow's settings had n8n drop it without its result. */
	status: ExecutionStatus | 'discarded';
	retryOf: string | null;
	startedAt: Date | null;
	/** Also set on an execution that has waited and runs again. */
	stoppedAt: Date | null;
	deletedAt: Date | null;
	/** What the trigger gave to `emit`. */
	deduplicationKey: string | null;
}

interface ExecutionRepository {
	find(options: object): Promise<ExecutionRecord[]>;
	findSingleExecution(id: string, options: object): Promise<IRun | undefined>;
}

interface ExecutionsConfig {
	mode: string;
	saveDataOnError: string;
	concurrency?: { productionLimit: number };
}

const executions = (): ExecutionRepository => n8nInternal('ExecutionRepository');
const config = (): ExecutionsConfig => n8nInternal('ExecutionsConfig');

function operator(name: 'In' | 'MoreThan', value: unknown): unknown {
	return n8nInternal<(value: unknown) => unknown>(name)(value);
}

function statusOf(record: ExecutionRecord): ExecutionRecord['status'] {
	const { status, startedAt, stoppedAt, deletedAt } = record;
	// n8n only marks an execution that it does not keep, and deletes it some minutes later.
	if (deletedAt && ['new', 'running', 'waiting'].includes(status)) return 'discarded';
	// n8n's recovery overlooks an execution that died before any of its nodes was in the event log.
	const predatesProcess = startedAt && new Date(startedAt).getTime() < performance.timeOrigin;
	const hasDied = status === 'running' && predatesProcess && !stoppedAt && !isQueueMode();
	return hasDied ? 'crashed' : status;
}

/** Oldest first. */
async function find(where: object): Promise<ExecutionRecord[]> {
	const select = [...COLUMNS, 'deduplicationKey'];
	const rows = await executions().find({ select, where, withDeleted: true, order: { id: 'ASC' } });
	return rows.map((row) => ({ ...row, id: String(row.id), status: statusOf(row) }));
}

/** Leaves out the executions of which n8n has no record. */
export async function findExecutions(
	ids: string[],
	by: 'id' | 'deduplicationKey' = 'id',
): Promise<ExecutionRecord[]> {
	const records: ExecutionRecord[] = [];
	for (let start = 0; start < ids.length; start += IDS_PER_QUERY) {
		const some = operator('In', ids.slice(start, start + IDS_PER_QUERY));
		records.push(...(await find({ [by]: some })));
	}
	return records;
}

export async function findRetries(workflowId: string, afterId: string): Promise<ExecutionRecord[]> {
	return await find({ workflowId, mode: 'retry', id: operator('MoreThan', afterId) });
}

/** Undefined where n8n keeps the data of executions outside its database. */
export async function readExecution(id: string): Promise<IRun | undefined> {
	const options = { includeData: true, unflattenData: true };
	return await executions()
		.findSingleExecution(id, options)
		.catch(() => undefined);
}

export function isQueueMode(): boolean {
	return config().mode === 'queue';
}

/** Whether an execution can wait in a queue of n8n's before it begins. */
export function queuesExecutions(): boolean {
	return isQueueMode() || config().concurrency?.productionLimit !== -1;
}

export function keepsFailedExecutions(settings: IWorkflowSettings): boolean {
	const { saveDataErrorExecution: setting = 'DEFAULT' } = settings;
	return (setting === 'DEFAULT' ? config().saveDataOnError : setting) === 'all';
}

/** Any workflow, with its nodes as published or else as saved. */
export async function findWorkflow(id: string): Promise<IWorkflowBase | undefined> {
	type Workflows = { findOne(options: object): Promise<IWorkflowBase | null> };
	const workflows = n8nInternal<Workflows>('WorkflowRepository');
	const workflow = await workflows.findOne({ where: { id }, relations: ['activeVersion'] });
	return workflow ? { ...workflow, nodes: (workflow.activeVersion ?? workflow).nodes } : undefined;
}
