import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import { type Fingerprint, fingerprintOf } from './ledger/Fingerprints';

/** In the order of `entries`, without the mail whose headers did not come. */
export async function fetchFingerprints(
	mailbox: Mailbox,
	entries: MailEntry[],
): Promise<Fingerprint[]> {
	const entryOf = new Map(entries.map((entry) => [entry.uid, entry]));
	const prints = new Map<string, Fingerprint>();
	for await (const { uid, bytes } of mailbox.fetchHeaders([...entryOf.keys()])) {
		prints.set(uid, fingerprintOf(entryOf.get(uid) as MailEntry, bytes));
	}
	return entries.flatMap(({ uid }) => prints.get(uid) ?? []);
}
