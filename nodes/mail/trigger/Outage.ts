import type { MailError } from '../errors/MailError';
import { backOff } from './clock';
import type { TriggerPorts } from './ports';

/** Servers end long sessions as a routine, so a reconnect or two is not worth a report. */
const QUIET_FAILURES = 2;
/** A locked mailbox and a login delay are normal for this long. */
const PATIENCE_MS = 20 * 60_000;
const LONGEST_PAUSE_MS = 60_000;
/** Providers lock an account that fails to sign in too often. */
const LONGEST_PAUSE_AFTER_REFUSAL_MS = 5 * 60_000;

/** A run of failures, which is reported once. */
export class Outage {
	private failures = 0;
	private since = 0;
	private reported = false;

	constructor(private readonly ports: TriggerPorts) {}

	/** Returns how long to pause before the next try. */
	note(error: MailError): number {
		const now = this.ports.clock.now();
		if (this.failures++ === 0) this.since = now;
		const isBusy = error.code === 'MAILBOX_LOCKED' || error.code === 'LOGIN_DELAYED';
		const lasts = isBusy ? now - this.since > PATIENCE_MS : this.failures > QUIET_FAILURES;
		if (lasts && !this.reported) {
			this.reported = true;
			this.ports.report(error);
		} else if (this.failures === 1) {
			this.ports.warn(`${error.message}. Trying again.`);
		}
		const isRefusal = error.category === 'authentication';
		return backOff(
			1000,
			this.failures,
			isRefusal ? LONGEST_PAUSE_AFTER_REFUSAL_MS : LONGEST_PAUSE_MS,
		);
	}

	end(): void {
		this.failures = 0;
		this.reported = false;
	}
}
