/*
 * Mailroom 0.2.0 could only count the values in a row. It kept a number as one row for each base-32
 * digit, an email's state as a count, and digests in place of folder names and UIDs. So a folder can
 * be migrated only once the server has named it and listed its emails.
 */
import { digest } from '../../digest';
import type { Mailbox } from '../../mailbox/mailbox';
import { FINGERPRINT_LENGTH } from '../fingerprint';
import { DIGEST_LENGTH, type EmailRow, type FolderRow } from './format';
import type { Folder, Ledger } from './Ledger';
import { UidList } from './seenUids';

const DIGITS = 7;
const LONG_DIGEST = 32;
/** By count, from 2. A count of 1 is a finished email. */
const ACTIONS = ['markRead', 'markUnread', 'markDeleted', 'move', 'delete'] as const;
const MOVE_TO_ERROR_FOLDER = 7;
const ATTEMPTS_BASE = 16;

type Rows = Map<string, string[]>;

function prefixOf(accountKey: string, folder: string): string {
	return `ledger1/${digest([accountKey, folder], LONG_DIGEST)}/`;
}

/** Each digit's row is named after the digits before it. */
function readNumber(rows: Rows, name: string): number | undefined {
	let digits = '';
	while (digits.length < DIGITS) {
		const count = rows.get(`${name}#${digits}`)?.length;
		if (!count) return undefined;
		digits += (count - 1).toString(32);
	}
	return parseInt(digits, 32);
}

/** When 0.2.0 first published the folder, if it did. */
export async function migrateStart(
	{ rows }: Ledger,
	accountKey: string,
	typedFolder: string,
): Promise<number | undefined> {
	const name = `${prefixOf(accountKey, typedFolder)}published`;
	const seconds = readNumber(await rows.store.listFormat1(name), name);
	if (seconds === undefined) return undefined;
	rows.removeFormat1(name);
	rows.removeFormat1('ledger1/receipt/');
	return seconds * 1000;
}

function stateOf(count: number): Partial<EmailRow> {
	if (count > ATTEMPTS_BASE) return { attempts: count - ATTEMPTS_BASE };
	if (count === MOVE_TO_ERROR_FOLDER) {
		return { state: 'givenUp', action: 'moveToErrorFolder' };
	}
	return { state: 'finished', action: ACTIONS[count - 2] };
}

/**
 * Moves a folder's rows to the ledger, if 0.2.0 has started on that folder. The ledger's next save
 * writes the new rows and removes the old ones in one transaction. `blank` is the row of a new folder.
 */
export async function migrateFolder(
	ledger: Ledger,
	mailbox: Mailbox,
	blank: FolderRow,
	now: number,
): Promise<Folder | undefined> {
	const { place, traits } = mailbox;
	const prefix = prefixOf(place.accountKey, place.folder);
	const rows = await ledger.rows.store.listFormat1(prefix);
	const epoch = readNumber(rows, `${prefix}epoch`);
	if (epoch === undefined) return undefined;
	const number = (name: string): number => readNumber(rows, `${prefix}${name}`) ?? 0;
	const mailPrefix = `${prefix}${epoch}/mail/`;
	const cursor = number(`${epoch}/cursor`);
	const isCurrent = epoch === Number(place.uidValidity);
	const found = isCurrent
		? await mailbox.search(traits.ascendingUids ? { afterUid: cursor } : {})
		: [];
	// A UID that has come since the folder was opened would pass for the sign of a restore.
	const listed = found.filter((uid) => !mailbox.nextUid || Number(uid) < mailbox.nextUid);
	const counts = new Map(
		listed.map((uid) => [uid, rows.get(mailPrefix + digest([uid], LONG_DIGEST))?.length ?? 0]),
	);

	const formerEpoch = number('formerEpoch');
	const until = number('recogniseUntil') * 1000;
	const isRelisted = until > now;
	const horizon = 1000 * Math.max(number(`${epoch}/horizon`), number(`${formerEpoch}/horizon`));
	const folder = ledger.addFolder({
		...blank,
		uidValidity: isCurrent ? place.uidValidity : String(epoch),
		numbering: isRelisted ? 1 : 0,
		cursor,
		hasUnknownOld: true,
		// 0.2.0 kept no fingerprints over POP3.
		cutOff: traits.ascendingUids || isRelisted ? horizon : now,
		relisting: isRelisted ? { until } : undefined,
	});
	// 0.2.0 looked up a fingerprint by adding it, and a crash could leave a new email's among them.
	const probedUpTo = number(`${epoch}/probed`);
	for (const uid of folder.seen.unseenAmong(listed, now)) {
		const count = counts.get(uid) as number;
		const email = { folderId: folder.id, uid, state: 'pending', attempts: 0 } as const;
		if (count > 1) ledger.update({ ...email }, { ...stateOf(count), isWanted: true });
		else if (count === 1) folder.seen.see(uid, 'old');
		else if (Number(uid) <= probedUpTo) ledger.update({ ...email }, { relisting: false });
	}
	if (folder.seen instanceof UidList) {
		// Also email that the server leaves out of today's listing.
		for (const [name, { length }] of rows) {
			if (!name.startsWith(mailPrefix) || length > ATTEMPTS_BASE) continue;
			const short = name.slice(mailPrefix.length, mailPrefix.length + DIGEST_LENGTH);
			if (!folder.seen.marks.has(short)) folder.seen.marks.set(short, 'old');
		}
	}
	const sets = isRelisted ? [formerEpoch, epoch] : [epoch];
	// Their UIDs and arrival times were not kept. During a relisting, today's time could
	// become the cut-off, and make the email that came during the upgrade old.
	const received = isCurrent && !isRelisted ? Math.floor(now / 1000) : 0;
	for (const set of sets) {
		for (const [index, print] of (rows.get(`${prefix}${set}/fingerprints`) ?? []).entries()) {
			const name = `${folder.id}/${set === epoch ? folder.row.numbering : 0}/_${index}`;
			ledger.finished.set(name, [print.slice(0, FINGERPRINT_LENGTH), received]);
		}
	}
	ledger.rows.removeFormat1(prefix);
	return folder;
}
