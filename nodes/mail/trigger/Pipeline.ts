import type { Mailbox, MailboxPlace } from '../mailbox/mailbox';
import { Dispatcher } from './Dispatcher';
import { Intake } from './Intake';
import type { FolderLedger } from './ledger/folderLedger';
import type { MailState } from './ledger/MailRows';
import { PendingActions } from './PendingActions';
import type { TriggerPorts } from './ports';
import { listingClogged } from './reports';
import { Retries } from './Retries';
import { recordExecutionEnd } from './settlement';
import { actionsOf, type TriggerSettings } from './triggerSettings';

/** Gmail lists about 250 mails at a time. */
const CLOGGED_LISTING = 200;

/** The way of one folder's mail from the listing to the owed action. It outlives connections. */
export class Pipeline {
	readonly dispatcher: Dispatcher;
	readonly intake: Intake;
	readonly owed: PendingActions;
	private readonly retries: Retries;
	private isClogged = false;

	constructor(
		readonly place: MailboxPlace,
		private readonly ledger: FolderLedger,
		settings: TriggerSettings,
		private readonly ports: TriggerPorts,
		watcher: { stopping: AbortSignal; changed(): void },
	) {
		const context = { ledger, settings, ports, stopping: watcher.stopping };
		this.retries = new Retries(settings.retryDelayMs, ports.clock);
		this.owed = new PendingActions(actionsOf(settings), ledger.progress, ports);
		this.dispatcher = new Dispatcher(settings, ports, {
			settle: async (batch, result) => this.take(await recordExecutionEnd(batch, result, context)),
			changed: watcher.changed,
		});
		this.intake = new Intake(ledger, this.retries, this.dispatcher, settings, ports);
	}

	/** Sends each mail where its state says. */
	take(states: Map<string, MailState>): void {
		for (const [uid, state] of states) {
			if (state === 0) this.intake.add(uid);
			else if (typeof state === 'number') this.retries.afterFailedAttempt(uid, state);
			else if (state !== 'finished') this.owed.add(uid, state);
		}
	}

	async check(mailbox: Mailbox): Promise<void> {
		const listed = await mailbox.search(this.ledger.progress.query);
		this.take(await this.ledger.progress.admit(listed));
		this.owed.retryRefused();
		const wasClogged = this.isClogged;
		this.isClogged =
			mailbox.traits.dropsRetrieved && listed.length >= CLOGGED_LISTING && this.isAtRest;
		if (this.isClogged && !wasClogged) this.ports.report(listingClogged(listed.length));
	}

	/** Leaves the ledger ready for the next pipeline. Call it once the dispatcher is closed. */
	async flush(): Promise<void> {
		await this.ledger.fingerprints?.flush();
		await this.ledger.progress.tidy();
	}

	private get isAtRest(): boolean {
		const { intake, owed, dispatcher, retries } = this;
		const delivers = dispatcher.isBusy || dispatcher.waiting > 0 || retries.nextDueAt < Infinity;
		return intake.isEmpty && !owed.isDue && !delivers;
	}
}
