import type { MessageHead } from '../message/message';
import { parseHeaders } from '../message/parseHeaders';
import { fetchAllHeaders } from '../receive/fetchListed';
import type { Mailbox, MailEntry } from '../transport/mailbox';

export const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

export interface HeadedMail {
	entry: MailEntry;
	head: MessageHead;
}

export async function readHead(headerBlock: Buffer): Promise<MessageHead> {
	return await parseHeaders(headerBlock, CHARSET);
}

/** In the order asked, without mail that is gone. Throws rather than pass over withheld mail. */
export async function readHeads(mailbox: Mailbox, entries: MailEntry[]): Promise<HeadedMail[]> {
	const heads = new Map<string, MessageHead>();
	await fetchAllHeaders(mailbox, entries, async ({ uid }, bytes) => {
		heads.set(uid, await readHead(bytes));
	});
	return entries.flatMap((entry) => {
		const head = heads.get(entry.uid);
		return head ? [{ entry, head }] : [];
	});
}
