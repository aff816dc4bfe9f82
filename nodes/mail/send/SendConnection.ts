import { MailError, toMailError } from '../errors';
import { isBriefFault } from '../backOff';
import type { SmtpReply } from '../smtp/reply';
import type { Breaker } from './Breaker';
import type { SendRun } from './SendRun';
import type { SendTransport } from './SendTransport';

const MAX_SIGN_OUTS = 3;

/** A worker's link to the server, opened again whenever it is lost. */
export class SendConnection {
	isRetired = false;
	/** Whether this session has seen an email through. If it then ends, a new one is likely to work. */
	hasWorked = false;
	private current?: SendTransport;
	private hasOpened = false;
	private needsRenewal = false;
	private failedOpenings = 0;
	private signOuts = 0;

	constructor(
		private readonly run: SendRun,
		private readonly breaker: Breaker,
		private readonly signal: AbortSignal,
		private readonly onFirstOpen?: (transport: SendTransport) => void,
	) {}

	get canOverlap(): boolean {
		return this.isSound && this.current?.overlaps === true;
	}

	get isPooled(): boolean {
		return this.current?.pooled !== undefined;
	}

	/** Whether someone is waiting for one of the account's connections. */
	get isAwaited(): boolean {
		return this.current?.pooled?.isAwaited === true;
	}

	/** Undefined where none could be opened. The run has then been paused or halted as needed. */
	async transport(): Promise<SendTransport | undefined> {
		if (this.isRetired) return undefined;
		if (this.isSound) return this.current;
		await this.release();
		try {
			this.current = await this.run.plan.open(this.signal);
		} catch (error) {
			this.openingFailed(toMailError(error));
			return undefined;
		}
		this.needsRenewal = this.hasWorked = false;
		this.failedOpenings = 0;
		if (!this.hasOpened) {
			this.hasOpened = true;
			this.run.workers++;
			this.onFirstOpen?.(this.current);
		}
		return this.current;
	}

	worked(): void {
		this.hasWorked = true;
		this.signOuts = 0;
	}

	/** Has the next email go over a new connection. */
	renew(): void {
		this.needsRenewal = true;
	}

	/** A token or a POP3 sign-in has run out. If new sessions fare no better, the run ends. */
	signedOut({ text }: SmtpReply): void {
		if (this.needsRenewal) return;
		this.renew();
		if (++this.signOuts < MAX_SIGN_OUTS) return;
		this.run.halt(
			new MailError('LOGIN_REFUSED', `The server wants a sign-in before it takes email: ${text}`, {
				advice: "Check the credential's sign-in and 'Security'.",
				response: text,
			}),
		);
	}

	/** Leaves the emails to the other connections, and tells whether it did. The last one stays. */
	retire(): boolean {
		if (this.isRetired) return true;
		const own = this.hasOpened ? 1 : 0;
		if (this.run.workers <= own) return false;
		this.run.workers -= own;
		return (this.isRetired = true);
	}

	/** Hands a sound connection back to its pool, and closes any other. */
	async release(): Promise<void> {
		const { current, isSound } = this;
		this.current = undefined;
		if (current?.pooled && isSound && !this.isRetired) current.pooled.release();
		else await current?.close();
	}

	private get isSound(): boolean {
		return this.current?.usable === true && !this.needsRenewal;
	}

	private openingFailed(error: MailError): void {
		const { run, hasOpened } = this;
		if (this.retire()) return;
		// A server that has taken email and now turns us away may be enforcing a limit.
		if (hasOpened && error.code === 'SERVER_UNAVAILABLE') {
			return this.breaker.pause(error.response ?? error.message);
		}
		const mayPass = hasOpened ? error.category === 'connection' : isBriefFault(error);
		const delayMs = mayPass ? run.backOff(this.failedOpenings++) : undefined;
		if (delayMs === undefined) run.halt(error);
		else run.queue.pause(delayMs);
	}
}
