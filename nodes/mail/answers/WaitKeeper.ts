import { sleep } from '../async';
import { toMailError } from '../errors';
import type { Database, OwnedRow } from '../store/Store';
import { FORMAT1_WAITS, type Format1Wait, migrateWait } from './format1';
import { MailboxWatcher, type WatcherHost } from './MailboxWatcher';
import { isolated, OpenWait } from './OpenWait';
import { EMAILS, OPEN_WAITS, REQUESTS, type Wait, WaitRows, WAITS_CHANGED } from './waits';

/** How often it is checked whether executions were stopped or deleted. */
const CHECK_EXECUTIONS_MS = 15_000;
/** Past its deadline, a wait fails once the mailbox has been out of reach for this long. */
const GIVE_UP_MS = 10 * 60_000;
/** n8n's recovery at start-up can mark a sleeping execution as crashed for a moment. */
const ENDED_FOR_MS = 10_000;
const DAY_MS = 24 * 60 * 60_000;
/** How long after its wait a request is remembered, for late emails and for retries. */
const REMEMBERED_MS = 30 * DAY_MS;

/** `stalled`: n8n lists it as running, but the process that ran it has died. */
export type ExecutionState = 'asleep' | 'running' | 'crashed' | 'stalled';

export interface KeeperHost extends WatcherHost {
	database: Database;
	/** How often to ask the database whether another process has begun a wait. */
	pollMs: number;
	/** Leaves out the executions that have ended or are gone. */
	executionStates(ids: string[]): Promise<Map<string, ExecutionState>>;
	wake(executionId: string): Promise<void>;
	/** Sets a crashed or stalled execution back to its last sleep. */
	revive(executionId: string): Promise<void>;
}

/**
 * Looks after the open waits of all workflows: has their mailboxes watched, wakes each execution
 * when it has something to do, and removes the rows of those that have ended. All that it knows is
 * in the database, so a new keeper goes on where another stopped.
 */
export class WaitKeeper {
	private readonly waits = new Map<string, OpenWait>();
	private readonly watchers = new Map<string, MailboxWatcher>();
	private isStale = true;
	private pollAt = 0;
	private checkAt = 0;
	private sweepAt = 0;

	constructor(
		private readonly host: KeeperHost,
		private readonly giveUpMs = GIVE_UP_MS,
		private readonly endedForMs = ENDED_FOR_MS,
	) {}

	/** For a wait that has begun in this process. */
	pollSoon(): void {
		this.pollAt = 0;
	}

	/** Call about twice a second, one call at a time. With nothing to do, it makes no query. */
	async step(): Promise<void> {
		const now = Date.now();
		if (now >= this.pollAt) {
			this.pollAt = now + this.host.pollMs;
			if (await this.host.database.removeShared(WAITS_CHANGED)) this.isStale = true;
		}
		const needsWatcher = [...this.watchers.values()].some(({ follower }) => follower.isOver);
		if (this.isStale || needsWatcher) await this.load();
		if (now >= this.sweepAt) await this.sweep(now);

		const checksAll = now >= this.checkAt;
		if (checksAll) this.checkAt = now + CHECK_EXECUTIONS_MS;
		// Chosen before the states are read: an execution that is just being woken still seems asleep.
		const due = new Set([...this.waits.values()].filter((open) => this.isDue(open)));
		const waits = checksAll ? [...this.waits.values()] : [...due];
		if (waits.length === 0) return;
		const states = await this.host.executionStates(waits.map(({ wait }) => wait.executionId));
		for (const open of waits) {
			const state = states.get(open.wait.executionId);
			await isolated(this.host.log, open.wait.id, () => this.tend(open, due.has(open), state));
		}
	}

	/** The next `step` begins anew. */
	stop(): void {
		this.isStale = true;
		this.waits.clear();
		this.assignWatchers();
	}

	private async tend(open: OpenWait, isDue: boolean, state?: ExecutionState): Promise<void> {
		const { wait, rows } = open;
		if (state === 'asleep' || state === 'running') {
			open.endedAt = undefined;
			if (isDue && state === 'asleep') await this.wake(open);
			else if (isDue && !(await rows.read())) this.isStale = true;
			return;
		}
		if (Date.now() - (open.endedAt ??= Date.now()) < this.endedForMs) return;
		// It died on waking. The node removes the row before it goes on, so no later step has run.
		const isLost = state === 'stalled' || (state === 'crashed' && wait.standsAlone);
		if (isLost && wait.lookedAt !== undefined && !wait.wasRevived) {
			if (await rows.replace(wait, { ...wait, wasRevived: true }))
				await this.host.revive(wait.executionId);
			open.endedAt = undefined;
		} else if (await rows.read()) await rows.close(Object.values(wait.tokens));
		this.isStale = true;
	}

	private async load(): Promise<void> {
		const { database, log } = this.host;
		for (const { owner, key, value } of await database.listAll<Format1Wait>(FORMAT1_WAITS)) {
			await isolated(log, key, () => migrateWait(database.storeOf(owner), value));
		}
		const rows = await database.listAll<Wait>(OPEN_WAITS);
		const listed = new Set(rows.map(({ key }) => key));
		for (const id of this.waits.keys()) if (!listed.has(OPEN_WAITS + id)) this.waits.delete(id);
		for (const row of rows) await isolated(log, row.key, () => this.loadWait(row));
		this.isStale = false;
		this.assignWatchers();
	}

	private async loadWait({ owner, value: wait }: OwnedRow<Wait>): Promise<void> {
		const known = this.waits.get(wait.id);
		if (JSON.stringify(known?.wait) === JSON.stringify(wait)) return;
		if (![wait.since, wait.deadline, wait.remindAt ?? 0].every(Number.isFinite)) {
			throw new RangeError('Its times are no numbers');
		}
		const rows = new WaitRows(this.host.database.storeOf(owner), wait.id);
		const open = known ?? new OpenWait(wait, rows, this.host.log);
		await open.refresh(wait);
		this.waits.set(wait.id, open);
	}

	private async sweep(now: number): Promise<void> {
		const { database } = this.host;
		this.sweepAt = now + DAY_MS;
		const waits = [...this.waits.values()];
		const inUse = new Set(waits.flatMap(({ wait }) => Object.values(wait.tokens)));
		for (const { owner, key, value } of await database.listAll<{ openUntil: number }>(REQUESTS)) {
			const token = key.slice(REQUESTS.length);
			if (inUse.has(token) || value?.openUntil > now - REMEMBERED_MS) continue;
			await database.storeOf(owner).write({ remove: [key, EMAILS + token] });
		}
	}

	private assignWatchers(): void {
		const byMailbox = new Map<string, OpenWait[]>();
		for (const open of this.waits.values()) {
			const { mailbox } = open.wait;
			if (!byMailbox.get(mailbox)?.push(open)) byMailbox.set(mailbox, [open]);
		}
		for (const [mailbox, { follower }] of this.watchers) {
			if (!byMailbox.has(mailbox)) follower.stop();
			// It is also over once its credential names another mailbox, and the next one looks there.
			if (follower.isOver) this.watchers.delete(mailbox);
		}
		for (const [mailbox, waits] of byMailbox) {
			if (this.watchers.has(mailbox)) this.watchers.get(mailbox)!.watch(waits);
			else this.watchers.set(mailbox, new MailboxWatcher(this.host, waits));
		}
	}

	private isDue(open: OpenWait): boolean {
		return !open.isWaking && (open.isReady || this.failureOf(open) !== undefined);
	}

	private failureOf({ wait, isReady, looked }: OpenWait): Wait['failure'] {
		const outage = this.watchers.get(wait.mailbox)?.outage;
		if (looked.at >= wait.deadline && wait.account && wait.account !== looked.account) {
			const message = 'The IMAP credential now names another mailbox';
			return { code: 'INVALID_SETTING', message, advice: 'Point it at the earlier one again.' };
		}
		if (isReady || !outage?.error) return undefined;
		if (Date.now() < Math.max(wait.deadline, outage.since) + this.giveUpMs) return undefined;
		const { code, message, advice } = outage.error;
		return { code, message, advice };
	}

	/**
	 * The row is checked after the execution was seen asleep. The node removes it before it goes on, so
	 * an execution that by now sleeps in a later Wait node is left alone.
	 */
	private async wake(open: OpenWait): Promise<void> {
		const wait = { ...open.wait, lookedAt: open.looked.at, failure: this.failureOf(open) };
		if (!(await open.rows.replace(open.wait, wait))) return void (this.isStale = true);
		await open.refresh(wait);
		if (!this.isDue(open)) return;
		open.isWaking = true;
		// Not awaited: under a concurrency limit, n8n holds the call until there is room.
		void this.host
			.wake(wait.executionId)
			.catch(async (error: unknown) => {
				const { message } = toMailError(error);
				this.host.log('warn', `Execution ${wait.executionId} did not wake: ${message}`);
				await sleep(CHECK_EXECUTIONS_MS);
			})
			.finally(() => (open.isWaking = false));
	}
}
