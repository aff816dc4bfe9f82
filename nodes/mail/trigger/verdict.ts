import type { MailState } from './ledger/MailRows';
import type { DeliveryResult } from './ports';
import type { TriggerSettings } from './triggerSettings';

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
