import { randomUUID } from 'node:crypto';

import { backOff } from '../backOff';
import { freeMail } from '../mailbox/mailbox';
import { summaryOf } from './fingerprint';
import type { ReceiptRow } from './ledger/format';
import { type Email, FRESH_START, hasFailed } from './ledger/Ledger';
import type { Delivery, ExecutionState, NoteReceipt } from './ports';
import { giveUpFailed } from './setbacks';
import { DAY_MS } from './triggerSettings';
import { type WatcherContext, WatcherPart } from './WatcherPart';

/** An email above this size can take n8n's memory before any execution has it. */
export const LARGE_EMAIL_BYTES = 10 * 1024 * 1024;
const LONGEST_POSTPONEMENT_MS = 5 * 60_000;
const LONGEST_PAUSE_MS = 60_000;
/** An email at which n8n fails this often in a row may be the cause, and lets others go first. */
const FAULTS_BEFORE_POSTPONING = 3;
/** How long after its record n8n's own word is awaited, and how long n8n may take to make a record. */
const GRACE_MS = { ended: 4000, noRecord: 60_000 };
const MAX_REASON_LENGTH = 500;
const REASONS: Partial<Record<ExecutionState['status'], string>> = {
	crashed: 'n8n stopped in the middle of the execution',
	unknown: 'n8n has kept no record of how the execution ended',
};
const NO_RECORD: ExecutionState = { status: 'unknown' };

/** One execution and its emails, from the start until its end is known. */
interface Run {
	id: string;
	emails: Email[];
	receipt?: ReceiptRow;
	/** Set while this process waits for n8n to tell the end. */
	live?: { end(state: ExecutionState): void; endSeenAt?: number };
}

/** Starts executions, follows each to its real end, and decides what becomes of its emails. */
export class Runs extends WatcherPart {
	/** Why executions cannot begin, while that lasts. */
	fault?: string;
	/** No execution is to start before this time. */
	pausedUntil = 0;
	private faults = 0;
	private readonly runs = new Map<string, Run>();

	constructor(context: WatcherContext) {
		super(context);
		// The executions that the ledger's last owner started are followed like this one's own.
		for (const email of this.ledger.emails) {
			if (!email.batch) continue;
			const { id, index } = email.batch;
			if (!this.runs.has(id)) this.runs.set(id, { id, emails: [] });
			this.runs.get(id)!.emails[index] = email;
		}
	}

	/** Resolves when the execution has ended or waits. Never rejects. */
	async start(emails: Email[]): Promise<void> {
		const run: Run = { id: randomUUID(), emails };
		this.runs.set(run.id, run);
		const deliveries = emails.map((email, index): Delivery => {
			const { mail } = email.download!;
			const batch = { id: run.id, index, size: emails.length };
			this.ledger.update(email, { state: 'running', batch });
			return { mail, id: email.id, key: email.key, attempt: email.attempts + 1 };
		});
		// Only an email that ran alone is given up, perhaps after a restart, and its report names it.
		if (emails.length === 1) this.summarise(emails, deliveries);
		const state = await new Promise<ExecutionState>((end) => {
			run.live = { end };
			this.execute(run, deliveries).then(end, (error: Error) =>
				end({ status: 'failed', reason: error.message }),
			);
		});
		if (state.status !== 'success') this.summarise(emails, deliveries);
		try {
			if (this.ports.executor.runsElsewhere) await this.readReceipts([run]);
		} catch {
			// The next review finds the end in n8n's own record.
			return;
		} finally {
			run.live = undefined;
		}
		// After a stop or a time-out, the execution may still be reading the email.
		if (state.status === 'success') for (const { mail } of deliveries) freeMail(mail);
		this.settle(run, state);
	}

	private async execute(run: Run, deliveries: Delivery[]): Promise<ExecutionState> {
		const { rows } = this.ledger;
		const { executor } = this.ports;
		if (executor.runsElsewhere) await rows.save();
		const receiptKey = this.receiptKey(run.id);
		const note: NoteReceipt = (receipt) => this.noteReceipt(run, receipt);
		return await executor.execute({ deliveries, receiptKey, owner: rows.owner, note });
	}

	/** In this process, the receipt shares one write with the end of the execution before. */
	private async noteReceipt(run: Run, receipt: ReceiptRow): Promise<boolean> {
		const { rows } = this.ledger;
		const key = this.receiptKey(run.id);
		if (run.receipt) {
			run.receipt = receipt;
			return await rows.store.write({ set: [[key, receipt]] });
		}
		if (!this.runs.has(run.id)) return false;
		// From here on the execution counts as begun, however long the write takes.
		run.receipt = receipt;
		rows.set(key, receipt);
		try {
			await rows.save();
		} catch (error) {
			run.receipt = undefined;
			if (!rows.isTakenOver) throw error;
			// The receipt may have gone out just before, and must not pass for that of a delivery.
			await rows.store.write({ set: [[key, { ...receipt, fault: 'Not delivered' }]] });
			return false;
		}
		return true;
	}

	private async readReceipts(runs: Run[]): Promise<void> {
		if (runs.length === 0) return;
		const keys = runs.map(({ id }) => this.receiptKey(id));
		const receipts = await this.ledger.rows.store.get<ReceiptRow>(keys);
		for (const [index, run] of runs.entries()) run.receipt = receipts.get(keys[index]);
	}

	/** n8n does not tell of every end: not of a stop in its queue, nor of a worker's time limit. */
	async followRuns(): Promise<void> {
		const { clock } = this;
		const { executor } = this.ports;
		const runs = [...this.runs.values()];
		const unowned = new Set(runs.filter(({ live }) => !live));
		await this.readReceipts(
			runs.filter(({ receipt, live }) => !receipt && (!live || executor.runsElsewhere)),
		);
		const nameOf = ({ id, receipt }: Run): string => receipt?.executionId ?? this.receiptKey(id);
		const names = runs.map(nameOf);
		const ids = runs.flatMap(({ receipt }) => receipt?.executionId ?? []);
		const unbegun = names.filter((_, index) => runs[index].live && !runs[index].receipt);
		const states = await executor.lookUp(ids, unbegun);
		const ended = new Map<Run, ExecutionState>();
		for (const [index, run] of runs.entries()) {
			const state = states.get(names[index]) ?? NO_RECORD;
			const { live } = run;
			// An execution may have begun since n8n was asked.
			if (state.status === 'running' || nameOf(run) !== names[index]) {
				if (live) live.endSeenAt = undefined;
			} else if (live) {
				live.endSeenAt ??= clock.now();
				const graceMs = state === NO_RECORD ? GRACE_MS.noRecord : GRACE_MS.ended;
				if (clock.now() - live.endSeenAt >= graceMs) live.end(state);
			} else if (unowned.has(run)) {
				const isNews = run.emails.some((email) => email.state === 'running');
				if (isNews || state.status !== 'waiting') ended.set(run, state);
			}
		}
		// The execution may have added to its receipt since that was read.
		await this.readReceipts([...ended.keys()]);
		for (const [run, state] of ended) this.settle(run, state);
	}

	private settle(run: Run, told: ExecutionState): void {
		const { ledger } = this;
		const { receipt } = run;
		const emails = run.emails.filter((email) => email.batch?.id === run.id);
		if (told.status !== 'waiting' || !receipt) {
			this.runs.delete(run.id);
			ledger.rows.remove(this.receiptKey(run.id));
		}
		if (!receipt && told === NO_RECORD) {
			// It has not begun, and can no longer: this process has taken the ledger, or dropped the run.
			for (const email of emails) {
				// Handing a large email to a worker may be what ended the process before.
				const isSuspect =
					this.ports.executor.runsElsewhere && (email.size ?? 0) > LARGE_EMAIL_BYTES;
				if (isSuspect) this.fail(email, { status: 'crashed' }, true);
				else ledger.update(email, { state: 'pending', batch: undefined });
			}
			return;
		}
		if (!receipt || receipt.fault) {
			const reason = receipt?.fault ?? told.reason ?? 'The execution did not take the email';
			return this.noteFault(emails, reason);
		}
		if (this.fault) this.ports.log('info', 'Executions work again');
		[this.fault, this.faults] = [undefined, 0];
		// A step that is set to continue on error leaves a green execution behind.
		const stepFailure =
			receipt.failure && ({ ...told, status: 'failed', reason: receipt.failure } as const);
		const state = stepFailure || withDiscarded(told, receipt.keepsFailure);
		for (const email of emails) {
			const { index, size } = email.batch!;
			const executionIds = [...new Set([...(email.executionIds ?? []), receipt.executionId])];
			Object.assign(email, { executionIds, outcome: receipt.outcomes?.[index] });
			if (state.status === 'waiting') ledger.update(email, { state: 'waiting' });
			else if (state.status === 'success' || email.outcome === 'filtered') this.succeed(email);
			else this.fail(email, state, size === 1);
		}
	}

	/** The execution failed before its items existed, which is an outage of n8n and not an attempt. */
	private noteFault(emails: Email[], reason: string): void {
		const { ledger, ports } = this;
		if (!this.fault && !ledger.rows.isTakenOver) ports.log('warn', `${reason}. Trying again.`);
		this.fault = reason;
		const postpones = ++this.faults >= FAULTS_BEFORE_POSTPONING;
		for (const email of emails) {
			if (postpones) ledger.postpone(email, reason, LONGEST_POSTPONEMENT_MS);
			else ledger.update(email, { state: 'pending', batch: undefined });
		}
		this.pausedUntil = this.clock.now() + backOff(1000, this.faults, LONGEST_PAUSE_MS);
	}

	private succeed(email: Email): void {
		const { afterSuccess, deleteUnreadable } = this.settings;
		const { outcome = 'whole' } = email;
		let action = outcome === 'whole' ? afterSuccess?.type : undefined;
		if (outcome === 'unreadable' && deleteUnreadable) action = 'delete';
		// After Success is only for watched folders. An email that may turn up in one keeps its row.
		if (email.parked?.isFiled || (!action && !email.displacedAt)) return this.ledger.finish(email);
		this.ledger.update(email, { state: 'finished', batch: undefined, dueAt: undefined, action });
	}

	private fail(email: Email, state: ExecutionState, ranAlone: boolean): void {
		const { status, reason = REASONS[status] ?? 'The execution failed' } = state;
		const { ledger, settings } = this;
		const attempts = email.attempts + 1;
		const crashes = (email.crashes ?? 0) + Number(status === 'crashed') || undefined;
		Object.assign(email, { attempts, crashes, reason: reason.slice(0, MAX_REASON_LENGTH) });
		email.batch = undefined;
		// In a batch the fault may be another email's, and one crash may be nobody's.
		if (status === 'crashed' && crashes === 1) return ledger.update(email, { state: 'pending' });
		const isLast = ranAlone && (attempts >= settings.maxAttempts || state.isFinal);
		// Where the end is unknown, the email is not run again on a guess.
		if (isLast || status === 'unknown') return giveUpFailed(this.context, email, state);
		const dueAt = this.clock.now() + backOff(settings.retryDelayMs, attempts, DAY_MS);
		ledger.update(email, { state: 'retrying', dueAt });
	}

	/** Takes in a person's retries and hand-backs, and only then lets due emails go again. */
	async followFailures(): Promise<void> {
		const { ledger, ports } = this;
		const failedIn = new Map<string, Email[]>();
		for (const email of ledger.where(hasFailed)) {
			for (const id of email.executionIds ?? []) {
				if (!failedIn.get(id)?.push(email)) failedIn.set(id, [email]);
			}
		}
		const oldest = [...failedIn.keys()].reduce((min, id) => Math.min(min, Number(id)), Infinity);
		const retries = failedIn.size > 0 ? await ports.executor.manualRetries(String(oldest)) : [];
		const held = new Set<Email>();
		for (const { id, retryOf, ...told } of retries) {
			const emails =
				failedIn.get(retryOf)?.filter((one) => hasFailed(one) && one.executionIds) ?? [];
			// A retry that failed can be retried in turn.
			failedIn.set(id, emails);
			// The execution that was retried had been kept, so a failure of this one would be too.
			const { status } = withDiscarded(told, true);
			for (const email of emails) {
				if (status === 'success') this.succeed(email);
				else if (status === 'running' || status === 'waiting') held.add(email);
			}
		}
		await this.takeHandBacks();
		const now = this.clock.now();
		for (const email of ledger.emails) {
			if (held.has(email)) {
				if (email.state === 'pending') ledger.update(email, { state: 'retrying', dueAt: now });
			} else if ((email.dueAt ?? Infinity) <= now) {
				ledger.update(email, { state: 'pending', dueAt: undefined });
			}
		}
	}

	/** Starts the given-up emails afresh that Trigger: Retry has asked for. */
	async takeHandBacks(): Promise<void> {
		const { ledger } = this;
		const { store, keys } = ledger.rows;
		const isGivenUp = ({ state }: Email): boolean => state === 'givenUp';
		if (ledger.where(isGivenUp).length === 0) return;
		const requests = await store.list(keys.handBack);
		for (const key of requests.keys()) ledger.rows.remove(key);
		for (const email of ledger.where(isGivenUp)) {
			if (requests.has(keys.handBack + email.key)) ledger.update(email, FRESH_START);
		}
	}

	private summarise(emails: Email[], deliveries: Delivery[]): void {
		for (const [index, { mail }] of deliveries.entries())
			emails[index].summary ??= summaryOf(mail.bytes, this.settings.parse);
	}

	private receiptKey(runId: string): string {
		return this.ledger.rows.keys.receipt + runId;
	}
}

/** If n8n keeps this workflow's failures, an execution that it discarded at its end has succeeded. */
function withDiscarded(state: ExecutionState, keepsFailure: boolean): ExecutionState {
	if (state.status !== 'discarded') return state;
	return keepsFailure ? { status: 'success' } : NO_RECORD;
}
