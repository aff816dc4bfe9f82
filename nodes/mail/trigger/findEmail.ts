/* Follows an email whose execution has failed, after a person or the workflow has moved it. */
import { isDeepStrictEqual } from 'node:util';

import { matchesFlags } from '../mailbox/filter';
import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import { fetchMarks } from './fingerprint';
import type { Email } from './ledger/Ledger';
import { isRefusal } from './setbacks';
import { DAY_MS } from './triggerSettings';
import type { WatchedFolders } from './WatchedFolders';

/** Each folder costs three round trips for an email that is nowhere. */
const MAX_FOLDERS = 100;

interface Found {
	mailbox: Mailbox;
	entry: MailEntry;
}

/** The email's entry in an IMAP folder, by its fingerprint. A move keeps the arrival time. */
export async function findIn(mailbox: Mailbox, email: Email): Promise<MailEntry | undefined> {
	const { receivedAt, size, fingerprint } = email;
	const days = receivedAt
		? { since: new Date(receivedAt - DAY_MS), before: new Date(receivedAt + DAY_MS) }
		: {};
	const entries = await mailbox.describe(await mailbox.search(days));
	const alike = entries.filter((entry) => entry.size === size);
	const marks = await fetchMarks(mailbox, alike);
	return alike.findLast(({ uid }) => fingerprint && marks.get(uid)?.fingerprint === fingerprint);
}

/** Opens the folder that has the displaced email, and notes that place in the ledger. */
export async function findEmail(folders: WatchedFolders, email: Email): Promise<Found | undefined> {
	const { ledger, session } = folders.context;
	if (ledger.protocol === 'pop3') return undefined;
	folders.catchUp();
	const known = new Set([email.parked?.folder ?? [], ...folders.watched.keys()].flat());
	let found: Found | undefined;
	for (const path of known) found ??= await lookIn(folders, path, email);
	if (!found) {
		const others = (await session.incomingFolders()).filter((path) => !known.has(path));
		const holders: string[] = [];
		for (const path of others.slice(0, MAX_FOLDERS))
			if (await lookIn(folders, path, email)) holders.push(path);
		// Of several copies, one may be a backup or a finished twin, and nothing tells which.
		if (holders.length === 1) found = await lookIn(folders, holders[0], email);
	}
	// A person's Retry may have finished it during the search.
	if (found && ledger.emails.has(email)) notePlace(folders, email, found);
	return found;
}

async function lookIn(
	folders: WatchedFolders,
	path: string,
	email: Email,
): Promise<Found | undefined> {
	try {
		const mailbox = folders.watched.has(path)
			? (await folders.open(path)).mailbox
			: await folders.context.session.mailbox(path, 'write');
		const entry = await findIn(mailbox, email);
		return entry && { mailbox, entry };
	} catch (error) {
		// Nobody asked for this folder, so one that is gone or closed to us is passed over.
		if (isRefusal(error)) return undefined;
		throw error;
	}
}

function notePlace(folders: WatchedFolders, email: Email, { mailbox, entry }: Found): void {
	const { ledger, settings } = folders.context;
	const { folder, uidValidity } = mailbox.place;
	const watched = folders.watched.get(folder);
	const parked = watched ? undefined : { folder, uidValidity, uid: entry.uid, isFiled: true };
	// An update would reset the count of the server's refusals to move it.
	if (!isDeepStrictEqual(parked, email.parked)) ledger.update(email, { parked });
	// In a watched folder the next check gives it its new UID, unless that looks for a flag it has lost.
	if (watched && settings.flag && !matchesFlags({ withFlags: [settings.flag] }, entry.flags))
		ledger.update(email, { folderId: watched.id, uid: entry.uid, displacedAt: undefined });
}
