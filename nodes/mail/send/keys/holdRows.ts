import type { Store } from '../../store/Store';
import { KeyLedger } from './KeyLedger';

/** The one row of a node's hold on repeats in the editor, format 1. A change needs a migration. */
export const HOLD = 'hold1';

export interface Hold {
	/** Part of the key of each email that is sent under this hold. */
	id: string;
	/** The last execution in the editor. The fields below are about it. */
	executionId: string;
	time: number;
	/** As the execution found it: a time, 0 for no hold, or null for "until a run gets through". */
	heldUntil: number | null;
	/** The passes of a loop that skipped an email or stopped with emails to go, by run index. */
	passes: Record<number, 'skipped' | 'stopped' | undefined>;
	hasEmails?: boolean;
	loopHasItemsLeft?: boolean;
}

/** `copy` is a digest of the content and one recipient. `ordinal` counts identical ones from 1. */
export function copyKey({ id }: Pick<Hold, 'id'>, copy: string, ordinal: number): string {
	return JSON.stringify(['editor', id, copy, ordinal]);
}

const EDITOR_RUNS = 'editor1/';

/** 0.3.0's row `editor1/<execution ID>/<run index>`. */
interface EditorRun {
	executionId: string;
	time: number;
	isComplete: boolean;
	copies: Array<[copy: string, messageId: string, isCertain: boolean]>;
}

/** Turns 0.3.0's rows into keys and a hold. They go with the last write, so a crash loses nothing. */
export async function migrateEditorRuns(store: Store): Promise<Hold | undefined> {
	const runs = [...(await store.list<EditorRun>(EDITOR_RUNS)).values()].sort(
		(a, b) => a.time - b.time,
	);
	if (runs.length === 0) return undefined;
	const { executionId, time } = runs.at(-1)!;
	const isComplete = runs.every((run) => run.executionId !== executionId || run.isComplete);
	const passes: Hold['passes'] = isComplete ? {} : { 0: 'stopped' };
	const hold: Hold = { id: EDITOR_RUNS, executionId, time, heldUntil: 0, passes, hasEmails: true };
	const ledger = new KeyLedger(store, []);
	const counts = new Map<string, number>();
	for (const [copy, messageId, isCertain] of runs.flatMap(({ copies }) => copies)) {
		counts.set(copy, (counts.get(copy) ?? 0) + 1);
		const row = isCertain ? { isSent: isCertain, messageId } : { messageId };
		ledger.record(copyKey(hold, copy, counts.get(copy)!), row);
	}
	await ledger.close();
	await store.write({ set: [[HOLD, hold]], removePrefixes: [EDITOR_RUNS] });
	return hold;
}
