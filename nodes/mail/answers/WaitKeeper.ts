import { sleep } from '../async';
import { toMailError } from '../errors';
import type { Database } from '../store/Store';
import { MailboxWatcher, type WatcherHost } from './MailboxWatcher';
import { OpenWait } from './OpenWait';
import { OPEN_WAITS, type Wait, WaitRows, WAITS_CHANGED } from './waits';

/** How often it is checked whether executions were stopped or deleted. */
const CHECK_EXECUTIONS_MS = 15_000;
/** Past its deadline, a wait fails once the mailbox has been out of reach for this long. */
const GIVE_UP_MS = 10 * 60_000;
/** n8n's recovery at start-up can mark a sleeping execution as crashed for a moment. */
const ENDED_FOR_MS = 10_000;

export interface KeeperHost extends WatcherHost {
	database: Database;
	/** How often to ask the database whether another process has begun a wait. */
	pollMs: number;
	/** Leaves out the executions that have ended or are gone. */
	executionStates(ids: string[]): Promise<Map<string, 'asleep' | 'running'>>;
	wake(executionId: string): Promise<void>;
}

/**
 * Looks after the open waits of all workflows: has their mailboxes watched, wakes each execution
 * when it has something to do, and removes the rows of those that have ended. All that it knows is
 * in the database, so a new keeper goes on where another stopped.
 */
export class WaitKeeper {
	private readonly waits = new Map<string, OpenWait>();
	private readonly watchers = new Map<string, MailboxWatcher>();
	private readonly waking = new Set<string>();
	private isStale = true;
	private pollAt = 0;
	private checkAt = 0;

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
		if (this.isStale) await this.load();

		const checksAll = now >= this.checkAt;
		if (checksAll) this.checkAt = now + CHECK_EXECUTIONS_MS;
		// Chosen before the states are read: an execution that is just being woken still seems asleep.
		const due = new Set([...this.waits.values()].filter((open) => this.isDue(open)));
		const waits = checksAll ? [...this.waits.values()] : [...due];
		if (waits.length === 0) return;
		const states = await this.host.executionStates(waits.map(({ wait }) => wait.executionId));
		const before = this.waits.size;
		for (const open of waits) {
			const state = states.get(open.wait.executionId);
			open.endedAt = state ? undefined : (open.endedAt ?? now);
			if (open.endedAt !== undefined && now - open.endedAt >= this.endedForMs) {
				await open.rows.remove();
				this.waits.delete(open.wait.id);
			} else if (due.has(open)) {
				if (state === 'asleep') await this.wake(open);
				else if (!(await open.rows.read())) this.waits.delete(open.wait.id);
			}
		}
		if (this.waits.size < before) this.assignWatchers();
	}

	stop(): void {
		this.waits.clear();
		this.assignWatchers();
	}

	private async load(): Promise<void> {
		const { database } = this.host;
		const rows = await database.listAll<Wait>(OPEN_WAITS);
		const listed = new Set(rows.map(({ value }) => value.id));
		for (const id of this.waits.keys()) if (!listed.has(id)) this.waits.delete(id);
		for (const { owner, value: wait } of rows) {
			const known = this.waits.get(wait.id);
			if (known) known.wait = wait;
			else
				this.waits.set(
					wait.id,
					await this.open(new WaitRows(database.storeOf(owner), wait.id), wait),
				);
		}
		this.isStale = false;
		this.assignWatchers();
	}

	private async open(rows: WaitRows, wait: Wait): Promise<OpenWait> {
		const answered = new Set((await rows.answers(wait)).keys());
		const log = (line: string): void =>
			this.host.log('info', `Execution ${wait.executionId}: ${line}`);
		return new OpenWait(wait, rows, answered, log);
	}

	private assignWatchers(): void {
		const byMailbox = new Map<string, OpenWait[]>();
		for (const open of this.waits.values()) {
			const { mailbox } = open.wait;
			if (!byMailbox.get(mailbox)?.push(open)) byMailbox.set(mailbox, [open]);
		}
		for (const [mailbox, watcher] of this.watchers) {
			if (byMailbox.has(mailbox)) continue;
			watcher.stop();
			this.watchers.delete(mailbox);
		}
		for (const [mailbox, waits] of byMailbox) {
			if (!this.watchers.has(mailbox)) this.watchers.set(mailbox, new MailboxWatcher(this.host));
			this.watchers.get(mailbox)!.watch(waits);
		}
	}

	private isDue(open: OpenWait): boolean {
		return !this.waking.has(open.wait.id) && (open.isReady || this.failureOf(open) !== undefined);
	}

	private failureOf({ wait, isReady }: OpenWait): Wait['failure'] {
		const outage = this.watchers.get(wait.mailbox)?.outage;
		if (isReady || !outage) return undefined;
		if (Date.now() < Math.max(wait.deadline, outage.since) + this.giveUpMs) return undefined;
		const { code, message, advice } = outage.error;
		return { code, message, advice };
	}

	/**
	 * The row is read after the execution was seen asleep. The node removes it before it goes on, so
	 * an execution that by now sleeps in a later Wait node is left alone.
	 */
	private async wake(open: OpenWait): Promise<void> {
		const { id, executionId } = open.wait;
		const wait = await open.rows.change({ lookedAt: open.lookedAt, failure: this.failureOf(open) });
		if (!wait) return void this.waits.delete(id);
		open.wait = wait;
		if (!this.isDue(open)) return;
		this.waking.add(id);
		// Not awaited: under a concurrency limit, n8n holds the call until there is room.
		void this.host
			.wake(executionId)
			.catch(async (error: unknown) => {
				this.host.log(
					'warn',
					`Execution ${executionId} did not wake: ${toMailError(error).message}`,
				);
				await sleep(CHECK_EXECUTIONS_MS);
			})
			.finally(() => this.waking.delete(id));
	}
}
