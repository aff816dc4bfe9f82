import { backOff } from '../backOff';
import type { Mailbox, SearchQuery } from './mailbox';

/** When to ask again for an email that the server has withheld so many times. Later email goes first. */
export function withheldPause(times: number, longestMs = 60_000): number {
	return backOff(1000, times, longestMs);
}

/** What a cursor leaves out. */
export interface CursorStart {
	/** That of the folder to which `afterUid` and `seen` belong. */
	uidValidity?: string;
	/** All email up to this UID: one less than the folder's `nextUid` at the time. */
	afterUid?: number;
	seen?: Set<string>;
	/** Where no UID is known, as after a renumbering, the search begins at this day. */
	since?: Date;
}

/** How far a folder has been read, in memory. */
export class FolderCursor {
	/** By UID, the emails that the server lists but has not handed over. */
	readonly withheld = new Map<string, { times: number; dueAt: number }>();

	constructor(private position: CursorStart = {}) {}

	/** Whether a folder with this status has nothing to read, so that it need not be opened. */
	isAtEnd(uidValidity: string, nextUid?: number): boolean {
		const { afterUid = 0, uidValidity: known } = this.position;
		return uidValidity === known && nextUid === afterUid + 1 && this.withheld.size === 0;
	}

	/** Goes back, if need be, so that all email after `start` is read. */
	rewind(start: CursorStart & { since: Date }): void {
		const { uidValidity, afterUid = 0, since = start.since } = this.position;
		const isSameFolder = uidValidity === start.uidValidity;
		this.position = {
			uidValidity,
			afterUid: isSameFolder ? Math.min(afterUid, start.afterUid ?? 0) : undefined,
			since: since < start.since ? since : start.since,
		};
	}

	/**
	 * Gives `take` the UIDs that are new or due again, oldest first. It returns those that were
	 * withheld. If it throws, the cursor stays where it was. A last look asks for all withheld email.
	 */
	async read(
		mailbox: Mailbox,
		take: (uids: string[]) => Promise<string[]>,
		{ query = {}, isLast = false }: { query?: SearchQuery; isLast?: boolean } = {},
	): Promise<void> {
		const { place, traits, nextUid = 1 } = mailbox;
		if ((this.position.uidValidity ?? place.uidValidity) !== place.uidValidity) {
			this.position = { since: this.position.since };
			this.withheld.clear();
		}
		const { afterUid, since, seen = new Set() } = this.position;
		const found = await mailbox.search({
			...query,
			afterUid,
			...(!afterUid && since && { since }),
		});
		const due = [...this.withheld].filter(([, { dueAt }]) => isLast || dueAt <= Date.now());
		const uids = [...due.map(([uid]) => uid), ...found.filter((uid) => !seen.has(uid))];
		const withheld = new Set(await take(uids));

		for (const uid of uids) {
			const times = (this.withheld.get(uid)?.times ?? 0) + 1;
			if (withheld.has(uid))
				this.withheld.set(uid, { times, dueAt: Date.now() + withheldPause(times) });
			else this.withheld.delete(uid);
		}
		this.position = { uidValidity: place.uidValidity, since };
		if (traits.ascendingUids && Object.values(query).every((value) => value === undefined)) {
			this.position.afterUid = Math.max(afterUid ?? 0, nextUid - 1, Number(found.at(-1) ?? 0));
		} else {
			// An email can come to match later, by a new flag or once the server has indexed it.
			for (const uid of found) seen.add(uid);
			Object.assign(this.position, { afterUid, seen });
		}
	}
}
