import { sleep } from '../async';
import { type MailError, toMailError } from '../errors';
import type { ImapSession } from '../imap/ImapSession';
import type { OpenWait } from './OpenWait';
import { ReplyFinder } from './ReplyFinder';
import type { Wait } from './waits';

/** The server tells of new email only in the inbox. The other folders are checked this often. */
const ALL_FOLDERS_MS = { whenQuiet: 60_000, afterNews: 2000 };
/** For a server without IDLE. */
const POLL_MS = 3000;
const RECONNECT_MS = [1000, 2000, 5000, 15_000, 30_000];
/** Trying a refused password often can lock the account. */
const SIGN_IN_AGAIN_MS = 5 * 60_000;

export interface WatcherHost {
	/** A connection of its own to the wait's mailbox. Aborting `signal` drops it. */
	connect(wait: Wait, signal: AbortSignal): Promise<ImapSession>;
	log(level: 'info' | 'warn', line: string): void;
}

/** Watches one mailbox for all of its waits, over one connection, until it is stopped. */
export class MailboxWatcher {
	/** Set while the mailbox cannot be read. */
	outage?: { since: number; tries: number; error: MailError };
	private waits: OpenWait[] = [];
	private readonly finder = new ReplyFinder();
	private readonly stopping = new AbortController();
	private waitsChanged = new AbortController();

	constructor(private readonly host: WatcherHost) {}

	/** The first call starts the watching. `waits` is never empty. */
	watch(waits: OpenWait[]): void {
		const isFirst = this.waits.length === 0;
		this.waits = waits;
		this.waitsChanged.abort();
		if (isFirst) void this.keepConnected();
	}

	stop(): void {
		this.stopping.abort();
		this.waitsChanged.abort();
	}

	private async keepConnected(): Promise<void> {
		const { signal } = this.stopping;
		for (let attempt = 0; !signal.aborted; attempt++) {
			let session: ImapSession | undefined;
			try {
				// Each wait in turn, as the workflow of one may have lost the use of the credential.
				session = await this.host.connect(this.waits[attempt % this.waits.length].wait, signal);
				await this.listen(session);
			} catch (error) {
				session?.abort();
				if (!signal.aborted) await sleep(this.noteOutage(toMailError(error)), signal);
			}
		}
	}

	/** Returns how long to pause. */
	private noteOutage(error: MailError): number {
		const { since = Date.now(), tries = 0 } = this.outage ?? {};
		this.outage = { since, tries: tries + 1, error };
		// A single break is routine for a connection that stays open for days.
		if (tries === 1) this.host.log('warn', `The mailbox cannot be read for now: ${error.message}`);
		if (error.category === 'authentication' && tries > 1) return SIGN_IN_AGAIN_MS;
		return RECONNECT_MS[Math.min(tries, RECONNECT_MS.length - 1)];
	}

	private async listen(session: ImapSession): Promise<void> {
		const { finder } = this;
		let allFoldersAt = 0;
		while (!this.stopping.signal.aborted) {
			const { waits } = this;
			const { signal } = (this.waitsChanged = new AbortController());
			const startedAt = Date.now();
			const looksEverywhere =
				finder.cover(waits) || startedAt >= Math.min(allFoldersAt, nextDue(waits));

			const inbox = await finder.scan(session, 'INBOX');
			if (looksEverywhere) await finder.scanOtherFolders(session);
			const isComplete = await finder.offer(session, waits);
			if (!isComplete) allFoldersAt = 0;
			else if (looksEverywhere) {
				for (const open of waits) open.lookedAt = startedAt;
				allFoldersAt = Date.now() + ALL_FOLDERS_MS.whenQuiet;
			}
			this.outage = undefined;
			if (!finder.isOpen(inbox)) continue;

			const pauseMs = Math.min(allFoldersAt, nextDue(waits)) - Date.now();
			const timeoutMs = Math.max(0, Math.min(pauseMs, inbox.traits.notifies ? Infinity : POLL_MS));
			await inbox.waitForMail(timeoutMs, signal);
			// A trigger can move new email away before we have seen it.
			if (session.watch.announced || signal.aborted) {
				allFoldersAt = Math.min(allFoldersAt, Date.now() + ALL_FOLDERS_MS.afterNews);
			}
		}
	}
}

/** The next time at which a wait needs a look in all folders, before its reminder or its end. */
function nextDue(waits: OpenWait[]): number {
	return waits
		.filter(({ isReady }) => !isReady)
		.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), Infinity);
}
