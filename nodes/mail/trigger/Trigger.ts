/*
 * The trigger delivers each email at least once, and finishes it only when its execution has
 * succeeded. An email takes this way:
 *
 *   WatchedFolders   opens a folder, and makes sure that its UIDs mean what the ledger thinks
 *   Intake           lists new UIDs, has them screened (oldOrNew.ts, the filters), and downloads
 *   Dispatcher       forms batches, and keeps to the concurrency
 *   Runs             starts the execution, follows it to its end, and decides: finish, retry, give up
 *   PendingActions   marks, moves or deletes it on the server
 *   findEmail        looks for a failed email that has left its place
 *
 * Each of them changes the email in the Ledger, and finds its own work there by the emails' states.
 * The Watcher does the steps that need the server, one at a time, over one connection.
 *
 * Two writes make this safe across a crash. An execution writes a receipt before the workflow sees
 * the email, so the next owner of the ledger can ask n8n how it ended. And an email's end is in the
 * ledger before the server is asked to do anything with it.
 */
import { isBusy, type MailError, toMailError } from '../errors';
import { Outage } from '../mailbox/Outage';
import { ALIVE_FOR_MS, type StatusRow } from './ledger/format';
import { Ledger } from './ledger/Ledger';
import type { TriggerPorts } from './ports';
import type { TriggerSettings } from './triggerSettings';
import { Watcher } from './Watcher';

const STANDBY_INTERVAL_MS = 15_000;

/** One published trigger node. It runs a Watcher for the mailbox that the credential names. */
export class Trigger {
	/** Resolves at the first connection or failure, with the error if it refuses the publishing. */
	readonly started: Promise<MailError | undefined>;
	private resolveStart?: (refusal?: MailError) => void;
	private watcher?: Watcher;
	private readonly stopping = new AbortController();
	/** Ends the session's link, also one that is still being opened. */
	private readonly dropping = new AbortController();

	constructor(
		private readonly settings: TriggerSettings,
		private readonly ports: TriggerPorts,
		private personIsPublishing: boolean,
	) {
		this.started = new Promise((resolve) => (this.resolveStart = resolve));
	}

	/** Resolves after `stop`, when the last execution is in the ledger. Never rejects. */
	async run(): Promise<void> {
		const outage = new Outage(this.ports);
		const { signal } = this.stopping;
		while (!signal.aborted) {
			await this.watch(outage).catch(async (thrown: unknown) => {
				const error = toMailError(thrown);
				this.noteResult(error);
				if (!signal.aborted) await this.ports.clock.sleep(outage.note(error), signal);
			});
		}
	}

	/** A poll time has come. */
	check(): void {
		this.watcher?.check();
	}

	/** The person has been told that the trigger is published, so nothing can refuse that any more. */
	confirmPublishing(): void {
		this.resolveStart = undefined;
	}

	stop(): void {
		this.stopping.abort();
		this.watcher?.stop();
		if (!this.watcher?.context.session.current) this.disconnect();
	}

	/** For a stop that cannot wait any longer. What remains to be done stays in the ledger. */
	disconnect(): void {
		this.dropping.abort();
		this.watcher?.context.session.abort();
	}

	private async watch(outage: Outage): Promise<void> {
		const { settings, ports, personIsPublishing } = this;
		const { clock } = ports;
		const session = ports.newSession(this.dropping.signal);
		const account = await session.confirmAccount();
		const ledger = await Ledger.take(ports, account, settings.flag);
		const context = { ledger, session, settings, ports, clock, personIsPublishing };
		const noteResult = (error?: MailError): boolean => this.noteResult(error);
		this.watcher = new Watcher({ ...context, noteResult }, outage);
		if (this.stopping.signal.aborted) return;
		await this.watcher.run();
		this.personIsPublishing = false;
		if (ledger.rows.isTakenOver) await this.standBy(ledger.rows.keys.status);
	}

	/** n8n gives up on a trigger that throws, so only a person who publishes is refused. */
	private noteResult(error?: MailError): boolean {
		const { resolveStart, watcher } = this;
		this.resolveStart = undefined;
		const isDown = error?.category === 'connection';
		const mayPass = isDown
			? isBusy(error) || watcher?.folders.hasConnected
			: error?.code === 'UNEXPECTED';
		const refuses = Boolean(resolveStart && error && this.personIsPublishing && !mayPass);
		resolveStart?.(refuses ? error : undefined);
		if (!refuses) return false;
		watcher?.folders.withdrawStart();
		this.stop();
		return true;
	}

	/** Another process has the ledger. If that one stops and n8n has not stopped this one, it goes on. */
	private async standBy(statusKey: string): Promise<void> {
		const { store, clock } = this.ports;
		const { signal } = this.stopping;
		if (!signal.aborted) this.ports.log('warn', 'Another n8n process has taken over this trigger');
		let aliveAt = clock.now();
		while (!signal.aborted && clock.now() - aliveAt < ALIVE_FOR_MS) {
			await clock.sleep(STANDBY_INTERVAL_MS, signal);
			const status = await store.getOne<StatusRow>(statusKey).catch(() => undefined);
			aliveAt = status?.aliveAt ?? clock.now();
		}
	}
}
