import type { MessageHead } from '../message';
import { parseHead } from '../parse/parseMessages';
import { fetchAllHeaders } from './fetchListed';
import type { Mailbox, MailEntry } from './mailbox';

export const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

export interface HeadedMail {
	entry: MailEntry;
	head: MessageHead;
}

export async function parseHeadWithAutoEncoding(headerBlock: Buffer): Promise<MessageHead> {
	return await parseHead(headerBlock, CHARSET);
}

/** In the order asked, without mail that is gone. Throws rather than pass over withheld mail. */
export async function fetchHeads(mailbox: Mailbox, entries: MailEntry[]): Promise<HeadedMail[]> {
	const heads = new Map<string, MessageHead>();
	await fetchAllHeaders(mailbox, entries, async ({ uid }, bytes) => {
		heads.set(uid, await parseHeadWithAutoEncoding(bytes));
	});
	return entries.flatMap((entry) => {
		const head = heads.get(entry.uid);
		return head ? [{ entry, head }] : [];
	});
}
