import { randomBytes } from 'node:crypto';

import type { Store } from '../../store/Store';
import type { Clock } from '../clock';
import {
	digest,
	type EmailRow,
	type FinishedEmail,
	type FolderRow,
	type ReceiptRow,
	type SeenMark,
	type StartsRow,
	type StatusRow,
} from './format';
import { LedgerRows } from './LedgerRows';
import { PagedMap } from './PagedMap';
import { type SeenUids, UidCursor, UidList } from './seenUids';

const MAX_FINISHED = 20_000;
/** Entries in a row, so that a full one has under 2 KB. */
const PAGE_SIZES = { finished: 32, seen: 64 };

export interface Folder {
	readonly id: string;
	readonly row: FolderRow;
	seen: SeenUids;
}

/** An email's row in memory. It is stored from its first `update` on. */
export interface Email extends EmailRow {
	key?: string;
}

/** What makes a given-up email a new one. */
export const FRESH_START: Partial<EmailRow> = {
	state: 'pending',
	attempts: 0,
	crashes: undefined,
	postponements: undefined,
	dueAt: undefined,
	action: undefined,
	executionIds: undefined,
	reason: undefined,
};

export interface LedgerScope {
	ledgerId: string;
	protocol: 'imap' | 'pop3';
	/** For Flag Added. Each flag has its own folder rows. */
	flag?: string;
}

/**
 * All that one trigger remembers about one account. It is held in memory and changed there at once.
 * Whoever is about to do something that cannot be undone calls `rows.save` first.
 */
export class Ledger {
	readonly folders = new Map<string, Folder>();
	/** Every email that has a row, or has been screened and waits for its first execution. */
	readonly emails = new Set<Email>();
	/** The newest finished emails, by which they are recognised under another UID. */
	readonly finished: PagedMap<FinishedEmail>;
	readonly starts: StartsRow;
	/** As they were when the ledger was taken. */
	readonly receipts: Map<string, ReceiptRow>;
	onUpdate: (email: Email) => void = () => {};

	private constructor(
		readonly rows: LedgerRows,
		private readonly scope: LedgerScope,
		private readonly clock: Clock,
		stored: Map<string, unknown>,
		readonly formerStatus?: StatusRow,
	) {
		const { keys } = rows;
		const entries = [...stored];
		const under = <T>(prefix: string): Array<[string, T]> =>
			entries.filter(([key]) => key.startsWith(prefix)) as Array<[string, T]>;
		const named = <T>(prefix: string): Array<[string, T]> =>
			under<T>(prefix).map(([key, row]) => [key.slice(prefix.length), row]);
		this.starts = (stored.get(keys.starts) ?? {}) as StartsRow;
		this.finished = new PagedMap(rows, keys.finished, PAGE_SIZES.finished, under(keys.finished));
		this.receipts = new Map(named(keys.receipt));
		for (const [id, row] of named<FolderRow>(keys.folder)) {
			if (id === this.folderId(row.path)) this.load(id, row, under(`${keys.seen}${id}/`));
		}
		for (const [key, row] of named<EmailRow>(keys.email)) this.emails.add({ ...row, key });
	}

	/** Makes the caller the ledger's only owner. */
	static async take(store: Store, scope: LedgerScope, clock: Clock): Promise<Ledger> {
		const rows = await LedgerRows.take(store, scope.ledgerId);
		const stored = await store.list(rows.keys.prefix);
		return new Ledger(rows, scope, clock, stored, await store.getOne(rows.keys.status));
	}

	folderId(path: string): string {
		return digest(path, this.scope.flag?.toLowerCase() ?? '').slice(0, 8);
	}

	addFolder(row: FolderRow): Folder {
		const folder = this.load(this.folderId(row.path), row, []);
		this.updateFolder(folder);
		return folder;
	}

	updateFolder({ id, row }: Pick<Folder, 'id' | 'row'>, changes: Partial<FolderRow> = {}): void {
		this.rows.set(this.rows.keys.folder + id, Object.assign(row, changes));
	}

	/** Forgets all UIDs of a folder. Its emails are found again by their fingerprints. */
	renumber(folder: Folder, changes: Partial<FolderRow>): void {
		const { id, row, seen } = folder;
		this.displaceAll(folder);
		if (seen instanceof UidList) seen.clear();
		const numbering = row.numbering + 1;
		this.updateFolder(folder, { numbering, cursor: 0, unseen: [], recent: undefined, ...changes });
		folder.seen = this.seenUids(id, row, []);
	}

	displaceAll({ id }: Folder): void {
		for (const email of this.emails) {
			if (email.origin?.folderId === id) email.origin = undefined;
			if (email.folderId === id) this.displace(email);
		}
	}

	/** For an email that is no longer under its UID. */
	displace(email: Email): void {
		if (email.displacedAt) return;
		this.seenIn(email)?.release(email.uid);
		if (this.returnToOrigin(email)) return;
		const isInExecution = email.state === 'running' || email.state === 'waiting';
		if (!email.key || !(email.fingerprint || isInExecution)) this.forget(email);
		else this.update(email, { displacedAt: this.clock.now() });
	}

	/** Goes on with the email where it was before a copy of it turned up, if that UID still holds. */
	returnToOrigin(email: Email): boolean {
		const { folderId = '', numbering, uid } = email.origin ?? {};
		email.origin = undefined;
		if (!uid || this.folders.get(folderId)?.row.numbering !== numbering) return false;
		this.update(email, { folderId, uid });
		return true;
	}

	update(email: Email, changes: Partial<EmailRow>): void {
		Object.assign(email, changes);
		if (!email.key || 'uid' in changes) this.seenIn(email)?.see(email.uid);
		email.key ??= randomBytes(9).toString('base64url');
		this.emails.add(email);
		this.rows.set(this.rows.keys.email + email.key, {
			toJSON: () => ({ ...email, key: undefined }),
		});
		this.onUpdate(email);
	}

	/** Nothing remains to be done for the email. */
	finish(email: Email, mark?: 'old'): void {
		if (!email.key) this.seenIn(email)?.see(email.uid, mark);
		this.remember(email);
		this.forget(email);
	}

	forget(email: Email): void {
		Object.assign(email, { state: 'finished', action: undefined, parked: undefined });
		this.emails.delete(email);
		if (email.key) this.rows.remove(this.rows.keys.email + email.key);
		this.onUpdate(email);
	}

	/** Begins the keys in `finished` of the folder's present UIDs. */
	finishedPrefix({ id, row }: Folder): string {
		return `${id}/${row.numbering}/`;
	}

	finishedKey(folder: Folder, uid: string): string {
		return this.finishedPrefix(folder) + folder.seen.nameOf(uid);
	}

	private remember({ folderId, uid, key, fingerprint, receivedAt, displacedAt }: Email): void {
		const folder = this.folders.get(folderId);
		if (!fingerprint || !folder) return;
		const received = Math.floor((receivedAt ?? this.clock.now()) / 1000);
		const name = displacedAt ? `${folderId}/-1/${key}` : this.finishedKey(folder, uid);
		this.finished.set(name, [fingerprint, received]);
		if (this.finished.size > MAX_FINISHED) this.dropOldestFinished();
	}

	/** What is dropped stays known as old by its time of receipt, which the next page bounds. */
	private dropOldestFinished(): void {
		const dropped = this.finished.oldest().map(([name]) => name);
		for (const name of dropped) this.finished.delete(name);
		if (this.scope.flag) return;
		const times = this.finished.oldest().map(([, [, received]]) => 1000 * received);
		const forgottenBefore = Math.min(...times, this.clock.now());
		for (const folder of this.folders.values()) {
			const isLater = forgottenBefore > (folder.row.forgottenBefore ?? 0);
			if (isLater && dropped.some((name) => name.startsWith(folder.id))) {
				this.updateFolder(folder, { forgottenBefore });
			}
		}
	}

	private seenIn({ folderId }: Email): SeenUids | undefined {
		return this.folders.get(folderId)?.seen;
	}

	private load(id: string, row: FolderRow, pages: Array<[string, unknown]>): Folder {
		const folder = { id, row, seen: this.seenUids(id, row, pages) };
		this.folders.set(id, folder);
		return folder;
	}

	private seenUids(id: string, row: FolderRow, pages: Array<[string, unknown]>): SeenUids {
		const { rows, scope } = this;
		const isImap = scope.protocol === 'imap';
		if (isImap && !scope.flag) return new UidCursor(row, () => this.updateFolder({ id, row }));
		return new UidList(
			new PagedMap<SeenMark>(rows, `${rows.keys.seen}${id}/`, PAGE_SIZES.seen, pages),
			isImap,
		);
	}
}
