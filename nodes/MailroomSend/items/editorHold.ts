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
import { findExecutions } from '../../shared/n8n/executionRecords';
import { n8nStore } from '../../shared/n8n/n8nStore';
import type { Draft, ItemInput } from './draft';
import { type Email, isEmail, type Outcome } from './outcome';
import { readTestRecipient } from './recipients';
import type { Sending } from './sending';

const HOUR_MS = 60 * 60 * 1000;
const FAILED: unknown[] = ['error', 'canceled', 'crashed'];

type Ending = Hold['passes'][number];
/** What one recipient gets of an email. */
type Copy = { address: string; key: string };

/** One run of a node at a time: a stopped run may still be sending, and the next must see its keys. */
const runs = new KeyedMutex();

/** Holds back what has gone before, calls `send`, and notes what goes. */
export async function withEditorHold<T>(
	sending: Sending,
	items: Array<Email | Outcome>,
	send: () => Promise<T>,
): Promise<T> {
	const emails = items.filter(isEmail);
	const isTestRun = emails.length > 0 && emails.every(({ isTest }) => isTest);
	if (!sending.isInEditor || sending.dryRun || isTestRun) return await send();
	const unkeyed = emails.filter(({ key, isTest }) => !key && !isTest);

	return await runs.run(async () => {
		const hold = await openHold(sending);
		if (!hold) return await send();
		const store = n8nStore(sending.host);
		const copies = unkeyed.map((email) => copiesOf(email, hold, sending));
		const ledger = new KeyLedger(
			store,
			copies.flat().map(({ key }) => key),
		);
		const save = async (ending: Ending): Promise<void> => {
			hold.passes[sending.journal.runIndex] = ending;
			hold.time = Date.now();
			await store.write({ set: [[HOLD, hold]] }).catch(notRemembered(sending));
		};
		for (const [at, email] of unkeyed.entries()) {
			email.onFinished = (): void => recordCopies(email, copies[at], ledger);
			if (hold.heldUntil === 0 || sending.parameters(email.index).isOn('options.sendAgain'))
				continue;
			await holdBack(email, copies[at], ledger);
		}
		// Written before the first email, so that a crash leaves the hold on.
		if (unkeyed.length > 0 && !hold.hasEmails) {
			hold.hasEmails = true;
			await save('stopped');
		}

		const sent = await send();

		for (const email of unkeyed) if (!email.isFinished) email.onFinished!();
		await ledger.close().catch(notRemembered(sending));
		hold.loopHasItemsLeft = loopHasItemsLeft(sending);
		const ending = endingOf(items);
		if (ending || unkeyed.length > 0) await save(ending);
		return sent;
	}, sending.nodeTag);
}

/**
 * Names a draft in all the editor runs that one hold spans. It is for an operation that puts a token
 * into its email, which would otherwise make a new email of it in each run.
 */
export async function editorKey(input: ItemInput, draft: Draft): Promise<string | undefined> {
	const { sending, index } = input;
	if (!sending.isInEditor || sending.dryRun || readTestRecipient(input)) return undefined;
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

/** Identical emails are numbered, so that each earlier one holds back only one. */
function copiesOf({ mail, index }: Email, hold: Hold, { saveTo, journal }: Sending): Copy[] {
	const content = `${saveTo === 'drafts'} ${contentDigest(mail)}`;
	return recipientsOf(mail).map((address) => {
		const copy = digest(`${content} ${address.toLowerCase()}`, 20);
		return { address, key: copyKey(hold, copy, journal.ordinal(copy, index)) };
	});
}

async function holdBack(email: Email, copies: Copy[], ledger: KeyLedger): Promise<void> {
	const { pending, progress } = email;
	for (const { address, key } of copies) {
		const row = pending.includes(address) && (await ledger.find(key));
		if (!row) continue;
		email.adopt({ accepted: row.isSent ? [address] : [], uncertain: row.isSent ? [] : [address] });
		email.isEditorRepeat = true;
		const isAllHeld =
			address === pending.at(-1) && email.isFinished && progress.accepted.length === 0;
		if (isAllHeld) progress.messageId = row.messageId!;
	}
}

function recordCopies({ progress }: Email, copies: Copy[], ledger: KeyLedger): void {
	const { accepted, uncertain, messageId, serverMessageId = messageId } = progress;
	for (const { address, key } of copies) {
		if (uncertain.includes(address)) ledger.record(key, { messageId });
		if (accepted.includes(address))
			ledger.record(key, { isSent: true, messageId: serverMessageId });
	}
}

function endingOf(items: Array<Email | Outcome>): Ending {
	if (items.some((item) => isEmail(item) && !item.isFinished && !item.isTest)) return 'stopped';
	const isGuarded = items.some((item) => !isEmail(item) && item.result.reason === 'loopGuard');
	return isGuarded || items.some(({ error }) => error) ? 'skipped' : undefined;
}

function loopHasItemsLeft({ host, node }: Sending): boolean {
	return host
		.getParentNodes(node.name)
		.filter(({ type }) => type === 'n8n-nodes-base.splitInBatches')
		.some(({ name }) => host.getWorkflowDataProxy(0).$node[name].context.noItemsLeft === false);
}
