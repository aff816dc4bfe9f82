import type { CharsetOptions } from '../message';
import { downloadBatch, type DownloadOptions, inBatches } from './download';
import type { MailFilter } from './filter';
import type { Mailbox, MailEntry } from './mailbox';
import type { RawMail } from './rawMail';
import { selectMails } from './select';

const MAX_UIDS_AT_ONCE = 2000;

/** A mail that was read. One without items was skipped or filtered out, and uses up no limit. */
export interface Taken {
	items: unknown[];
}

export interface MailReader<T extends Taken> extends DownloadOptions {
	filter: MailFilter;
	charset: CharsetOptions;
	/** Gives a result for each mail in order, and stops once `limit` of them have items. */
	read(mails: RawMail[], limit: number): Promise<T[]>;
}

export interface Take<T> {
	taken: T[];
	/** The UIDs that the limit cut off. */
	rest: string[];
}

export function countOutput(taken: Taken[]): number {
	return taken.filter(({ items }) => items.length > 0).length;
}

/** Downloads the next batch while the last one is read. Returns the entries that were not reached. */
async function readEntries<T extends Taken>(
	mailbox: Mailbox,
	entries: MailEntry[],
	limit: number,
	reader: MailReader<T>,
): Promise<{ taken: T[]; rest: MailEntry[] }> {
	const taken: T[] = [];
	let room = limit;
	let last: MailEntry | undefined;
	const read = async (mails: RawMail[]): Promise<void> => {
		const results = await reader.read(mails, room);
		taken.push(...results);
		room -= countOutput(results);
		last = mails[results.length - 1]?.entry;
	};
	let reading = Promise.resolve();
	for (const batch of inBatches(entries, reader)) {
		const [mails] = await Promise.all([downloadBatch(mailbox, batch, reader), reading]);
		if (room === 0) break;
		reading = read(mails);
	}
	await reading;
	return { taken, rest: last && room === 0 ? entries.slice(entries.indexOf(last) + 1) : [] };
}

/**
 * Reads the mails among `uids` that pass the filter, until `limit` are output. It asks the server
 * for just that many at first, and for ever more as mails turn out not to count.
 */
export async function takeMails<T extends Taken>(
	mailbox: Mailbox,
	uids: string[],
	limit: number,
	reader: MailReader<T>,
): Promise<Take<T>> {
	let taken: T[] = [];
	let selected: MailEntry[] = [];
	let examined = 0;
	let output = 0;
	while (output < limit && (selected.length > 0 || examined < uids.length)) {
		if (selected.length === 0) {
			const count = Math.min(Math.max(limit, examined * 3), MAX_UIDS_AT_ONCE);
			const next = uids.slice(examined, examined + count);
			examined += next.length;
			for await (const page of selectMails(mailbox, next, reader.filter, reader.charset)) {
				selected.push(...page);
			}
		}
		const room = limit - output;
		const passedOver = taken.length - output;
		const round = await readEntries(mailbox, selected.splice(0, room + passedOver), room, reader);
		taken = taken.concat(round.taken);
		output += countOutput(round.taken);
		selected = [...round.rest, ...selected];
	}
	return { taken, rest: [...selected.map(({ uid }) => uid), ...uids.slice(examined)] };
}

/**
 * `takeMails` for a run that works off a mailbox. Where the limit would fill up with mails that
 * stay, every run would give the same ones, so these make way for the mails behind them.
 */
export async function takePastStuckMails<T extends Taken>(
	mailbox: Mailbox,
	uids: string[],
	limit: number,
	reader: MailReader<T>,
	stays: (mail: T) => boolean,
): Promise<Take<T>> {
	const leaving = (mails: T[]): number => countOutput(mails.filter((mail) => !stays(mail)));
	let { taken, rest } = await takeMails(mailbox, uids, limit, reader);
	while (rest.length > 0 && leaving(taken) === 0) {
		const more = await takeMails(mailbox, rest, limit, reader);
		taken = taken.concat(more.taken);
		rest = more.rest;
	}
	let room = limit - leaving(taken);
	const fitted = taken.map((mail) =>
		mail.items.length > 0 && stays(mail) && room-- <= 0 ? { ...mail, items: [] } : mail,
	);
	return { taken: fitted, rest };
}
