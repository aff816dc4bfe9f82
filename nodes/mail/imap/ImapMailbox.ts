import { sleep } from '../async';
import { MailError } from '../errors';
import type {
	MailAction,
	Mailbox,
	MailboxPlace,
	MailboxTraits,
	MailContent,
	MailEntry,
	Relocation,
	SearchQuery,
} from '../mailbox/mailbox';
import { Destination } from './Destination';
import { describeMails, fetchContent } from './fetch';
import { DELETED, SEEN } from './flags';
import type { ImapSession } from './ImapSession';
import { asksForRecent } from './searchCriteria';
import { searchMails } from './searchMails';
import { selectAgain, verifyFolder } from './select';
import { checkStorable, deleteMails, storeFlags } from './store';

/** A quiet folder is selected again after this many of the session's time-outs: five minutes. */
const TIMEOUTS_BETWEEN_SELECTS = 5;
/** How often a wait on a pooled connection looks whether another execution needs it. */
const YIELD_CHECK_MS = 250;

/** The folder that `session` has selected, which is `place`. */
export class ImapMailbox implements Mailbox {
	readonly traits: MailboxTraits;
	readonly nextUid?: number;
	private readonly destinations = new Map<string, Destination>();
	/** Until the first search, the folder has just been opened and needs no check. */
	private searched = false;
	private selectedAt = performance.now();

	constructor(
		readonly session: ImapSession,
		readonly place: MailboxPlace,
	) {
		this.nextUid = session.client.mailbox ? session.client.mailbox.uidNext : undefined;
		this.traits = {
			ascendingUids: true,
			snapshot: false,
			notifies: session.client.offers('IDLE'),
			dropsRetrieved: false,
			loginDelaySeconds: 0,
		};
	}

	get usable(): boolean {
		return this.session.usable;
	}

	get count(): number | undefined {
		const { mailbox } = this.session.client;
		// After `close`, the connection may have another execution's folder open.
		return mailbox && this.usable ? mailbox.exists : undefined;
	}

	async search(query: SearchQuery = {}): Promise<string[]> {
		return (await this.searchTogether([query]))[0];
	}

	async searchTogether(queries: SearchQuery[]): Promise<string[][]> {
		const { session } = this;
		if (session.hasOlderView && queries.some(asksForRecent)) await selectAgain(session);
		const reachesNewest = queries[0].upToUid === undefined;
		await (reachesNewest ? this.catchUp() : session.ping());
		const found = await searchMails(session, queries);
		// Selecting again finds a replaced folder but clears `\Recent`, so it waits for a quiet moment.
		const isQuiet = reachesNewest && found.every((uids) => uids.length === 0) && !session.announced;
		const intervalMs = TIMEOUTS_BETWEEN_SELECTS * session.client.timeoutMs;
		if (isQuiet && performance.now() - this.selectedAt >= intervalMs) {
			await selectAgain(session);
			this.selectedAt = performance.now();
			// Email that came just now is counted in SELECT's reply, and gets no notice of its own.
			session.announced = true;
		}
		return found;
	}

	async describe(uids: string[]): Promise<MailEntry[]> {
		return await describeMails(this.session, uids);
	}

	fetchHeaders(uids: string[]): AsyncIterable<MailContent> {
		return fetchContent(this.session, uids, 'headers');
	}

	fetch(entries: MailEntry[]): AsyncIterable<MailContent> {
		const uids = entries.map(({ uid }) => uid);
		return fetchContent(this.session, uids, 'source');
	}

	async checkAction(action: MailAction): Promise<void> {
		const marks = action.type === 'markRead' || action.type === 'markUnread';
		checkStorable(this.session, [marks ? SEEN : DELETED]);
		if (action.type === 'move') await this.destination(action.folder);
	}

	async apply(action: MailAction, uids: string[]): Promise<Relocation | undefined> {
		const { session } = this;
		if (action.type === 'move') return await (await this.destination(action.folder)).move(uids);
		if (action.type === 'delete') await deleteMails(session, uids);
		else if (action.type === 'markDeleted') await storeFlags(session, uids, 'add', [DELETED]);
		else await storeFlags(session, uids, action.type === 'markRead' ? 'add' : 'remove', [SEEN]);
		return undefined;
	}

	async waitForMail(timeoutMs: number, signal?: AbortSignal): Promise<void> {
		const { session } = this;
		const { lease } = session;
		if (!lease) return await session.waitForNews(timeoutMs, signal);
		const until = performance.now() + timeoutMs;
		const left = (): number => until - performance.now();
		do await session.waitForNews(Math.min(left(), YIELD_CHECK_MS), signal);
		while (!session.announced && !signal?.aborted && !lease.isAwaited && left() > 0);
		if (session.announced || !lease.isAwaited) return;
		// The account's connections are all taken, so this wait makes way, and its caller polls.
		await this.close();
		await sleep(left(), signal);
	}

	async close(): Promise<void> {
		await this.session.close();
	}

	abort(): void {
		this.session.abort();
	}

	/** Makes the server tell of new email, and ends the session if the folder is no longer the same. */
	private async catchUp(): Promise<void> {
		const { session } = this;
		await session.ping();
		if (session.client.complained) await selectAgain(session);
		else if (this.searched && !session.announced) await verifyFolder(session);
		this.searched = true;
		session.announced = false;
	}

	private async destination(typed: string): Promise<Destination> {
		const found =
			this.destinations.get(typed) ?? (await new Destination(this.session, typed).find());
		if (found.folder === this.place.folder) {
			// Each move would give the mail a new UID, and so make it new again.
			throw new MailError('INVALID_SETTING', `Email cannot move from "${found.folder}" to itself`, {
				advice: 'Choose another folder to move it to.',
			});
		}
		this.destinations.set(typed, found);
		return found;
	}
}
