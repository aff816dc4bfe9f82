import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { Wait, WaitRows } from '../../../mail/answers/waits';
import type { Address } from '../../../mail/message';
import type { Parameters } from '../../../shared/parameters/readParameters';

/** Kept in the node's context, which n8n saves with the execution and hands to a retry. */
export interface Saved {
	/** Which pass of a loop this is about. */
	runIndex: number;
	seed: string;
	/** These two are of the first try, whose emails may be answered before a retry sends the rest. */
	startedAt: number;
	folders?: Wait['folders'];
	/** By item. */
	tokens: Record<number, string>;
	/** Each item's send result, once the emails have gone. */
	sent?: INodeExecutionData[];
	wait?: Omit<Wait, 'id' | 'executionId'>;
	reminderTimes?: number[];
	mailboxAddress?: Address;
}

/** What each step of Send and Wait works with. */
export interface Run {
	host: IExecuteFunctions;
	parameters: Parameters;
	saved: Saved;
	rows: WaitRows;
}
