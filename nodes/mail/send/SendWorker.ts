import { isAscii } from 'node:buffer';

import { type MailError, toMailError } from '../errors';
import type { KeyState } from './keys/KeyLedger';
import type { Refusal } from './refusal';
import type { Attempt } from './RefusalPolicy';
import type { SendConnection } from './SendConnection';
import type { SendJob } from './SendJob';
import { consultLedger, type SendRun } from './SendRun';
import type { SendTransport } from './SendTransport';
import { recordHandover, sortReplies, type TransactionResult } from './transaction';

const NOTHING: TransactionResult = { accepted: [], uncertain: [], refusals: [] };

interface Transaction {
	chunks: Buffer[];
	key?: KeyState;
	taken: string[];
	refusals: Refusal[];
}

/** Sends emails over one connection, until none is left or the server wants fewer connections. */
export class SendWorker {
	/** The last emails' handovers, which the next email's envelope overlaps. None rejects. */
	private readonly handovers: Array<Promise<void>> = [];

	constructor(
		private readonly run: SendRun,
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
		const { agreed, taken, refusals } = sortReplies(envelope, replies);
		const attempt: Attempt = { job, connection, serial, agreed };
		if (taken.length === 0) return run.release(job, run.policy.apply(attempt, refusals));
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
		await this.handOver(attempt, transport, { chunks, key, taken, refusals });
	}

	private async handOver(
		attempt: Attempt,
		transport: SendTransport,
		transaction: Transaction,
	): Promise<void> {
		const { job } = attempt;
		const { chunks, key, taken, refusals } = transaction;
		const { run } = this;
		const { plan } = run;
		const { handover } = await transport.send(chunks).catch(async (error: unknown) => {
			if (key) await plan.ledger?.settle(key, NOTHING, false);
			throw error;
		});
		const isFirst = job.accepted.length === 0;
		const settling = recordHandover(job, taken, handover).then(async (outcome) => {
			const isAccepted = outcome.accepted.length > 0;
			try {
				const isWhole = job.isFinished && !job.error && !job.doubt;
				if (key) await plan.ledger?.settle(key, outcome, isWhole);
				if (isAccepted && isFirst) await plan.onAccepted?.(job, chunks);
			} catch (error) {
				run.halt(toMailError(error));
			}
			if (isAccepted) run.policy.noteAccepted(attempt);
			run.release(job, run.policy.apply(attempt, [...refusals, ...outcome.refusals]));
		});
		this.handovers.push(settling);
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
