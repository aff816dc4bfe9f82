import { type MailError, toMailError } from '../errors';
import { Follower } from '../mailbox/Follower';
import type { Outage } from '../mailbox/Outage';
import { accountKey } from '../net/account';
import { Dispatcher } from './Dispatcher';
import { Intake } from './Intake';
import type { StatusRow } from './ledger/format';
import { PendingActions } from './PendingActions';
import { Runs } from './Runs';
import { WatchedFolders } from './WatchedFolders';
import { type WatcherContext, WatcherPart } from './WatcherPart';

/** How long a locked mailbox is held for a workflow that shows no progress. */
const LINGER_MS = 2000;
/** During a backlog, emails are marked, moved or deleted this often, with one write and one command. */
const ACTION_INTERVAL_MS = 1000;
const REVIEW_INTERVAL_MS = 5000;
const SHORTEST_REVIEW_INTERVAL_MS = 250;
/** How often given-up emails are looked for, new folders are found, and the status is renewed. */
const UPKEEP_INTERVAL_MS = 60_000;
/** The server announces email only in the open folder, so several folders are checked in turn. */
const ROUND_MS = { least: 5000, perFolder: 1000 };

/** Works on one mailbox for as long as it owns the ledger. It alone talks to the server. */
export class Watcher extends WatcherPart {
	readonly folders = new WatchedFolders(this.context);
	private readonly follower = new Follower(this.session);
	private readonly runs = new Runs(this.context);
	private readonly dispatcher = new Dispatcher(this.context, this.runs, () => this.noteProgress());
	private readonly intake = new Intake(this.context, this.folders, this.dispatcher);
	private readonly actions = new PendingActions(this.context, this.folders);
	private reviewPause = new AbortController();
	private nextReviewAt = 0;
	private nextIntervalAt = this.inRealTime ? 0 : Infinity;
	private nextRoundAt = Infinity;
	private nextActionAt = 0;
	private nextFindAt = 0;
	private nextSweepAt = 0;
	/** The paths of the folders to check. */
	private checksDue = new Set<string>();
	/** Whether any email was listed or read over this connection yet. */
	private sessionIsUsed = false;
	private lastProgressAt = 0;

	constructor(
		context: WatcherContext,
		private readonly outage: Outage,
	) {
		super(context);
		this.ledger.onUpdate = ({ dueAt = Infinity }) => {
			if (dueAt < this.nextReviewAt) this.reviewPause.abort();
		};
	}

	/** Resolves after `stop`, or once the credential names another mailbox or the ledger is lost. */
	async run(): Promise<void> {
		await this.folders.noteStart();
		// Emails whose execution ended while no trigger ran go first, in their order.
		await this.review();
		void this.keepReviewing();
		await this.follower.follow({
			step: async () => (this.isOver ? this.stop() : await this.step()),
			onFailure: (error) => this.noteFailure(error),
			onEdit: () => this.folders.catchUp(),
		});
		await this.windDown();
	}

	/** Begins a poll interval: checks for email, and renews the cap. */
	check(): void {
		this.folders.isRoundDue = true;
		this.intake.beginInterval();
		this.follower.wake();
	}

	stop(): void {
		this.follower.stop();
		this.reviewPause.abort();
		void this.dispatcher.close();
	}

	private get isOver(): boolean {
		return this.follower.isOver || this.ledger.rows.isTakenOver;
	}

	private get inRealTime(): boolean {
		return this.settings.pollIntervalMs !== undefined;
	}

	private get idles(): boolean {
		return this.inRealTime && Boolean(this.session.current?.traits.notifies);
	}

	private get isCheckDue(): boolean {
		return this.folders.isRoundDue || this.checksDue.size > 0;
	}

	/** A check waits for the backlog, and for the workflow to catch up with it. */
	private get mustCheck(): boolean {
		return this.isCheckDue && this.intake.isEmpty && this.dispatcher.room !== undefined;
	}

	private get mustAct(): boolean {
		const gathers = this.dispatcher.isBusy && this.clock.now() < this.nextActionAt;
		return !gathers && this.actions.due.length > 0;
	}

	private get hasWork(): boolean {
		return this.mustAct || this.mustCheck || this.intake.hasWork;
	}

	private async step(): Promise<void> {
		const { session, intake, actions } = this;
		const now = this.clock.now();
		if (now >= this.nextIntervalAt) {
			this.nextIntervalAt = now + (this.settings.pollIntervalMs as number);
			this.check();
		}
		if (now >= this.nextRoundAt) [this.folders.isRoundDue, this.nextRoundAt] = [true, Infinity];
		// The first connection sets the start point, also on a schedule.
		if (this.folders.isFound && !this.hasWork) return await this.rest();

		const mailbox = session.current;
		if (!mailbox) return await this.connect();
		const { snapshot, dropsRetrieved } = mailbox.traits;
		if (this.mustAct) {
			await actions.applyNext();
			this.nextActionAt = now + ACTION_INTERVAL_MS;
			// Once such a server has handed over email, deleting takes a second login.
			if (dropsRetrieved && !this.sessionIsUsed && actions.due.length === 0) await this.release();
		} else if (this.mustCheck && snapshot && this.sessionIsUsed) {
			await this.release();
		} else {
			this.sessionIsUsed = true;
			await (this.mustCheck ? this.checkNext() : intake.step());
		}
		this.dispatcher.dispatch(intake.hasMore);
		this.lastProgressAt = this.clock.now();
	}

	private async checkNext(): Promise<void> {
		const { folders, actions } = this;
		const now = this.clock.now();
		if (folders.isRoundDue) {
			if (now >= this.nextFindAt && this.settings.otherFolders.length > 0) {
				this.nextFindAt = now + UPKEEP_INTERVAL_MS;
				await folders.find();
			}
			// The main folder comes last, so that it is the one that stays open.
			const [main, ...others] = folders.watched.keys();
			this.checksDue = new Set([...others, main]);
			folders.isRoundDue = false;
			folders.roundBeganAt = now;
			if (others.length > 0 && this.inRealTime) {
				this.nextRoundAt = now + Math.max(ROUND_MS.least, ROUND_MS.perFolder * others.length);
			}
		}
		const [path] = this.checksDue;
		if (folders.watched.has(path)) await this.intake.check(path);
		this.checksDue.delete(path);
		// After the checks, because leaving a folder ends what the server calls recent in it.
		if (this.checksDue.size === 0 && this.intake.isEmpty && now >= this.nextSweepAt) {
			this.nextSweepAt = now + UPKEEP_INTERVAL_MS;
			// The sweep would forget a moved email that has just been handed back.
			await this.runs.takeHandBacks();
			await actions.sweep();
		}
	}

	private async rest(): Promise<void> {
		const { clock } = this;
		const mailbox = this.session.current;
		let until = Math.min(this.nextIntervalAt, this.nextRoundAt);
		if (this.dispatcher.isBusy && this.nextActionAt > clock.now())
			until = Math.min(until, this.nextActionAt);
		if (mailbox && (mailbox.traits.snapshot || !this.inRealTime)) {
			// A POP3 session locks out everyone else, the workflow's own nodes too.
			const lingerMs = mailbox.traits.loginDelaySeconds > 0 ? Infinity : LINGER_MS;
			const releaseAt = this.dispatcher.isBusy ? this.lastProgressAt + lingerMs : 0;
			if (releaseAt <= clock.now()) return await this.release();
			until = Math.min(until, releaseAt);
		}
		if (mailbox) this.outage.end();
		const main = this.folders.mainPath;
		if (!this.idles || this.isCheckDue) await this.follower.rest(until);
		else if (await this.follower.rest(until, main)) this.checksDue.add(main);
	}

	private async release(): Promise<void> {
		if (this.session.current) await this.actions.commit(this.session.current);
		this.session.abort();
		this.outage.end();
	}

	private async connect(): Promise<void> {
		const { session, follower } = this;
		if (session.nextLoginAt > this.clock.now())
			return void (await follower.rest(session.nextLoginAt));
		this.sessionIsUsed = false;
		const main = (await session.mailbox(this.settings.folder, 'write')).place.folder;
		await this.folders.find(main);
		await this.folders.open(main);
		// Only this session is told which emails are recent, so it looks before anything can cut it off.
		if (this.settings.filter.status === 'recent') await this.intake.check(main);
		this.noteStatus();
		await this.ledger.rows.save();
		this.context.noteResult();
	}

	private noteProgress(): void {
		this.outage.noteDelivery();
		this.lastProgressAt = this.clock.now();
		// Leaving IDLE costs a round trip, so only for a reason.
		if (!this.idles || this.hasWork || this.isOver) this.follower.wake();
	}

	private async keepReviewing(): Promise<void> {
		const { clock } = this;
		let failed = false;
		while (!this.isOver) {
			await clock.sleep(SHORTEST_REVIEW_INTERVAL_MS);
			await clock.sleep(this.nextReviewAt - clock.now(), this.reviewPause.signal);
			this.reviewPause = new AbortController();
			try {
				if (!this.isOver) await this.review();
				failed = false;
			} catch (error) {
				if (!failed && !this.isOver) this.ports.log('warn', toMailError(error).message);
				failed = true;
			}
			if (this.hasWork) this.follower.wake();
		}
		this.stop();
	}

	private async review(): Promise<void> {
		const now = this.clock.now();
		this.nextReviewAt = now + REVIEW_INTERVAL_MS;
		await this.runs.followRuns();
		await this.runs.followFailures();
		for (const { dueAt = 0 } of this.ledger.emails) {
			if (dueAt > now) this.nextReviewAt = Math.min(this.nextReviewAt, dueAt);
		}
		this.noteStatus();
		await this.ledger.rows.save();
	}

	/** Changes the status row only if there is news, or it is time to show a sign of life. */
	private noteStatus(): void {
		const { ledger, folders, outage } = this;
		const { account } = this.session;
		const now = this.clock.now();
		const before = ledger.status;
		const shownAt = before?.aliveAt ?? 0;
		const aliveAt = now - shownAt < UPKEEP_INTERVAL_MS ? shownAt : now;
		const status: StatusRow = {
			accountKey: accountKey(account),
			port: account.port,
			connected: folders.isFound && !outage.error && !this.isOver,
			lastError: outage.error?.message ?? this.runs.fault ?? '',
			aliveAt: this.isOver ? 0 : aliveAt,
			folders: folders.statuses,
		};
		if (JSON.stringify(status) === JSON.stringify(before)) return;
		ledger.status = status;
		ledger.rows.set(ledger.rows.keys.status, status);
		for (const folder of folders.watched.values()) ledger.updateFolder(folder);
	}

	/** Returns how long to pause. */
	private noteFailure(error: MailError): number {
		this.actions.uncommitted.clear();
		this.dispatcher.dispatch(false);
		this.folders.noteFailure();
		if (!this.isOver) this.context.noteResult(error);
		return this.isOver ? 0 : this.outage.note(error);
	}

	private async windDown(): Promise<void> {
		const { session, actions, ledger } = this;
		this.stop();
		this.noteStatus();
		try {
			await ledger.rows.save();
			// The next owner of the ledger follows the executions that still run.
			if (session.isOutdated) return;
			await this.dispatcher.close();
			while (session.current && actions.due.length > 0) await actions.applyNext();
			if (session.current) await actions.commit(session.current);
		} catch (error) {
			const { code, message } = toMailError(error);
			if (code !== 'CANCELLED') this.ports.log('warn', `While stopping: ${message}`);
		} finally {
			session.abort();
			await ledger.rows.save().catch(() => {});
		}
	}
}
