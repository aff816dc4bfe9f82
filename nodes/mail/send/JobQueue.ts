import { setMaxListeners } from 'node:events';

import { sleep } from '../async';
import type { SendJob } from './SendJob';

/** With this many emails put off, the server needs time more than it needs new emails. */
const MAX_PUT_OFF = 500;

/** Hands out emails in order, and those that were put off when their time has come. */
export class JobQueue {
	private next = 0;
	private inHand = 0;
	private lastIndex = Infinity;
	private pausedUntil = 0;
	private lastWasRetry = false;
	private putOff: Array<{ job: SendJob; dueAt: number }> = [];
	/** Wakes the workers that wait for a job. */
	private alarm?: AbortController;

	constructor(private readonly jobs: SendJob[]) {}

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

	/** An unfinished job comes round again after `delayMs`. */
	release(job: SendJob, delayMs = 0): void {
		this.inHand--;
		if (!job.isFinished && this.wants(job)) this.putOff.push({ job, dueAt: Date.now() + delayMs });
		this.wake();
	}

	pause(delayMs: number): void {
		this.pausedUntil = Math.max(this.pausedUntil, Date.now() + delayMs);
	}

	/** The emails up to `index` are still seen through. */
	stopAfter(index: number): void {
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
