import { isAscii } from 'node:buffer';

import { isBriefFault } from '../backOff';
import { MailError, toMailError } from '../errors';
import { Lease } from '../net/ConnectionPool';
import { isPositive, isTemporary } from '../smtp/reply';
import type { Breaker } from './Breaker';
import type { KeyState } from './keys/KeyLedger';
import type { Deliveries } from './keys/keyRows';
import { classifyRefusal, quotaError, refusalError } from './refusal';
import type { SendJob } from './SendJob';
import type { SendRun } from './SendRun';
import type { Envelope, Handover, Offer, Refusal, SendTransport } from './SendTransport';

const MAX_SIGN_OUTS = 3;
const NO_RECEIPT = 'The server does not offer delivery receipts (DSN), so none was asked for';
const BLOCKED_ADVICE =
	"Use a 'From Email' that the account may send as. If it may, ask the administrator whether the account has been blocked. Do not retry before that: repeated refusals get an account blocked.";

/** One offer of an email to the server. */
interface Attempt extends Offer {
	job: SendJob;
	/** Counts the run's attempts in the order of their start. */
	serial: number;
	chunks: Buffer[];
	key?: KeyState;
}

/** Sends emails over one connection, until none is left or the server wants fewer connections. */
export class SendWorker {
	/** The last emails' handovers, which the next email's envelope overlaps. None rejects. */
	private readonly handovers: Array<Promise<void>> = [];
	/** The link to the server, or the pool's lease on it. It is opened again whenever it is lost. */
	private held?: SendTransport | Lease<SendTransport>;
	/** Whether this link has seen an email through. If it then ends, a new one is likely to work. */
	private hasWorked = false;
	private needsRenewal = false;
	private hasOpened = false;
	private isRetired = false;
	private failedOpenings = 0;
	private signOuts = 0;

	constructor(
		private readonly run: SendRun,
		private readonly breaker: Breaker,
		private readonly onFirstOpen?: (transport: SendTransport) => void,
	) {}

	async work(): Promise<void> {
		const { run } = this;
		for (;;) {
			const { lease } = this;
			const isAwaited = lease?.isAwaited;
			if (lease && (isAwaited || !run.hasReady || run.plan.rate.isSlow)) await this.letGo();
			// With more workers than connections, each would have to queue for every email.
			if (isAwaited) this.retire();
			const job = this.isRetired ? undefined : await run.take();
			if (!job) return await this.letGo();
			try {
				await this.send(job);
			} catch (error) {
				this.recover(job, toMailError(error));
			}
		}
	}

	/** Undefined where none could be opened. The run has then been paused or halted as needed. */
	async connect(): Promise<SendTransport | undefined> {
		const { run } = this;
		if (this.isRetired) return undefined;
		if (this.isSound) return this.link;
		await this.letGo();
		try {
			this.held = await run.plan.open(run.dropping.signal);
		} catch (error) {
			return void this.openingFailed(toMailError(error));
		}
		this.needsRenewal = this.hasWorked = false;
		this.failedOpenings = 0;
		if (!this.hasOpened) {
			this.hasOpened = true;
			run.workers++;
			this.onFirstOpen?.(this.link!);
		}
		return this.link;
	}

	private async send(job: SendJob): Promise<void> {
		const { run } = this;
		const key = await job.lookUp(run.plan.ledger);
		if (job.isFinished) return run.release(job);
		await run.plan.rate.turn(run.halting.signal);
		const chunks = await run.plan.compose(job);
		if (!this.isSound || !this.link?.overlaps) await this.finishInFlight();
		const isOpen = run.wants(job) && (await this.connect());
		// The first connection shows what the server takes, which can rule out this email or end the run.
		if (!isOpen || job.isFinished || !run.wants(job)) return run.release(job);

		const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
		const envelope = job.envelope(bytes, run.maxRecipients);
		const serial = ++run.attempts;
		const offer = await this.offer({ ...envelope, isEightBit: !chunks.every(isAscii) });
		const transport = this.link!;
		await this.finishInFlight((transport.maxHandovers ?? 1) - 1);
		const attempt: Attempt = { job, serial, chunks, key, ...offer };
		if (attempt.taken.length === 0) return this.finish(attempt);
		// The server now awaits the email, and dropping the link is the only way to take that back.
		let mayGo = false;
		try {
			const isWanted = run.wants(job) && !this.isRetired;
			mayGo = isWanted && (!key || (await run.plan.ledger?.claim(key)) === true);
		} finally {
			if (!mayGo) transport.abort();
		}
		if (!mayGo) return run.release(job);
		if (offer.lacksReceipt) job.warn(NO_RECEIPT);
		const { handover } = await transport.send(chunks).catch((error: unknown) => {
			if (key) run.plan.ledger?.settle(key, {}, false);
			throw error;
		});
		this.handovers.push(handover.catch(toMailError).then((word) => this.record(attempt, word)));
	}

	/** An envelope delivers nothing, so the first one tests a kept connection at no cost. */
	private async offer(envelope: Envelope): Promise<Offer> {
		if (!this.lease) return await this.link!.offer(envelope);
		return await this.lease.begin(async (transport, isKept) => {
			const offer = await transport.offer(envelope);
			// A sign-in that ran out, or a cap that earlier executions used up, can take any words.
			const isDoubtful = offer.refusals.some((one) => classifyRefusal(one, false) !== 'own');
			if (!isKept || !isDoubtful || offer.taken.length > 0) return offer;
			throw new MailError('CONNECTION_LOST', 'The kept connection is stale', { advice: '' });
		});
	}

	/** Notes the server's word on an email whose last byte has gone, or the fault that came instead. */
	private async record(attempt: Attempt, word: Handover | MailError): Promise<void> {
		const { job, chunks, key, taken, refusals } = attempt;
		const { run } = this;
		const { plan } = run;
		const { progress } = job;
		const isFirst = job.accepted.length === 0;
		const outcome: Partial<Deliveries> = {};
		if (word instanceof MailError) {
			outcome.uncertain = taken;
			progress.uncertain.push(...taken);
			progress.response = `${word.message} after the email's last byte`;
		} else if (isPositive(word.reply)) {
			outcome.accepted = taken;
			progress.accepted.push(...taken);
			if (progress.uncertain.length === 0) progress.response = word.reply.text;
			if (word.messageId) progress.serverMessageId ??= word.messageId;
		} else {
			for (const address of taken) refusals.push({ address, reply: word.reply, of: 'email' });
		}
		if (key) plan.ledger?.settle(key, outcome, job.isFinished && !job.error && !job.doubt);
		if (outcome.accepted) {
			if (isFirst)
				await plan.onAccepted?.(job, chunks).catch((error) => run.halt(toMailError(error)));
			this.worked();
			this.breaker.noteAccepted(job, attempt.serial);
			plan.rate.noteAccepted();
		}
		this.finish(attempt);
	}

	private finish(attempt: Attempt): void {
		const { job, refusals } = attempt;
		const putOff = refusals.filter((refusal) => this.actOn(refusal, attempt));
		this.run.release(job, putOff.length > 0 ? this.run.backOff(job.setbacks++) : 0);
	}

	/** True if the email should wait. Unless the refusal is recorded, its recipient is tried again. */
	private actOn(refusal: Refusal, { job, serial, agreed }: Attempt): boolean | void {
		const { run, breaker } = this;
		const { reply, of } = refusal;
		switch (classifyRefusal(refusal, agreed > (of === 'recipient' ? 0 : 1))) {
			case 'own':
				this.worked();
				if (isTemporary(reply) && run.backOff(job.setbacks) !== undefined) return true;
				return void job.refusals.push(refusal);
			case 'tooManyRecipients':
				if (of === 'email') run.maxRecipients = Math.min(run.maxRecipients, Math.ceil(agreed / 2));
				return;
			case 'signedOut':
				return this.signedOut(reply.text);
			case 'sessionEnded':
				this.needsRenewal = true;
				// A session that is refused from its start has reached no cap, so the account is the cause.
				return this.hasWorked ? undefined : breaker.pause(reply.text);
			case 'tooManyConnections':
				return this.retire() ? undefined : breaker.pause(reply.text);
			case 'throttled':
				return breaker.pause(reply.text, 'rate');
			case 'minuteLimit':
				// One connection is enough for such a rate, and each further one is a sign-in.
				this.retire();
				return breaker.pause(reply.text, 'minute');
			case 'quota':
				return run.halt(quotaError(reply));
			case 'blocked':
				return run.halt(
					refusalError({ ...refusal, of: 'sender' }, `the sender ${job.sender}`, BLOCKED_ADVICE),
				);
			case 'unclear':
				if (!isTemporary(reply)) {
					this.worked();
					return breaker.noteRefused(job, refusal);
				}
				// It may be a cap for each session, in words that we do not know.
				if (of === 'email') this.needsRenewal = true;
				return breaker.notePutOff(job, refusal, serial);
		}
	}

	private async finishInFlight(leftOpen = 0): Promise<void> {
		while (this.handovers.length > leftOpen) await this.handovers.shift();
	}

	/** Hands a sound connection back to its pool, and closes any other. */
	private async letGo(): Promise<void> {
		await this.finishInFlight();
		const { link, lease, isSound } = this;
		this.held = undefined;
		if (!lease || !isSound || this.isRetired) await link?.close();
		lease?.release();
	}

	private get lease(): Lease<SendTransport> | undefined {
		return this.held instanceof Lease ? this.held : undefined;
	}

	private get link(): SendTransport | undefined {
		return this.held instanceof Lease ? this.held.connection : this.held;
	}

	private get isSound(): boolean {
		return this.link?.usable === true && !this.needsRenewal;
	}

	private worked(): void {
		this.hasWorked = true;
		this.signOuts = 0;
	}

	/** A token or a POP3 sign-in has run out. If new sessions fare no better, the run ends. */
	private signedOut(text: string): void {
		if (this.needsRenewal) return;
		this.needsRenewal = true;
		if (++this.signOuts < MAX_SIGN_OUTS) return;
		const message = `The server wants a sign-in before it takes email: ${text}`;
		const advice = "Check the credential's sign-in and 'Security'.";
		this.run.halt(new MailError('LOGIN_REFUSED', message, { advice, response: text }));
	}

	/** Leaves the emails to the other connections, and tells whether it did. The last one stays. */
	private retire(): boolean {
		if (this.isRetired) return true;
		const own = this.hasOpened ? 1 : 0;
		if (this.run.workers <= own) return false;
		this.run.workers -= own;
		return (this.isRetired = true);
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
		else run.pause(delayMs);
	}

	/** For what was thrown before the email's last byte, so that nothing can have gone. */
	private recover(job: SendJob, error: MailError): void {
		const { run } = this;
		let delayMs: number | undefined = 0;
		// COMMAND_REFUSED here means that the server turned a new connection away, whatever the email.
		const isOwn = ['input', 'server'].includes(error.category) && error.code !== 'COMMAND_REFUSED';
		if (isOwn) job.fault = error;
		else if (error.category !== 'connection') run.halt(error);
		// Servers end sessions after so many emails or refusals, which is no reason to wait.
		else if (!this.hasWorked) delayMs = run.backOff(job.setbacks++);
		if (delayMs === undefined) run.halt(error);
		run.release(job, delayMs);
	}
}
