import type { IDataObject } from 'n8n-workflow';

import { COMMANDS_AT_ONCE, type ImapSession } from '../../../mail/imap/ImapSession';
import { areRelated, type Change } from '../../../mail/imap/manageFolders';
import type { Access } from '../../../mail/mailbox/AccountSession';
import { accountKey } from '../../../mail/net/account';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import { type ActionRun, groupBy, type InputItem } from '../ActionRun';

/** Checks what an item asks for, and gives the step that carries it out. */
type Prepare = (session: ImapSession, paths: string[], item: InputItem) => Promise<Change<object>>;

/** The items that ask for the same. `changes` are the paths that they change, and `key` is for Retry On Fail. */
type Task = Array<InputItem & { paths: string[]; changes: string[]; key: string }>;

/**
 * Runs an operation whose required fields are paths. It is carried out once for the items that
 * ask for the same, and each of them gets an item.
 */
export async function onFolders(run: ActionRun, access: Access, prepare: Prepare): Promise<void> {
	const items = await run.readItems((item) => {
		const { get, index, connection } = item;
		const pathFields = run.fields.filter(({ required }) => required);
		const paths = pathFields.map(({ name, displayName }) =>
			readNamedFolder(get(name), displayName, index),
		);
		const others = run.fields.filter(({ required }) => !required).map(({ name }) => get(name));
		const key = JSON.stringify([accountKey(connection.account), paths, others]);
		const changes = access === 'write' ? paths : [];
		if (!run.changes[key]) return [{ ...item, paths, changes, key }];
		run.output(index, [{ json: run.changes[key] }]);
		return [];
	});
	for (const ofAccount of groupBy(items)) {
		const due = groupBy(ofAccount, ({ key }) => key);
		try {
			while (due.length > 0) await runUnrelated(await ofAccount[0].connection.imap(), due, prepare);
		} catch (error) {
			for (const { index } of due.flat()) run.fail(index, error);
		}
	}
}

/** Takes the first tasks on unrelated folders off `due`. They are checked together, then done together. */
async function runUnrelated(session: ImapSession, due: Task[], prepare: Prepare): Promise<void> {
	const [[{ run }]] = due;
	const tasks = due.slice(0, COMMANDS_AT_ONCE).map(([task]) => task);
	const related = tasks.findIndex(({ changes }, at) => {
		const earlier = tasks.slice(0, at).flatMap((task) => task.changes);
		return changes.some((path) => earlier.some((other) => areRelated(session, path, other)));
	});
	const unrelated = related < 0 ? tasks : tasks.slice(0, related);
	const checks = await session.together(unrelated, (task) => prepare(session, task.paths, task));
	const stop = checks.findIndex(({ status }) => status === 'rejected');
	const reached = stop < 0 || run.host.continueOnFail() ? checks : checks.slice(0, stop + 1);
	const results = await session.together(reached, (check) =>
		check.status === 'rejected' ? Promise.reject(check.reason) : check.value(),
	);
	// All are recorded before any can stop the node.
	for (const [at, result] of results.entries()) {
		const { changes, key } = tasks[at];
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
