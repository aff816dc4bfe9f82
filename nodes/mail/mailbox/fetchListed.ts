import type { Mailbox, MailContent, MailEntry } from './mailbox';

/**
 * Hands each mail that `fetch` brings to `onMail`, and asks once more for the rest, as servers now
 * and then answer a FETCH with nothing. Returns what is still listed and never came.
 */
export async function fetchListed(
	mailbox: Mailbox,
	entries: MailEntry[],
	fetch: (entries: MailEntry[]) => AsyncIterable<MailContent>,
	onMail: (entry: MailEntry, bytes: Buffer) => void | Promise<void>,
): Promise<MailEntry[]> {
	const missing = new Map(entries.map((entry) => [entry.uid, entry]));
	for (let attempt = 0; attempt < 2 && missing.size > 0; attempt++) {
		for await (const { uid, bytes } of fetch([...missing.values()])) {
			const entry = missing.get(uid);
			if (!entry || (bytes.length === 0 && entry.size > 0)) continue;
			missing.delete(uid);
			await onMail(entry, bytes);
		}
	}
	return missing.size > 0 ? await mailbox.describe([...missing.keys()]) : [];
}

export async function fetchListedHeaders(
	mailbox: Mailbox,
	entries: MailEntry[],
	onHeaders: (entry: MailEntry, bytes: Buffer) => void | Promise<void>,
): Promise<MailEntry[]> {
	const fetch = (wanted: MailEntry[]): AsyncIterable<MailContent> =>
		mailbox.fetchHeaders(wanted.map(({ uid }) => uid));
	return await fetchListed(mailbox, entries, fetch, onHeaders);
}
