import { hash } from 'node:crypto';

import { sleep } from '../async';
import type { MessageHead } from '../message';
import { headerBytes } from '../net/headerBytes';
import { parseHead, parseInThread } from '../parse/parseMessages';
import { CHARSET, downloadMails, fetchHeads } from './download';
import type { Mailbox } from './mailbox';

/** A server goes on storing the emails that had reached it when the link broke. */
const QUIET_MS = 1000;

/** For each of `raws`, its UID if it is in the folder above `afterUid`. No UID is given twice. */
export async function findAppended(
	mailbox: Mailbox,
	afterUid: number,
	raws: Buffer[],
	signal?: AbortSignal,
): Promise<Array<string | undefined>> {
	let uids = await mailbox.search({ afterUid });
	for (let looks = 0, before = -1; looks < raws.length && uids.length > before; looks++) {
		before = uids.length;
		await sleep(QUIET_MS, signal);
		uids = await mailbox.search({ afterUid });
	}
	const stored = await fetchHeads(mailbox, await mailbox.describe(uids));
	const heads = await Promise.all(raws.map((raw) => parseHead(headerBytes(raw), CHARSET)));
	// Without a Message-ID, emails that differ only in their bodies are common, such as alerts.
	const alike = stored
		.filter(({ head }) => heads.some((ours) => !ours.messageId && isStoredAs(ours, head)))
		.map(({ entry }) => entry);
	const contents = new Map<string, string>();
	for await (const { entry, bytes } of downloadMails(mailbox, alike, Infinity)) {
		contents.set(entry.uid, await contentHash(bytes));
	}
	const found: Array<string | undefined> = [];
	for (const [index, ours] of heads.entries()) {
		const content = ours.messageId ? undefined : await contentHash(raws[index]);
		const at = stored.findIndex(
			({ head, entry }) =>
				isStoredAs(ours, head) && (!content || content === contents.get(entry.uid)),
		);
		found.push(at < 0 ? undefined : stored.splice(at, 1)[0].entry.uid);
	}
	return found;
}

/** Hashes the decoded text and files, because Exchange encodes a stored email anew. */
async function contentHash(raw: Buffer): Promise<string> {
	const { body, files } = await parseInThread(raw, CHARSET);
	const parts = [body.content.trim(), ...files.map(({ content }) => content)];
	return parts.map((part) => hash('sha256', part)).join();
}

/** Compares a few headers only, as a server may rewrite an email and add headers that it lacks. */
function isStoredAs(ours: MessageHead, theirs: MessageHead): boolean {
	const marks = ({ messageId, date, addresses }: MessageHead): unknown[] => [
		messageId,
		date?.getTime(),
		addresses.from[0]?.address.toLowerCase(),
		addresses.to[0]?.address.toLowerCase(),
	];
	const stored = marks(theirs);
	return (
		ours.subject === theirs.subject && marks(ours).every((mark, at) => !mark || mark === stored[at])
	);
}
