import type { IDataObject } from 'n8n-workflow';

import { COMMANDS_AT_ONCE, type ImapSession } from '../../../mail/imap/ImapSession';
import { areRelated, type Change } from '../../../mail/imap/manageFolders';
import type { ActionRun, InputItem } from '../ActionRun';
import { byAccountAnd, groupBy } from '../groupBy';

type Alike<Plan> = Array<InputItem & { plan: Plan }>;

/** What one item asks for. Tasks that agree in `changes` and `how` are the same. */
interface FolderTask {
	/** The paths that it changes. */
	changes: string[];
	how?: object;
	/** Checks the task, and gives the step that carries it out. */
	prepare(session: ImapSession): Promise<Change<object>>;
}

/** Items that agree in account and `Plan`, in groups. */
export async function alikeItems<Plan>(
	run: ActionRun,
	readPlan: (item: InputItem) => Plan,
): Promise<Array<Alike<Plan>>> {
	const items = await run.readItems((item) => [{ ...item, plan: readPlan(item) }]);
	return byAccountAnd(items, ({ plan }) => JSON.stringify(plan));
}

/** Does each task once for the items that ask for it, and gives one item for each of them. */
export async function onFolders(
	run: ActionRun,
	readTask: (item: InputItem) => FolderTask,
): Promise<void> {
	const due = (await alikeItems(run, readTask)).filter((items) => {
		const value = run.changes[keyOf(items)];
		if (value) report(items, { status: 'fulfilled', value });
		return !value;
	});
	for (const ofAccount of groupBy(due, ([{ connection }]) => connection)) {
		for (let next = 0; next < ofAccount.length;) {
			const batch = ofAccount.slice(next, next + COMMANDS_AT_ONCE);
			const session = await batch[0][0].connection.imap().catch((reason: unknown) => {
				for (const items of batch) report(items, { status: 'rejected', reason });
			});
			next += session ? await runUnrelated(session, batch) : batch.length;
		}
	}
}

function keyOf([{ index, plan }]: Alike<FolderTask>): string {
	return JSON.stringify([index, plan]);
}

/** The first tasks on unrelated folders are checked together, then done together. Gives their number. */
async function runUnrelated(
	session: ImapSession,
	batch: Array<Alike<FolderTask>>,
): Promise<number> {
	const [[{ run }]] = batch;
	const tasks = batch.map(([{ plan }]) => plan);
	const related = tasks.findIndex(({ changes }, at) => {
		const earlier = tasks.slice(0, at).flatMap((task) => task.changes);
		return changes.some((path) => earlier.some((other) => areRelated(session, path, other)));
	});
	const unrelated = related < 0 ? tasks : tasks.slice(0, related);
	const checks = await session.together(unrelated, (task) => task.prepare(session));
	const stop = run.host.continueOnFail() ? -1 : checks.findIndex(isRejected);
	const reached = stop < 0 ? checks : checks.slice(0, stop + 1);
	const results = await session.together(reached, (check) =>
		isRejected(check) ? Promise.reject(check.reason) : check.value(),
	);
	// All are recorded before any can stop the node.
	for (const [at, result] of results.entries()) {
		if (isRejected(result) || tasks[at].changes.length === 0) continue;
		run.changes[keyOf(batch[at])] = result.value as IDataObject;
	}
	for (const [at, result] of results.entries()) report(batch[at], result);
	return results.length;
}

function isRejected(result: PromiseSettledResult<unknown>): result is PromiseRejectedResult {
	return result.status === 'rejected';
}

function report(items: InputItem[], result: PromiseSettledResult<object>): void {
	for (const { run, index } of items) {
		if (isRejected(result)) run.fail(index, result.reason);
		else run.output(index, [{ json: { ...result.value } }]);
	}
}
