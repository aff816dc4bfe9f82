import type { IDataObject, INodeExecutionData } from 'n8n-workflow';

import { MailError, toMailError } from '../../../mail/errors';
import type { UidAddress } from '../../../mail/mailbox/locate';
import type { Mailbox } from '../../../mail/mailbox/mailbox';
import { isReceived } from '../../../shared/emailItem/ReceivedEmails';
import { readText } from '../../../shared/parameters/readValue';
import { type ActionRun, groupBy, type InputItem } from '../ActionRun';
import { locateTargets } from './locateTargets';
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
	const located = await locateTargets(due, 'write');
	for (const batch of groupBy(located, ({ folder }) => folder).flatMap(likeBatches)) {
		const [{ connection, folder, change }] = batch;
		await run.attempt(batch, async () => {
			await change.check(await connection.mailbox(folder, 'write'));
			ready.push(batch);
		});
	}
	for (const batch of ready) await applyBatch(batch);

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
		const { change, address, run, index } = task;
		const plan = JSON.stringify(change.plan ?? {});
		const [ofPlan = -1, ofUid] = [lastOfPlan.get(plan), lastOfUid.get(address.uid)];
		if (change.goneFields && ofUid !== undefined && ofUid !== ofPlan) {
			const message = `An earlier item moves the email with UID ${address.uid} to another folder`;
			const advice = 'Move each email to one folder, and use Copy for the others.';
			run.fail(index, new MailError('EMAIL_NOT_FOUND', message, { advice }));
			continue;
		}
		const position = ofPlan < (ofUid ?? 0) ? batches.push([]) - 1 : ofPlan;
		batches[position].push(task);
		lastOfPlan.set(plan, position);
		lastOfUid.set(address.uid, position);
	}
	return batches;
}

async function applyBatch(batch: Task[]): Promise<void> {
	const [{ run, connection, folder, change }] = batch;
	const uids = [...new Set(batch.map(({ address }) => address.uid))];
	const recordGone = async (): Promise<void> => {
		const mailbox = await connection.mailbox(folder, 'write');
		const left = new Set((await mailbox.describe(uids)).map(({ uid }) => uid));
		const gone = batch.filter(({ address }) => !left.has(address.uid));
		const fields = await change.goneFields!();
		record(gone, mailbox, () => fields);
	};
	try {
		const mailbox = await connection.mailbox(folder, 'write');
		record(batch, mailbox, await change.apply(uids, mailbox));
	} catch (error) {
		// MOVE and a POP3 QUIT can fail part-way (RFC 6851, 3.3; RFC 1939, 6).
		if (change.goneFields && toMailError(error).category === 'server')
			await recordGone().catch(() => {});
		for (const { index, key } of batch) if (!run.changes[key]) run.fail(index, error);
	}
}

function record(done: Task[], mailbox: Mailbox, fieldsOf: FieldsOf): void {
	const { folder, uidValidity } = mailbox.place;
	for (const { run, key, address } of done) {
		run.changes[key] = { uid: address.uid, uidValidity, folder, ...fieldsOf(address.uid) };
	}
}
