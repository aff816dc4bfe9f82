import { toMailError } from '../errors/MailError';
import { backOff } from './clock';
import { fingerprintOf } from './ledger/Fingerprints';
import type { FolderLedger } from './ledger/folderLedger';
import type { MailState } from './ledger/MailRows';
import type { Delivery, DeliveryResult, TriggerPorts } from './ports';
import { givenUp } from './reports';
import type { TriggerSettings } from './triggerSettings';
import { verdict } from './verdict';

interface SettlementContext {
	ledger: FolderLedger;
	settings: TriggerSettings;
	ports: TriggerPorts;
	stopping: AbortSignal;
}

/** Writes the end of an execution to the ledger, and returns each mail's new state. */
export async function settle(
	batch: Delivery[],
	result: DeliveryResult,
	context: SettlementContext,
): Promise<Map<string, MailState>> {
	const { ledger, settings, ports } = context;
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
	await recordPatiently(states, context);
	return states;
}

/** Going on without the record would deliver these mails again, so wait for the database. */
async function recordPatiently(
	states: Map<string, MailState>,
	{ ledger, ports, stopping }: SettlementContext,
): Promise<void> {
	for (let failures = 1; ; failures++) {
		try {
			for (const state of new Set(states.values())) {
				const uids = [...states.keys()].filter((uid) => states.get(uid) === state);
				await ledger.progress.record(uids, state);
			}
			return;
		} catch (error) {
			ports.warn(`Cannot record finished emails in n8n's database: ${toMailError(error).message}`);
			if (stopping.aborted) return;
			await ports.clock.sleep(backOff(1000, failures, 30_000), stopping);
		}
	}
}
