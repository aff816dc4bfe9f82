import type {
	ExecutionStatus,
	IRunExecutionData,
	IWorkflowBase,
	IWorkflowSettings,
} from 'n8n-workflow';

import { n8nInternal } from './internals';

const IDS_PER_QUERY = 500;
/** What n8n says of an execution whose worker died. */
const WORKER_LOST = /failed to be processed too many times/;

interface ExecutionRow {
	id: string;
	status: ExecutionStatus;
	retryOf: string | null;
	startedAt: Date | null;
	/** Also set on an execution that has waited and runs again. */
	stoppedAt: Date | null;
	deletedAt: Date | null;
	/** What the trigger gave to `emit`. */
	deduplicationKey: string | null;
}

interface ExecutionRepository {
	find(options: object): Promise<ExecutionRow[]>;
	findSingleExecution(
		id: string,
		options: object,
	): Promise<{ data: IRunExecutionData } | undefined>;
}

export interface ExecutionRecord extends Omit<ExecutionRow, 'status'> {
	/** `discarded`: it has ended, and the workflow's settings had n8n drop it without its result. */
	status: ExecutionStatus | 'discarded';
}

export interface ExecutionFailure {
	reason?: string;
	/** The node that failed. */
	node?: string;
	/** The code of an error of Mailroom's. */
	code?: string;
	isWorkerLost?: boolean;
}

function executions(): ExecutionRepository {
	return n8nInternal('ExecutionRepository');
}

function config(): {
	mode: string;
	saveDataOnError: string;
	concurrency?: { productionLimit: number };
} {
	return n8nInternal('ExecutionsConfig');
}

function operator(name: 'In' | 'MoreThan', value: unknown): unknown {
	return n8nInternal<(value: unknown) => unknown>(name)(value);
}

function statusOf({
	status,
	startedAt,
	stoppedAt,
	deletedAt,
}: ExecutionRow): ExecutionRecord['status'] {
	// n8n only marks an execution that it does not keep, and deletes it some minutes later.
	if (deletedAt && ['new', 'running', 'waiting'].includes(status)) return 'discarded';
	// n8n's recovery overlooks an execution that died before any of its nodes was in the event log.
	const predatesProcess = startedAt && new Date(startedAt).getTime() < performance.timeOrigin;
	return status === 'running' && predatesProcess && !stoppedAt && !isQueueMode()
		? 'crashed'
		: status;
}

async function find(where: object): Promise<ExecutionRecord[]> {
	const select = [
		'id',
		'status',
		'retryOf',
		'startedAt',
		'stoppedAt',
		'deletedAt',
		'deduplicationKey',
	];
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
		records.push(
			...(await find({ [by]: operator('In', ids.slice(start, start + IDS_PER_QUERY)) })),
		);
	}
	return records;
}

/** Oldest first. */
export async function findManualRetries(
	workflowId: string,
	afterId: string,
): Promise<ExecutionRecord[]> {
	return await find({ workflowId, mode: 'retry', id: operator('MoreThan', afterId) });
}

export function failureOf(
	error?: Error & { description?: string | null },
	node?: string,
): ExecutionFailure {
	// Unlike the error's context, its description lasts through a sub-workflow.
	const code = /\(([A-Z_]+)\)$/.exec(error?.description ?? '')?.[1];
	return {
		reason: error?.message,
		node,
		code,
		isWorkerLost: WORKER_LOST.test(error?.message ?? ''),
	};
}

/** Empty where n8n keeps the data of executions outside its database. */
export async function readFailure(id: string): Promise<ExecutionFailure> {
	const execution = await executions()
		.findSingleExecution(id, { includeData: true, unflattenData: true })
		.catch(() => undefined);
	const { error, lastNodeExecuted } = execution?.data?.resultData ?? {};
	return failureOf(error, lastNodeExecuted);
}

export function isQueueMode(): boolean {
	return config().mode === 'queue';
}

/** Whether an execution can wait in a queue of n8n's before it begins. */
export function queuesExecutions(): boolean {
	return isQueueMode() || config().concurrency?.productionLimit !== -1;
}

export function keepsFailedExecutions({
	saveDataErrorExecution: setting,
}: IWorkflowSettings): boolean {
	return (
		(setting === undefined || setting === 'DEFAULT' ? config().saveDataOnError : setting) === 'all'
	);
}

/** Any workflow, with its nodes as published or else as saved. */
export async function findWorkflow(id: string): Promise<IWorkflowBase | undefined> {
	const workflows = n8nInternal<{ findOne(options: object): Promise<IWorkflowBase | null> }>(
		'WorkflowRepository',
	);
	const workflow = await workflows.findOne({ where: { id }, relations: ['activeVersion'] });
	return workflow ? { ...workflow, nodes: (workflow.activeVersion ?? workflow).nodes } : undefined;
}
