import type { IDataObject, INodeExecutionData } from 'n8n-workflow';

import { toMailError } from '../../../mail/errors';
import { emailNotFound, type UidAddress } from '../../../mail/mailbox/locate';
import type { Mailbox } from '../../../mail/mailbox/mailbox';
import { isReceived } from '../../../shared/emailItem/ReceivedEmails';
import { readText } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem } from '../ActionRun';
import { byFolder, locateTargets } from './locateTargets';
import { assertStandsForEmail, readUidTargets, type Target } from './readTarget';

type FieldsOf = (uid: string) => IDataObject;

/** What one input item does to its emails. */
export interface Change {
	/** Items that agree in folder and plan share their commands. */
	plan?: object;
	/** Throws if the plan cannot work. It runs for all items before any email is changed. */
	check(mailbox: Mailbox): Promise<unknown>;
	/** Gives the fields to put on each UID's item. */
	apply(uids: string[], mailbox: Mailbox): Promise<FieldsOf>;
	/** For Move and Delete: the fields for an email that left its folder although the command failed. */
	goneFields?(): Promise<IDataObject>;
}

interface Task extends Target<UidAddress> {
	change: Change;
	/** Lets Retry On Fail see that this task is done. */
	key: string;
}

export async function changeEmails(
	run: ActionRun,
	readChange: (item: InputItem) => Change,
): Promise<void> {
	const tasks = await run.readItems((item) => {
		const change = readChange(item);
		if (change.goneFields) assertStandsForEmail(item);
		return readUidTargets(item, 'write').map((target) => {
			const key = JSON.stringify([item.index, target.folder, target.address.uid, change.plan]);
			return { ...target, change, key };
		});
	});
	const due = tasks.filter(({ key }) => !run.changes[key]);

	const ready: Task[][] = [];
	for (const batch of byFolder(await locateTargets(run, due, 'write')).flatMap(likeBatches)) {
		const [{ connection, folder, change }] = batch;
		await run.attempt(batch, async () => {
			await change.check(await connection.mailbox(folder, 'write'));
			ready.push(batch);
		});
	}
	for (const [position, batch] of ready.entries()) await applyBatch(batch, position > 0);

	for (const task of tasks.filter(({ key }) => run.changes[key])) {
		const { json, binary = {} } = itemOf(task, run.host.getInputData()[task.index]);
		const files = Object.keys(binary).length > 0 && { binary };
		run.output(task.index, [{ json: { ...json, ...run.changes[task.key] }, ...files }]);
	}
}

/** The input item is passed on only if it is about this email. Otherwise the email's own item is. */
function itemOf({ email, address }: Task, input: INodeExecutionData): INodeExecutionData {
	const isOwn = readText(input.json.uid) === address.uid && !isReceived(input.json);
	if (!email) return isOwn ? input : { json: {} };
	// The email's fields let a later node see where it is now.
	const json = isOwn ? { ...email.json, ...input.json } : email.json;
	const isPassedOn = isOwn || input.json.id === email.json.id;
	return { json, binary: (isPassedOn && input.binary) || email.binary };
}

/** Joins tasks of one plan, but keeps the items' order where they name the same email. */
function likeBatches(tasks: Task[]): Task[][] {
	const batches: Task[][] = [];
	const lastOfPlan = new Map<string, number>();
	const lastOfUid = new Map<string, number>();
	for (const task of tasks) {
		const plan = JSON.stringify(task.change.plan ?? {});
		let position = lastOfPlan.get(plan) ?? -1;
		if (position < (lastOfUid.get(task.address.uid) ?? 0)) position = batches.push([]) - 1;
		batches[position].push(task);
		lastOfPlan.set(plan, position);
		lastOfUid.set(task.address.uid, position);
	}
	return batches;
}

async function applyBatch(batch: Task[], followsAnother: boolean): Promise<void> {
	const [{ run, connection, folder, change }] = batch;
	let due = batch;
	try {
		const mailbox = await connection.mailbox(folder, 'write');
		if (followsAnother && change.goneFields) {
			// An earlier batch may have taken the same email elsewhere.
			const [left, gone] = await splitGone(mailbox, batch);
			for (const { index, address } of gone) {
				run.fail(index, emailNotFound(mailbox.place, `UID ${address.uid}`));
			}
			due = left;
		}
		record(due, mailbox, await change.apply(uidsOf(due), mailbox));
	} catch (error) {
		// MOVE and a POP3 QUIT can fail part-way (RFC 6851, 3.3; RFC 1939, 6).
		const mayBePartial = change.goneFields && toMailError(error).category === 'server';
		const failed = mayBePartial ? await recordGone(due).catch(() => due) : due;
		for (const { index } of failed) run.fail(index, error);
	}
}

/** Takes the tasks whose email has left its folder as done, and gives the others. */
async function recordGone(tasks: Task[]): Promise<Task[]> {
	const [{ connection, folder, change }] = tasks;
	const mailbox = await connection.mailbox(folder, 'write');
	const [left, gone] = await splitGone(mailbox, tasks);
	const fields = await change.goneFields!();
	record(gone, mailbox, () => fields);
	return left;
}

function record(done: Task[], mailbox: Mailbox, fieldsOf: FieldsOf): void {
	const { folder, uidValidity } = mailbox.place;
	for (const { run, key, address } of done) {
		run.changes[key] = { uid: address.uid, uidValidity, folder, ...fieldsOf(address.uid) };
	}
}

function uidsOf(tasks: Task[]): string[] {
	return [...new Set(tasks.map(({ address }) => address.uid))];
}

async function splitGone(mailbox: Mailbox, tasks: Task[]): Promise<[left: Task[], gone: Task[]]> {
	const present = new Set((await mailbox.describe(uidsOf(tasks))).map(({ uid }) => uid));
	const isLeft = ({ address }: Task): boolean => present.has(address.uid);
	return [tasks.filter(isLeft), tasks.filter((task) => !isLeft(task))];
}
