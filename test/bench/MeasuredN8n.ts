import { join, resolve } from 'node:path';

import { type N8n, startN8n, type Workflow } from '../support/n8n';
import { LOOPBACK_ONLY } from '../support/n8n/environment';
import { waitFor } from '../support/waitFor';
import type { Measurement } from './row';

const LONGEST_RUN_MS = 10 * 60_000;

/** What `inN8n/hooks.js` writes when an execution has been stored. */
export interface StoredExecution {
	workflowId: string;
	manual: boolean;
	startedAt: number;
	storedAt: number;
	lastNodeMs: number;
	allNodesMs: number;
	items: number;
	error?: string;
}

/** Gives, at each call, the reports that the log has gained since the last. */
function followReports(source: { log: string }) {
	let position = source.log.length;
	return () => {
		const end = Math.max(position, source.log.lastIndexOf('\n'));
		const lines = source.log.slice(position, end).match(/(?<=^bench ).*/gm) ?? [];
		position = end;
		return lines.map((line) => JSON.parse(line));
	};
}

/** A real n8n that tells when executions are stored, and what its main process used. */
export class MeasuredN8n {
	constructor(readonly n8n: N8n) {}

	static async start({ workers = 0, profileFolder = '' }) {
		const env = {
			NODE_OPTIONS: `${LOOPBACK_ONLY} --expose-gc`,
			EXTERNAL_HOOK_FILES: join(__dirname, 'inN8n/hooks.js'),
			BENCH_PROFILE_FOLDER: profileFolder && resolve(profileFolder),
			N8N_CUSTOM_EXTENSIONS: join(__dirname, 'inN8n'),
		};
		return new MeasuredN8n(await startN8n({ env, workers }));
	}

	/** Calls `begin`, waits until the workflow has put out `items`, and then deletes it. */
	async observe(workflow: Workflow, items: number, begin: () => Promise<unknown>) {
		const { n8n } = this;
		const followers = (n8n.workers.length > 0 ? n8n.workers : [n8n]).map(followReports);
		const executions: StoredExecution[] = [];
		const total = () => executions.reduce((sum, execution) => sum + execution.items, 0);
		const failure = () => executions.find(({ error }) => error)?.error;

		await this.toggleGauge();
		const begunAt = Date.now();
		await begin();
		await waitFor(
			() => {
				const reports = followers.flatMap((follow) => follow());
				executions.push(...reports.filter(({ workflowId }) => workflowId === workflow.id));
				return (executions.length > 0 && total() >= items) || failure() || executions[0]?.manual;
			},
			{ what: `${items} items`, timeoutMs: LONGEST_RUN_MS, intervalMs: 100 },
		);
		const usage = await this.toggleGauge();
		await workflow.delete();

		if (failure()) throw new Error(`The workflow failed: ${failure()}`);
		if (total() !== items) throw new Error(`${total()} items came out, not ${items}`);
		return { begunAt, executions, usage };
	}

	private toggleGauge(): Promise<Omit<Measurement, 'seconds'>> {
		const follow = followReports(this.n8n);
		process.kill(this.n8n.pid, 'SIGUSR2');
		return waitFor(() => follow().find(({ usage }) => usage)?.usage);
	}
}
