import { cancelled, isBusy } from '../errors';
import type { ParseOptions } from '../message';
import type { AccountSession } from './AccountSession';
import { type MailFilter, toSearchQuery } from './filter';
import { type CursorStart, FolderCursor } from './FolderCursor';
import { Follower } from './Follower';
import { type Mailbox, mailId } from './mailbox';
import { assertFilterApplies, screenEntries, searchPages, Selection } from './select';
import { countOutput, type MailReader, takeMails, type Taken } from './take';

/** A limit that is off is Infinity. Times are milliseconds, and points in time since 1970. */
export interface WaitPlan {
	filter: MailFilter;
	messageCount: number;
	deadline: number;
	idleMs: number;
	pollMs: number;
	newestFirst: boolean;
	/** Mail from before this time is left out. */
	arrivedSince?: number;
	/** The IDs of mails that the execution has already had. */
	knownIds: Set<string>;
	signal?: AbortSignal;
}

export interface WaitResult<T> {
	taken: T[];
	/** The UIDs of new mails to which the filter could not be applied. */
	undecided: string[];
	endedBy: 'messageCount' | 'deadline' | 'idle';
}

const DATES_AT_ONCE = 25;

/**
 * Finds what was in the mailbox before `time`, reading dates backwards from the newest mail until
 * they are all older. Servers give whole seconds, and mail from the very second counts as new.
 */
async function mailBefore(
	mailbox: Mailbox,
	time: number,
	options: ParseOptions,
): Promise<CursorStart> {
	const since = new Date(Math.floor(time / 1000) * 1000);
	const seen = new Set<string>();
	for await (const page of searchPages(mailbox, {}, true)) {
		for (const uid of page) seen.add(uid);
		for (let start = 0; start < page.length; start += DATES_AT_ONCE) {
			const entries = await mailbox.describe(page.slice(start, start + DATES_AT_ONCE));
			const { matching } = await screenEntries(mailbox, entries, { since }, options);
			for (const { uid } of matching) seen.delete(uid);
			if (matching.length > 0) continue;
			return { seen, afterUid: mailbox.traits.ascendingUids ? Number(page[start]) : undefined };
		}
	}
	return { seen };
}

/** Looks until a limit is reached, the last time at that limit, and changes nothing. */
export async function waitForMails<T extends Taken>(
	session: AccountSession,
	openFolder: () => Promise<Mailbox>,
	plan: WaitPlan,
	reader: MailReader<T>,
): Promise<WaitResult<T>> {
	const { filter, arrivedSince, knownIds, signal } = plan;
	const follower = new Follower(session);
	let taken: T[] = [];
	let cursor: FolderCursor | undefined;
	let endedBy: WaitResult<T>['endedBy'] | undefined;
	let lastMailAt = Date.now();
	let lookedAt = 0;
	let isResting = false;
	const endsAt = (): number => Math.min(plan.deadline, lastMailAt + plan.idleMs);
	const nextLookAt = (): number => Math.min(Date.now() + plan.pollMs, endsAt());

	async function take(mailbox: Mailbox, uids: string[]): Promise<string[]> {
		const fresh = uids.filter(
			(uid) => knownIds.size === 0 || !knownIds.has(mailId(mailbox.place, uid)),
		);
		if (plan.newestFirst) fresh.reverse();
		const selection = new Selection(mailbox, filter, [fresh].values());
		const more = await takeMails(selection, plan.messageCount - countOutput(taken), reader);
		taken = taken.concat(more);
		if (countOutput(more) > 0) lastMailAt = Date.now();
		return selection.undecided;
	}

	function endIfDue(): void {
		if (countOutput(taken) >= plan.messageCount) endedBy = 'messageCount';
		else if (lookedAt >= endsAt()) endedBy = lookedAt >= plan.deadline ? 'deadline' : 'idle';
		if (endedBy) follower.stop();
	}

	const stop = (): void => follower.stop();
	signal?.addEventListener('abort', stop);
	const following = follower.follow({
		async step() {
			[lookedAt, isResting] = [Date.now(), false];
			const mailbox = await openFolder();
			assertFilterApplies(mailbox, filter);
			cursor ??= new FolderCursor(
				arrivedSince === undefined ? {} : await mailBefore(mailbox, arrivedSince, reader.parse),
			);
			const options = { query: toSearchQuery(filter), isLast: lookedAt >= endsAt() };
			await cursor.read(mailbox, (uids) => take(mailbox, uids), options);
			endIfDue();
			isResting = true;
			if (!endedBy) await follower.rest(nextLookAt(), mailbox.place.folder);
		},
		onFailure(error) {
			// Servers end idle links. The next look connects anew, and fails if the server is down.
			if (!isResting && !isBusy(error)) throw error;
			if (!isResting) endIfDue();
			// "Nothing came" would be a guess if the last look was turned away.
			if (endedBy && countOutput(taken) === 0) throw error;
			return nextLookAt() - Date.now();
		},
	});
	await following.finally(() => signal?.removeEventListener('abort', stop));
	if (endedBy) return { taken, undecided: [...(cursor?.withheld.keys() ?? [])], endedBy };
	// Throws if the wait ended because the credential now names another mailbox.
	await session.confirmAccount();
	throw cancelled();
}
