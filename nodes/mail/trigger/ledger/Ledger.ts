import { randomBytes } from 'node:crypto';

import { digest } from '../../digest';
import { withheldPause } from '../../mailbox/FolderCursor';
import type { MailEntry, RawMail } from '../../mailbox/mailbox';
import { type MailboxAccount, userOf } from '../../net/account';
import type { TriggerPorts } from '../ports';
import {
	DIGEST_LENGTH,
	type EmailRow,
	type FinishedEmail,
	type FolderRow,
	rowKeys,
	type StartsRow,
	STATUS_PREFIX,
	type StatusRow,
} from './format';
import { LedgerRows } from './LedgerRows';
import { migrateEmailRow, migrateFolderRow } from './migrateFormat2';
import { PagedMap, type StoredPages } from './PagedMap';
import { type SeenUids, UidCursor, UidList } from './seenUids';

const MAX_FINISHED = 20_000;
/** Entries in a row, so that a full one has under 2 KB. */
const PAGE_SIZES = { finished: 32, seen: 64 };

export interface Folder {
	readonly id: string;
	readonly row: FolderRow;
	seen: SeenUids;
	/** The UIDs of the last listing that are not screened yet. */
	queued: string[];
}

/** What is known of an email only in memory. Any change to its row voids it. */
interface Progress {
	/** Set while the email waits for its download. */
	entry?: MailEntry;
	/** Set while it waits for an execution. */
	download?: { mail: RawMail; at: number };
	/** Its action has failed, and is due again at the first check after `until`. */
	deferral?: { until: number; refusals: number };
}

const NO_PROGRESS: Progress = { entry: undefined, download: undefined, deferral: undefined };

/** An email's row in memory. It is stored, and has a key, from its first `update` on. */
export interface Email extends EmailRow, Progress {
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
	isMissing: undefined,
};

export function isInErrorFolder({ parked }: EmailRow): boolean {
	return parked !== undefined && !parked.isFiled;
}

export function hasFailed({ key, state }: Email): boolean {
	return key !== undefined && ['pending', 'retrying', 'givenUp'].includes(state);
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
	onUpdate: (email: Email) => void = () => {};

	private constructor(
		readonly rows: LedgerRows,
		readonly protocol: MailboxAccount['protocol'],
		/** For Flag Added. Each flag has its own folder rows. */
		private readonly flag: string | undefined,
		stored: Map<string, unknown>,
		/** The status row, as it was last written. */
		public status?: StatusRow,
	) {
		const { keys } = rows;
		const under = <T>(prefix: string): Array<[name: string, row: T]> =>
			[...stored]
				.filter(([key]) => key.startsWith(prefix))
				.map(([key, row]) => [key.slice(prefix.length), row as T]);
		this.starts = (stored.get(keys.starts) ?? {}) as StartsRow;
		this.finished = new PagedMap(rows, keys.finished, PAGE_SIZES.finished, under(keys.finished));
		for (const [id, row] of under<FolderRow>(keys.folder)) {
			if (id === this.folderId(row.path))
				this.load(id, migrateFolderRow(row), under(`${keys.seen}${id}/`));
		}
		for (const [key, row] of under<EmailRow>(keys.email))
			this.emails.add({ ...migrateEmailRow(row), key });
		const batchIds = new Set([...this.emails].map(({ batch }) => batch?.id));
		for (const [id] of under(keys.receipt)) if (!batchIds.has(id)) rows.remove(keys.receipt + id);
	}

	/** Makes the caller the ledger's only owner. */
	static async take(
		{ store, clock }: TriggerPorts,
		account: MailboxAccount,
		flag?: string,
	): Promise<Ledger> {
		// The host is left out, so that correcting its name keeps the ledger.
		const ledgerId = digest([account.protocol, userOf(account)], DIGEST_LENGTH);
		const rows = new LedgerRows(store, rowKeys(ledgerId), clock);
		await store.write({ set: Object.entries(rows.owner) });
		const stored = await store.list(rows.keys.prefix);
		const statuses = await store.list<StatusRow>(STATUS_PREFIX);
		// The node has left its other accounts, whose status would say "disconnected" for ever.
		for (const key of statuses.keys()) if (key !== rows.keys.status) rows.remove(key);
		return new Ledger(rows, account.protocol, flag, stored, statuses.get(rows.keys.status));
	}

	/** Once `finished` is full: the arrival time before which its fingerprints are evicted. Else 0. */
	get evictedBefore(): number {
		if (this.finished.size <= MAX_FINISHED - PAGE_SIZES.finished) return 0;
		return Math.min(...this.finished.oldest().map(([, [, received]]) => 1000 * received));
	}

	/** Whether no email is on its way to the workflow, or waits for its action. */
	get isAtRest(): boolean {
		return [...this.emails].every(({ state }) => state === 'givenUp');
	}

	where(matches: (email: Email) => unknown): Email[] {
		return [...this.emails].filter(matches);
	}

	/** The emails that have, as far as the ledger knows, a UID in this folder. */
	inFolder({ id }: Folder): Email[] {
		return this.where(({ folderId, displacedAt }) => folderId === id && !displacedAt);
	}

	pathOf({ folderId }: Email): string {
		return this.folders.get(folderId)?.row.path ?? '';
	}

	folderId(path: string): string {
		return digest([path, this.flag?.toLowerCase() ?? ''], 8);
	}

	addFolder(row: FolderRow): Folder {
		const folder = this.load(this.folderId(row.path), row);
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
		if (seen instanceof UidList) for (const name of seen.marks.keys()) seen.marks.delete(name);
		const numbering = row.numbering + 1;
		this.updateFolder(folder, { numbering, cursor: 0, unseen: [], recent: undefined, ...changes });
		Object.assign(folder, { seen: this.seenUids(id, row), queued: [] });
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
		else this.update(email, { displacedAt: this.rows.clock.now() });
	}

	/** The unfinished email `known` has turned up as `found`, and goes on under that UID. */
	resume(known: Email, found: Email): void {
		if (!known.key) this.update(known, {});
		const { folderId, uid, displacedAt, state, parked, isMissing } = known;
		const isMovedBack = state === 'givenUp' && Boolean(parked ?? isMissing);
		const numbering = this.folders.get(folderId)?.row.numbering ?? 0;
		this.update(known, {
			origin: known.origin ?? (displacedAt ? undefined : { folderId, numbering, uid }),
			folderId: found.folderId,
			uid: found.uid,
			displacedAt: undefined,
			parked: undefined,
			...(isMovedBack && FRESH_START),
		});
		this.forget(found);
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
		Object.assign(email, changes, NO_PROGRESS);
		if (!email.key || 'uid' in changes) this.seenIn(email)?.see(email.uid);
		email.key ??= randomBytes(9).toString('base64url');
		this.emails.add(email);
		this.rows.set(this.rows.keys.email + email.key, {
			toJSON: () => ({ ...email, ...NO_PROGRESS, key: undefined }),
		});
		this.onUpdate(email);
	}

	/** Puts off an email that did not reach the workflow. It uses up no attempt. */
	postpone(email: Email, reason: string, longestMs: number): void {
		const postponements = (email.postponements ?? 0) + 1;
		const dueAt = this.rows.clock.now() + withheldPause(postponements, longestMs);
		this.update(email, { state: 'pending', batch: undefined, postponements, dueAt, reason });
	}

	/** Nothing remains to be done for the email. */
	finish(email: Email, mark?: 'old'): void {
		if (!email.key) this.seenIn(email)?.see(email.uid, mark);
		this.remember(email);
		this.forget(email);
	}

	forget(email: Email): void {
		Object.assign(email, { state: 'finished', action: undefined, parked: undefined }, NO_PROGRESS);
		this.emails.delete(email);
		if (email.key) this.rows.remove(this.rows.keys.email + email.key);
	}

	/** Begins the keys in `finished` of the folder's present UIDs. */
	finishedPrefix({ id, row }: Folder): string {
		return `${id}/${row.numbering}/`;
	}

	private remember({ folderId, uid, key, fingerprint, receivedAt, displacedAt }: Email): void {
		const folder = this.folders.get(folderId);
		if (!fingerprint || !folder) return;
		const received = Math.floor((receivedAt ?? this.rows.clock.now()) / 1000);
		const name = this.finishedPrefix(folder) + folder.seen.nameOf(uid);
		this.finished.set(displacedAt ? `${folderId}/-1/${key}` : name, [fingerprint, received]);
		if (this.finished.size <= MAX_FINISHED) return;
		for (const [oldest] of this.finished.oldest()) this.finished.delete(oldest);
	}

	private seenIn({ folderId }: Email): SeenUids | undefined {
		return this.folders.get(folderId)?.seen;
	}

	private load(id: string, row: FolderRow, pages?: StoredPages): Folder {
		const folder = { id, row, seen: this.seenUids(id, row, pages), queued: [] };
		this.folders.set(id, folder);
		return folder;
	}

	private seenUids(id: string, row: FolderRow, pages?: StoredPages): SeenUids {
		const { rows, protocol, flag } = this;
		const isImap = protocol === 'imap';
		if (isImap && !flag) return new UidCursor(row, () => this.updateFolder({ id, row }));
		const prefix = `${rows.keys.seen}${id}/`;
		return new UidList(new PagedMap(rows, prefix, PAGE_SIZES.seen, pages), isImap);
	}
}
