import type { SearchQuery } from '../../mailbox/mailbox';
import type { MailState } from './MailRows';

export type OpenMails = Map<string, Exclude<MailState, 'finished'>>;

/** How far the trigger has come in one folder. A call that failed can be made again. */
export interface FolderProgress {
	/** The search whose result `admit` takes. */
	readonly query: SearchQuery;
	/** Of the listed mail, what is unfinished and was not returned before, in the same order. */
	admit(listed: string[]): Promise<OpenMails>;
	record(uids: string[], state: MailState): Promise<void>;
	/** Unfinished mail that the server no longer lists. */
	recordGone(uids: string[]): Promise<void>;
	/** The server has confirmed the action that was owed. */
	recordActionDone(uids: string[]): Promise<void>;
	/** Drops rows that have no more use. Call it when the trigger stops. */
	tidy(): Promise<void>;
}

export function openAmong(uids: string[], states: Map<string, MailState>): OpenMails {
	const open: OpenMails = new Map();
	for (const uid of uids) {
		const state = states.get(uid) ?? 0;
		if (state !== 'finished') open.set(uid, state);
	}
	return open;
}
