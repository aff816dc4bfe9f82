import { MailError } from '../errors/MailError';
import type { MessageHead } from '../message/message';
import { parseHeaders } from '../message/parseHeaders';
import { fetchListedHeaders } from '../receive/fetchListed';
import type { Mailbox, MailEntry } from '../transport/mailbox';

const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

export interface HeadedMail {
	entry: MailEntry;
	head: MessageHead;
}

/** In the order asked, without mail that is gone. Throws rather than pass over withheld mail. */
export async function readHeads(mailbox: Mailbox, entries: MailEntry[]): Promise<HeadedMail[]> {
	const heads = new Map<string, MessageHead>();
	const [withheld] = await fetchListedHeaders(mailbox, entries, async ({ uid }, bytes) => {
		heads.set(uid, await parseHeaders(bytes, CHARSET));
	});
	if (withheld) {
		throw new MailError(
			'EMAIL_WITHHELD',
			`The server withholds the headers of UID ${withheld.uid}`,
			{
				advice: 'Try again. If it keeps happening, move that email away with a mail program.',
			},
		);
	}
	return entries.flatMap((entry) => {
		const head = heads.get(entry.uid);
		return head ? [{ entry, head }] : [];
	});
}
