import type { IDataObject } from 'n8n-workflow';

import { COMMANDS_AT_ONCE, type ImapSession } from '../../../mail/imap/ImapSession';
import { areRelated, type Change } from '../../../mail/imap/manageFolders';
import { accountKey } from '../../../mail/net/account';
import { type ActionRun, groupBy, type InputItem } from '../ActionRun';

/** What one item asks for. Plans that agree in `changes` and `how` are the same. */
interface Plan {
	/** The paths that it changes. */
	changes: string[];
	how?: object;
	/** Checks the plan, and gives the step that carries it out. */
	prepare(session: ImapSession): Promise<Change<object>>;
}

/** The items that have the same plan. `key` lets Retry On Fail see that it is done. */
type Task = Array<InputItem & Plan & { key: string }>;

/** Carries each plan out once for the items that have it, and gives one item for each of them. */
export async function onFolders(
	run: ActionRun,
	readPlan: (item: InputItem) => Plan,
): Promise<void> {
	const items = await run.readItems((item) => {
		const plan = readPlan(item);
		const key = JSON.stringify([accountKey(item.connection.account), plan]);
		if (!run.changes[key]) return [{ ...item, ...plan, key }];
		run.output(item.index, [{ json: run.changes[key] }]);
		return [];
	});
	for (const ofAccount of groupBy(items)) {
		const due = groupBy(ofAccount, ({ key }) => key);
		try {
			while (due.length > 0) await runUnrelated(await ofAccount[0].connection.imap(), due);
		} catch (error) {
			for (const { index } of due.flat()) run.fail(index, error);
		}
	}
}

/** Takes the first tasks on unrelated folders off `due`. They are checked together, then done together. */
async function runUnrelated(session: ImapSession, due: Task[]): Promise<void> {
	const [[{ run }]] = due;
	const plans = due.slice(0, COMMANDS_AT_ONCE).map(([plan]) => plan);
	const related = plans.findIndex(({ changes }, at) => {
		const earlier = plans.slice(0, at).flatMap((plan) => plan.changes);
		return changes.some((path) => earlier.some((other) => areRelated(session, path, other)));
	});
	const unrelated = related < 0 ? plans : plans.slice(0, related);
	const checks = await session.together(unrelated, (plan) => plan.prepare(session));
	const stop = run.host.continueOnFail()
		? -1
		: checks.findIndex(({ status }) => status === 'rejected');
	const reached = stop < 0 ? checks : checks.slice(0, stop + 1);
	const results = await session.together(reached, (check) =>
		check.status === 'rejected' ? Promise.reject(check.reason) : check.value(),
	);
	// All are recorded before any can stop the node.
	for (const [at, result] of results.entries()) {
		const { changes, key } = plans[at];
		if ('value' in result && changes.length > 0) run.changes[key] = result.value as IDataObject;
	}
	for (const result of results) {
		for (const { index } of due[0]) {
			if ('value' in result) run.output(index, [{ json: { ...result.value } }]);
			else run.fail(index, result.reason);
		}
		due.shift();
	}
}
