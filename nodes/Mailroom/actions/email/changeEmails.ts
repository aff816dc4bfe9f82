import type { IDataObject, INodeExecutionData } from 'n8n-workflow';

import { toMailError } from '../../../mail/errors';
import type { AccountSession } from '../../../mail/mailbox/AccountSession';
import { emailNotFound, type UidAddress } from '../../../mail/mailbox/locate';
import type { Mailbox } from '../../../mail/mailbox/mailbox';
import { isReceived } from '../../../shared/emailItem/ReceivedEmails';
import { readText } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem } from '../ActionRun';
import { assertStandsForEmail, readUidTargets, type Target } from '../readTarget';
import { byFolder, type FolderGroup, locateTargets } from './locateTargets';

/** What an operation does to emails. Items that agree in folder and `Plan` share its commands. */
export interface Change<Plan> {
	readPlan(item: InputItem): Plan;
	/** Throws if the plan cannot work. It runs for all items before any email is changed. */
	check(plan: Plan, mailbox: Mailbox, connection: AccountSession): Promise<unknown>;
	/** Gives the fields to put on each UID's item. */
	apply(
		plan: Plan,
		uids: string[],
		mailbox: Mailbox,
		connection: AccountSession,
	): Promise<(uid: string) => IDataObject>;
	/** For Move and Delete: the fields for an email that left its folder although the command failed. */
	goneFields?(plan: Plan, connection: AccountSession): Promise<IDataObject>;
}

interface Task<Plan> extends Target<UidAddress> {
	plan: Plan;
	/** Lets Retry On Fail see that this task is done. */
	key: string;
}

export async function changeEmails<Plan>(run: ActionRun, change: Change<Plan>): Promise<void> {
	const tasks = await run.readItems((item) => {
		if (change.goneFields) assertStandsForEmail(item);
		const plan = change.readPlan(item);
		return readUidTargets(item, 'write').map((target) => {
			const key = JSON.stringify([item.index, target.folder, target.address.uid, plan]);
			return { ...target, plan, key };
		});
	});
	const due = tasks.filter(({ key }) => !run.changeMade(key));

	const ready: Array<FolderGroup<Task<Plan>>> = [];
	for (const batch of byFolder(await locateTargets(run, due, 'write')).flatMap(likeBatches)) {
		const { connection, folder, targets } = batch;
		await run.attempt(targets, async () => {
			await change.check(targets[0].plan, await connection.mailbox(folder, 'write'), connection);
			ready.push(batch);
		});
	}
	for (const [position, batch] of ready.entries()) {
		await applyBatch(run, change, batch, position > 0);
	}

	for (const task of tasks) {
		const fields = run.changeMade(task.key);
		if (!fields) continue;
		const { json, binary = {} } = itemOf(task, run.host.getInputData()[task.index]);
		const hasFiles = Object.keys(binary).length > 0;
		run.output(task.index, [{ json: { ...json, ...fields }, ...(hasFiles && { binary }) }]);
	}
}

/** The input item is passed on only if it is about this email. Otherwise the email's own item is. */
function itemOf(
	{ email, address }: Target<UidAddress>,
	input: INodeExecutionData,
): INodeExecutionData {
	const isOwn = readText(input.json.uid) === address.uid && !isReceived(input.json);
	if (!email) return isOwn ? input : { json: {} };
	// The email's fields let a later node see where it is now.
	const json = isOwn ? { ...email.json, ...input.json } : email.json;
	const isPassedOn = isOwn || input.json.id === email.json.id;
	return { json, binary: (isPassedOn && input.binary) || email.binary };
}

/** Joins tasks of one plan, but keeps the items' order where they name the same email. */
function likeBatches<Plan>(group: FolderGroup<Task<Plan>>): Array<FolderGroup<Task<Plan>>> {
	const batches: Array<Array<Task<Plan>>> = [];
	const lastOfPlan = new Map<string, number>();
	const lastOfUid = new Map<string, number>();
	for (const task of group.targets) {
		const plan = JSON.stringify(task.plan);
		let position = lastOfPlan.get(plan) ?? -1;
		if (position < (lastOfUid.get(task.address.uid) ?? 0)) position = batches.push([]) - 1;
		batches[position].push(task);
		lastOfPlan.set(plan, position);
		lastOfUid.set(task.address.uid, position);
	}
	return batches.map((targets) => ({ ...group, targets }));
}

async function applyBatch<Plan>(
	run: ActionRun,
	change: Change<Plan>,
	batch: FolderGroup<Task<Plan>>,
	followsAnother: boolean,
): Promise<void> {
	const { connection, folder, targets } = batch;
	let due = targets;
	try {
		const mailbox = await connection.mailbox(folder, 'write');
		if (followsAnother && change.goneFields) {
			// An earlier batch may have taken the same email elsewhere.
			const [left, gone] = await splitGone(mailbox, targets);
			for (const { index, address } of gone) {
				run.fail(index, emailNotFound(mailbox.place, `UID ${address.uid}`));
			}
			due = left;
		}
		record(
			run,
			due,
			mailbox,
			await change.apply(targets[0].plan, uidsOf(due), mailbox, connection),
		);
	} catch (error) {
		// MOVE and a POP3 QUIT can fail part-way (RFC 6851, 3.3; RFC 1939, 6).
		const wasRefused = toMailError(error).category === 'server';
		const failed = wasRefused ? await recordGone(run, change, due).catch(() => due) : due;
		for (const { index } of failed) run.fail(index, error);
	}
}

/** Takes the tasks whose email has left its folder as done, and gives the others. */
async function recordGone<Plan>(
	run: ActionRun,
	change: Change<Plan>,
	tasks: Array<Task<Plan>>,
): Promise<Array<Task<Plan>>> {
	if (!change.goneFields) return tasks;
	const [{ connection, folder, plan }] = tasks;
	const mailbox = await connection.mailbox(folder, 'write');
	const [left, gone] = await splitGone(mailbox, tasks);
	const fields = await change.goneFields(plan, connection);
	record(run, gone, mailbox, () => fields);
	return left;
}

function record(
	run: ActionRun,
	done: Array<Task<unknown>>,
	{ place: { folder, uidValidity } }: Mailbox,
	fieldsOf: (uid: string) => IDataObject,
): void {
	for (const { key, address } of done) {
		run.recordChange(key, { uid: address.uid, uidValidity, folder, ...fieldsOf(address.uid) });
	}
}

function uidsOf(tasks: Array<Target<UidAddress>>): string[] {
	return [...new Set(tasks.map(({ address }) => address.uid))];
}

async function splitGone<T extends Target<UidAddress>>(
	mailbox: Mailbox,
	tasks: T[],
): Promise<[left: T[], gone: T[]]> {
	const present = new Set((await mailbox.describe(uidsOf(tasks))).map(({ uid }) => uid));
	const isLeft = ({ address }: T): boolean => present.has(address.uid);
	return [tasks.filter(isLeft), tasks.filter((task) => !isLeft(task))];
}
