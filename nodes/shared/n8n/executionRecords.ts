import type { ExecutionStatus, INode, IRunExecutionData, IWorkflowSettings } from 'n8n-workflow';

import { n8nExport, n8nService } from './internals';

const PURPOSE = 'see how an execution ended';
const IDS_PER_QUERY = 500;

interface ExecutionRow {
	id: string;
	status: ExecutionStatus;
	retryOf: string | null;
	startedAt: Date | null;
	/** Also set on an execution that has waited and runs again. */
	stoppedAt: Date | null;
	deletedAt: Date | null;
}

interface ExecutionRepository {
	find(options: object): Promise<ExecutionRow[]>;
	findSingleExecution(
		id: string,
		options: object,
	): Promise<{ data: IRunExecutionData } | undefined>;
}

export interface ExecutionRecord {
	id: string;
	/** `discarded`: it has ended, and the workflow's settings had n8n drop it without its result. */
	status: ExecutionStatus | 'discarded';
	retryOf: string | null;
}

function executions(): ExecutionRepository {
	return n8nService('@n8n/db', 'ExecutionRepository', PURPOSE, ['find', 'findSingleExecution']);
}

function config(): { mode: string; saveDataOnError: string } {
	return n8nService('@n8n/config', 'ExecutionsConfig', PURPOSE, ['mode', 'saveDataOnError']);
}

function operator(name: 'In' | 'MoreThan', value: unknown): unknown {
	return n8nExport<(value: unknown) => unknown>('@n8n/typeorm', name, PURPOSE)(value);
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
	const select = ['id', 'status', 'retryOf', 'startedAt', 'stoppedAt', 'deletedAt'];
	const rows = await executions().find({ select, where, withDeleted: true, order: { id: 'ASC' } });
	return rows.map((row) => ({ id: String(row.id), status: statusOf(row), retryOf: row.retryOf }));
}

/** Leaves out the executions of which n8n has no record. */
export async function findExecutions(ids: string[]): Promise<ExecutionRecord[]> {
	const records: ExecutionRecord[] = [];
	for (let start = 0; start < ids.length; start += IDS_PER_QUERY) {
		records.push(...(await find({ id: operator('In', ids.slice(start, start + IDS_PER_QUERY)) })));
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

/** Empty where n8n keeps the data of executions outside its database. */
export async function readFailure(id: string): Promise<{ reason?: string; node?: string }> {
	const execution = await executions()
		.findSingleExecution(id, { includeData: true, unflattenData: true })
		.catch(() => undefined);
	const { error, lastNodeExecuted } = execution?.data?.resultData ?? {};
	return { reason: error?.message, node: lastNodeExecuted };
}

export function isQueueMode(): boolean {
	return config().mode === 'queue';
}

export function keepsFailedExecutions({
	saveDataErrorExecution: setting,
}: IWorkflowSettings): boolean {
	return (
		(setting === undefined || setting === 'DEFAULT' ? config().saveDataOnError : setting) === 'all'
	);
}

/** A node of any workflow, as published or else as saved. Undefined if it was removed. */
export async function findNode(workflowId: string, nodeId: string): Promise<INode | undefined> {
	type Nodes = { nodes: INode[] };
	const workflows = n8nService<{
		findOne(options: object): Promise<(Nodes & { activeVersion?: Nodes | null }) | null>;
	}>('@n8n/db', 'WorkflowRepository', 'look up a trigger', ['findOne']);
	const workflow = await workflows.findOne({
		where: { id: workflowId },
		relations: ['activeVersion'],
	});
	return (workflow?.activeVersion ?? workflow)?.nodes.find(({ id }) => id === nodeId);
}
