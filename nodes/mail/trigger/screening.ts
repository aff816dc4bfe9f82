import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import { matchingEntries } from '../mailbox/select';
import { fetchFingerprints } from './fetchFingerprints';
import type { FolderLedger } from './ledger/folderLedger';
import type { TriggerSettings } from './triggerSettings';

export interface Screened {
	wanted: MailEntry[];
	/** Still listed, though the server tells nothing about them. */
	withheld: string[];
}

/** Records the mail that is gone, and describes the rest. */
export async function describeListed(
	mailbox: Mailbox,
	uids: string[],
	ledger: FolderLedger,
): Promise<Screened> {
	const wanted = await mailbox.describe(uids);
	const missing = without(uids, wanted);
	if (missing.length === 0) return { wanted, withheld: [] };
	const query = mailbox.traits.ascendingUids ? { afterUid: Number(missing[0]) - 1 } : {};
	const listed = new Set(await mailbox.search(query));
	await ledger.progress.recordGone(missing.filter((uid) => !listed.has(uid)));
	return { wanted, withheld: missing.filter((uid) => listed.has(uid)) };
}

/** Also finishes the mail that the filters leave out, or that was finished under an older UID. */
export async function screen(
	mailbox: Mailbox,
	uids: string[],
	ledger: FolderLedger,
	{ filter, charset }: TriggerSettings,
): Promise<Screened> {
	const { wanted: described, withheld } = await describeListed(mailbox, uids, ledger);
	const matching = await matchingEntries(mailbox, described, filter, charset);
	const old = await finishOldMail(mailbox, matching, ledger);
	await ledger.progress.record(
		without(
			described.map(({ uid }) => uid),
			matching,
		),
		'finished',
	);
	return { wanted: matching.filter(({ uid }) => !old.has(uid)), withheld };
}

async function finishOldMail(
	mailbox: Mailbox,
	entries: MailEntry[],
	{ recognition, fingerprints, progress }: FolderLedger,
): Promise<Set<string>> {
	const oldUids = new Set<string>();
	const suspects = entries.filter(({ uid }) => recognition?.appliesTo(uid));
	if (suspects.length === 0) return oldUids;
	await recognition?.sort(await fetchFingerprints(mailbox, suspects), async (old) => {
		for (const { uid } of old) oldUids.add(uid);
		await progress.record([...oldUids], 'finished');
		fingerprints?.remember(old);
	});
	return oldUids;
}

function without(uids: string[], entries: MailEntry[]): string[] {
	const present = new Set(entries.map(({ uid }) => uid));
	return uids.filter((uid) => !present.has(uid));
}
