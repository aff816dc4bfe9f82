import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

import { sleep } from '../../async';
import type { Retries } from '../../backOff';
import { BatchedWriter } from '../../store/BatchedWriter';
import type { Store } from '../../store/Store';
import { format1Deliveries, migrateKeys } from './format1';
import {
	addressDigest,
	type Deliveries,
	type KeyRow,
	KEYS,
	periodAt,
	periodOf,
	rowName,
	SWEPT,
} from './keyRows';

/** How long to wait for another execution that is sending under the same key. */
const PATIENCE_MS = 5000;
const POLL_MS = 100;
/** With a query for each key, 5,000 emails with keys take 24% longer. */
const READ_AHEAD = 250;
const SWEEP_AT_LEAST = 100;

export interface KeyState extends Deliveries {
	key: string;
	/** The 30 days in which the key was first used, or is about to be. */
	period: number;
	/** The key is used up, but some of these recipients were not among those of its email. */
	wasForOthers: boolean;
	/** The row as it was found. A claim succeeds only while it is unchanged. */
	row?: KeyRow;
	/** Names this attempt in the row. */
	claim: string;
}

/**
 * Remembers idempotency keys for 30 to 60 days. An email is claimed before its bytes go and settled
 * after the server's reply, so a crash in between leaves it uncertain, and never sends it twice.
 */
export class KeyLedger {
	private readonly writer: BatchedWriter<KeyRow>;
	private readonly unread: Set<string>;
	private readonly readAhead = new Map<string, Promise<Map<string, KeyRow>>>();
	private opening?: Promise<number>;
	private claims = 0;

	/** `expected` are this run's keys in order, so that one query can look up many. */
	constructor(
		private readonly store: Store,
		expected: string[],
		private readonly options: { now?: () => number; patienceMs?: number; retries?: Retries } = {},
	) {
		this.writer = new BatchedWriter(store, options.retries);
		this.unread = new Set(expected);
	}

	async lookUp(key: string, recipients: string[]): Promise<KeyState> {
		const giveUpAt = Date.now() + (this.options.patienceMs ?? PATIENCE_MS);
		let found = await this.read(key);
		while (found.row?.claim && Date.now() < giveUpAt) {
			await sleep(POLL_MS);
			found = await this.read(key);
		}
		const { period, row = {} } = found;
		const to: Deliveries = { accepted: [], uncertain: [] };
		let wasForOthers = false;
		const old =
			row.hasFormat1Parts && (await format1Deliveries(this.store, period, key, recipients));
		const lists = (list: keyof Deliveries, address: string): boolean | undefined =>
			row[list]?.includes(addressDigest(address)) || old?.[list].includes(address);
		for (const address of recipients) {
			if (lists('accepted', address)) to.accepted.push(address);
			else if (row.isSent) {
				to.accepted.push(address);
				wasForOthers ||= row.accepted !== undefined && !old;
			} else if (row.claim || lists('uncertain', address)) to.uncertain.push(address);
		}
		return { ...found, ...to, key, claim: randomUUID(), wasForOthers };
	}

	async find(key: string): Promise<KeyRow | undefined> {
		return (await this.read(key)).row;
	}

	/** Notes an email that went without a claim. It is written a moment later. */
	record(key: string, row: KeyRow): void {
		const name = rowName(periodAt(this.options.now?.()), key);
		this.claims++;
		this.writer.later({ keys: [name], apply: (rows) => rows.set(name, row) });
	}

	/** Call just before the email's bytes go. False if another execution came first. */
	async claim(state: KeyState): Promise<boolean> {
		const { key, period, row, claim } = state;
		const name = rowName(period, key);
		// As a period ends, another execution can start the same key in the one before or after.
		const rivals = row ? [] : [rowName(period - 1, key), rowName(period + 1, key)];
		let isWon = false;
		const apply = (rows: Map<string, KeyRow>): void => {
			const isFree = isDeepStrictEqual(rows.get(name), row) && !rivals.some((one) => rows.has(one));
			if (isFree) rows.set(name, { ...row, claim });
			isWon = rows.get(name)?.claim === claim;
		};
		try {
			await this.writer.now({ keys: [name, ...rivals], apply });
		} catch (error) {
			// The claim may have been written. Nothing was sent, so it must not stay.
			this.settle(state, {}, false);
			throw error;
		}
		if (isWon) this.claims++;
		else {
			// Another execution is using the same keys, and each stale row would cost a lost claim.
			this.unread.clear();
			this.readAhead.clear();
		}
		return isWon;
	}

	/**
	 * Ends a claim, with the next claim's write at the latest. `isWhole` says that every recipient
	 * now has the email. A key whose email reached nobody is free again.
	 */
	settle({ key, period, claim }: KeyState, to: Partial<Deliveries>, isWhole: boolean): void {
		const name = rowName(period, key);
		const apply = (rows: Map<string, KeyRow>): void => {
			const { claim: holder, ...row } = rows.get(name) ?? {};
			if (holder !== claim) return;
			for (const list of ['accepted', 'uncertain'] as const) {
				if (to[list]?.length) row[list] = [...(row[list] ?? []), ...to[list].map(addressDigest)];
			}
			if (isWhole && to.accepted?.length) row.isSent = true;
			if (Object.keys(row).length > 0) rows.set(name, row);
			else rows.delete(name);
		};
		this.writer.later({ keys: [name], apply });
	}

	/** Writes what is still unwritten, and removes expired keys faster than this run added new ones. */
	async close(): Promise<void> {
		await this.writer.flush();
		const current = periodAt(this.options.now?.());
		if (this.claims === 0 || (await this.open()) >= current) return;
		const oldest = await this.store.list(KEYS, SWEEP_AT_LEAST + 2 * this.claims);
		const remove = [...oldest.keys()].filter((name) => periodOf(name) < current - 1);
		await this.store.write({ remove, set: remove.length < oldest.size ? [[SWEPT, current]] : [] });
	}

	/** Returns the last period that was swept. Where there is none, this node is new to format 2. */
	private async open(): Promise<number> {
		return await (this.opening ??= this.store.getOne<number>(SWEPT).then(async (swept) => {
			const current = periodAt(this.options.now?.());
			if (swept === undefined) await migrateKeys(this.store, current);
			return swept ?? current;
		}));
	}

	private async read(key: string): Promise<Pick<KeyState, 'period' | 'row'>> {
		await this.open();
		const current = periodAt(this.options.now?.());
		const periods = [current - 1, current, current + 1];
		const namesOf = (one: string): string[] => periods.map((period) => rowName(period, one));
		const names = namesOf(key);
		if (this.unread.has(key)) {
			const keys = [key];
			for (const next of this.unread) if (keys.push(next) > READ_AHEAD) break;
			const reading = this.store.get<KeyRow>(keys.flatMap(namesOf));
			for (const next of keys) if (this.unread.delete(next)) this.readAhead.set(next, reading);
		}
		let reading = this.readAhead.get(key);
		this.readAhead.delete(key);
		reading ??= this.writer
			.flush(({ keys }) => keys.some((name) => names.includes(name)))
			.then(async () => await this.store.get<KeyRow>(names));
		const rows = await reading;
		const name = names.find((one) => rows.has(one));
		return name ? { period: periodOf(name), row: rows.get(name) } : { period: current };
	}
}
