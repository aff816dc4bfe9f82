import { MailError } from '../errors';
import type { Mailbox, MailAction } from '../mailbox/mailbox';
import { backOff } from './clock';
import type { PendingAction } from './ledger/MailRows';
import type { FolderProgress } from './ledger/progress';
import type { TriggerPorts } from './ports';
import { actionRefused } from './reports';

/** After this many, the mail stays as it is, so that it does not hold the ledger open for ever. */
const MAX_REFUSALS = 3;
/** Actions come before new mail, so one that breaks the session this often is put off. */
const MAX_BREAKS = 3;
const FIRST_POSTPONEMENT_MS = 60_000;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;

/** By UID. */
type Owed = Map<string, PendingAction>;

/** What is still to be done on the server with mail that will not be delivered again. */
export class PendingActions {
	private readonly due: Owed = new Map();
	/** Asked of a snapshot session, which commits them when it closes. */
	private readonly uncommitted: Owed = new Map();
	/** Asked again at the next check. */
	private readonly refused: Owed = new Map();
	private readonly refusals = new Map<string, number>();
	private readonly postponed: Owed = new Map();
	private postponedUntil = 0;
	private breaks = 0;

	constructor(
		private readonly actions: Map<PendingAction, MailAction>,
		private readonly progress: FolderProgress,
		private readonly ports: TriggerPorts,
	) {}

	get isDue(): boolean {
		return this.due.size > 0;
	}

	add(uid: string, action: PendingAction): void {
		this.due.set(uid, action);
	}

	retryRefused(): void {
		moveAll(this.refused, this.due);
		if (this.ports.clock.now() >= this.postponedUntil) moveAll(this.postponed, this.due);
	}

	async apply(mailbox: Mailbox): Promise<void> {
		for (const name of new Set(this.due.values())) {
			const owed = new Map([...this.due].filter(([, action]) => action === name));
			const uids = [...owed.keys()];
			const action = this.actions.get(name);
			if (!action) {
				// The settings have changed since, and a change does not apply to finished mail.
				await this.progress.record(uids, 'finished');
			} else if (mailbox.traits.snapshot) {
				await mailbox.apply(action, uids);
				moveAll(owed, this.uncommitted);
			} else {
				const refusal = await refusalOf(mailbox.apply(action, uids)).catch((error: unknown) => {
					this.noteBreak(owed);
					throw error;
				});
				await this.noteAnswer(owed, refusal);
			}
			for (const uid of uids) this.due.delete(uid);
		}
	}

	/** Closes the session, and tells whether that removed mail from the server. */
	async commit(mailbox: Mailbox): Promise<boolean> {
		if (this.uncommitted.size === 0) {
			await mailbox.close();
			return false;
		}
		const refusal = await refusalOf(mailbox.close());
		await this.noteAnswer(this.uncommitted, refusal);
		this.uncommitted.clear();
		return !refusal;
	}

	sessionLost(): void {
		moveAll(this.uncommitted, this.due);
	}

	private noteBreak(owed: Owed): void {
		if (++this.breaks < MAX_BREAKS) return;
		const times = this.breaks - MAX_BREAKS + 1;
		this.postponedUntil =
			this.ports.clock.now() + backOff(FIRST_POSTPONEMENT_MS, times, LONGEST_POSTPONEMENT_MS);
		for (const uid of owed.keys()) this.due.delete(uid);
		moveAll(owed, this.postponed);
	}

	private async noteAnswer(owed: Owed, refusal?: MailError): Promise<void> {
		if (refusal) return await this.noteRefusal(owed, refusal);
		await this.progress.recordActionDone([...owed.keys()]);
		for (const uid of owed.keys()) this.refusals.delete(uid);
		if (this.postponed.size === 0) this.breaks = 0;
	}

	private async noteRefusal(owed: Owed, refusal: MailError): Promise<void> {
		const firstTime = [...owed.keys()].filter((uid) => !this.refusals.has(uid));
		if (firstTime.length > 0) this.ports.report(actionRefused(firstTime, refusal));
		const abandoned: string[] = [];
		for (const [uid, action] of owed) {
			const refusals = (this.refusals.get(uid) ?? 0) + 1;
			this.refusals.set(uid, refusals);
			if (refusals < MAX_REFUSALS) this.refused.set(uid, action);
			else abandoned.push(uid);
		}
		await this.progress.record(abandoned, 'finished');
		for (const uid of abandoned) this.refusals.delete(uid);
	}
}

/** A broken conversation is thrown. */
async function refusalOf(command: Promise<unknown>): Promise<MailError | undefined> {
	try {
		await command;
		return undefined;
	} catch (error) {
		if (error instanceof MailError && ['server', 'settings'].includes(error.category)) return error;
		throw error;
	}
}

function moveAll(from: Owed, to: Owed): void {
	for (const [uid, action] of from) to.set(uid, action);
	from.clear();
}
