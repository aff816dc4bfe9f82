import { systemClock } from '../async';
import type { AccountSession } from '../mailbox/AccountSession';
import { Follower } from '../mailbox/Follower';
import { Outage } from '../mailbox/Outage';
import type { Log, OpenWait } from './OpenWait';
import { accountDigest, ReplyFinder } from './ReplyFinder';
import type { Wait } from './waits';

/** The server tells of new email only in the inbox. The other folders are checked this often. */
const ALL_FOLDERS_MS = { whenQuiet: 60_000, afterNews: 2000 };
/** For a server without IDLE. */
const POLL_MS = 3000;

export interface WatcherHost {
	/** A session of its own, with the credential that these waits share. Aborting `signal` drops it. */
	openSession(waits: () => Wait[], signal: AbortSignal): AccountSession;
	log: Log;
}

/** Watches one credential's mailbox for all of its waits, until it is stopped. */
export class MailboxWatcher {
	readonly outage: Outage;
	/** The `accountDigest` of the mailbox that was last looked in. */
	account?: string;
	private waits: OpenWait[] = [];
	private follower?: Follower;
	private readonly stopping = new AbortController();

	constructor(private readonly host: WatcherHost) {
		const { log } = host;
		const report = ({ message }: Error): void =>
			log('warn', `The mailbox cannot be read: ${message}`);
		this.outage = new Outage({ clock: systemClock, report, log });
	}

	/** The first call starts the watching. `waits` is never empty. */
	watch(waits: OpenWait[]): void {
		this.waits = waits;
		if (this.follower) this.follower.wake();
		else void this.follow();
	}

	stop(): void {
		this.follower?.stop();
		this.stopping.abort();
	}

	private async follow(): Promise<void> {
		const { signal } = this.stopping;
		// A follower ends when the credential is pointed at another mailbox, and the next one looks there.
		while (!signal.aborted) {
			const session = this.host.openSession(() => this.waits.map(({ wait }) => wait), signal);
			const follower = (this.follower = new Follower(session));
			await follower.follow({
				step: this.looking(follower),
				onFailure: (error) => (follower.isOver ? 0 : this.outage.note(error)),
			});
			session.abort();
		}
	}

	private looking(follower: Follower): () => Promise<void> {
		const { session } = follower;
		const finder = new ReplyFinder(session);
		let allFoldersAt = 0;
		return async () => {
			const { waits } = this;
			const startedAt = Date.now();
			const isLast = startedAt >= nextDue(waits);
			const looksEverywhere = isLast || startedAt >= allFoldersAt;
			this.account = accountDigest(await session.confirmAccount());
			finder.lookFor(waits);

			const inbox = await finder.scan('INBOX', isLast);
			if (looksEverywhere) await finder.scanOtherFolders(isLast);
			if (!(await finder.offer(isLast))) allFoldersAt = 0;
			else if (looksEverywhere) {
				for (const open of waits) open.lookedAt = startedAt;
				allFoldersAt = Date.now() + ALL_FOLDERS_MS.whenQuiet;
			}
			this.outage.end();

			const pollAt = inbox.traits.notifies ? Infinity : Date.now() + POLL_MS;
			const isRested = await follower.rest(Math.min(allFoldersAt, nextDue(waits), pollAt), 'INBOX');
			// A trigger can move new email away before we have seen it.
			if (!isRested || (await session.imap()).announced) {
				allFoldersAt = Math.min(allFoldersAt, Date.now() + ALL_FOLDERS_MS.afterNews);
			}
		};
	}
}

/** The next time at which a wait needs a look in all folders, before a reminder or its end. */
function nextDue(waits: OpenWait[]): number {
	return waits
		.filter(({ isReady }) => !isReady)
		.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), Infinity);
}
