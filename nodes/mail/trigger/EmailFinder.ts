import { isDeepStrictEqual } from 'node:util';

import { matchesFlags } from '../mailbox/filter';
import type { Mailbox, MailEntry, SearchQuery } from '../mailbox/mailbox';
import { fetchMarks } from './fingerprint';
import type { Email, Folder } from './ledger/Ledger';
import { emailMissing, isRefusal } from './reports';
import { DAY_MS } from './triggerSettings';
import { type OpenFolder, type WatcherContext, WatcherPart } from './WatcherPart';

/** Each folder costs three round trips for an email that is nowhere. */
const MAX_FOLDERS = 100;

interface Folders {
	watched: Map<string, Folder>;
	open(path: string): Promise<OpenFolder>;
}

interface FoundEmail {
	mailbox: Mailbox;
	entry: MailEntry;
}

export function uidsOf(emails: Array<{ uid: string }>): string[] {
	return emails.map(({ uid }) => uid);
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

/** The least range of IMAP UIDs that has all of `uids`. */
export function uidRange(uids: string[]): SearchQuery {
	const numbers = uids.map(Number).sort((a, b) => a - b);
	return { afterUid: numbers[0] - 1, upToUid: numbers.at(-1) };
}

/** Has those of `uids` that the server still lists, and may have others. */
export async function stillListed(mailbox: Mailbox, uids: string[]): Promise<Set<string>> {
	if (uids.length === 0) return new Set();
	// A search first has the server tell what others have removed, which Dovecot would still describe.
	return new Set(await mailbox.search(mailbox.traits.ascendingUids ? uidRange(uids) : {}));
}

/** Follows an email whose execution has failed, after a person or the workflow has moved it. */
export class EmailFinder extends WatcherPart {
	/** Emails that are moved one after another mostly go to the same folder. */
	private lastFolder?: string;

	constructor(
		context: WatcherContext,
		private readonly folders: Folders,
		/** Called when other folders are opened, which loses the server's notices of new email. */
		private readonly onSearch: () => void,
	) {
		super(context);
	}

	/** Opens the folder that has the displaced email, and notes that place in the ledger. */
	async find(email: Email): Promise<FoundEmail | undefined> {
		const { folders, session } = this;
		if (this.ledger.protocol === 'pop3') return undefined;
		this.onSearch();
		const incoming = await session.incomingFolders();
		const paths = [email.parked?.folder, this.lastFolder, ...folders.watched.keys(), ...incoming];
		for (const path of [...new Set(paths)].slice(0, MAX_FOLDERS)) {
			if (path === undefined) continue;
			try {
				const mailbox = folders.watched.has(path)
					? (await folders.open(path)).mailbox
					: await session.mailbox(path, 'write');
				const entry = await findIn(mailbox, email);
				if (!entry) continue;
				this.lastFolder = path;
				this.notePlace(email, { mailbox, entry });
				return { mailbox, entry };
			} catch (error) {
				// Nobody asked for this folder, so one that is gone or closed to us is passed over.
				if (!isRefusal(error)) throw error;
			}
		}
		return undefined;
	}

	/** Its row stays for a while, so that it starts again if it turns up in a watched folder. */
	giveUp(email: Email): void {
		this.ledger.update(email, { state: 'givenUp', isMissing: true, parked: undefined });
		this.ports.report(emailMissing(email, this.ledger.pathOf(email)));
	}

	private notePlace(email: Email, { mailbox, entry }: FoundEmail): void {
		const { ledger } = this;
		const { flag } = this.settings;
		const { folder, uidValidity } = mailbox.place;
		const { uid, flags } = entry;
		const watched = this.folders.watched.get(folder);
		// A person's Retry may have finished it during the search.
		if (!ledger.emails.has(email)) return;
		const parked = watched ? undefined : { folder, uidValidity, uid, isFiled: true };
		// An update would reset the count of the server's refusals to move it.
		if (!isDeepStrictEqual(parked, email.parked)) ledger.update(email, { parked });
		// In a watched folder the next check gives it its new UID, unless that looks for a flag it has lost.
		if (watched && flag && !matchesFlags({ withFlags: [flag] }, flags)) {
			ledger.update(email, { folderId: watched.id, uid, displacedAt: undefined });
		}
	}
}
