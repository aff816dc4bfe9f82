import type { MailFilter } from '../mailbox/filter';
import type { MailAction } from '../mailbox/mailbox';
import type { ParseOptions } from '../message';
import type { PendingAction } from './ledger/format';

export const DAY_MS = 24 * 60 * 60_000;

export interface TriggerSettings {
	/** As a person typed them. Among the others, `*` stands for all incoming folders. */
	folder: string;
	otherFolders: string[];
	/** For Flag Added: the flag as the server spells it. */
	flag?: string;
	/** Undefined on a schedule, where `Trigger.check` starts each interval. */
	pollIntervalMs?: number;
	startFrom: 'now' | 'beginning' | Date;
	filter: MailFilter;
	parse: ParseOptions;
	maxMessageBytes: number;
	afterSuccess?: MailAction;
	deleteUnreadable: boolean;
	errorFolder?: string;
	batchSize: number;
	concurrency: number;
	flushLatencyMs: number;
	/** Infinity for no limit. */
	maxPerInterval: number;
	maxAttempts: number;
	retryDelayMs: number;
}

/** The cut-off that Start From gives a trigger which starts at `now`. */
export function cutOffAt({ startFrom }: TriggerSettings, now: number): number {
	if (startFrom === 'beginning') return 0;
	const time = startFrom === 'now' ? now : startFrom.getTime();
	// Servers tell the arrival time in whole seconds.
	return time - (time % 1000);
}

/** Every action that these settings can ask of the server. */
export function actionsOf(settings: TriggerSettings): Map<PendingAction, MailAction> {
	const { afterSuccess, deleteUnreadable, errorFolder } = settings;
	const actions = new Map<PendingAction, MailAction>();
	if (afterSuccess) actions.set(afterSuccess.type, afterSuccess);
	if (deleteUnreadable) actions.set('delete', { type: 'delete' });
	if (errorFolder) actions.set('moveToErrorFolder', { type: 'move', folder: errorFolder });
	return actions;
}
