import { isBusy, type MailError } from '../errors';
import { backOff } from './clock';
import type { TriggerPorts } from './ports';

/** Servers end long sessions as a routine, so a reconnect or two is not worth a report. */
const QUIET_FAILURES = 2;
/** A locked mailbox and a login delay are normal for this long. */
const PATIENCE_MS = 20 * 60_000;
const LONGEST_PAUSE_MS = 60_000;
/** Providers lock an account that fails to sign in too often. */
const LONGEST_PAUSE_AFTER_REFUSAL_MS = 5 * 60_000;
/** A session that breaks sooner than this, again and again, must not mean a login each second. */
const SHORT_SESSION_MS = 10_000;
const FREE_SHORT_SESSIONS = 3;

/** A run of failures, which is reported once. */
export class Outage {
	private failures = 0;
	private since = 0;
	private reported = false;
	private shortSessions = 0;
	private resumedAt = 0;

	constructor(private readonly ports: TriggerPorts) {}

	/** Returns how long to pause before the next try. */
	note(error: MailError): number {
		const now = this.ports.clock.now();
		if (this.failures++ === 0) {
			this.since = now;
			this.shortSessions = now - this.resumedAt < SHORT_SESSION_MS ? this.shortSessions + 1 : 0;
		}
		const lasts = isBusy(error) ? now - this.since > PATIENCE_MS : this.failures > QUIET_FAILURES;
		if (lasts && !this.reported) {
			this.reported = true;
			this.ports.report(error);
		} else if (this.failures === 1) {
			this.ports.warn(`${error.message}. Trying again.`);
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

	/** Sessions that bring mail are worth their logins, however short. */
	noteDelivery(): void {
		this.shortSessions = 0;
	}

	end(): void {
		this.failures = 0;
		this.reported = false;
	}
}
