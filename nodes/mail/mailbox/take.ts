import type { ParseOptions } from '../message';
import { downloadBatch, type DownloadOptions, inBatches } from './download';
import type { Mailbox, MailEntry, RawMail } from './mailbox';
import { screenMails, type Selection } from './select';

/** A mail that was read. One without items was skipped or filtered out, and uses up no limit. */
export interface Taken {
	items: unknown[];
}

export interface MailReader<T extends Taken> extends DownloadOptions {
	parse: ParseOptions;
	/** Whether to pass over a mail without downloading it. */
	skips(entry: MailEntry): boolean;
	/** In place of `downloadBatch`. */
	download?: typeof downloadBatch;
	/** Gives a result for each mail in order, and stops once `limit` of them have items. */
	read(mails: RawMail[], limit: number): Promise<T[]>;
}

export function countOutput(taken: Taken[]): number {
	return taken.filter(({ items }) => items.length > 0).length;
}

/** Downloads the next batch while the last one is read. Returns the entries that were not reached. */
async function readEntries<T extends Taken>(
	selection: Selection,
	entries: MailEntry[],
	limit: number,
	reader: MailReader<T>,
): Promise<{ taken: T[]; rest: MailEntry[] }> {
	const { download = downloadBatch } = reader;
	const taken: T[] = [];
	let room = limit;
	let lastUid: string | undefined;
	const read = async (mails: RawMail[]): Promise<void> => {
		// The kind is left to the reader, which has to parse each mail anyway.
		const { body } = selection.filter;
		const { matching, undecided } = await screenMails(mails, { body }, reader.parse);
		selection.undecided.push(...undecided.map(({ entry }) => entry.uid));
		const results = await reader.read(matching, room);
		taken.push(...results);
		room -= countOutput(results);
		lastUid = matching[results.length - 1]?.entry.uid;
	};
	let reading = Promise.resolve();
	for (const batch of inBatches(entries, reader)) {
		const downloading = download(selection.mailbox, batch, reader);
		// After a failure the mailbox may serve the next item, so no download is left running.
		await Promise.allSettled([downloading, reading]);
		const [mails] = await Promise.all([downloading, reading]);
		if (room === 0) break;
		reading = read(mails);
	}
	await reading;
	const reached = room === 0 ? entries.findIndex(({ uid }) => uid === lastUid) + 1 : Infinity;
	return { taken, rest: entries.slice(reached) };
}

/**
 * Reads the selection's mails until `limit` are output. It downloads just that many at first, and
 * ever more as mails turn out not to count.
 */
export async function takeMails<T extends Taken>(
	selection: Selection,
	limit: number,
	reader: MailReader<T>,
): Promise<T[]> {
	let taken: T[] = [];
	let room = limit;
	let passedOver = 0;
	while (room > 0) {
		const entries = await selection.take(room + passedOver, reader.parse);
		if (entries.length === 0) break;
		const wanted = entries.filter((entry) => !reader.skips(entry));
		const round = await readEntries(selection, wanted, room, reader);
		selection.selected.unshift(...round.rest);
		taken = taken.concat(round.taken);
		room -= countOutput(round.taken);
		passedOver += entries.length - countOutput(round.taken);
	}
	return taken;
}

/**
 * `takeMails` for a run that works off a mailbox. Where the limit would fill up with mails that
 * stay, every run would give the same ones, so these make way for the mails behind them.
 */
export async function takePastStuckMails<T extends Taken>(
	selection: Selection,
	limit: number,
	reader: MailReader<T>,
	stays: (mail: T) => boolean,
): Promise<T[]> {
	const leaving = (mails: T[]): number => countOutput(mails.filter((mail) => !stays(mail)));
	let taken: T[] = [];
	do {
		taken = taken.concat(await takeMails(selection, limit, reader));
	} while (leaving(taken) === 0 && (await selection.mayHaveMore()));
	let room = limit - leaving(taken);
	return taken.map((mail) =>
		mail.items.length > 0 && stays(mail) && room-- <= 0 ? { ...mail, items: [] } : mail,
	);
}

/**
 * A `downloadBatch` that fills each round trip up with the mails that `upcoming` names, and answers
 * from those where it can. It holds one batch at a time. Without it, the benchmark's
 * `large-filters` takes 5.4 times as long.
 */
export function readingAhead(upcoming: () => MailEntry[]): typeof downloadBatch {
	let held = new Map<string, RawMail>();
	return async (mailbox: Mailbox, entries, options) => {
		if (!entries.every(({ uid }) => held.has(uid))) {
			const distinct = new Map([...entries, ...upcoming()].map((entry) => [entry.uid, entry]));
			const [batch] = inBatches([...distinct.values()], options);
			const mails = await downloadBatch(mailbox, batch, options);
			held = new Map(mails.map((mail) => [mail.entry.uid, mail]));
		}
		// Copies, because a reader frees the bytes, and a later one may want the same mail.
		const mails = entries.flatMap(({ uid }) => held.get(uid) ?? []);
		return mails.map((mail) => ({ ...mail, bytes: Buffer.from(mail.bytes) }));
	};
}
