import { isAscii } from 'node:buffer';

import { MailError, toMailError } from '../errors';
import { isPositive, isTemporary } from '../smtp/reply';
import type { Breaker } from './Breaker';
import type { Deliveries, KeyState } from './keys/KeyLedger';
import { accountError, classifyRefusal, type Refusal, sortReplies } from './refusal';
import type { SendConnection } from './SendConnection';
import type { SendJob } from './SendJob';
import { consultLedger, type SendRun } from './SendRun';
import type { Handover, SendTransport } from './SendTransport';

/** One offer of an email to the server. */
interface Attempt extends ReturnType<typeof sortReplies> {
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

	constructor(
		private readonly run: SendRun,
		private readonly breaker: Breaker,
		private readonly connection: SendConnection,
	) {}

	async work(): Promise<void> {
		const { run, connection } = this;
		for (;;) {
			const { isPooled, isAwaited } = connection;
			const isIdle = !run.queue.hasReady || run.rate.isSlow;
			if (isAwaited || (isPooled && isIdle)) await this.letGo();
			// With more workers than connections, each would have to queue for every email.
			if (isAwaited) connection.retire();
			const job = connection.isRetired ? undefined : await run.queue.take();
			if (!job) return await this.letGo();
			try {
				await this.send(job);
			} catch (error) {
				this.recover(job, toMailError(error));
			}
		}
	}

	private async send(job: SendJob): Promise<void> {
		const { run, connection } = this;
		const key = await consultLedger(job, run.plan);
		if (job.isFinished) return run.release(job);
		await run.rate.turn(run.halted);
		const chunks = await run.plan.compose(job);
		if (!connection.canOverlap) await this.finishInFlight();
		const transport = run.queue.wants(job) && (await connection.transport());
		// The first connection shows what the server takes, which can rule out this email or end the run.
		if (!transport || job.isFinished || !run.queue.wants(job)) return run.release(job);

		const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
		const envelope = {
			...job.envelope(bytes, Math.min(transport.maxRecipients, run.maxRecipients)),
			isEightBit: !chunks.every(isAscii),
		};
		const serial = ++run.attempts;
		const replies = await transport.offer(envelope);
		await this.finishInFlight((transport.maxHandovers ?? 1) - 1);
		const attempt: Attempt = { job, serial, chunks, key, ...sortReplies(envelope, replies) };
		if (attempt.taken.length === 0) return this.finish(attempt);
		// The server now awaits the email, and dropping the link is the only way to take that back.
		let mayGo = false;
		try {
			const isWanted = run.queue.wants(job) && !connection.isRetired;
			mayGo = isWanted && (!key || (await run.plan.ledger?.claim(key)) === true);
		} finally {
			if (!mayGo) transport.abort();
		}
		if (!mayGo) return run.release(job);
		job.warn(...replies.warnings);
		await this.handOver(attempt, transport);
	}

	private async handOver(attempt: Attempt, transport: SendTransport): Promise<void> {
		const { handover } = await transport.send(attempt.chunks).catch((error: unknown) => {
			if (attempt.key) this.run.plan.ledger?.settle(attempt.key, {}, false);
			throw error;
		});
		this.handovers.push(handover.catch(toMailError).then((word) => this.record(attempt, word)));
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
			this.connection.worked();
			this.breaker.noteAccepted(job, attempt.serial);
			run.rate.noteAccepted();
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
		const { run, breaker, connection } = this;
		const { reply, of } = refusal;
		const meaning = classifyRefusal(refusal, agreed > (of === 'recipient' ? 0 : 1));
		switch (meaning) {
			case 'own':
				connection.worked();
				if (isTemporary(reply) && run.backOff(job.setbacks) !== undefined) return true;
				return void job.refusals.push(refusal);
			case 'tooManyRecipients':
				if (of === 'email') run.maxRecipients = Math.min(run.maxRecipients, Math.ceil(agreed / 2));
				return;
			case 'signedOut':
				return connection.signedOut(reply);
			case 'sessionEnded':
				connection.renew();
				// A session that is refused from its start has reached no cap, so the account is the cause.
				return connection.hasWorked ? undefined : breaker.pause(reply.text);
			case 'tooManyConnections':
				return connection.retire() ? undefined : breaker.pause(reply.text);
			case 'throttled':
				return breaker.pause(reply.text, 'rate');
			case 'minuteLimit':
				// One connection is enough for such a rate, and each further one is a sign-in.
				connection.retire();
				return breaker.pause(reply.text, 'minute');
			case 'quota':
			case 'blocked':
				return run.halt(accountError(meaning, refusal, job.sender));
			case 'unclear':
				if (!isTemporary(reply)) {
					connection.worked();
					return breaker.noteRefused(job, refusal);
				}
				// It may be a cap for each session, in words that we do not know.
				if (of === 'email') connection.renew();
				return breaker.notePutOff(job, refusal, serial);
		}
	}

	private async finishInFlight(leftOpen = 0): Promise<void> {
		while (this.handovers.length > leftOpen) await this.handovers.shift();
	}

	private async letGo(): Promise<void> {
		await this.finishInFlight();
		await this.connection.release();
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
		else if (!this.connection.hasWorked) delayMs = run.backOff(job.setbacks++);
		if (delayMs === undefined) run.halt(error);
		run.release(job, delayMs);
	}
}
