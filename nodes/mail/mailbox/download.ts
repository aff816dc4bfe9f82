import type { MessageHead } from '../message';
import { parseHead } from '../parse/parseMessages';
import type { Mailbox, MailEntry, RawMail } from './mailbox';

/** Values of `RawMail.incomplete` that are no fault of the mail. */
export const HEADERS_ONLY = 'Only the headers were asked for';
export const WITHHELD = 'The server lists this email but did not hand it over';
/** For reading an email where no node's Encoding option applies. */
export const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

/** Batches are large, as the link stands idle for a round trip between two. */
const BATCH_BYTES = 12 * 1024 * 1024;
const BATCH_MAILS = 500;

export interface DownloadOptions {
	maxBytes: number;
	headersOnly?: boolean;
}

/** Why a mail of this size is not read, if it is not. */
export function sizeRefusal(size: number, maxBytes: number): string | undefined {
	if (size <= maxBytes) return undefined;
	return `The email has ${Math.ceil(size / 1024)} KB, more than Max Email Size (${maxBytes / 1024} KB)`;
}

function reasonToLeaveBody({ size }: MailEntry, options: DownloadOptions): string | undefined {
	return options.headersOnly ? HEADERS_ONLY : sizeRefusal(size, options.maxBytes);
}

/** Bounds what is in memory at a time. A mail that is larger than a batch goes alone. */
export function* inBatches(entries: MailEntry[], options: DownloadOptions): Iterable<MailEntry[]> {
	let batch: MailEntry[] = [];
	let bytes = 0;
	for (const entry of entries) {
		const size = reasonToLeaveBody(entry, options) ? 0 : entry.size;
		if (batch.length > 0 && (bytes + size > BATCH_BYTES || batch.length === BATCH_MAILS)) {
			yield batch;
			batch = [];
			bytes = 0;
		}
		batch.push(entry);
		bytes += size;
	}
	if (batch.length > 0) yield batch;
}

/** In the order asked. Mail that is gone is left out; mail that is kept back comes as WITHHELD. */
export async function downloadBatch(
	mailbox: Mailbox,
	entries: MailEntry[],
	options: DownloadOptions,
): Promise<RawMail[]> {
	const mails = new Map<string, RawMail>();
	const keep = (entry: MailEntry, bytes: Buffer, incomplete?: string): void => {
		mails.set(entry.uid, { place: mailbox.place, entry, bytes, incomplete });
	};
	const whole = entries.filter((entry) => !reasonToLeaveBody(entry, options));
	const bodiless = entries.filter((entry) => reasonToLeaveBody(entry, options));

	const withheld = await fetchListed(mailbox, whole, keep, 'whole');
	const headless = await fetchListed(mailbox, [...bodiless, ...withheld], (entry, bytes) =>
		keep(entry, bytes, reasonToLeaveBody(entry, options) ?? WITHHELD),
	);
	for (const entry of headless) keep(entry, Buffer.alloc(0), WITHHELD);
	return entries.flatMap(({ uid }) => mails.get(uid) ?? []);
}

/** In the order asked, without what did not come. Mail over `maxBytes` comes as its headers. */
export async function* downloadMails(
	mailbox: Mailbox,
	entries: MailEntry[],
	maxBytes: number,
): AsyncIterable<RawMail> {
	for (const batch of inBatches(entries, { maxBytes })) {
		const mails = await downloadBatch(mailbox, batch, { maxBytes });
		yield* mails.filter(({ incomplete }) => incomplete !== WITHHELD);
	}
}

type HeadedMail = { entry: MailEntry; head: MessageHead };

/** In the order asked, without the emails that are gone or that the server withholds. */
export async function fetchHeads(mailbox: Mailbox, entries: MailEntry[]): Promise<HeadedMail[]> {
	const mails = new Map<string, HeadedMail>();
	await fetchListed(mailbox, entries, async (entry, bytes) => {
		mails.set(entry.uid, { entry, head: await parseHead(bytes, CHARSET) });
	});
	return entries.flatMap(({ uid }) => mails.get(uid) ?? []);
}

/**
 * Hands each email that the server sends to `onMail`, and asks once more for the rest, as servers
 * now and then answer a FETCH with nothing. Returns what is still listed and never came.
 */
export async function fetchListed(
	mailbox: Mailbox,
	entries: MailEntry[],
	onMail: (entry: MailEntry, bytes: Buffer) => void | Promise<void>,
	part: 'headers' | 'whole' = 'headers',
): Promise<MailEntry[]> {
	const missing = new Map(entries.map((entry) => [entry.uid, entry]));
	for (let attempt = 0; attempt < 2 && missing.size > 0; attempt++) {
		const fetching =
			part === 'whole'
				? mailbox.fetch([...missing.values()])
				: mailbox.fetchHeaders([...missing.keys()]);
		for await (const { uid, bytes } of fetching) {
			const entry = missing.get(uid);
			if (!entry || (bytes.length === 0 && entry.size > 0)) continue;
			missing.delete(uid);
			await onMail(entry, bytes);
		}
	}
	return missing.size > 0 ? await mailbox.describe([...missing.keys()]) : [];
}
