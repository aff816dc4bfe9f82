import { MailError } from '../errors/MailError';
import type { Mailbox, MailAction } from '../transport/mailbox';
import { backOff } from './clock';
import type { OwedAction } from './ledger/MailRows';
import type { Progress } from './ledger/progress';
import type { TriggerPorts } from './ports';
import { actionRefused } from './reports';

/** After this many, the mail stays as it is, so that it does not hold the ledger open for ever. */
const MAX_REFUSALS = 3;
/** Actions come before new mail, so one that breaks the session this often is put off. */
const MAX_BREAKS = 3;
const FIRST_POSTPONEMENT_MS = 60_000;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;

/** What is still to be done on the server with mail that will not be delivered again. */
export class OwedActions {
	private readonly due = new Map<string, OwedAction>();
	/** Asked of a snapshot session, which commits them when it closes. */
	private readonly uncommitted = new Map<string, OwedAction>();
	/** Asked again at the next check. */
	private readonly refused = new Map<string, OwedAction>();
	private readonly refusals = new Map<string, number>();
	private readonly postponed = new Map<string, OwedAction>();
	private postponedUntil = 0;
	private breaks = 0;

	constructor(
		private readonly actions: Map<OwedAction, MailAction>,
		private readonly progress: Progress,
		private readonly ports: TriggerPorts,
	) {}

	get isDue(): boolean {
		return this.due.size > 0;
	}

	get awaitsCommit(): boolean {
		return this.uncommitted.size > 0;
	}

	add(uid: string, action: OwedAction): void {
		this.due.set(uid, action);
	}

	retryRefused(): void {
		moveAll(this.refused, this.due);
		if (this.ports.clock.now() >= this.postponedUntil) moveAll(this.postponed, this.due);
	}

	async apply(mailbox: Mailbox): Promise<void> {
		for (const name of new Set(this.due.values())) {
			const uids = [...this.due].filter(([, owed]) => owed === name).map(([uid]) => uid);
			const action = this.actions.get(name);
			// The settings have changed since, and a change does not apply to finished mail.
			if (!action) await this.progress.record(uids, 'finished');
			else if (!mailbox.traits.snapshot)
				await this.attempt(uids, this.due, mailbox.apply(action, uids));
			else {
				await mailbox.apply(action, uids);
				for (const uid of uids) this.uncommitted.set(uid, name);
			}
			for (const uid of uids) this.due.delete(uid);
		}
	}

	/** Closes the session, and tells whether that removed mail from the server. */
	async commit(mailbox: Mailbox): Promise<boolean> {
		if (!this.awaitsCommit) {
			await mailbox.close();
			return false;
		}
		const done = await this.attempt(
			[...this.uncommitted.keys()],
			this.uncommitted,
			mailbox.close(),
		);
		this.uncommitted.clear();
		return done;
	}

	sessionLost(): void {
		moveAll(this.uncommitted, this.due);
	}

	private async attempt(
		uids: string[],
		owed: Map<string, OwedAction>,
		command: Promise<unknown>,
	): Promise<boolean> {
		try {
			await command;
		} catch (error) {
			if (!(error instanceof MailError) || !['server', 'settings'].includes(error.category)) {
				if (owed === this.due && ++this.breaks >= MAX_BREAKS) this.postpone(uids);
				throw error;
			}
			await this.noteRefusal(uids, owed, error);
			return false;
		}
		await this.progress.recordActionDone(uids);
		for (const uid of uids) this.refusals.delete(uid);
		if (this.postponed.size === 0) this.breaks = 0;
		return true;
	}

	private postpone(uids: string[]): void {
		const times = this.breaks - MAX_BREAKS + 1;
		this.postponedUntil =
			this.ports.clock.now() + backOff(FIRST_POSTPONEMENT_MS, times, LONGEST_POSTPONEMENT_MS);
		for (const uid of uids) {
			this.postponed.set(uid, this.due.get(uid) as OwedAction);
			this.due.delete(uid);
		}
	}

	private async noteRefusal(
		uids: string[],
		owed: Map<string, OwedAction>,
		error: MailError,
	): Promise<void> {
		const firstTime = uids.filter((uid) => !this.refusals.has(uid));
		if (firstTime.length > 0) this.ports.report(actionRefused(firstTime, error));
		const abandoned: string[] = [];
		for (const uid of uids) {
			const refusals = (this.refusals.get(uid) ?? 0) + 1;
			this.refusals.set(uid, refusals);
			if (refusals < MAX_REFUSALS) this.refused.set(uid, owed.get(uid) as OwedAction);
			else abandoned.push(uid);
		}
		await this.progress.record(abandoned, 'finished');
		for (const uid of abandoned) this.refusals.delete(uid);
	}
}

function moveAll<K, V>(from: Map<K, V>, to: Map<K, V>): void {
	for (const [key, value] of from) to.set(key, value);
	from.clear();
}
