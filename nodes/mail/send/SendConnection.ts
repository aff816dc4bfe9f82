import { MailError, toMailError } from '../errors';
import type { SmtpReply } from '../smtp/reply';
import type { SendRun } from './SendRun';
import type { SendTransport } from './SendTransport';

/** Before anything has worked, the other faults point to the settings, and waiting would not help. */
const PASSING_AT_FIRST = new Set(['SERVER_UNAVAILABLE', 'CONNECTION_LOST']);

/** A worker's link to the server, opened again whenever it is lost. */
export class SendConnection {
	isRetired = false;
	private current?: SendTransport;
	private isStale = false;
	private failedOpenings = 0;
	private signOuts = 0;

	constructor(
		private readonly run: SendRun,
		private readonly signal: AbortSignal,
		private readonly onFirstOpen?: (transport: SendTransport) => void,
	) {}

	get canOverlap(): boolean {
		return this.isSound && this.current?.overlaps === true;
	}

	get hasOpened(): boolean {
		return this.current !== undefined;
	}

	/** Undefined where none could be opened. The run then knows what follows from that. */
	async transport(): Promise<SendTransport | undefined> {
		if (this.isRetired) return undefined;
		if (this.isSound) return this.current;
		await this.current?.close();
		try {
			const isFirst = !this.hasOpened;
			this.current = await this.run.plan.open(this.signal);
			this.isStale = false;
			this.failedOpenings = 0;
			if (isFirst) {
				this.run.workers++;
				this.onFirstOpen?.(this.current);
			}
			return this.current;
		} catch (error) {
			this.openingFailed(toMailError(error));
			return undefined;
		}
	}

	worked(): void {
		this.signOuts = 0;
	}

	/** A token or a POP3 sign-in has run out. If a new session fares no better, it is the account. */
	signedOut({ text }: SmtpReply): void {
		if (this.isStale) return;
		this.isStale = true;
		if (++this.signOuts < 3) return;
		this.run.halt(
			new MailError('LOGIN_REFUSED', `The server wants a sign-in before it takes email: ${text}`, {
				advice: "Check the credential's sign-in and 'Security'.",
				response: text,
			}),
		);
	}

	/** Leaves the rows to the other connections. The last one stays. */
	retire(): boolean {
		if (this.isRetired) return true;
		const own = this.hasOpened ? 1 : 0;
		if (this.run.workers <= own) return false;
		this.run.workers -= own;
		return (this.isRetired = true);
	}

	async close(): Promise<void> {
		await this.current?.close();
	}

	private get isSound(): boolean {
		return this.current?.usable === true && !this.isStale;
	}

	private openingFailed(error: MailError): void {
		if (this.retire()) return;
		const mayPass = this.hasOpened
			? error.category === 'connection'
			: PASSING_AT_FIRST.has(error.code);
		const delayMs = mayPass ? this.run.backOff(this.failedOpenings++) : undefined;
		if (delayMs === undefined) this.run.halt(error);
		else this.run.queue.pause(delayMs);
	}
}
