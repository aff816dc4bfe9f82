import type { MessageHead } from '../message';
import { parseHead } from '../parse/parseMessages';
import { fetchListedHeaders } from './fetchListed';
import type { Mailbox, MailEntry } from './mailbox';

export const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

type HeadedMail = { entry: MailEntry; head: MessageHead };

/** In the order asked, without the emails that are gone or that the server withholds. */
export async function fetchHeads(mailbox: Mailbox, entries: MailEntry[]): Promise<HeadedMail[]> {
	const mails = new Map<string, HeadedMail>();
	await fetchListedHeaders(mailbox, entries, async (entry, bytes) => {
		mails.set(entry.uid, { entry, head: await parseHead(bytes, CHARSET) });
	});
	return entries.flatMap(({ uid }) => mails.get(uid) ?? []);
}
