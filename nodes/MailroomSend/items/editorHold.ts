/**
 * People correct the item that failed and execute again, and expect only the rest to go. So for an
 * hour after an editor run that failed, was stopped or skipped an email, the editor does not send the
 * same email to the same recipient again. If emails were still to go, that hour starts only when a
 * run gets through.
 *
 * Each copy that the editor sends gets an idempotency key with the hold's ID in it. When the hold
 * ends, the next run takes a new ID.
 */
import { randomUUID } from 'node:crypto';

import { KeyedMutex } from '../../mail/async';
import { contentDigest, recipientsOf } from '../../mail/compose/outgoingMail';
import { digest } from '../../mail/digest';
import { toMailError } from '../../mail/errors';
import { copyKey, HOLD, type Hold, migrateEditorRuns } from '../../mail/send/keys/holdRows';
import { KeyLedger } from '../../mail/send/keys/KeyLedger';
import type { SendJob } from '../../mail/send/SendJob';
import { findExecutions } from '../../shared/n8n/executionRecords';
import { n8nStore } from '../../shared/n8n/n8nStore';
import type { Draft, ItemInput } from './draft';
import type { PreparedItem, ReadyItem } from './prepareItems';
import { readTestRecipient } from './recipients';
import type { Sending } from './sending';

const HOUR_MS = 60 * 60 * 1000;
const FAILED: unknown[] = ['error', 'canceled', 'crashed'];

/** One run of a node at a time: a stopped run may still be sending, and the next must see its keys. */
const runs = new KeyedMutex();

/** Calls `send` for what is not held back. It reports each email that is through. */
export async function withEditorHold(
	sending: Sending,
	items: PreparedItem[],
	send: (onFinished?: (job: SendJob) => void) => Promise<void>,
): Promise<void> {
	const { host, journal } = sending;
	const emails = items.filter((item) => 'job' in item);
	const isTestRun = emails.length > 0 && emails.every(({ isTest }) => isTest);
	if (!sending.isInEditor || sending.settings.dryRun || isTestRun) return await send();
	const unkeyed = emails.filter(({ job, isTest }) => !job.key && !isTest);

	await runs.run(async () => {
		const hold = await openHold(sending);
		if (!hold) return await send();
		const store = n8nStore(host);
		const keys = new Map(unkeyed.map(({ job }) => [job, copyKeys(sending, hold, job)]));
		const expected = [...keys.values()].flatMap((ofJob) => [...ofJob.values()]);
		const ledger = new KeyLedger(store, expected);
		const save = async (ending: Hold['passes'][number]): Promise<void> => {
			hold.passes[journal.runIndex] = ending;
			hold.time = Date.now();
			await store.write({ set: [[HOLD, hold]] }).catch(notRemembered(sending));
		};
		for (const item of hold.heldUntil === 0 ? [] : unkeyed) {
			const sendsAgain = sending.parameters(item.index).isOn('options.sendAgain');
			if (!sendsAgain) await holdBack(item, keys.get(item.job)!, ledger);
		}
		// Written before the first email, so that a crash leaves the hold on.
		if (unkeyed.length > 0 && !hold.hasEmails) {
			hold.hasEmails = true;
			await save('stopped');
		}

		const record = (job: SendJob): void => recordCopies(job, ledger, keys.get(job));
		await send(record);

		for (const { job } of unkeyed) if (!job.isFinished) record(job);
		await ledger.close().catch(notRemembered(sending));
		hold.loopHasItemsLeft = loopHasItemsLeft(sending);
		const ending = endingOf(items);
		if (ending || unkeyed.length > 0) await save(ending);
	}, sending.nodeTag);
}

/**
 * Names a draft in all the editor runs that one hold spans. It is for an operation that puts a token
 * into its email, which would otherwise make a new email of it in each run.
 */
export async function editorKey(input: ItemInput, draft: Draft): Promise<string | undefined> {
	const { sending, index } = input;
	if (!sending.isInEditor || sending.settings.dryRun || readTestRecipient(input)) return undefined;
	const hold = await runs.run(async () => await openHold(sending), sending.nodeTag);
	if (!hold || input.isOn('options.sendAgain')) return undefined;
	const files = draft.files.map(({ fileName, size }) => [fileName, size]);
	const name = digest([draft.addresses, draft.subject, draft.body.content, files], 20);
	return copyKey(hold, name, sending.journal.ordinal(name, index));
}

/** A workflow that is not saved has no rows, and must still be able to send. */
function notRemembered({ log }: Sending): (error: unknown) => undefined {
	return (error) =>
		void log('info', `This run in the editor is not remembered: ${toMailError(error).message}`);
}

/** Decided once for an execution, and kept in the node's context for the further passes of a loop. */
async function openHold(sending: Sending): Promise<Hold | undefined> {
	const context = sending.host.getContext('node') as { editorHold?: Hold };
	return (context.editorHold ??= await nextHold(sending).catch(notRemembered(sending)));
}

async function nextHold({ host }: Sending): Promise<Hold> {
	const store = n8nStore(host);
	const last = (await store.getOne<Hold>(HOLD)) ?? (await migrateEditorRuns(store));
	const run = { executionId: host.getExecutionId(), time: Date.now(), passes: {} };
	const heldUntil = last ? await endOfHold(last) : 0;
	const isOn = last && (heldUntil === null || heldUntil > run.time);
	return isOn ? { ...run, id: last.id, heldUntil } : { ...run, id: randomUUID(), heldUntil: 0 };
}

async function endOfHold(last: Hold): Promise<Hold['heldUntil']> {
	const [execution] = await findExecutions([last.executionId]);
	const hasFailed = FAILED.includes(execution?.status);
	const endings = Object.values(last.passes);
	const awaitedRun = last.heldUntil === null;
	if (endings.includes('stopped') || (hasFailed && last.loopHasItemsLeft)) return null;
	if (awaitedRun && (hasFailed || !last.hasEmails)) return null;
	if (!hasFailed && !awaitedRun && !endings.includes('skipped')) return last.heldUntil;
	return Math.max(last.time, Number(execution?.stoppedAt ?? 0)) + HOUR_MS;
}

/** Each recipient's key. Identical emails are numbered, so that each earlier one holds back only one. */
function copyKeys({ settings, journal }: Sending, hold: Hold, job: SendJob): Map<string, string> {
	const content = `${settings.saveTo === 'drafts'} ${contentDigest(job.mail)}`;
	return new Map(
		recipientsOf(job.mail).map((address) => {
			const copy = digest(`${content} ${address.toLowerCase()}`, 20);
			return [address, copyKey(hold, copy, journal.ordinal(copy, job.index))];
		}),
	);
}

async function holdBack(
	item: ReadyItem,
	keys: Map<string, string>,
	ledger: KeyLedger,
): Promise<void> {
	const { job } = item;
	let messageId: string | undefined;
	for (const address of job.pending) {
		const row = await ledger.find(keys.get(address)!);
		if (!row) continue;
		job.adopt({ accepted: row.isSent ? [address] : [], uncertain: row.isSent ? [] : [address] });
		item.isEditorRepeat = true;
		messageId = row.messageId;
	}
	if (messageId && job.isFinished && job.progress.accepted.length === 0) {
		job.progress.messageId = messageId;
	}
}

function recordCopies(job: SendJob, ledger: KeyLedger, keys?: Map<string, string>): void {
	const { accepted, uncertain, messageId, serverMessageId = messageId } = job.progress;
	for (const [address, key] of keys ?? []) {
		if (accepted.includes(address))
			ledger.record(key, { isSent: true, messageId: serverMessageId });
		else if (uncertain.includes(address)) ledger.record(key, { messageId });
	}
}

function endingOf(items: PreparedItem[]): Hold['passes'][number] {
	if (items.some((item) => 'job' in item && !item.job.isFinished && !item.isTest)) return 'stopped';
	const isSkipped = (item: PreparedItem): unknown =>
		'job' in item ? item.job.error : item.error || item.result.reason === 'loopGuard';
	return items.some(isSkipped) ? 'skipped' : undefined;
}

function loopHasItemsLeft({ host, node }: Sending): boolean {
	return host
		.getParentNodes(node.name)
		.filter(({ type }) => type === 'n8n-nodes-base.splitInBatches')
		.some(({ name }) => host.getWorkflowDataProxy(0).$node[name].context.noItemsLeft === false);
}
