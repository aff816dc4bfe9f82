import { sleep } from '../async/sleep';
import { cancelled } from '../errors/cancelled';
import { isBusy } from '../errors/isBusy';
import { MailError } from '../errors/MailError';
import type { Mailbox } from '../transport/mailbox';
import { mailBefore } from './arrivals';
import type { OldMail } from './arrivals';
import { mailId } from './mailId';
import { toSearchQuery } from './select';
import type { MailboxSession } from './MailboxSession';
import { countOutput, takeMails } from './take';
import type { MailReader, Taken } from './take';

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
