import { MailError } from '../errors';
import type { SendRun } from './SendRun';

/** A limit that outlasts this many pauses of a minute is one for an hour or a day. */
const MAX_MINUTE_PAUSES = 2;

/** Pauses a whole run while the server takes nothing from the account, each time for longer. */
export class Throttle {
	/** The pauses since an email was last accepted. */
	private shortPauses = 0;
	private minutePauses = 0;
	private pausedUntil = 0;
	private hasOutlastedMinute = false;

	constructor(private readonly run: SendRun) {}

	get isActive(): boolean {
		return this.shortPauses + this.minutePauses > 0;
	}

	/** `limit` is what the server's words say: that it limits the rate, or does so by the minute. */
	pause(response: string, limit?: 'rate' | 'minute'): void {
		const { run } = this;
		// The emails that were under way on other connections are refused for the same reason.
		if (Date.now() < this.pausedUntil) return;
		if (this.minutePauses === MAX_MINUTE_PAUSES) return run.halt(stillRefused(response));
		let delayMs = limit === 'minute' ? undefined : run.backOff(this.shortPauses++);
		if (delayMs === undefined) {
			this.minutePauses++;
			// Whatever its words, a fault that comes back after a minute's rest behaves as a limit.
			delayMs = run.rate.pauseForMinute(limit !== undefined || this.hasOutlastedMinute);
		}
		this.pausedUntil = Date.now() + delayMs;
		run.queue.pause(delayMs);
		run.plan.onPause?.(delayMs, response);
	}

	noteAccepted(): void {
		if (Date.now() < this.pausedUntil) return;
		this.hasOutlastedMinute ||= this.minutePauses > 0;
		this.shortPauses = this.minutePauses = 0;
	}
}

function stillRefused(response: string): MailError {
	const message = `The server has taken no email from the account for minutes: ${response}`;
	return new MailError('SERVER_UNAVAILABLE', message, {
		advice:
			"Retry this execution later. If the reply names a limit, set 'Rate per Minute' below it.",
		response,
	});
}
