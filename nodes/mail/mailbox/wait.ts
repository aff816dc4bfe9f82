import { sleep } from '../async';
import { cancelled, isBusy, MailError } from '../errors';
import type { ParseOptions } from '../message';
import { type MailFilter, toSearchQuery } from './filter';
import type { Mailbox } from './mailbox';
import type { MailboxSession } from './MailboxSession';
import { mailId } from './mailId';
import { searchPages } from './searchPages';
import { assertFilterApplies, screenEntries, Selection } from './select';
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

/** The mails that a wait leaves out. */
interface OldMail {
	uids: Set<string>;
	/** All up to this UID are old, so a search can start behind it. */
	afterUid?: number;
}

const DATES_AT_ONCE = 25;

/**
 * Finds what was in the mailbox before `time`, reading dates backwards from the newest mail until
 * they are all older. Servers give whole seconds, and mail from the very second counts as new.
 */
async function mailBefore(mailbox: Mailbox, time: number, options: ParseOptions): Promise<OldMail> {
	const since = new Date(Math.floor(time / 1000) * 1000);
	const uids = new Set<string>();
	for await (const page of searchPages(mailbox, {}, true)) {
		for (const uid of page) uids.add(uid);
		for (let start = 0; start < page.length; start += DATES_AT_ONCE) {
			const entries = await mailbox.describe(page.slice(start, start + DATES_AT_ONCE));
			const { matching } = await screenEntries(mailbox, entries, { since }, options);
			for (const { uid } of matching) uids.delete(uid);
			if (matching.length > 0) continue;
			return { uids, afterUid: mailbox.traits.ascendingUids ? Number(page[start]) : undefined };
		}
	}
	return { uids };
}

async function pause(
	session: MailboxSession,
	mailbox: Mailbox | MailError,
	until: number,
	signal?: AbortSignal,
): Promise<void> {
	const remaining = (): number => Math.max(0, until - Date.now());
	if (!(mailbox instanceof MailError)) {
		try {
			// POP3 shows new mail only to a new session, and locks the mailbox while one is open.
			if (mailbox.traits.snapshot) await session.close();
			else return await mailbox.waitForMail(remaining(), signal);
		} catch {
			// Servers end idle links. The next look connects anew, and fails if the server is down.
			session.abort();
		}
	}
	await sleep(remaining(), signal);
}

/** Looks until a limit is reached, the last time at that limit, and changes nothing. */
export async function waitForMails<T extends Taken>(
	session: MailboxSession,
	plan: WaitPlan,
	reader: MailReader<T>,
): Promise<WaitResult<T>> {
	const { filter, arrivedSince } = plan;
	let taken: T[] = [];
	let undecided: string[] = [];
	let old: OldMail | undefined;
	let lastMailAt = Date.now();
	const endsAt = (): number => Math.min(plan.deadline, lastMailAt + plan.idleMs);

	async function look(mailbox: Mailbox): Promise<void> {
		assertFilterApplies(mailbox, filter);
		old ??=
			arrivedSince === undefined
				? { uids: new Set() }
				: await mailBefore(mailbox, arrivedSince, reader.parse);
		const { uids: seen, afterUid } = old;
		const found = await mailbox.search({ ...toSearchQuery(filter), afterUid });
		const isKnown = (uid: string): boolean =>
			plan.knownIds.size > 0 && plan.knownIds.has(mailId(mailbox.place, uid));
		const fresh = found.filter((uid) => !seen.has(uid) && !isKnown(uid));
		if (plan.newestFirst) fresh.reverse();
		const selection = new Selection(mailbox, filter, [fresh].values());
		const more = await takeMails(selection, plan.messageCount - countOutput(taken), reader);
		for (const uid of found) seen.add(uid);
		// The server may hand these over at the next look.
		undecided = selection.undecided;
		for (const uid of undecided) seen.delete(uid);
		taken = taken.concat(more);
		if (countOutput(more) > 0) lastMailAt = Date.now();
	}

	for (;;) {
		if (plan.signal?.aborted) throw cancelled();
		const lookedAt = Date.now();
		const mailbox = await session.open().catch((error: unknown) => {
			if (isBusy(error)) return error as MailError;
			throw error;
		});
		if (!(mailbox instanceof MailError)) await look(mailbox);
		if (countOutput(taken) >= plan.messageCount) {
			return { taken, undecided, endedBy: 'messageCount' };
		}
		if (lookedAt >= endsAt()) {
			// "Nothing came" would be a guess if the last look was turned away.
			if (mailbox instanceof MailError && countOutput(taken) === 0) throw mailbox;
			return { taken, undecided, endedBy: lookedAt >= plan.deadline ? 'deadline' : 'idle' };
		}
		await pause(session, mailbox, Math.min(Date.now() + plan.pollMs, endsAt()), plan.signal);
	}
}
