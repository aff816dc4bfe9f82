import { setMaxListeners } from 'node:events';

import { sleep } from '../async';
import { backOff } from '../backOff';
import { leastBytes } from '../compose/composeMail';
import type { MailError } from '../errors';
import type { Lease } from '../net/ConnectionPool';
import type { KeyLedger } from './keys/KeyLedger';
import type { SendJob } from './SendJob';
import type { SendRate } from './SendRate';
import type { SendTransport } from './SendTransport';

const RETRIES = { times: 5, firstMs: 1000 };
/** With this many emails put off, the server needs time more than it needs new emails. */
const MAX_PUT_OFF = 500;

export interface DeliveryPlan {
	/** Aborting `signal` drops the connection. */
	open(signal: AbortSignal): Promise<SendTransport | Lease<SendTransport>>;
	compose(job: SendJob): Promise<Buffer[]>;
	connections: number;
	/** Whether a further connection can be had without waiting for another execution. */
	hasRoom?(): boolean;
	/** Whether an email that fails keeps the emails after it from being sent. */
	stopsAtFailure: boolean;
	rate: SendRate;
	ledger?: KeyLedger;
	/** Called once for an email, when the server first accepts it. */
	onAccepted?(job: SendJob, chunks: Buffer[]): Promise<void>;
	/** Told when the whole run pauses, and of the server's reply that caused it. */
	onPause?(delayMs: number, response: string): void;
	signal?: AbortSignal;
	retries?: typeof RETRIES;
}

/** Hands out one delivery's emails in order, and those that were put off when their time has come. */
export class SendRun {
	/** Why the run ended early, where no single email is to blame. */
	fatal?: MailError;
	/** Workers that have had a connection and still take emails. */
	workers = 0;
	attempts = 0;
	/** In one transaction, as far as the server's refusals have shown. */
	maxRecipients = Infinity;
	/** Ends the waits for the rate. */
	readonly halting = new AbortController();
	/** Drops the connections. */
	readonly dropping = new AbortController();
	private next = 0;
	private inHand = 0;
	private lastIndex = Infinity;
	private pausedUntil = 0;
	private lastWasRetry = false;
	private putOff: Array<{ job: SendJob; dueAt: number }> = [];
	/** Wakes the workers that wait for a job. */
	private alarm?: AbortController;

	constructor(
		readonly jobs: SendJob[],
		readonly plan: DeliveryPlan,
	) {
		setMaxListeners(0, this.halting.signal, this.dropping.signal);
	}

	/** Whether `take` would give a job that has not been tried yet, without waiting. */
	get hasReady(): boolean {
		return this.canStartNext && !this.isPaused;
	}

	get isPaused(): boolean {
		return Date.now() < this.pausedUntil;
	}

	wants(job: SendJob): boolean {
		return job.index <= this.lastIndex;
	}

	/** Undefined when nothing is left. Every job taken must be released. */
	async take(): Promise<SendJob | undefined> {
		while (this.upNext || this.putOff.length > 0 || this.inHand > 0) {
			const now = Date.now();
			const job = now >= this.pausedUntil ? this.takeReady(now) : undefined;
			if (job) {
				this.inHand++;
				return job;
			}
			await this.sleep(now);
		}
		return undefined;
	}

	/** Ends a worker's turn with a job. An unfinished one comes round again after `delayMs`. */
	release(job: SendJob, delayMs = 0): void {
		if (job.isFinished) {
			if (job.error && this.plan.stopsAtFailure && !job.progress.isKnownToFail)
				this.stopAfter(job.index);
			if (job.error) job.progress.isKnownToFail = true;
			job.onFinished?.();
		} else if (this.wants(job)) {
			this.putOff.push({ job, dueAt: Date.now() + delayMs });
		}
		this.inHand--;
		this.wake();
	}

	pause(delayMs: number): void {
		this.pausedUntil = Math.max(this.pausedUntil, Date.now() + delayMs);
	}

	/** Undefined when the tries are used up. */
	backOff(setbacks: number): number | undefined {
		const { times, firstMs } = this.plan.retries ?? RETRIES;
		return setbacks < times ? backOff(firstMs, setbacks + 1) : undefined;
	}

	halt(error: MailError): void {
		this.fatal ??= error;
		this.halting.abort();
		this.stopAfter(-1);
	}

	/** An email that the server has ruled out in advance is invalid: it fails before any is sent. */
	checkAll(transport: SendTransport): void {
		for (const job of this.jobs.filter(({ isFinished }) => !isFinished)) {
			job.fault = transport.objection?.(job.envelope(leastBytes(job.mail)));
			if (job.fault && this.plan.stopsAtFailure) this.stopAfter(-1);
		}
	}

	/** The emails up to `index` are still seen through. */
	private stopAfter(index: number): void {
		this.lastIndex = Math.min(this.lastIndex, index);
		this.putOff = this.putOff.filter(({ job }) => this.wants(job));
		this.wake();
	}

	private get upNext(): SendJob | undefined {
		const job = this.jobs.at(this.next);
		return job && this.wants(job) ? job : undefined;
	}

	private get canStartNext(): boolean {
		return this.upNext !== undefined && this.putOff.length < MAX_PUT_OFF;
	}

	private takeReady(now: number): SendJob | undefined {
		const due = this.putOff.findIndex(({ dueAt }) => dueAt <= now);
		// Repeated failures take turns with new emails, which show whether the server takes any at all.
		const givesWay = this.lastWasRetry && this.canStartNext && this.putOff[due]?.job.setbacks > 0;
		this.lastWasRetry = due !== -1 && !givesWay;
		if (this.lastWasRetry) return this.putOff.splice(due, 1)[0].job;
		return this.canStartNext ? this.jobs[this.next++] : undefined;
	}

	private async sleep(now: number): Promise<void> {
		const dueAt = Math.min(now + 60_000, ...this.putOff.map((entry) => entry.dueAt));
		const wakeAt = this.pausedUntil > now ? this.pausedUntil : dueAt;
		this.alarm ??= new AbortController();
		setMaxListeners(0, this.alarm.signal);
		await sleep(wakeAt - now, this.alarm.signal);
	}

	private wake(): void {
		this.alarm?.abort();
		this.alarm = undefined;
	}
}
