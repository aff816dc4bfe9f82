import { sleep } from '../async/sleep';
import type { MessageHead } from '../message/message';
import type { Mailbox } from '../transport/mailbox';
import { readHead, readHeads } from './readHeads';

/** A server goes on storing the mail that had reached it when the link broke. */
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
	const stored = await readHeads(mailbox, await mailbox.describe(uids));
	const found: Array<string | undefined> = [];
	for (const raw of raws) {
		const end = raw.indexOf('\r\n\r\n');
		const ours = await readHead(end < 0 ? raw : raw.subarray(0, end + 4));
		const at = stored.findIndex(({ head }) => isStoredAs(ours, head));
		found.push(at < 0 ? undefined : stored.splice(at, 1)[0].entry.uid);
	}
	return found;
}

/** Not byte for byte, as a server may rewrite a mail, and add the headers that it lacks. */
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
