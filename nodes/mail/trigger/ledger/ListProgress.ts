import type { SearchQuery } from '../../mailbox/mailbox';
import type { Clock } from '../clock';
import type { MailRows, MailState } from './MailRows';
import { type FolderProgress, openAmong, type OpenMails } from './progress';

/** A server in trouble can list too little for a while, and forgotten mail would be replayed. */
const FORGET_AFTER_LISTINGS = 3;
const FORGET_AFTER_MS = 10 * 60_000;

interface Absence {
	since: number;
	listings: number;
}

/** For UIDs without an order. A mail has a row from its first outcome until it leaves the server. */
export class ListProgress implements FolderProgress {
	readonly query: SearchQuery = {};
	private readonly known = new Set<string>();
	private readonly deleted = new Set<string>();
	/** Unfinished when a listing left them out, so admitted again if they come back. */
	private readonly gone = new Set<string>();
	private readonly absent = new Map<string, Absence>();

	constructor(
		private readonly rows: MailRows,
		private readonly clock: Clock,
		/** No mail was delivered yet, so the first listing needs no look-ups. */
		private isNew: boolean,
	) {}

	async admit(listed: string[]): Promise<OpenMails> {
		await this.forgetRemoved(new Set(listed));
		const unseen = listed.filter((uid) => !this.known.has(uid) || this.gone.has(uid));
		const states = await this.rows.read(this.isNew ? [] : unseen);
		this.isNew = false;
		for (const uid of unseen) {
			this.known.add(uid);
			this.gone.delete(uid);
		}
		return openAmong(unseen, states);
	}

	async record(uids: string[], state: MailState): Promise<void> {
		await this.rows.write(uids, state);
	}

	async recordGone(uids: string[]): Promise<void> {
		for (const uid of uids) this.gone.add(uid);
	}

	/** The rows stay until a listing shows that the server did what it confirmed. */
	async recordActionDone(uids: string[]): Promise<void> {
		for (const uid of uids) this.deleted.add(uid);
	}

	async tidy(): Promise<void> {
		await this.forget([...this.deleted, ...this.absentSince(this.clock.now())]);
	}

	private async forgetRemoved(listed: Set<string>): Promise<void> {
		const now = this.clock.now();
		for (const uid of this.known) {
			if (listed.has(uid)) {
				this.absent.delete(uid);
			} else {
				const { since, listings } = this.absent.get(uid) ?? { since: now, listings: 0 };
				this.absent.set(uid, { since, listings: listings + 1 });
			}
		}
		// Deleted mail that is still listed was kept by the server. But where another UID has just
		// gone in its place, it can be an identical copy that has taken over the UID.
		const mayBeCopy = [...this.absent].some(
			([uid, { listings }]) => listings === 1 && !this.deleted.has(uid),
		);
		const isKept = (uid: string): boolean => listed.has(uid) && !mayBeCopy;
		const deleted = [...this.deleted];
		await this.rows.write(deleted.filter(isKept), 'finished');
		await this.forget([
			...deleted.filter((uid) => !isKept(uid)),
			...this.absentSince(now - FORGET_AFTER_MS),
		]);
		this.deleted.clear();
	}

	private absentSince(time: number): string[] {
		return [...this.absent]
			.filter(([, { since, listings }]) => since <= time && listings >= FORGET_AFTER_LISTINGS)
			.map(([uid]) => uid);
	}

	private async forget(uids: string[]): Promise<void> {
		await this.rows.clear(uids);
		for (const uid of uids) {
			this.known.delete(uid);
			this.gone.delete(uid);
			this.absent.delete(uid);
		}
	}
}
