import { freeMail } from '../mailbox/rawMail';
import { retryUntilStopped } from './clock';
import { fingerprintOf } from './ledger/Fingerprints';
import type { FolderLedger } from './ledger/folderLedger';
import type { MailState } from './ledger/MailRows';
import type { Delivery, DeliveryResult, TriggerPorts } from './ports';
import { givenUp } from './reports';
import type { TriggerSettings } from './triggerSettings';

interface SettlementContext {
	ledger: FolderLedger;
	settings: TriggerSettings;
	ports: TriggerPorts;
	stopping: AbortSignal;
}

/** Writes the end of an execution to the ledger, and returns each mail's new state. */
export async function recordExecutionEnd(
	batch: Delivery[],
	result: DeliveryResult,
	{ ledger, settings, ports, stopping }: SettlementContext,
): Promise<Map<string, MailState>> {
	const states = new Map<string, MailState>();
	for (const [index, delivery] of batch.entries()) {
		const { mail, attempt } = delivery;
		const state = verdict(result, { index, attempt, alone: batch.length === 1 }, settings);
		states.set(mail.entry.uid, state);
		if (typeof state === 'number') continue;
		if (result.status === 'failed' && result.outcomes?.[index] !== 'filtered') {
			const folder = state === 'moveToErrorFolder' ? settings.errorFolder : undefined;
			ports.report(givenUp(delivery, result.reason, folder, settings.charset));
		}
		// Mail that is moved back from the error folder is meant to run again.
		if (state !== 'moveToErrorFolder') {
			ledger.fingerprints?.remember([fingerprintOf(mail.entry, mail.bytes)]);
		}
	}
	// Without outcomes, a stopped execution may still be reading the mail.
	if (result.outcomes) for (const { mail } of batch) freeMail(mail);
	await retryUntilStopped('record finished emails', () => record(states, ledger), {
		...ports,
		stopping,
	});
	return states;
}

async function record(states: Map<string, MailState>, { progress }: FolderLedger): Promise<void> {
	for (const state of new Set(states.values())) {
		const uids = [...states.keys()].filter((uid) => states.get(uid) === state);
		await progress.record(uids, state);
	}
}

/** What becomes of the mail at `index` of a batch whose execution has ended. */
export function verdict(
	result: DeliveryResult,
	{ index, attempt, alone }: { index: number; attempt: number; alone: boolean },
	settings: TriggerSettings,
): MailState {
	const outcome = result.outcomes?.[index];
	if (outcome === 'filtered') return 'finished';
	if (result.status === 'failed') {
		// In a batch the fault may be another mail's, so no mail is given up before it ran alone.
		if (attempt < settings.maxAttempts || !alone) return attempt;
		return settings.errorFolder && outcome !== 'unreadable' ? 'moveToErrorFolder' : 'finished';
	}
	if (outcome === 'unreadable') return settings.deleteUnreadable ? 'delete' : 'finished';
	const action = settings.afterSuccess?.type ?? 'finished';
	// We never learn how a waiting execution ends.
	const deletes = action === 'delete' || action === 'markDeleted';
	return result.status === 'waiting' && deletes ? 'finished' : action;
}
