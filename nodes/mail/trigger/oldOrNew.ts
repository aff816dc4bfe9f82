/*
 * A folder is listed anew at its start, after a renumbering or a restore, and on another host. Then
 * an email with a known fingerprint is skipped, one that was received before the folder's cut-off is
 * skipped, and every other is delivered. At any other time a new UID or flag is new, whatever its
 * date, unless the email has only moved here from another watched folder.
 */
import { MailError } from '../errors';
import type { MailEntry } from '../mailbox/mailbox';
import { parseHead } from '../parse/parseMessages';
import { fetchHeaders, marksOf } from './fingerprint';
import type { Email } from './ledger/Ledger';
import { putOff } from './setbacks';
import { DAY_MS } from './triggerSettings';
import type { OpenFolder } from './WatcherPart';

/** How far a server's clock may be behind ours. */
const CLOCK_MARGIN_MS = DAY_MS;
/** The same, where a skipped email is reported. */
const SMALL_CLOCK_MARGIN_MS = 10 * 60_000;

export interface Candidate {
	email: Email;
	entry: MailEntry;
}

/** Begins or prolongs a relisting. A migration can go on adding old email for a day. */
export function relist({ ledger, folder, clock }: OpenFolder, cutOff = 0): void {
	const relisting = { until: clock.now() + DAY_MS };
	ledger.updateFolder(folder, { cutOff: Math.max(folder.row.cutOff, cutOff), relisting });
}

/** Ends a relisting whose time is over, once every listed UID has been screened. */
export function endRelisting({ ledger, folder, settings, clock }: OpenFolder): void {
	const { relisting, cutOff } = folder.row;
	if (!relisting || relisting.until > clock.now() || folder.queued.length > 0) return;
	// Under Flag Added, the arrival time does not tell whether a later flag is new.
	ledger.updateFolder(folder, { relisting: undefined, cutOff: settings.flag ? 0 : cutOff });
}

/** Returns the new candidates, finishes the old ones, and puts off those that it cannot tell of. */
export async function newAmong(open: OpenFolder, candidates: Candidate[]): Promise<Candidate[]> {
	const { ledger, settings, mailbox, folder } = open;
	const hasOtherFolders = settings.otherFolders.length > 0;
	const unfinished = ledger.where(({ folderId, displacedAt }) =>
		folderId === folder.id ? displacedAt : hasOtherFolders,
	);
	const finished = finishedElsewhere(open);
	const sizes = new Set(unfinished.map(({ size }) => size));
	const isNew = (email: Email): boolean => email.isWanted || email.relisting === false;
	const needsHeaders = ({ email, entry }: Candidate): boolean => {
		if (isNew(email)) return false;
		if (hasOtherFolders || finished.size > 0 || sizes.has(entry.size)) return true;
		const isRelisted = Boolean(email.relisting || folder.row.relisting);
		return isRelisted && (!entry.receivedDate || settings.flag !== undefined);
	};
	const asked = new Set(candidates.filter(needsHeaders).map(({ entry }) => entry));
	const headers = await fetchHeaders(mailbox, [...asked]);

	const fresh: Candidate[] = [];
	for (const candidate of candidates) {
		const { email, entry } = candidate;
		const bytes = headers.get(entry);
		const { fingerprint = '' } = bytes ? Object.assign(email, marksOf(entry, bytes)) : {};
		// Each match is used up, so that a second, identical email is delivered.
		const index = unfinished.findIndex((one) => one.fingerprint === fingerprint);
		const formerKey = index === -1 && finished.get(fingerprint)?.pop();
		if (asked.has(entry) && !bytes) putOff(open, email);
		else if (index !== -1) ledger.resume(unfinished.splice(index, 1)[0], email);
		else if (formerKey) finishKnown(open, email, formerKey);
		else if (!isNew(email) && (await isOld(open, candidate, bytes))) finishOld(open, email);
		else fresh.push(candidate);
	}
	return fresh;
}

/** By fingerprint, the keys of the finished emails that could turn up here under a new UID. */
function finishedElsewhere({ ledger, folder, settings }: OpenFolder): Map<string, string[]> {
	const keys = new Map<string, string[]>();
	const hasOtherFolders = settings.otherFolders.length > 0;
	const isSuspected = folder.row.relisting?.isSuspected;
	if (!hasOtherFolders && folder.row.numbering === 0 && !isSuspected) return keys;
	const here = ledger.finishedPrefix(folder);
	for (const [key, [fingerprint]] of ledger.finished) {
		if (key.startsWith(here) && !isSuspected) continue;
		if (!hasOtherFolders && !key.startsWith(folder.id)) continue;
		keys.set(fingerprint, [...(keys.get(fingerprint) ?? []), key]);
	}
	return keys;
}

function finishKnown(open: OpenFolder, email: Email, formerKey: string): void {
	open.ledger.finished.delete(formerKey);
	open.ledger.finish(email);
	if (open.folder.row.relisting?.until) relist(open);
}

/** Stores no fingerprint if the date alone shows that the email is old: the list is capped. */
function finishOld({ ledger, folder, settings }: OpenFolder, email: Email): void {
	const beforeStart = folder.row.start - (email.receivedAt ?? 0);
	const isInMargin = beforeStart > 0 && beforeStart <= CLOCK_MARGIN_MS;
	if (!settings.flag && !isInMargin) email.fingerprint = undefined;
	ledger.finish(email, 'old');
}

async function isOld(open: OpenFolder, candidate: Candidate, headers?: Buffer): Promise<boolean> {
	const { ledger, settings, ports, clock } = open;
	const { row } = open.folder;
	const { receivedDate } = candidate.entry;
	const relisting = candidate.email.relisting || row.relisting;
	if (!relisting) {
		// Email that a person moves in from another watched folder may be too old for a fingerprint.
		if (settings.otherFolders.length === 0 || settings.flag) return false;
		const mayBeMoved = [...ledger.folders.values()].some((one) => one.row.hasUnknownOld);
		return mayBeMoved && Number(receivedDate) < row.start - CLOCK_MARGIN_MS;
	}
	const head = receivedDate || !headers ? undefined : await parseHead(headers, settings.parse);
	const received = receivedDate ?? head?.receivedDate;
	if (relisting.isSuspected) {
		// Such a listing is nearly always new email, so only the Received header makes one old.
		const isEarly = (received?.getTime() ?? Infinity) < row.start - SMALL_CLOCK_MARGIN_MS;
		if (!isEarly || relisting.isReported) return isEarly;
		const message =
			"The POP3 server has begun to list emails that it received before the trigger's start";
		const advice =
			'They stay on the server, and new emails go on. To process them too, use the Mailroom node with Get Many.';
		ports.report(new MailError('OLD_EMAIL_LISTED', message, { advice }));
		relisting.isReported = true;
		return true;
	}
	const sent = head?.date && head.date.getTime() <= clock.now() ? head.date : undefined;
	// Email of unknown age counts as old: servers put the time on all that they receive.
	return ((received ?? sent)?.getTime() ?? 0) < row.cutOff;
}
