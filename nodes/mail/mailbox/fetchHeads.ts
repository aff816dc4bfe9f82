import type { MessageHead } from '../message';
import { parseHead } from '../parse/parseMessages';
import { fetchListedHeaders } from './fetchListed';
import type { Mailbox, MailEntry } from './mailbox';

export const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

export interface HeadedMail {
	entry: MailEntry;
	head: MessageHead;
}

export async function parseHeadWithAutoEncoding(headerBlock: Buffer): Promise<MessageHead> {
	return await parseHead(headerBlock, CHARSET);
}

/** In the order asked, without the emails that are gone or that the server withholds. */
export async function fetchHeads(mailbox: Mailbox, entries: MailEntry[]): Promise<HeadedMail[]> {
	const heads = new Map<string, MessageHead>();
	await fetchListedHeaders(mailbox, entries, async ({ uid }, bytes) => {
		heads.set(uid, await parseHeadWithAutoEncoding(bytes));
	});
	return entries.flatMap((entry) => {
		const head = heads.get(entry.uid);
		return head ? [{ entry, head }] : [];
	});
}
