import { parse } from 'flatted';
import type { ExecutionStatus, IRunExecutionData, ITaskData } from 'n8n-workflow';

import { waitFor } from '../waitFor';
import type { RestClient } from './RestClient';

export const RUN_TIMEOUT_MS = 600_000;

export function hasEnded({ status }: { status: ExecutionStatus }) {
	return status !== 'new' && status !== 'running';
}

/** A stored execution. Where a node's name is left out, the last node that ran is meant. */
export class Execution {
	constructor(
		readonly id: string,
		readonly status: ExecutionStatus,
		readonly startedAt: Date,
		readonly stoppedAt: Date,
		readonly data: IRunExecutionData,
	) {}

	/** `message`, `description` and `context` of what stopped the execution. */
	get error(): any {
		return this.data.resultData.error;
	}

	/** One entry for each time that the node ran. */
	runs(node = this.data.resultData.lastNodeExecuted ?? ''): ITaskData[] {
		return this.data.resultData.runData[node] ?? [];
	}

	/** The items on one output of a node, over all its runs. Throws if the node gave no output. */
	items(node?: string, output = 0) {
		const runs = this.runs(node).filter((run) => run.data);
		if (runs.length === 0) {
			const reason = this.error ? `${this.error.message} ${this.error.description ?? ''}` : '';
			throw new Error(`No output from ${node ?? 'the last node'} (${this.status}). ${reason}`);
		}
		return runs.flatMap((run) => run.data!.main[output] ?? []);
	}

	json(node?: string, output = 0): any[] {
		return this.items(node, output).map((item) => item.json);
	}

	hints(node?: string) {
		return this.runs(node).flatMap((run) => (run.hints ?? []).map((hint) => hint.message));
	}
}

export class Executions {
	constructor(private readonly rest: RestClient) {}

	async get(id: string) {
		const { status, startedAt, stoppedAt, data } = await this.rest.get(`executions/${id}`);
		return new Execution(id, status, new Date(startedAt), new Date(stoppedAt), parse(data));
	}

	/** Waits until the execution has ended, or has gone into a long Wait. */
	ended(id: string) {
		return waitFor(
			async () => {
				const execution = await this.get(id);
				return hasEnded(execution) && execution;
			},
			{ what: `execution ${id} to end`, timeoutMs: RUN_TIMEOUT_MS, intervalMs: 150 },
		);
	}

	async stop(id: string) {
		await this.rest.post(`executions/${id}/stop`);
	}

	/** The editor's Retry. Gives the new execution. */
	async retry(id: string, { loadWorkflow = false } = {}) {
		const retried = await this.rest.post(`executions/${id}/retry`, { loadWorkflow });
		return this.ended(retried.id);
	}

	async delete(...ids: string[]) {
		await this.rest.post('executions/delete', { ids });
	}
}
