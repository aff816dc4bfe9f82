import { sleep } from '../async';
import { cancelled, isBusy, MailError } from '../errors';
import type { CharsetOptions } from '../message';
import type { Mailbox } from './mailbox';
import type { MailboxSession } from './MailboxSession';
import { mailId } from './mailId';
import { selectMails, toSearchQuery } from './select';
import { countOutput, type MailReader, takeMails, type Taken } from './take';

/** A limit that is off is Infinity. Times are milliseconds, and points in time since 1970. */
export interface WaitPlan {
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
): Promise<T[]> {
	let taken: T[] = [];
	let old: OldMail | undefined = plan.arrivedSince === undefined ? { uids: new Set() } : undefined;
	let lastMailAt = Date.now();
	const endsAt = (): number => Math.min(plan.deadline, lastMailAt + plan.idleMs);

	async function look(mailbox: Mailbox): Promise<void> {
		const { uids: seen, afterUid } = (old ??= await mailBefore(
			mailbox,
			plan.arrivedSince ?? 0,
			reader.charset,
		));
		const found = await mailbox.search({ ...toSearchQuery(reader.filter), afterUid });
		const isKnown = (uid: string): boolean =>
			plan.knownIds.size > 0 && plan.knownIds.has(mailId(mailbox.place, uid));
		const fresh = found.filter((uid) => !seen.has(uid) && !isKnown(uid));
		if (plan.newestFirst) fresh.reverse();
		const take = await takeMails(mailbox, fresh, plan.messageCount - countOutput(taken), reader);
		for (const uid of found) seen.add(uid);
		taken = taken.concat(take.taken);
		if (countOutput(take.taken) > 0) lastMailAt = Date.now();
	}

	for (;;) {
		if (plan.signal?.aborted) throw cancelled();
		const lookedAt = Date.now();
		const mailbox = await session.open().catch((error: unknown) => {
			if (isBusy(error)) return error as MailError;
			throw error;
		});
		if (!(mailbox instanceof MailError)) await look(mailbox);
		if (countOutput(taken) >= plan.messageCount || lookedAt >= endsAt()) {
			// "Nothing came" would be a guess if the last look was turned away.
			if (mailbox instanceof MailError && countOutput(taken) === 0) throw mailbox;
			return taken;
		}
		await pause(session, mailbox, Math.min(Date.now() + plan.pollMs, endsAt()), plan.signal);
	}
}

const UIDS_AT_ONCE = 25;

/** The mails that a wait leaves out. */
export interface OldMail {
	uids: Set<string>;
	/** All up to this UID are old, so a search can start behind it. */
	afterUid?: number;
}

/**
 * Finds what was in the mailbox before `time`, reading dates backwards from the newest mail until
 * they are all older. Servers give whole seconds, and mail from the very second counts as new.
 */
async function mailBefore(
	mailbox: Mailbox,
	time: number,
	charset: CharsetOptions,
): Promise<OldMail> {
	const since = new Date(Math.floor(time / 1000) * 1000);
	const all = await mailbox.search();
	const uids = new Set(all);
	for (let end = all.length; end > 0; end -= UIDS_AT_ONCE) {
		const oldBefore = uids.size;
		const newest = all.slice(Math.max(0, end - UIDS_AT_ONCE), end);
		for await (const page of selectMails(mailbox, newest, { since }, charset)) {
			for (const { uid } of page) uids.delete(uid);
		}
		if (uids.size === oldBefore) break;
	}
	if (!mailbox.traits.ascendingUids) return { uids };
	const firstNew = all.findIndex((uid) => !uids.has(uid));
	return { uids, afterUid: Number(all[(firstNew < 0 ? all.length : firstNew) - 1] ?? 0) };
}
