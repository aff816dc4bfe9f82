import { isDeepStrictEqual } from 'node:util';

import { type MailError, toMailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import { openFolderLedger } from './ledger/folderLedger';
import { firstPublication } from './ledger/publication';
import { Outage } from './Outage';
import { Pipeline } from './Pipeline';
import type { TriggerPorts } from './ports';
import { Session } from './Session';
import { setOldMailApart } from './startPoint';
import type { TriggerSettings } from './triggerSettings';

/** How long a locked mailbox is held for a workflow that shows no progress. */
const LINGER_MS = 2000;

export interface WatcherOptions {
	/** The folder as the settings name it, which is known without a connection. */
	folder: string;
	isFirstPublishing(): boolean;
	/** Called when the first connection has set the start point, or has failed. */
	onFirstResult(error?: MailError): void;
}

/** The trigger's loop: it alone talks to the server, one step at a time, until it is stopped. */
export class Watcher {
	private readonly session: Session;
	private readonly outage: Outage;
	private readonly stopping = new AbortController();
	private pipeline?: Pipeline;
	private pause = new AbortController();
	private nextIntervalAt: number;
	private intervalIsNew = false;
	private checkIsDue = false;
	private lastProgressAt = 0;

	constructor(
		private readonly settings: TriggerSettings,
		private readonly ports: TriggerPorts,
		private readonly options: WatcherOptions,
	) {
		this.session = new Session(settings, ports);
		this.outage = new Outage(ports);
		this.nextIntervalAt = this.inRealTime ? 0 : Infinity;
	}

	/** Resolves after `stop`, when the last execution is in the ledger. Never rejects. */
	async run(): Promise<void> {
		while (!this.stopping.signal.aborted) {
			try {
				await this.step();
			} catch (error) {
				await this.recover(toMailError(error));
			}
		}
		await this.windDown();
	}

	/** Begins a poll interval: checks for mail, and renews the cap. */
	check(): void {
		this.checkIsDue = true;
		this.intervalIsNew = true;
		this.pause.abort();
	}

	stop(): void {
		this.stopping.abort();
		this.pause.abort();
		void this.pipeline?.dispatcher.close();
		if (!this.session.mailbox) this.session.drop();
	}

	/** For a stop that cannot wait any longer. What is owed stays in the ledger. */
	disconnect(): void {
		this.session.drop();
	}

	private get inRealTime(): boolean {
		return this.settings.pollIntervalMs !== undefined;
	}

	private async step(): Promise<void> {
		const now = this.ports.clock.now();
		if (now >= this.nextIntervalAt) {
			this.nextIntervalAt = now + (this.settings.pollIntervalMs as number);
			this.check();
		}
		const { pipeline, session } = this;
		if (!pipeline) return await this.connect();
		if (this.intervalIsNew) pipeline.intake.beginInterval();
		this.intervalIsNew = false;
		if (!this.hasWork(pipeline)) return await this.rest(pipeline);

		const { mailbox } = session;
		if (!mailbox) return await this.connect();
		const { snapshot, dropsRetrieved } = mailbox.traits;
		if (pipeline.owed.isDue) {
			await pipeline.owed.apply(mailbox);
			// Once such a server has handed over mail, deleting takes a second login.
			if (dropsRetrieved && !session.isUsed) await this.release(pipeline);
		} else if (!this.mustCheck(pipeline)) {
			session.isUsed = true;
			await pipeline.intake.step(mailbox);
		} else if (snapshot && session.isUsed) {
			await this.release(pipeline);
		} else {
			session.isUsed = true;
			await pipeline.check(mailbox);
			this.checkIsDue = false;
		}
		pipeline.dispatcher.expectMore(pipeline.intake.hasMore);
		this.lastProgressAt = this.ports.clock.now();
	}

	/** A check waits for the backlog, and for the workflow to catch up with it. */
	private mustCheck({ intake, dispatcher }: Pipeline): boolean {
		return this.checkIsDue && intake.isEmpty && dispatcher.room !== undefined;
	}

	private hasWork(pipeline: Pipeline): boolean {
		const { owed, intake } = pipeline;
		return owed.isDue || this.mustCheck(pipeline) || intake.dueAt <= this.ports.clock.now();
	}

	private async rest(pipeline: Pipeline): Promise<void> {
		const { clock } = this.ports;
		const { mailbox } = this.session;
		let until = Math.min(this.nextIntervalAt, pipeline.intake.dueAt);
		if (mailbox && (mailbox.traits.snapshot || !this.inRealTime)) {
			const releaseAt = this.releaseAt(mailbox, pipeline);
			if (releaseAt <= clock.now()) return await this.release(pipeline);
			until = Math.min(until, releaseAt);
		}
		if (mailbox) this.outage.end();
		this.pause = new AbortController();
		const { signal } = this.pause;
		if (!this.inRealTime || !mailbox?.traits.notifies || this.checkIsDue) {
			return await clock.sleep(until - clock.now(), signal);
		}
		await mailbox.waitForMail(until - clock.now(), signal);
		if (!signal.aborted) this.checkIsDue = true;
	}

	/** A POP3 session locks out everyone else, the workflow's own nodes too. */
	private releaseAt(mailbox: Mailbox, { dispatcher }: Pipeline): number {
		if (!dispatcher.isBusy) return 0;
		return mailbox.traits.loginDelaySeconds > 0 ? Infinity : this.lastProgressAt + LINGER_MS;
	}

	private async release(pipeline: Pipeline): Promise<void> {
		// A server that lists only its oldest mails shows more once some are deleted.
		if (await this.session.close(pipeline.owed)) this.checkIsDue = true;
		this.outage.end();
	}

	private async connect(): Promise<void> {
		const { clock } = this.ports;
		const wait = this.session.nextLoginAt - clock.now();
		if (wait > 0) return await clock.sleep(wait, this.stopping.signal);
		const mailbox = await this.session.open();
		if (!isDeepStrictEqual(mailbox.place, this.pipeline?.place)) await this.openPipeline(mailbox);
		this.options.onFirstResult();
	}

	private async openPipeline(mailbox: Mailbox): Promise<void> {
		const { settings, ports } = this;
		if (this.pipeline) {
			await this.pipeline.dispatcher.close();
			await this.pipeline.flush();
			this.pipeline = undefined;
			this.check();
		}
		const ledger = await openFolderLedger(ports.store, mailbox, ports.clock);
		const pipeline = new Pipeline(mailbox.place, ledger, settings, ports, {
			stopping: this.stopping.signal,
			changed: () => this.executionEnded(pipeline),
		});
		if (!ledger.started) {
			const place = { ...mailbox.place, folder: this.options.folder };
			const { seconds } = await firstPublication(ports.store, place, ports.clock);
			const publication = { seconds, isUnderWay: this.options.isFirstPublishing };
			pipeline.take(await setOldMailApart(mailbox, ledger, settings, publication));
			this.checkIsDue = false;
		}
		this.pipeline = pipeline;
	}

	private executionEnded(pipeline: Pipeline): void {
		this.outage.noteDelivery();
		this.lastProgressAt = this.ports.clock.now();
		// Leaving IDLE costs a round trip, so only for a reason.
		const idles = this.inRealTime && this.session.mailbox?.traits.notifies;
		if (!idles || this.hasWork(pipeline) || pipeline.intake.dueAt < Infinity) this.pause.abort();
	}

	private async recover(error: MailError): Promise<void> {
		this.session.drop(error);
		this.pipeline?.owed.sessionLost();
		this.pipeline?.dispatcher.expectMore(false);
		this.options.onFirstResult(error);
		if (this.stopping.signal.aborted) return;
		if (this.inRealTime) this.checkIsDue = true;
		await this.ports.clock.sleep(this.outage.note(error), this.stopping.signal);
	}

	private async windDown(): Promise<void> {
		const { pipeline, session } = this;
		try {
			if (!pipeline) return;
			await pipeline.dispatcher.close();
			try {
				if (session.mailbox) await pipeline.owed.apply(session.mailbox);
				await session.close(pipeline.owed);
			} finally {
				await pipeline.flush();
			}
		} catch (error) {
			this.ports.warn(`While stopping: ${toMailError(error).message}`);
		} finally {
			session.drop();
		}
	}
}
