import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import { parseHead } from '../parse/parseMessages';
import { fetchFingerprints } from './fetchFingerprints';
import type { FolderLedger } from './ledger/folderLedger';
import type { OpenMails } from './ledger/progress';
import type { TriggerSettings } from './triggerSettings';

/** Older mail from before the start is known by its time of receipt alone. */
const MAX_FINGERPRINTED = 5000;

export interface Publication {
	/** When this account and folder were first published. */
	seconds: number;
	/** True while that first publication has not returned, when all that is listed is old. */
	isUnderWay(): boolean;
}

/** Finishes the mail from before the start point, and returns the rest. */
export async function setOldMailApart(
	mailbox: Mailbox,
	ledger: FolderLedger,
	settings: TriggerSettings,
	publication: Publication,
): Promise<OpenMails> {
	const { startFrom } = settings;
	const listed = await mailbox.search(ledger.progress.query);
	const allOld = startFrom === 'now' && publication.isUnderWay();
	const open = await ledger.progress.admit(listed);
	if (startFrom !== 'beginning') {
		const start = startFrom === 'now' ? new Date(publication.seconds * 1000) : startFrom;
		const uids = [...open.keys()];
		const old = allOld ? uids : await receivedBefore(mailbox, uids, start, settings);
		await fingerprintOldMail(mailbox, ledger, old);
		await ledger.progress.record(old, 'finished');
		for (const uid of old) open.delete(uid);
	}
	await ledger.markStarted();
	return open;
}

/** Mail of unknown age counts as new. */
async function receivedBefore(
	mailbox: Mailbox,
	uids: string[],
	start: Date,
	{ startFrom, charset }: TriggerSettings,
): Promise<string[]> {
	const entries: MailEntry[] = await mailbox.describe(uids);
	const dates = new Map(entries.map(({ uid, receivedDate }) => [uid, receivedDate ?? null]));
	const undated = entries.filter(({ receivedDate }) => !receivedDate).map(({ uid }) => uid);
	for await (const { uid, bytes } of mailbox.fetchHeaders(undated)) {
		const { receivedDate, date } = await parseHead(bytes, charset);
		// A mail that came a moment ago can carry any Date header.
		dates.set(uid, receivedDate ?? (startFrom === 'now' ? null : date));
	}
	return uids.filter((uid) => (dates.get(uid) ?? start) < start);
}

async function fingerprintOldMail(
	mailbox: Mailbox,
	{ fingerprints }: FolderLedger,
	old: string[],
): Promise<void> {
	if (!fingerprints) return;
	const entries = await mailbox.describe(old.slice(-MAX_FINGERPRINTED));
	const prints = await fetchFingerprints(mailbox, entries);
	const oldest = prints.reduce((min, { received }) => Math.min(min, received ?? min), Infinity);
	if (old.length > MAX_FINGERPRINTED && oldest < Infinity)
		await fingerprints.raiseHorizon(oldest + 1);
	fingerprints.remember(prints);
	await fingerprints.flush();
}
