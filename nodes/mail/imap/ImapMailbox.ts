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
import { deleteMails } from './expunge';
import { describeMails, fetchContent } from './fetch';
import { DELETED, SEEN } from './flags';
import type { ImapSession } from './ImapSession';
import { searchUids } from './search';
import { searchCriteria } from './searchCriteria';
import { selectAgain, verifyFolder } from './select';
import { checkStorable, storeFlags } from './store';

/** A quiet folder is selected again after this many of the session's time-outs: five minutes. */
const TIMEOUTS_BETWEEN_SELECTS = 5;

/** The folder that `session` has selected, which is `place`. */
export class ImapMailbox implements Mailbox {
	readonly traits: MailboxTraits;
	readonly nextUid?: number;
	private readonly destinations = new Map<string, Destination>();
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
		return mailbox ? mailbox.exists : undefined;
	}

	async search(query: SearchQuery = {}): Promise<string[]> {
		const { session } = this;
		await session.ping();
		const criteria = searchCriteria(session.client, query);
		if (session.client.complained) await selectAgain(session, this.place);
		else if (this.searched && !session.watch.announced) await verifyFolder(session, this.place);
		this.searched = true;
		session.watch.announced = false;
		const uids = await searchUids(session, criteria, query);
		// Only when nothing is waiting, since it takes `\Recent` from the mail that has it.
		if (uids.length === 0 && !session.watch.announced) await this.selectAgainIfDue();
		return uids;
	}

	async describe(uids: string[]): Promise<MailEntry[]> {
		return await describeMails(this.session, uids);
	}

	fetchHeaders(uids: string[]): AsyncIterable<MailContent> {
		return fetchContent(this.session, this.place, uids, 'headers');
	}

	fetch(entries: MailEntry[]): AsyncIterable<MailContent> {
		const uids = entries.map(({ uid }) => uid);
		return fetchContent(this.session, this.place, uids, 'source');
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
		await this.session.watch.wait(timeoutMs, signal);
	}

	async close(): Promise<void> {
		await this.session.close();
	}

	abort(): void {
		this.session.abort();
	}

	private async selectAgainIfDue(): Promise<void> {
		const { session } = this;
		const intervalMs = TIMEOUTS_BETWEEN_SELECTS * session.client.timeoutMs;
		if (performance.now() - this.selectedAt < intervalMs) return;
		await selectAgain(session, this.place);
		this.selectedAt = performance.now();
		// Mail that came just now is counted in that reply, and not told of.
		session.watch.announced = true;
	}

	private async destination(typed: string): Promise<Destination> {
		const found = this.destinations.get(typed) ?? (await Destination.find(this.session, typed));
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
