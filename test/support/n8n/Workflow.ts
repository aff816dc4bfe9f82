import type { ExecutionStatus, IBinaryData, INode } from 'n8n-workflow';

import { waitFor } from '../waitFor';
import { Executions, hasEnded } from './Execution';
import type { RestClient } from './RestClient';
import { isTrigger } from './workflowJson';

export interface InputItem {
	json: object;
	binary?: Record<string, IBinaryData>;
}

export interface ExecutionSummary {
	id: string;
	status: ExecutionStatus;
	mode: string;
	startedAt: string;
	stoppedAt: string;
}

/** A file for an input item's `binary`. */
export function binary(
	content: Buffer | string,
	fileName: string,
	mimeType = 'application/octet-stream',
): IBinaryData {
	return { data: Buffer.from(content).toString('base64'), fileName, mimeType };
}

/** Without its publication service, as in 2.39, n8n has started the triggers before it replies. */
function publishedWithinRequest(error: Error) {
	if (error.message.includes('publication status is not available')) return { status: 'published' };
	throw error;
}

export class Workflow {
	isPublished = false;

	private readonly path: string;
	private readonly stored: Executions;

	constructor(
		private readonly rest: RestClient,
		readonly id: string,
	) {
		this.path = `workflows/${id}`;
		this.stored = new Executions(rest);
	}

	/** Runs it as the editor does, and waits for the end. `items` are pinned on the trigger. */
	async run(items?: InputItem[]) {
		return this.stored.ended(await this.start(items));
	}

	/** As `run`, but gives the execution's ID at once. */
	async start(items?: InputItem[]): Promise<string> {
		const { nodes, versionId } = await this.rest.get(this.path);
		const { name } = nodes.find(isTrigger);
		if (items) await this.rest.call('PATCH', this.path, { versionId, pinData: { [name]: items } });
		const triggerToStartFrom = { name };
		return (await this.rest.post(`${this.path}/run`, { triggerToStartFrom })).executionId;
	}

	/** Saves a changed workflow. A published one runs on unchanged until the next `publish`. */
	async edit(change: (workflow: { nodes: any[]; connections: any; settings: any }) => void) {
		const { nodes, connections, settings, versionId } = await this.rest.get(this.path);
		const workflow = { nodes: nodes as INode[], connections, settings };
		change(workflow);
		await this.rest.call('PATCH', this.path, { ...workflow, versionId });
	}

	/** Waits until the triggers run. Throws with their messages if they refuse to. */
	async publish() {
		const { versionId } = await this.rest.get(this.path);
		await this.rest.post(`${this.path}/activate`, { versionId });
		this.isPublished = true;
		const { status, triggers } = await this.publication();
		if (status !== 'published') throw new Error(`Publishing failed: ${JSON.stringify(triggers)}`);
	}

	async unpublish() {
		await this.rest.post(`${this.path}/deactivate`);
		this.isPublished = false;
		await this.publication();
	}

	async delete() {
		await this.rest.post(`${this.path}/archive`);
		this.isPublished = false;
		await this.publication();
		await this.rest.call('DELETE', this.path);
	}

	/** Its executions without their data, oldest first. */
	async executions(status?: ExecutionStatus) {
		const filter = JSON.stringify({ workflowId: this.id, status: status && [status] });
		const found = new Map<string, ExecutionSummary>();
		let cursor: string | undefined;
		do {
			const query = new URLSearchParams({ filter, limit: '100', ...(cursor && { cursor }) });
			const page = await this.rest.get(`executions?${query}`);
			for (const execution of page.results) found.set(execution.id, execution);
			cursor = page.nextCursor;
		} while (cursor);
		return [...found.values()].sort((a, b) => Number(a.id) - Number(b.id));
	}

	/** Waits until at least `count` executions have ended, and gives all those with their data. */
	async waitForExecutions(count: number, status?: ExecutionStatus, timeoutMs = 300_000) {
		const ended = await waitFor(
			async () => {
				const all = await this.executions();
				const wanted = all.filter((one) => (status ? one.status === status : hasEnded(one)));
				if (wanted.length < count) throw new Error(`[${all.map((one) => one.status)}]`);
				return wanted;
			},
			{ what: `${count} ${status ?? 'ended'} executions`, timeoutMs, intervalMs: 200 },
		);
		return Promise.all(ended.map(({ id }) => this.stored.get(id)));
	}

	private async publication() {
		const read = () =>
			this.rest.get(`${this.path}/publication-status`).catch(publishedWithinRequest);
		await waitFor(async () => (await read()).status !== 'in_progress', {
			what: 'the publication to end',
			timeoutMs: 300_000,
			intervalMs: 100,
		});
		// n8n reads the progress and the triggers side by side, so that answer's triggers may be stale.
		return await read();
	}
}
