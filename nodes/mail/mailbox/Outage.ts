import type { Clock } from '../async';
import { backOff } from '../backOff';
import { isBusy, type MailError } from '../errors';

/** Servers end long sessions as a routine, so a reconnect or two is not worth a report. */
const QUIET_FAILURES = 2;
/** A locked mailbox and a login delay are normal for this long. */
const PATIENCE_MS = 20 * 60_000;
const LONGEST_PAUSE_MS = 60_000;
/** Providers lock an account that fails to sign in too often. */
const LONGEST_PAUSE_AFTER_REFUSAL_MS = 5 * 60_000;
/** Gmail's block lasts up to a day, and each command during it is wasted. */
const PAUSE_WHEN_BLOCKED_MS = { first: 15 * 60_000, longest: 60 * 60_000 };
/** A session that breaks sooner than this, again and again, must not mean a login each second. */
const SHORT_SESSION_MS = 10_000;
const FREE_SHORT_SESSIONS = 3;

export interface OutagePorts {
	clock: Clock;
	/** Called once, when the outage has lasted. */
	report(error: MailError): void;
	log(level: 'info' | 'warn', message: string): void;
}

/** A watcher's run of failures, which is reported once, and how long to pause after each. */
export class Outage {
	/** The last failure, until the mailbox can be read again. */
	error?: MailError;
	/** The time of the first. */
	since = 0;
	private failures = 0;
	private reported = false;
	private shortSessions = 0;
	private resumedAt = 0;

	constructor(private readonly ports: OutagePorts) {}

	/** Returns how long to pause before the next try. */
	note(error: MailError): number {
		const now = this.ports.clock.now();
		if (this.failures++ === 0) {
			this.since = now;
			this.shortSessions = now - this.resumedAt < SHORT_SESSION_MS ? this.shortSessions + 1 : 0;
		}
		this.error = error;
		const isBlocked = error.code === 'BANDWIDTH_EXCEEDED';
		const lasts = isBusy(error) ? now - this.since > PATIENCE_MS : this.failures > QUIET_FAILURES;
		if ((lasts || isBlocked) && !this.reported) {
			this.reported = true;
			this.ports.report(error);
		} else if (this.failures === 1) {
			this.ports.log('warn', `${error.message}. Trying again.`);
		}
		if (isBlocked) {
			return backOff(PAUSE_WHEN_BLOCKED_MS.first, this.failures, PAUSE_WHEN_BLOCKED_MS.longest);
		}
		const isRefusal = error.category === 'authentication';
		const pause = backOff(
			1000,
			Math.max(this.failures, this.shortSessions - FREE_SHORT_SESSIONS),
			isRefusal ? LONGEST_PAUSE_AFTER_REFUSAL_MS : LONGEST_PAUSE_MS,
		);
		this.resumedAt = now + pause;
		return pause;
	}

	/** Sessions that bring email are worth their logins, however short. */
	noteDelivery(): void {
		this.shortSessions = 0;
	}

	end(): void {
		if (this.reported) {
			const minutes = Math.round((this.ports.clock.now() - this.since) / 60_000);
			this.ports.log('info', `Connected again, after an outage of ${minutes} min`);
		}
		this.error = undefined;
		this.failures = 0;
		this.reported = false;
	}
}
