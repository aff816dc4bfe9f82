import { type MailError, toMailError } from '../errors';
import type { KeyState } from './keys/KeyLedger';
import type { Refusal } from './refusal';
import type { SendConnection } from './SendConnection';
import type { SendJob } from './SendJob';
import { consultLedger, type SendRun } from './SendRun';
import type { SendTransport } from './SendTransport';
import { recordHandover, sortReplies, type TransactionResult } from './transaction';

const NOTHING: TransactionResult = { accepted: [], uncertain: [], refusals: [] };

/** Carries rows over one connection, until none is left or the server wants fewer connections. */
export class SendWorker {
	/** The last mails' handovers, which the next mail's envelope overlaps. None rejects. */
	private readonly handovers: Array<Promise<void>> = [];

	constructor(
		private readonly run: SendRun,
		private readonly connection: SendConnection,
	) {}

	async work(): Promise<void> {
		for (let job; !this.connection.isRetired && (job = await this.run.queue.take());) {
			try {
				await this.carry(job);
			} catch (error) {
				this.recover(job, toMailError(error));
			}
		}
		await this.finishInFlight();
		await this.connection.close();
	}

	private async carry(job: SendJob): Promise<void> {
		const { run, connection } = this;
		const key = await consultLedger(job, run.plan);
		if (job.isFinished) return run.release(job);
		await run.plan.pace?.(run.halted);
		const chunks = await run.plan.compose(job);
		if (!connection.canOverlap) await this.finishInFlight();
		const transport = run.queue.wants(job) && (await connection.transport());
		// The first connection shows what the server takes, which can rule out this row or end the run.
		if (!transport || job.isFinished || !run.queue.wants(job)) return run.release(job);

		const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
		const envelope = job.envelope(bytes, transport.maxRecipients);
		const replies = await transport.offer(envelope);
		await this.finishInFlight((transport.maxHandovers ?? 1) - 1);
		const { taken, refusals } = sortReplies(envelope, replies);
		if (taken.length === 0) return this.conclude(job, refusals, false);
		// The server now awaits the mail, and dropping the link is the only way to take that back.
		let mayGo = false;
		try {
			const isWanted = run.queue.wants(job) && !connection.isRetired;
			mayGo = isWanted && (!key || (await run.plan.ledger?.claim(key)) === true);
		} finally {
			if (!mayGo) transport.abort();
		}
		if (!mayGo) return run.release(job);
		job.warn(...replies.warnings);
		await this.handOver(job, transport, { chunks, key, taken, refusals });
	}

	private async handOver(
		job: SendJob,
		transport: SendTransport,
		transaction: Transaction,
	): Promise<void> {
		const { chunks, key, taken, refusals } = transaction;
		const { plan } = this.run;
		const { handover } = await transport.send(chunks).catch(async (error: unknown) => {
			if (key) await plan.ledger?.settle(key, NOTHING, false);
			throw error;
		});
		const isFirst = job.accepted.length === 0;
		const settling = recordHandover(job, taken, handover).then(async (outcome) => {
			const isAccepted = outcome.accepted.length > 0;
			try {
				const isWhole = job.isFinished && !job.error;
				if (key) await plan.ledger?.settle(key, outcome, isWhole);
				if (isAccepted && isFirst) await plan.onAccepted?.(job, chunks);
			} catch (error) {
				this.run.halt(toMailError(error));
			}
			if (isAccepted) {
				job.setbacks = 0;
				this.connection.worked();
			}
			this.conclude(job, [...refusals, ...outcome.refusals], true);
		});
		this.handovers.push(settling);
	}

	private async finishInFlight(leftOpen = 0): Promise<void> {
		while (this.handovers.length > leftOpen) await this.handovers.shift();
	}

	private conclude(job: SendJob, refusals: Refusal[], othersTaken: boolean): void {
		const { verdicts, delayMs } = this.run.judge(job, refusals, othersTaken);
		if (verdicts.has('signedOut')) this.connection.signedOut(refusals[0].reply);
		if (verdicts.has('tooManyConnections')) this.connection.retire();
		this.run.release(job, delayMs);
	}

	private recover(job: SendJob, error: MailError): void {
		if (error.category === 'connection') return this.run.retryAfterBreak(job, error);
		if (error.category === 'input' || error.category === 'server') job.fault = error;
		else this.run.halt(error);
		this.run.release(job);
	}
}

interface Transaction {
	chunks: Buffer[];
	key?: KeyState;
	taken: string[];
	refusals: Refusal[];
}
