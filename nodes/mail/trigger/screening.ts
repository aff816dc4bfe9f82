/* Decides which of a folder's emails the workflow is to get, and finishes the others. */
import { matchesFlags } from '../mailbox/filter';
import type { Mailbox, MailEntry, RawMail, SearchQuery } from '../mailbox/mailbox';
import { screenEntries, screenMails } from '../mailbox/select';
import { parseHead } from '../parse/parseMessages';
import { fetchMarks, headerOf } from './fingerprint';
import { type Email, hasFailed } from './ledger/Ledger';
import type { UidList } from './ledger/seenUids';
import { type Candidate, newAmong } from './oldOrNew';
import { putOff } from './setbacks';
import type { OpenFolder } from './WatcherPart';

const RECENT_RANGES_KEPT = 20;

export function uidsOf(emails: Array<{ uid: string }>): string[] {
	return emails.map(({ uid }) => uid);
}

/** The least range of IMAP UIDs that has all of `uids`. */
function uidRange(uids: string[]): SearchQuery {
	const numbers = uids.map(Number).sort((a, b) => a - b);
	return { afterUid: numbers[0] - 1, upToUid: numbers.at(-1) };
}

/** Has those of `uids` that the server still lists, and may have others. */
export async function stillListed(mailbox: Mailbox, uids: string[]): Promise<Set<string>> {
	if (uids.length === 0) return new Set();
	// A search first has the server tell what others have removed, which Dovecot would still describe.
	return new Set(await mailbox.search(mailbox.traits.ascendingUids ? uidRange(uids) : {}));
}

export function flagged(entries: MailEntry[], flag: string): string[] {
	return uidsOf(entries.filter(({ flags }) => matchesFlags({ withFlags: [flag] }, flags)));
}

/** Queues the UIDs that are not seen yet, and returns how many the server listed. */
export async function listNew(open: OpenFolder): Promise<number> {
	const { ledger, settings, mailbox, folder, clock } = open;
	const { flag } = settings;
	const afterUid = mailbox.traits.ascendingUids ? folder.row.cursor : undefined;
	const listed = await (flag ? listFlagged(open, flag) : mailbox.search({ afterUid }));
	const screened = new Set(uidsOf(ledger.inFolder(folder).filter(({ key }) => !key)));
	const uids = folder.seen.unseenAmong(listed, clock.now()).filter((uid) => !screened.has(uid));
	if (settings.filter.status === 'recent' && uids.length > 0) {
		// No later session would see these as recent, so they are saved before anything is delivered.
		const recent = flagged(await mailbox.describe(uids), '\\Recent').map(Number);
		const ranges = [...(folder.row.recent ?? [])];
		if (recent.length > 0) ranges.push([recent[0], recent[recent.length - 1]]);
		ledger.updateFolder(folder, { recent: ranges.slice(-RECENT_RANGES_KEPT) });
		await ledger.rows.save();
	}
	folder.queued = uids;
	return listed.length;
}

/** Forgets each email whose flag was removed, so that setting it again counts. */
async function listFlagged(open: OpenFolder, flag: string): Promise<string[]> {
	const { ledger, mailbox, folder } = open;
	const seen = folder.seen as UidList;
	// A server's search can be wrong either way, so the flags themselves are read.
	const found = await mailbox.search({ withFlags: [flag] });
	const entries = await mailbox.describe([...found, ...seen.absentFrom(found)]);
	const uids = flagged(entries, flag);
	const present = new Set(uidsOf(entries));
	for (const uid of seen.absentFrom(uids)) {
		seen.release(uid);
		if (present.has(uid)) ledger.finished.delete(ledger.finishedPrefix(folder) + uid);
	}
	return uids;
}

/** Gives each wanted email its `entry`. The others are finished, put off or displaced. */
export async function screen(open: OpenFolder, emails: Email[]): Promise<void> {
	const { ledger, mailbox } = open;
	const entries = new Map((await mailbox.describe(uidsOf(emails))).map((one) => [one.uid, one]));
	const missing = emails.filter(({ uid }) => !entries.has(uid));
	const described = emails.filter(({ uid }) => entries.has(uid));
	const listed = described.map((email) => ({ email, entry: entries.get(email.uid)! }));
	for (const email of await displaceGone(open, missing)) putOff(open, email);
	await displaceMoved(open, listed);
	const wanted = await matching(open, await newAmong(open, listed));
	const last = listed.at(-1);
	if (last?.email.state === 'finished' && !last.email.fingerprint) {
		// By the last UID's fingerprint, the trigger notices if a restored server gives it out again.
		const marks = await fetchMarks(mailbox, [last.entry]);
		ledger.finish(Object.assign(last.email, marks.get(last.entry.uid)));
	}
	const uids = new Set(wanted.flatMap(({ email }) => (email.key ? [] : email.uid)));
	for (const email of open.settings.flag ? ledger.inFolder(open.folder) : []) {
		// A new flagging takes the place of an earlier one that has failed, so that only one runs.
		if (hasFailed(email) && uids.has(email.uid)) ledger.forget(email);
	}
	for (const { email, entry } of wanted) {
		// A person's Retry may have taken it over meanwhile.
		if (email.state !== 'pending') continue;
		ledger.emails.add(Object.assign(email, { isWanted: true, entry }));
	}
}

/** Displaces those of the emails that the server no longer lists, and returns the rest. */
async function displaceGone({ ledger, mailbox }: OpenFolder, emails: Email[]): Promise<Email[]> {
	const listed = await stillListed(mailbox, uidsOf(emails));
	const rest = emails.filter(({ uid }) => listed.has(uid));
	for (const email of emails) if (!listed.has(email.uid)) ledger.displace(email);
	return rest;
}

/** An unfinished email that a person moves out and back has a new UID, and must not start twice. */
async function displaceMoved(open: OpenFolder, candidates: Candidate[]): Promise<void> {
	const sizes = new Set(candidates.flatMap(({ email, entry }) => (email.key ? [] : entry.size)));
	const isAlike = ({ key, state, size = -1 }: Email): boolean =>
		Boolean(key) && state !== 'givenUp' && state !== 'finished' && sizes.has(size);
	await displaceGone(open, open.ledger.inFolder(open.folder).filter(isAlike));
}

/** An email that has passed once is not filtered again: its workflow may have marked it since. */
async function matching(open: OpenFolder, candidates: Candidate[]): Promise<Candidate[]> {
	const { ledger, mailbox, folder } = open;
	const { filter, parse } = open.settings;
	let entries = candidates.filter(({ email }) => !email.isWanted).map(({ entry }) => entry);
	for (const entry of entries) {
		const uid = Number(entry.uid);
		const wasRecent = folder.row.recent?.some(([low, high]) => low <= uid && uid <= high);
		if (wasRecent && !entry.flags.includes('\\Recent')) entry.flags.push('\\Recent');
	}
	if (filter.gmailSearch && entries.length > 0) {
		const query = { gmailSearch: filter.gmailSearch, ...uidRange(uidsOf(entries)) };
		const found = new Set(await mailbox.search(query));
		entries = entries.filter(({ uid }) => found.has(uid));
	}
	const screened = await screenEntries(mailbox, entries, filter, parse);
	return candidates.filter(({ email, entry }) => {
		if (email.isWanted || screened.matching.includes(entry)) return true;
		if (screened.undecided.some(({ uid }) => uid === entry.uid)) putOff(open, email);
		else ledger.finish(email);
		return false;
	});
}

/**
 * What only the downloaded email can tell. Deciding it here leaves no execution without items.
 * Undefined if the filter has to see a body that is too large to download.
 */
export async function accepts(open: OpenFolder, mail: RawMail): Promise<boolean | undefined> {
	const { filter, parse } = open.settings;
	if (await open.ports.isForWait(mail)) return false;
	if (open.mailbox.traits.listsSentMail) {
		const { addresses, headers } = await parseHead(headerOf(mail.bytes), parse);
		const own = open.session.account.login.user.toLowerCase().replace(/^recent:/, '');
		const isOwn = addresses.from.some(({ address }) =>
			[own, `${own}@gmail.com`].includes(address.toLowerCase()),
		);
		// Gmail adds Delivered-To to all that arrives, also to email that the account sent to itself.
		if (isOwn && !headers.some(({ name }) => name === 'delivered-to')) return false;
	}
	const screened = await screenMails([mail], filter, parse);
	return screened.undecided.length > 0 ? undefined : screened.matching.length > 0;
}
