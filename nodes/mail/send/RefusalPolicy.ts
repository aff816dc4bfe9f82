import { MailError } from '../errors';
import { isTemporary } from '../smtp/reply';
import { classifyRefusal, deniesRelay, type Refusal, refusalError, signatureOf } from './refusal';
import type { SendConnection } from './SendConnection';
import type { SendJob } from './SendJob';
import type { SendRun } from './SendRun';

/** So many emails in a row with one refusal point to the account. Bad addresses do come in runs. */
const STREAK: Record<Refusal['of'], number> = { sender: 3, email: 3, recipient: 10 };

/**
 * For each account, the Message-IDs with each unclear 5xx since an email was last accepted. They
 * outlive a run, as many workflows send one email in each.
 */
const refusedByAccount = new Map<string, Map<string, Set<string>>>();
const MAX_SIGNATURES = 100;

/** One offer of an email to the server. */
export interface Attempt {
	job: SendJob;
	connection: SendConnection;
	/** Counts the run's attempts in the order of their start. */
	serial: number;
	/** How many recipients the server agreed to before it saw the email. */
	agreed: number;
}

/**
 * Decides what follows from a refusal. An item fails only where the fault is known to be its own,
 * from the reply's words or because the server takes other emails. Else the run waits or stops.
 */
export class RefusalPolicy {
	/** This run's emails with each unclear refusal since one was last accepted. */
	private readonly streaks = new Map<string, Set<SendJob>>();
	private readonly acceptedSenders = new Set<string>();
	private lastAcceptedSerial = 0;
	/** Each email's last unclear 4xx, until that recipient is accepted. */
	private readonly putOff = new Map<SendJob, { address: string; signature: string }>();
	/** The signatures of those 4xx that some email has got past. */
	private readonly passing = new Set<string>();
	/** Unclear refusals that have failed an item, subject to `review`. */
	private readonly doubtful = new Map<Refusal, SendJob>();
	/** This account's entry in `refusedByAccount`. */
	private readonly refused: Map<string, Set<string>>;

	constructor(private readonly run: SendRun) {
		const { account = '' } = run.plan;
		this.refused = refusedByAccount.get(account) ?? new Map();
		if (account) refusedByAccount.set(account, this.refused);
	}

	noteAccepted({ job, connection, serial }: Attempt): void {
		const { run, streaks } = this;
		// Tries that failed while the server took nothing at all do not count against an email.
		if (run.throttle.isActive) {
			for (const streak of streaks.values()) streak.forEach((other) => other.forgetSetbacks());
		}
		this.notePassed(job);
		streaks.clear();
		this.refused.clear();
		this.acceptedSenders.add(job.sender);
		this.lastAcceptedSerial = Math.max(this.lastAcceptedSerial, serial);
		job.forgetSetbacks();
		connection.worked();
		run.throttle.noteAccepted();
		run.rate.noteAccepted();
	}

	/** Records the refusals that are final, and returns when to try the other recipients again. */
	apply(attempt: Attempt, refusals: Refusal[]): number {
		const { job } = attempt;
		const putOff = refusals.filter((refusal) => this.decide(attempt, refusal) === 'putOff');
		return putOff.length > 0 ? (this.run.backOff(job.setbacks++) ?? 0) : 0;
	}

	/**
	 * At the end of a run, takes back the failures that the rest of it has put down to the account: a
	 * 4xx that other emails got past, and a denial of relaying where no email was accepted.
	 */
	review(): void {
		for (const [refusal, job] of this.doubtful) {
			const error = this.accountFaultBehind(refusal, job);
			if (!error) continue;
			job.withdraw((one) => one === refusal);
			this.run.halt(error);
		}
	}

	private accountFaultBehind(refusal: Refusal, { index }: SendJob): MailError | undefined {
		if (this.passing.has(signatureOf(refusal))) {
			return refusalError(refusal, `item ${index} for longer than other emails`);
		}
		if (!deniesRelay(refusal) || this.lastAcceptedSerial > 0) return undefined;
		return refusalError(
			refusal,
			`to relay to ${refusal.address}, and has taken no other email`,
			"Check the credential's 'Sign-In', and that the server relays for this account or machine. If it is meant to serve only some domains, take out the items for others.",
		);
	}

	/** If the email had been put off, those that were put off in the same words get new tries. */
	private notePassed(job: SendJob): void {
		const passed = this.putOff.get(job);
		if (!passed || !job.accepted.includes(passed.address)) return;
		this.putOff.delete(job);
		this.passing.add(passed.signature);
		for (const [other, { signature }] of this.putOff) {
			if (signature === passed.signature) other.forgetSetbacks();
		}
	}

	private failInDoubt(job: SendJob, refusal: Refusal): void {
		job.refusals.push(refusal);
		this.doubtful.set(refusal, job);
	}

	/** Unless a refusal is recorded or put off, its recipient is tried again as soon as the run may. */
	private decide(attempt: Attempt, refusal: Refusal): 'putOff' | void {
		const { run } = this;
		const { job, connection, agreed } = attempt;
		const { reply, of } = refusal;
		switch (classifyRefusal(refusal, agreed > (of === 'recipient' ? 0 : 1))) {
			case 'own':
				connection.worked();
				if (isTemporary(reply) && this.hasTriesLeft(job)) return 'putOff';
				return void job.refusals.push(refusal);
			case 'tooManyRecipients':
				// Amazon SES agrees to every recipient, and then refuses the email.
				if (of === 'email') run.limitRecipients(Math.ceil(agreed / 2));
				return;
			case 'signedOut':
				return connection.signedOut(reply);
			case 'sessionEnded':
				connection.renew();
				// A session that is refused from its start has reached no cap, so the account is the cause.
				return connection.hasWorked ? undefined : run.throttle.pause(reply.text);
			case 'tooManyConnections':
				return connection.retire() ? undefined : run.throttle.pause(reply.text);
			case 'throttled':
				return run.throttle.pause(reply.text, 'rate');
			case 'minuteLimit':
				// One connection is enough for such a rate, and each further one is a sign-in.
				connection.retire();
				return run.throttle.pause(reply.text, 'minute');
			case 'quota':
				return run.halt(quotaExceeded(refusal));
			case 'blocked':
				return run.halt(blocked(job, refusal));
			case 'unclear':
				return isTemporary(reply)
					? this.decideTemporary(attempt, refusal)
					: this.decidePermanent(attempt, refusal);
		}
	}

	private decidePermanent({ job, connection }: Attempt, refusal: Refusal): void {
		const { run } = this;
		if (refusal.of === 'sender' && run.hasOneSender && !this.acceptedSenders.has(job.sender)) {
			return run.halt(refusalError(refusal, `the sender ${job.sender}`));
		}
		connection.worked();
		this.failInDoubt(job, refusal);
		const streak = this.extendStreak(job, refusal);
		const signature = signatureOf(refusal);
		if (this.refused.size > MAX_SIGNATURES) this.refused.clear();
		const refused = this.refused.get(signature) ?? new Set();
		if (refused.size < STREAK[refusal.of]) refused.add(job.progress.messageId);
		this.refused.set(signature, refused);
		if (refused.size < STREAK[refusal.of]) return;
		for (const other of streak) other.withdraw((earlier) => signatureOf(earlier) === signature);
		run.halt(refusedInARow(refusal, streak));
	}

	private decideTemporary(attempt: Attempt, refusal: Refusal): 'putOff' | void {
		const { run } = this;
		const { job, connection, serial } = attempt;
		// It may be a cap for each session, in words that we do not know.
		if (refusal.of === 'email') connection.renew();
		const streak = this.extendStreak(job, refusal);
		// Retries of a few bad addresses also come in a row, so only new emails call for a pause.
		if (streak.length >= STREAK[refusal.of] && job.setbacks === 0)
			run.throttle.pause(refusal.reply.text);
		job.refusedSince ??= serial;
		this.putOff.set(job, { address: refusal.address, signature: signatureOf(refusal) });
		if (this.hasTriesLeft(job)) return 'putOff';
		if (run.throttle.isActive) return run.throttle.pause(refusal.reply.text);
		if (this.lastAcceptedSerial >= job.refusedSince) return this.failInDoubt(job, refusal);
		// The emails that have not been tried yet will tell whose fault it is.
		if (run.queue.hasReady) return 'putOff';
		run.halt(refusalError(refusal, `item ${job.index}, and has taken no other email since`));
	}

	private extendStreak(job: SendJob, refusal: Refusal): SendJob[] {
		const signature = signatureOf(refusal);
		const streak = this.streaks.get(signature) ?? new Set();
		this.streaks.set(signature, streak.add(job));
		return [...streak];
	}

	private hasTriesLeft({ setbacks }: SendJob): boolean {
		return this.run.backOff(setbacks) !== undefined;
	}
}

function quotaExceeded({ reply }: Refusal): MailError {
	return new MailError('QUOTA_EXCEEDED', `The account's sending quota is used up: ${reply.text}`, {
		advice:
			"Retry this execution when the quota has reset, usually within 24 hours. If the reply says that the account's mailbox is full, make room in it first.",
		response: reply.text,
	});
}

function blocked({ sender }: SendJob, refusal: Refusal): MailError {
	return refusalError(
		{ ...refusal, of: 'sender' },
		`the sender ${sender}`,
		"Use a 'From Email' that the account may send as. If it may, ask the administrator whether the account has been blocked. Do not retry before that: repeated refusals get an account blocked.",
	);
}

function refusedInARow(refusal: Refusal, streak: SendJob[]): MailError {
	const items = streak.map(({ index }) => index).sort((a, b) => a - b);
	return refusalError(
		refusal,
		`${STREAK[refusal.of]} emails in a row in the same way`,
		`That points to the account, the sender or the template, so the rest were not tried. Put right what the reply names, and retry this execution. If only these emails are at fault, take out the items ${items.join(', ')}.`,
	);
}
