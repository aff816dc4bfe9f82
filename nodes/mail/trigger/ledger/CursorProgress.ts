import { KeyedMutex } from '../../async';
import type { MailboxPlace, SearchQuery } from '../../mailbox/mailbox';
import type { RowStore } from '../../store/rowStore';
import { MailRows, type MailState } from './MailRows';
import { type FolderProgress, openAmong, type OpenMails } from './progress';
import { epochRow } from './rowNames';
import { StoredNumber } from './rowNumbers';

/** The ceiling moves in strides, so that most rows need no second write. */
const CEILING_STRIDE = 100;

/**
 * For ascending UIDs. All mail up to the cursor is finished. Only mail above it can have a row, and
 * none above the ceiling has, so mail that succeeds in order costs one write for each batch.
 */
export class CursorProgress implements FolderProgress {
	/** In ascending order. */
	private readonly open = new Set<string>();
	private readonly withRow = new Set<string>();
	private highestListed: number;
	private readonly writes = new KeyedMutex();

	private constructor(
		private readonly rows: MailRows,
		private readonly cursor: StoredNumber,
		private readonly ceiling: StoredNumber,
	) {
		this.highestListed = cursor.value ?? 0;
	}

	static async load(store: RowStore, place: MailboxPlace): Promise<CursorProgress> {
		return new CursorProgress(
			new MailRows(store, place),
			await StoredNumber.read(store, epochRow(place, 'cursor')),
			await StoredNumber.read(store, epochRow(place, 'ceiling')),
		);
	}

	get query(): SearchQuery {
		return { afterUid: this.highestListed };
	}

	async admit(listed: string[]): Promise<OpenMails> {
		const unseen = listed.filter((uid) => Number(uid) > this.highestListed);
		const ceiling = this.ceiling.value ?? 0;
		const states = await this.rows.read(unseen.filter((uid) => Number(uid) <= ceiling));
		const open = openAmong(unseen, states);
		for (const uid of states.keys()) this.withRow.add(uid);
		for (const uid of open.keys()) this.open.add(uid);
		this.highestListed = Number(unseen.at(-1) ?? this.highestListed);
		return open;
	}

	async record(uids: string[], state: MailState): Promise<void> {
		if (uids.length === 0) return;
		// Executions end side by side, and the cursor takes one writer at a time.
		await this.writes.run(() =>
			state === 'finished' ? this.finish(uids) : this.writeRows(uids, state),
		);
	}

	async recordGone(uids: string[]): Promise<void> {
		await this.record(uids, 'finished');
	}

	async recordActionDone(uids: string[]): Promise<void> {
		await this.record(uids, 'finished');
	}

	async tidy(): Promise<void> {
		const passed = [...this.withRow].filter((uid) => Number(uid) <= (this.cursor.value ?? 0));
		await this.rows.clear(passed);
		for (const uid of passed) this.withRow.delete(uid);
	}

	/** Removes the cursor of a UIDVALIDITY that is over. */
	async discard(): Promise<void> {
		await this.cursor.clear();
		await this.ceiling.clear();
	}

	private async finish(uids: string[]): Promise<void> {
		const cursor = this.cursorWithout(new Set(uids));
		await this.writeRows(
			uids.filter((uid) => Number(uid) > cursor),
			'finished',
		);
		const advances = cursor > (this.cursor.value ?? 0);
		if (advances) await this.cursor.write(cursor);
		for (const uid of uids) this.open.delete(uid);
		if (advances) await this.tidy();
	}

	private cursorWithout(finished: Set<string>): number {
		for (const uid of this.open) if (!finished.has(uid)) return Number(uid) - 1;
		return this.highestListed;
	}

	private async writeRows(uids: string[], state: MailState): Promise<void> {
		const highest = uids.reduce((max, uid) => Math.max(max, Number(uid)), 0);
		if (highest > (this.ceiling.value ?? 0)) await this.ceiling.write(highest + CEILING_STRIDE);
		for (const uid of uids) this.withRow.add(uid);
		await this.rows.write(uids, state);
	}
}
