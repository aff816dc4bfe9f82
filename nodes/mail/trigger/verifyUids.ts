/* Notices that a folder's UIDs no longer mean what the ledger thinks, and has it listed anew. */
import type { MailboxAccount } from '../net/account';
import { fetchMarks } from './fingerprint';
import type { FinishedEmail } from './ledger/format';
import type { UidList } from './ledger/seenUids';
import { relist } from './oldOrNew';
import { cutOffAt, DAY_MS } from './triggerSettings';
import type { OpenFolder } from './WatcherPart';

/** So many of the last known emails are looked for, as some of them may be gone. */
export const SAMPLE_SIZE = 20;

/** Undefined if no known email is left to tell by. */
type Finding = 'intact' | 'reused' | undefined;

export function serverOf({ host, port }: MailboxAccount): string {
	return `${host.toLowerCase()}:${port}`;
}

export async function verifyUids(open: OpenFolder): Promise<void> {
	const { ledger, settings, mailbox, folder } = open;
	const { row } = folder;
	const { uidValidity } = mailbox.place;
	const isRenumbered = uidValidity !== row.uidValidity;
	const sample = mailbox.traits.ascendingUids ? sampleImap : samplePop3;
	const finding = isRenumbered ? 'reused' : await sample(open);
	if (finding === 'reused') {
		open.ports.log('warn', `The server has given the emails in ${row.path} other UIDs`);
		const restore = isRenumbered ? undefined : row.numbering + 1;
		ledger.renumber(folder, { uidValidity, restore });
		// The cut-off takes the place of the fingerprints that the ledger has had to evict.
		relist(open, settings.flag ? 0 : Math.min(ledger.evictedBefore, row.caughtUpAt ?? 0));
	}
	const server = serverOf(open.session.account);
	if (server !== row.server && finding !== 'intact') {
		const since = newSince(open, finding === 'reused');
		row.cutOff = Math.max(row.cutOff, since && cutOffAt(settings, since));
		row.relisting = { until: row.relisting?.until ?? 0 };
		if (ledger.protocol === 'pop3') ledger.displaceAll(folder);
	}
	if (server !== row.server) ledger.updateFolder(folder, { server });
	await ledger.rows.save();
}

/**
 * Another host may have the same mailbox or another one. Either way, what the trigger has not seen
 * is new only if it came after the trigger last caught up.
 */
function newSince(open: OpenFolder, hasOtherUids: boolean): number {
	const { start, caughtUpAt = start } = open.folder.row;
	if (open.settings.flag) return hasOtherUids ? open.clock.now() : 0;
	if (hasOtherUids) return open.personIsPublishing ? open.clock.now() : caughtUpAt;
	// The server's clock may be behind ours, so its own time of the last email counts too.
	const newest = 1000 * Math.max(0, ...[...knownEmails(open).values()].map(([, at]) => at));
	const isTold = open.ledger.protocol === 'imap' && newest > start - DAY_MS;
	return isTold ? Math.min(caughtUpAt, newest) : caughtUpAt;
}

/** A server that is restored from a backup gives out used UIDs again, with no other sign. */
async function sampleImap(open: OpenFolder): Promise<Finding> {
	const known = knownEmails(open);
	const uids = [...known.keys()].map(Number).filter(Boolean);
	const newest = uids.sort((a, b) => a - b).slice(-SAMPLE_SIZE);
	const underway = open.ledger.inFolder(open.folder).at(-1)?.uid ?? 0;
	const highest = Math.max(open.folder.row.cursor, Number(underway), ...newest);
	if ((open.mailbox.nextUid ?? Infinity) <= highest) return 'reused';
	return await compareLast(open, newest.map(String), known);
}

/** POP3 has no UIDVALIDITY, so a change of all UIDs shows only by a known email under another. */
async function samplePop3(open: OpenFolder): Promise<Finding> {
	const { ledger, mailbox, folder } = open;
	const listed = await mailbox.search();
	if (listed.length === 0 || mailbox.traits.dropsRetrieved) return undefined;
	const missing = (folder.seen as UidList).missingIfAll(listed);
	if (missing) {
		const prints = new Set([...ledger.emails].map(({ fingerprint }) => fingerprint));
		for (const [fingerprint] of ledger.finished.values()) prints.add(fingerprint);
		const entries = await mailbox.describe(listed.slice(0, missing).slice(-SAMPLE_SIZE));
		const marks = await fetchMarks(mailbox, entries);
		if ([...marks.values()].some(({ fingerprint }) => prints.has(fingerprint))) return 'reused';
	}
	// The server may have hidden its email until now, or changed its UIDs with no email to show it by.
	const isSuspected = missing || (missing === 0 && ledger.finished.size === 0);
	if (isSuspected && folder.row.start > 0 && !folder.row.relisting)
		ledger.updateFolder(folder, { relisting: { until: 0, isSuspected: true } });
	const known = knownEmails(open);
	const newest = listed.findLast((uid) => known.has(folder.seen.nameOf(uid)));
	return newest ? await compareLast(open, [newest], known) : undefined;
}

/** Whether the last of these UIDs that the server still has names the email that the ledger knows. */
async function compareLast(
	{ mailbox, folder, session }: OpenFolder,
	uids: string[],
	known: Map<string, FinishedEmail>,
): Promise<Finding> {
	const [sample] = await fetchMarks(mailbox, (await mailbox.describe(uids)).slice(-1));
	if (!sample) return undefined;
	const [uid, { fingerprint, receivedAt = NaN }] = sample;
	const [knownFingerprint, knownSecond] = known.get(folder.seen.nameOf(uid))!;
	if (fingerprint === knownFingerprint) return 'intact';
	// A server's header block can differ from the top of the whole email, from which most
	// fingerprints are made. But an email that has taken over a UID was received later.
	const isSameServer = folder.row.server === serverOf(session.account);
	return isSameServer && Math.floor(receivedAt / 1000) === knownSecond ? undefined : 'reused';
}

/** The folder's emails that have a fingerprint, by the stored name of their UID. */
function knownEmails({ ledger, folder }: OpenFolder): Map<string, FinishedEmail> {
	const prefix = ledger.finishedPrefix(folder);
	const known = new Map<string, FinishedEmail>();
	for (const [key, email] of ledger.finished) {
		if (key.startsWith(prefix)) known.set(key.slice(prefix.length), email);
	}
	for (const { uid, fingerprint, receivedAt = 0 } of ledger.inFolder(folder)) {
		if (fingerprint)
			known.set(folder.seen.nameOf(uid), [fingerprint, Math.floor(receivedAt / 1000)]);
	}
	return known;
}
