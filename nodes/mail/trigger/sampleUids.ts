import type { Mailbox } from '../mailbox/mailbox';
import { fetchMarks } from './fingerprint';
import type { FinishedEmail } from './ledger/format';
import type { Folder, Ledger } from './ledger/Ledger';

/** So many of the last known emails are looked for, as some of them may be gone. */
export const SAMPLE_SIZE = 20;

/**
 * A server that is restored from a backup gives out used UIDs again, with no other sign. This looks
 * whether the newest known email is still under its UID. Undefined if none is left to tell by.
 */
export async function sampleUids(
	mailbox: Mailbox,
	folder: Folder,
	ledger: Ledger,
	isSameServer: boolean,
): Promise<'intact' | 'reused' | undefined> {
	const known = knownEmails(folder, ledger);
	const nameOf = (uid: string): string => folder.seen.nameOf(uid);
	let uids: string[];
	if (mailbox.traits.ascendingUids) {
		const numbers = [...known.keys()].map(Number).filter(Boolean);
		const newest = numbers.sort((a, b) => a - b).slice(-SAMPLE_SIZE);
		const highest = Math.max(folder.seen.afterUid ?? 0, ...newest);
		if ((mailbox.nextUid ?? Infinity) <= highest) return 'reused';
		uids = newest.map(String);
	} else {
		const listed = known.size > 0 ? await mailbox.search() : [];
		const newest = listed.findLast((uid) => known.has(nameOf(uid)));
		uids = newest ? [newest] : [];
	}
	const [sample] = await fetchMarks(mailbox, (await mailbox.describe(uids)).slice(-1));
	if (!sample) return undefined;
	const [uid, { fingerprint, receivedAt = NaN }] = sample;
	const [knownFingerprint, knownSecond] = known.get(nameOf(uid)) as FinishedEmail;
	if (fingerprint === knownFingerprint) return 'intact';
	// A server's header block can differ from the top of the whole email, from which most
	// fingerprints are made. But an email that has taken over a UID was received later.
	return isSameServer && Math.floor(receivedAt / 1000) === knownSecond ? undefined : 'reused';
}

/** Whether one of the last of these emails is known under another UID. */
export async function hasKnownEmail(
	mailbox: Mailbox,
	uids: string[],
	ledger: Ledger,
): Promise<boolean> {
	const known = new Set([...ledger.emails].map(({ fingerprint }) => fingerprint));
	for (const [, [fingerprint]] of ledger.finished) known.add(fingerprint);
	const marks = await fetchMarks(mailbox, await mailbox.describe(uids.slice(-SAMPLE_SIZE)));
	return [...marks.values()].some(({ fingerprint }) => known.has(fingerprint));
}

/** When the newest email that the ledger knows in the folder was received, by the server's clock. */
export function newestReceived(folder: Folder, ledger: Ledger): number {
	return 1000 * Math.max(0, ...[...knownEmails(folder, ledger).values()].map(([, at]) => at));
}

/** The folder's emails that have a fingerprint, by the stored name of their UID. */
function knownEmails(folder: Folder, ledger: Ledger): Map<string, FinishedEmail> {
	const prefix = ledger.finishedPrefix(folder);
	const known = new Map<string, FinishedEmail>();
	for (const [key, email] of ledger.finished) {
		if (key.startsWith(prefix)) known.set(key.slice(prefix.length), email);
	}
	for (const { folderId, uid, fingerprint, receivedAt = 0, displacedAt } of ledger.emails) {
		if (folderId !== folder.id || !fingerprint || displacedAt) continue;
		known.set(folder.seen.nameOf(uid), [fingerprint, Math.floor(receivedAt / 1000)]);
	}
	return known;
}
