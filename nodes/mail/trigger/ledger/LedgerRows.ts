import { randomUUID } from 'node:crypto';

import { type Clock, KeyedMutex } from '../../async';
import { MailError } from '../../errors';
import type { Store } from '../../store/Store';
import type { RowKeys } from './format';

/** The end of an execution waits this long to share a write with the start of the next. */
const SAVE_DELAY_MS = 200;

/**
 * Collects changed rows, and writes them in one transaction. Only the trigger that took the ledger
 * last can write, so that two processes never both work from it.
 */
export class LedgerRows {
	/** The row that names this process as the owner. */
	readonly owner: Record<string, string>;
	/** Set by the first write that finds another owner. */
	isTakenOver = false;
	private changed = new Map<string, unknown>();
	private obsolete: string[] = [];
	private readonly mutex = new KeyedMutex();

	constructor(
		readonly store: Store,
		readonly keys: RowKeys,
		readonly clock: Clock,
	) {
		this.owner = { [keys.owner]: randomUUID() };
	}

	/** The value is read when it is saved, so later changes to the object are saved with it. */
	set(key: string, value: unknown): void {
		if (this.changed.size === 0) void this.saveSoon(this.changed);
		this.changed.set(key, value);
	}

	remove(key: string): void {
		this.set(key, undefined);
	}

	removeFormat1(prefix: string): void {
		this.obsolete.push(prefix);
	}

	/** Resolves when all changes made before the call are durable. A failed save can be repeated. */
	async save(): Promise<void> {
		await this.mutex.run(() => this.write());
	}

	private async saveSoon(changes: unknown): Promise<void> {
		await this.clock.sleep(SAVE_DELAY_MS);
		// What fails to be written is kept for the next save, whose caller tells of it.
		if (changes === this.changed) await this.save().catch(() => {});
	}

	private async write(): Promise<void> {
		const { changed, obsolete } = this;
		if (!this.isTakenOver && changed.size + obsolete.length > 0) {
			[this.changed, this.obsolete] = [new Map(), []];
			const entries = [...changed];
			// Copied at once, so that the transaction holds the state of one moment.
			const json = JSON.stringify(entries.filter(([, value]) => value));
			const remove = entries.filter(([, value]) => !value).map(([key]) => key);
			const changes = { set: JSON.parse(json) as typeof entries, remove, removeFormat1: obsolete };
			try {
				this.isTakenOver = !(await this.store.write(changes, this.owner));
			} catch (error) {
				this.changed = new Map([...changed, ...this.changed]);
				this.obsolete.push(...obsolete);
				throw error;
			}
		}
		if (this.isTakenOver) {
			throw new MailError('CANCELLED', 'Another n8n process has taken over this trigger', {
				advice: 'Nothing is lost: that process goes on where this one stopped.',
			});
		}
	}
}
