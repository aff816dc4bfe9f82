import type { MailboxObject } from 'imapflow';

import { sleep } from '../async';
import { MailError } from '../errors';
import {
	type MailAction,
	type Mailbox,
	type MailboxPlace,
	type MailboxTraits,
	type MailContent,
	type MailEntry,
	placeOf,
	type Relocation,
	type SearchQuery,
} from '../mailbox/mailbox';
import { Destination } from './Destination';
import { describeMails, fetchContent } from './fetch';
import { DELETED, SEEN } from './flags';
import { folderChanged, unlessRefused } from './imapError';
import type { ImapSession } from './ImapSession';
import { folderStatus, verifyFolder, withFolder } from './list';
import { asksForRecent } from './searchCriteria';
import { searchMails } from './searchMails';
import { checkStorable, deleteMails, storeFlags } from './store';

/** From this size on, opening a folder can cost more than a round trip: Dovecot rereads a maildir. */
const LARGE_FOLDER = 5000;
/** A quiet folder is selected again after this many of the session's time-outs: five minutes. */
const TIMEOUTS_BETWEEN_SELECTS = 5;
/** How often a wait on a pooled connection looks whether another execution needs it. */
const YIELD_CHECK_MS = 250;

/** The folder that `session` has selected, which is `place`. */
export class ImapMailbox implements Mailbox {
	readonly traits: MailboxTraits;
	private readonly destinations = new Map<string, Destination>();
	/** Until the first search, the folder has just been opened and needs no check. */
	private searched = false;
	private selectedAt = performance.now();

	private constructor(
		readonly session: ImapSession,
		readonly place: MailboxPlace,
		readonly nextUid: number | undefined,
		/** An earlier session selected the folder, so `\Recent` still shows as it was then. */
		private hasOlderView: boolean,
	) {
		this.traits = {
			ascendingUids: true,
			snapshot: false,
			notifies: session.client.offers('IDLE'),
			dropsRetrieved: false,
			loginDelaySeconds: 0,
		};
	}

	static async open(
		session: ImapSession,
		typed: string,
		readOnly: boolean,
		field?: string,
	): Promise<ImapMailbox> {
		const kept = readOnly && !session.place ? await keptFolder(session, typed) : undefined;
		session.place = undefined;
		const { path, uidValidity, uidNext } =
			kept ?? (await withFolder(session, typed, (one) => select(session, one, readOnly), field));
		session.place = placeOf(session.account, path, uidValidity?.toString());
		return new ImapMailbox(session, session.place, uidNext, kept !== undefined);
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
		if (this.hasOlderView && queries.some(asksForRecent)) await this.selectAgain();
		const reachesNewest = queries[0].upToUid === undefined;
		await (reachesNewest ? this.catchUp() : session.ping());
		const found = await searchMails(session, queries);
		// Selecting again finds a replaced folder but clears `\Recent`, so it waits for a quiet moment.
		const isQuiet = reachesNewest && found.every((uids) => uids.length === 0) && !session.announced;
		const intervalMs = TIMEOUTS_BETWEEN_SELECTS * session.client.timeoutMs;
		if (isQuiet && performance.now() - this.selectedAt >= intervalMs) {
			await this.selectAgain();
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
		if (session.client.complained) await this.selectAgain();
		else if (this.searched && !session.announced) await verifyFolder(session);
		this.searched = true;
		session.announced = false;
	}

	/** Surer than `verifyFolder`, as a server may answer STATUS from the folder that it has open. */
	private async selectAgain(): Promise<void> {
		const { session, place } = this;
		const { mailbox } = session.client;
		// The session ends by itself if the reply has another UIDVALIDITY.
		await select(session, place.folder, mailbox && mailbox.readOnly).catch((error: MailError) => {
			const isGone = error.code === 'COMMAND_REFUSED';
			throw session.fail(isGone ? folderChanged(place.folder, 'was deleted or renamed') : error);
		});
		this.hasOlderView = false;
		this.selectedAt = performance.now();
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

async function select(
	session: ImapSession,
	path: string,
	readOnly?: boolean,
): Promise<MailboxObject> {
	return await session.run(`open "${path}"`, (client) => client.select(path, readOnly));
}

/**
 * A large folder that the connection's last session left open for reading, if it is still the same
 * one, and the server has told this connection of every email that came since.
 */
async function keptFolder(session: ImapSession, path: string): Promise<MailboxObject | undefined> {
	const { client } = session;
	const folder = client.mailbox;
	if (!folder || folder.path !== path || !folder.readOnly || folder.exists < LARGE_FOLDER)
		return undefined;
	// A copy, as imapflow changes `folder` with each reply.
	const before = { ...folder };
	await session.ping();
	const { exists } = folder;
	const query = { uidValidity: true, uidNext: true, messages: true };
	const status = await folderStatus(session, path, query).catch(unlessRefused);
	if (!status || status.uidValidity !== folder.uidValidity || client.complained) return undefined;
	// The count alone stays the same when one email comes and another goes.
	const sawArrivals = status.uidNext! - before.uidNext <= Math.max(exists - before.exists, 0);
	return status.messages === exists && sawArrivals ? folder : undefined;
}
