import pMap from 'p-map';

import type { MailAction, MailboxPlace } from '../../mailbox/mailbox';
import type { RowStore } from '../../store/rowStore';
import { mailRow } from './rowNames';
import { setCount } from './rowNumbers';

export type PendingAction = MailAction['type'] | 'moveToErrorFolder';

/**
 * A number counts the failed attempts of a mail that is still to be delivered. Every other state
 * means "do not deliver again", and all of them but `finished` name what is owed to the server.
 */
export type MailState = number | 'finished' | PendingAction;

/** Stored as the position in this list, from 1. Attempts are stored from ATTEMPTS_BASE + 1 up. */
const NAMED_STATES = [
	'finished',
	'markRead',
	'markUnread',
	'markDeleted',
	'move',
	'delete',
	'moveToErrorFolder',
] as const;
const ATTEMPTS_BASE = 16;

/** Leaves n8n's database connections free for its own work. */
const PARALLEL_CALLS = 8;

/** One row for each mail, whose count is the mail's state. */
export class MailRows {
	constructor(
		private readonly store: RowStore,
		private readonly place: MailboxPlace,
	) {}

	/** Mail without a row is left out. */
	async read(uids: string[]): Promise<Map<string, MailState>> {
		const states = new Map<string, MailState>();
		await pMap(
			uids,
			async (uid) => {
				const count = await this.store.count(mailRow(this.place, uid));
				if (count > 0) states.set(uid, NAMED_STATES[count - 1] ?? count - ATTEMPTS_BASE);
			},
			{ concurrency: PARALLEL_CALLS },
		);
		return states;
	}

	async write(uids: string[], state: MailState): Promise<void> {
		const count =
			typeof state === 'number' ? ATTEMPTS_BASE + state : NAMED_STATES.indexOf(state) + 1;
		await pMap(uids, (uid) => setCount(this.store, mailRow(this.place, uid), count), {
			concurrency: PARALLEL_CALLS,
		});
	}

	async clear(uids: string[]): Promise<void> {
		await pMap(uids, (uid) => this.store.clear(mailRow(this.place, uid)), {
			concurrency: PARALLEL_CALLS,
		});
	}
}
