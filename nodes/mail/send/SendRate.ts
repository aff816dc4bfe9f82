import { once } from 'node:events';

import { KeyedMutex, sleep } from '../async';
import type { Store } from '../store/Store';

/** A pause for a minute's limit lasts this many minutes, as the server's minute is not ours. */
const MINUTE_AND_MARGIN = 1.08;
/** A rate may have been learnt while another program used the account too, so it is tested anew. */
const LEARNT_FOR_MINUTES = 15;
/** The process that sent last waits this much longer, so that other workers get their turn. */
const HANDICAP = 1.02;
const MAX_COUNTED = 10_000;

/** What all executions in the process know about one account. */
class AccountHistory {
	lastStart = 0;
	pausedUntil = 0;
	learnt = { perMinute: 0, until: 0 };
	/** The times of the last accepted email, and of those in the minute before it. */
	readonly accepted: number[] = [];
	/**
	 * The Message-IDs with each unclear 5xx since an email was last accepted. They outlive a run, as
	 * many workflows send one email in each.
	 */
	readonly refused = new Map<string, Set<string>>();
	/** Lines up the emails that wait for the rate. */
	readonly queue = new KeyedMutex();
}

const histories = new Map<string, AccountHistory>();

export interface SendRateOptions {
	/** A digest of the server and the user. Without it the rate is shared with nobody. */
	account?: string;
	/** 0 is no limit. */
	perMinute?: number;
	/** Where the processes of one n8n agree on their turns. Asked only if there is a limit. */
	store?: () => Store;
	minuteMs?: number;
}

/** Spaces an account's emails evenly, at the rate that was set or that the server has enforced. */
export class SendRate {
	readonly history: AccountHistory;
	private readonly minuteMs: number;

	constructor(private readonly options: SendRateOptions = {}) {
		const { account = '', minuteMs = 60_000 } = options;
		this.minuteMs = minuteMs;
		this.history = histories.get(account) ?? new AccountHistory();
		if (account) histories.set(account, this.history);
	}

	/** Whether emails are so far apart that a connection should not be held in between. */
	get isSlow(): boolean {
		return this.intervalMs >= this.minuteMs / 60 || this.isPaused;
	}

	/** Resolves when the next email may start, or when `signal` aborts. */
	async turn(signal: AbortSignal): Promise<void> {
		if (signal.aborted || (this.intervalMs === 0 && !this.isPaused)) return;
		const done = new AbortController();
		await Promise.race([
			this.history.queue.run(async () => await this.waitAtFront(signal)),
			once(signal, 'abort', { signal: done.signal }),
		]).finally(() => done.abort());
	}

	noteAccepted(): void {
		const { accepted, learnt } = this.history;
		const now = Date.now();
		accepted.push(now);
		while (accepted[0] < now - this.minuteMs || accepted.length > MAX_COUNTED) accepted.shift();
		// This email was under way on another connection when the limit was reached.
		if (this.isPaused && now < learnt.until) learnt.perMinute++;
	}

	/**
	 * Stops all of the account's sending for over a minute, and returns how long that is. With
	 * `learns`, it goes on at the number of emails that the server took in the last minute.
	 */
	pauseForMinute(learns: boolean): number {
		const { history, minuteMs, learntPerMinute } = this;
		const now = Date.now();
		if (this.isPaused) return history.pausedUntil - now;
		history.pausedUntil = now + minuteMs * MINUTE_AND_MARGIN;
		if (learns) {
			const isRecent = (history.accepted.at(-1) ?? 0) > now - 2 * minuteMs;
			const counted = isRecent ? history.accepted.length : 0;
			const lower = Math.max(1, Math.min(counted || Infinity, learntPerMinute - 1));
			const perMinute = learntPerMinute > 0 ? lower : counted;
			history.learnt = { perMinute, until: now + LEARNT_FOR_MINUTES * minuteMs };
		}
		return history.pausedUntil - now;
	}

	private get isPaused(): boolean {
		return Date.now() < this.history.pausedUntil;
	}

	private get learntPerMinute(): number {
		const { perMinute, until } = this.history.learnt;
		return Date.now() < until ? perMinute : 0;
	}

	private get intervalMs(): number {
		const rates = [this.options.perMinute ?? 0, this.learntPerMinute / MINUTE_AND_MARGIN];
		return this.minuteMs / Math.min(...rates.filter((rate) => rate > 0));
	}

	private async waitAtFront(signal: AbortSignal): Promise<void> {
		const { history } = this;
		while (!signal.aborted) {
			const dueAt = Math.max(history.pausedUntil, history.lastStart + this.intervalMs * HANDICAP);
			const waitMs = dueAt > Date.now() ? dueAt - Date.now() : await this.takeSharedTurn();
			if (waitMs <= 0) return void (history.lastStart = Date.now());
			await sleep(waitMs, signal);
		}
	}

	/** Returns 0 if the turn is ours, and else how long it is until the next. */
	private async takeSharedTurn(): Promise<number> {
		const { intervalMs, options } = this;
		let waitMs = 0;
		if (intervalMs === 0) return waitMs;
		try {
			await options.store?.().updateShared<number>(`rate/${options.account}`, (lastStart = 0) => {
				const now = Date.now();
				// A start far in the future was noted by a machine whose clock is wrong.
				waitMs = lastStart > now + this.minuteMs ? 0 : lastStart + intervalMs - now;
				return waitMs > 0 ? lastStart : now;
			});
		} catch {
			// As in a workflow that is not saved. The rate then holds for this process alone.
		}
		return waitMs;
	}
}
