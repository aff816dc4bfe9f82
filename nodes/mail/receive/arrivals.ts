import type { CharsetOptions } from '../message/message';
import type { Mailbox } from '../transport/mailbox';
import { selectMails } from './select';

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
export async function mailBefore(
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
