import { setTimeout } from 'node:timers/promises';

import type { RowStore } from '../../store/rowStore';
import { KeyIndex, PAGE_IDS } from './KeyIndex';
import { PERIOD_MS, periodAt, rowId, rowName } from './rowNames';
import { takeRow } from './takeRow';

/** A row's state is the number of its values, which only grows. Reading it writes nothing. */
const VALUES = ['taken', 'sent', 'inPart'];
const [FREE, TAKEN, SENT, IN_PART] = [0, 1, 2, 3];

const POLL_MS = 100;
const SWEEP_AT_LEAST = 100;

export interface Deliveries {
	accepted: string[];
	/** These may have the mail. */
	uncertain: string[];
}

export interface KeyState extends Deliveries {
	key: string;
	/** Where the key's first attempt is stored, and with it all later ones. */
	period: number;
	/** The next free one. */
	attempt: number;
}

export interface KeyLedgerOptions {
	now?: () => number;
	/** How long to wait for another execution that is sending under the same key. */
	patienceMs?: number;
}

/**
 * Remembers idempotency keys for 30 to 60 days. Each attempt under a key has a row of its own,
 * which only the execution that inserted it changes, so no two keys can overwrite each other.
 */
export class KeyLedger {
	private readonly index: KeyIndex;
	private readonly now: () => number;
	private readonly patienceMs: number;
	private readonly places: Map<string, number>;

	/** `expected` are this run's keys in order, so that one index page can serve many. */
	constructor(
		private readonly store: RowStore,
		private readonly expected: string[],
		{ now = Date.now, patienceMs = 5000 }: KeyLedgerOptions = {},
	) {
		this.index = new KeyIndex(store);
		this.now = now;
		this.patienceMs = patienceMs;
		this.places = new Map(expected.map((key, place) => [key, place]));
	}

	async lookUp(key: string, recipients: string[]): Promise<KeyState> {
		const current = periodAt(this.now());
		const period = (await this.stateOf(current - 1, key, 0)) === FREE ? current : current - 1;
		const giveUpAt = Date.now() + this.patienceMs;
		let attempt = 0;
		let state = await this.stateOf(period, key, attempt);
		while (state === IN_PART || (state === TAKEN && Date.now() < giveUpAt)) {
			if (state === IN_PART) attempt++;
			else await setTimeout(POLL_MS);
			state = await this.stateOf(period, key, attempt);
		}
		// Freed while we waited, so the next attempt belongs in the current period.
		if (state === FREE && attempt === 0) return { key, period: current, attempt, ...nobody() };

		const found: KeyState = { key, period, attempt, ...nobody() };
		for (const recipient of recipients) {
			const own = attempt > 0 && state !== SENT ? await this.stateOf(period, key, recipient) : FREE;
			if ((own || state) === SENT) found.accepted.push(recipient);
			if ((own || state) === TAKEN) found.uncertain.push(recipient);
		}
		return found;
	}

	/** Call just before the mail's bytes go. False if another execution came first. */
	async claim({ key, period, attempt }: KeyState): Promise<boolean> {
		const id = rowId(key, attempt);
		await this.index.list(period, [id], () => {
			const place = this.places.get(key) ?? 0;
			const ahead = Math.min(this.index.size + 1, PAGE_IDS);
			const keys = attempt === 0 ? this.expected.slice(place, place + ahead) : [];
			return keys.map((next) => rowId(next, 0));
		});
		if (!(await takeRow(this.store, rowName(period, id)))) return false;
		if (attempt > 0) return true;
		// As a period ends, a rival may start the key in the other one. Each writes before it looks.
		const other = periodAt(this.now() + PERIOD_MS / 2) > period ? period + 1 : period - 1;
		if ((await this.stateOf(other, key, 0)) === FREE) return true;
		await this.store.clear(rowName(period, id));
		return false;
	}

	/** Ends a claim. `isWhole`: every recipient now has the mail. With no deliveries the key is freed. */
	async settle(
		claim: KeyState,
		{ accepted, uncertain }: Deliveries,
		isWhole: boolean,
	): Promise<void> {
		const { key, period, attempt } = claim;
		const row = (part: number | string): string => rowName(period, rowId(key, part));
		const reached = [...accepted, ...uncertain];
		if (reached.length === 0) return await this.store.clear(row(attempt));
		if (!isWhole) {
			await this.index.list(
				period,
				reached.map((recipient) => rowId(key, recipient)),
			);
			for (const recipient of accepted) await this.store.add(row(recipient), VALUES.slice(0, SENT));
			for (const recipient of uncertain)
				await this.store.add(row(recipient), VALUES.slice(0, TAKEN));
		}
		await this.store.add(row(attempt), VALUES.slice(0, isWhole ? SENT : IN_PART));
	}

	/** Removes expired keys faster than this run added new ones, and never all in one long pause. */
	async sweep(): Promise<void> {
		if (this.index.size === 0) return;
		await this.index.sweep(periodAt(this.now()), SWEEP_AT_LEAST + 2 * this.index.size);
	}

	private async stateOf(period: number, key: string, part: number | string): Promise<number> {
		return await this.store.count(rowName(period, rowId(key, part)));
	}
}

function nobody(): Deliveries {
	return { accepted: [], uncertain: [] };
}
