import { MailError } from '../errors';
import { deniesRelay, refusalError, signatureOf } from './refusal';
import type { SendJob } from './SendJob';
import type { SendRun } from './SendRun';
import type { Refusal } from './SendTransport';

/** So many emails in a row with one refusal point to the account. Bad addresses do come in runs. */
const STREAK: Record<Refusal['of'], number> = { sender: 3, email: 3, recipient: 10 };
/** A limit that outlasts this many pauses of a minute is one for an hour or a day. */
const MAX_MINUTE_PAUSES = 2;
const MAX_SIGNATURES = 100;
const RELAY_ADVICE =
	"Check the credential's 'Sign-In', and that the server relays for this account or machine. If it is meant to serve only some domains, take out the items for others.";

/**
 * Pauses or stops a run while the server takes nothing from the account. Where a reply does not say
 * what it concerns, an email is blamed only if the server takes others.
 */
export class Breaker {
	/** This run's emails with each unclear refusal since one was last accepted. */
	private readonly streaks = new Map<string, Set<SendJob>>();
	/** Each email's last unclear 4xx, and the number of the attempt that got its first. */
	private readonly putOff = new Map<SendJob, { refusal: Refusal; since: number }>();
	/** The signatures of the unclear 4xx that some email has got past. */
	private readonly passed = new Set<string>();
	/** The number of the last attempt that was accepted, and the pauses since. */
	private lastAccepted = 0;
	private shortPauses = 0;
	private minutePauses = 0;
	private hasOutlastedMinute = false;
	private readonly hasOneSender: boolean;

	constructor(private readonly run: SendRun) {
		this.hasOneSender = run.jobs.every(({ sender }) => sender === run.jobs[0].sender);
	}

	/** Pauses all connections, each time for longer. `limit` is what the server says that it limits. */
	pause(response: string, limit?: 'rate' | 'minute'): void {
		const { run } = this;
		// The emails that were under way on other connections are refused for the same reason.
		if (run.isPaused) return;
		if (this.minutePauses === MAX_MINUTE_PAUSES) return run.halt(stillRefused(response));
		let delayMs = limit === 'minute' ? undefined : run.backOff(this.shortPauses++);
		if (delayMs === undefined) {
			this.minutePauses++;
			// Refused again after a one-minute pause: treat it as a rate limit.
			delayMs = run.plan.rate.pauseForMinute(limit !== undefined || this.hasOutlastedMinute);
		}
		run.pause(delayMs);
		run.plan.onPause?.(delayMs, response);
	}

	noteAccepted(job: SendJob, attempt: number): void {
		const { refusal } = this.putOff.get(job) ?? {};
		const passed = refusal && job.accepted.includes(refusal.address) && signatureOf(refusal);
		if (passed) {
			this.putOff.delete(job);
			this.passed.add(passed);
		}
		// Tries do not count against an email while the server took nothing, or put off others alike.
		for (const [other, its] of passed || this.hasPaused ? this.putOff : []) {
			if (this.hasPaused || signatureOf(its.refusal) === passed) other.setbacks = 0;
		}
		job.setbacks = 0;
		this.streaks.clear();
		this.run.plan.rate.history.refused.clear();
		this.lastAccepted = Math.max(this.lastAccepted, attempt);
		if (this.run.isPaused) return;
		this.hasOutlastedMinute ||= this.minutePauses > 0;
		this.shortPauses = this.minutePauses = 0;
	}

	/** For an unclear 5xx. It fails the email, unless a streak shows that the account is at fault. */
	noteRefused(job: SendJob, refusal: Refusal): void {
		const { run } = this;
		if (refusal.of === 'sender' && this.hasOneSender && this.lastAccepted === 0) {
			return run.halt(refusalError(refusal, `the sender ${job.sender}`));
		}
		job.refusals.push(refusal);
		const signature = signatureOf(refusal);
		const streak = addTo(this.streaks, signature, job);
		const { refused } = run.plan.rate.history;
		if (refused.size > MAX_SIGNATURES) refused.clear();
		const count = STREAK[refusal.of];
		const isFull = refused.get(signature)?.size === count;
		if (!isFull && addTo(refused, signature, job.progress.messageId).size < count) return;
		for (const other of streak) other.withdraw((earlier) => signatureOf(earlier) === signature);
		run.halt(refusedInARow(refusal, streak));
	}

	/** For an unclear 4xx. Tells whether the email should wait by itself for its next try. */
	notePutOff(job: SendJob, refusal: Refusal, attempt: number): boolean {
		const { run } = this;
		const streak = addTo(this.streaks, signatureOf(refusal), job);
		// Retries of a few bad addresses also come in a row, so only new emails call for a pause.
		if (streak.size >= STREAK[refusal.of] && job.setbacks === 0) this.pause(refusal.reply.text);
		const since = (job.setbacks > 0 && this.putOff.get(job)?.since) || attempt;
		this.putOff.set(job, { refusal, since });
		if (run.backOff(job.setbacks) !== undefined) return true;
		if (this.hasPaused) this.pause(refusal.reply.text);
		else if (this.lastAccepted >= since) job.refusals.push(refusal);
		// The emails that have not been tried yet will tell whose fault it is.
		else if (run.hasReady) return true;
		else run.halt(refusalError(refusal, `item ${job.index}, and has taken no other email since`));
		return false;
	}

	/** At the end of a run, takes back the blame where the rest of it points to the account. */
	review(): void {
		for (const job of this.run.jobs) {
			for (const refusal of job.refusals) {
				const error = this.accountFaultIn(refusal, job);
				if (!error) continue;
				job.withdraw((one) => one === refusal);
				this.run.halt(error);
			}
		}
	}

	private accountFaultIn(refusal: Refusal, { index }: SendJob): MailError | undefined {
		if (this.passed.has(signatureOf(refusal))) {
			return refusalError(refusal, `item ${index} for longer than other emails`);
		}
		if (this.lastAccepted > 0 || !deniesRelay(refusal)) return undefined;
		const what = `to relay to ${refusal.address}, and has taken no other email`;
		return refusalError(refusal, what, RELAY_ADVICE);
	}

	private get hasPaused(): boolean {
		return this.shortPauses + this.minutePauses > 0;
	}
}

function addTo<T>(sets: Map<string, Set<T>>, name: string, member: T): Set<T> {
	const set = sets.get(name) ?? new Set();
	sets.set(name, set);
	return set.add(member);
}

function stillRefused(response: string): MailError {
	const message = `The server has taken no email from the account for minutes: ${response}`;
	return new MailError('SERVER_UNAVAILABLE', message, {
		advice:
			"Retry this execution later. If the reply names a limit, set 'Rate per Minute' below it.",
		response,
	});
}

function refusedInARow(refusal: Refusal, streak: Set<SendJob>): MailError {
	const items = Array.from(streak, ({ index }) => index).sort((a, b) => a - b);
	return refusalError(
		refusal,
		`${STREAK[refusal.of]} emails in a row in the same way`,
		`That points to the account, the sender or the template, so the rest were not tried. Put right what the reply names, and retry this execution. If only these emails are at fault, take out the items ${items.join(', ')}.`,
	);
}
