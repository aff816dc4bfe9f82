import type { IDataObject } from 'n8n-workflow';

import { COMMANDS_AT_ONCE, type ImapSession } from '../../../mail/imap/ImapSession';
import { areRelated, type Change } from '../../../mail/imap/manageFolders';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import type { ActionRun, InputItem } from '../ActionRun';
import { byAccountAnd, groupBy } from '../groupBy';

type Alike<Plan> = Array<InputItem & { plan: Plan }>;

/** What one item asks for. Changes that agree in `paths` and `how` are the same. */
interface FolderChange {
	paths: string[];
	how?: object;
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

/** Gives one item for each input item, and runs `read` once for those that name the same folder. */
export async function readFolders(
	run: ActionRun,
	read: (session: ImapSession, typed: string) => Promise<object>,
): Promise<void> {
	const groups = await alikeItems(run, ({ get, index }) =>
		readNamedFolder(get('folder'), 'Folder', index),
	);
	await inBatches(run, groups, async (session, batch) => {
		const results = await session.together(batch, ([{ plan }]) => read(session, plan));
		for (const [at, result] of results.entries()) report(run, batch[at], result);
		return batch.length;
	});
}

/** Makes each change once for the items that ask for it. Changes to unrelated folders are checked together, then made together. */
export async function changeFolders(
	run: ActionRun,
	readChange: (item: InputItem) => FolderChange,
): Promise<void> {
	const keyOf = ([{ index, plan }]: Alike<FolderChange>): string => JSON.stringify([index, plan]);
	const due = (await alikeItems(run, readChange)).filter((items) => {
		const value = run.changes[keyOf(items)];
		if (value) report(run, items, { status: 'fulfilled', value });
		return !value;
	});
	await inBatches(run, due, async (session, batch) => {
		const named = batch.map(([{ plan }]) => plan.paths);
		const unrelated = batch.slice(0, countUnrelated(session, named));
		const checks = await session.together(unrelated, ([{ plan }]) => plan.prepare(session));
		const stop = run.host.continueOnFail() ? -1 : checks.findIndex(isRejected);
		const reached = stop < 0 ? checks : checks.slice(0, stop + 1);
		const results = await session.together(reached, (check) =>
			isRejected(check) ? Promise.reject(check.reason) : check.value(),
		);
		// All are recorded before any can stop the node.
		for (const [at, result] of results.entries()) {
			if (!isRejected(result)) run.changes[keyOf(batch[at])] = result.value as IDataObject;
		}
		for (const [at, result] of results.entries()) report(run, batch[at], result);
		return results.length;
	});
}

/** `work` tells how many groups, from the start of its batch, it has dealt with. */
async function inBatches<Plan>(
	run: ActionRun,
	groups: Array<Alike<Plan>>,
	work: (session: ImapSession, batch: Array<Alike<Plan>>) => Promise<number>,
): Promise<void> {
	for (const ofAccount of groupBy(groups, ([{ connection }]) => connection)) {
		for (let next = 0; next < ofAccount.length;) {
			const batch = ofAccount.slice(next, next + COMMANDS_AT_ONCE);
			const session = await batch[0][0].connection.imap().catch((reason: unknown) => {
				for (const items of batch) report(run, items, { status: 'rejected', reason });
			});
			next += session ? await work(session, batch) : batch.length;
		}
	}
}

function countUnrelated(session: ImapSession, named: string[][]): number {
	const first = named.findIndex((paths, at) => {
		const earlier = named.slice(0, at).flat();
		return paths.some((path) => earlier.some((other) => areRelated(session, path, other)));
	});
	return first < 0 ? named.length : first;
}

function isRejected(result: PromiseSettledResult<unknown>): result is PromiseRejectedResult {
	return result.status === 'rejected';
}

function report(run: ActionRun, items: InputItem[], result: PromiseSettledResult<object>): void {
	for (const { index } of items) {
		if (isRejected(result)) run.fail(index, result.reason);
		else run.output(index, [{ json: { ...result.value } }]);
	}
}
