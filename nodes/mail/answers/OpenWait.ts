import { toMailError } from '../errors';
import type { RawMail } from '../mailbox/mailbox';
import type { Message } from '../message';
import { effectOf } from './replies';
import type { Request, Wait, WaitRows } from './waits';

export type Log = (level: 'info' | 'warn', line: string) => void;

/** Does one wait's work. A fault in its rows must not stop the other waits. */
export async function isolated(
	log: Log,
	name: string,
	work: () => Promise<unknown>,
): Promise<void> {
	await work().catch((cause: unknown) => {
		const error = toMailError(cause);
		if (['DATABASE_FAILED', 'HOST_UNSUPPORTED'].includes(error.code)) throw error;
		log('warn', `${name} is passed over: ${error.message}`);
	});
}

/** A wait while it is watched. */
export class OpenWait {
	/** By the token of each request without an answer: that, and the Message-IDs of its emails. */
	readonly unanswered = new Map<string, string[]>();
	/** When the last finished look in all folders began, and the `accountDigest` of that mailbox. */
	looked = { at: 0, account: '' };
	/** Since when its execution has seemed to be over. */
	endedAt?: number;
	isWaking = false;
	private mustAskAgain = false;

	constructor(
		public wait: Wait,
		readonly rows: WaitRows,
		private readonly log: Log,
	) {}

	/** The time of the next reminder, and after the last one the deadline. */
	get dueAt(): number {
		return this.wait.remindAt ?? this.wait.deadline;
	}

	/** Whether the execution has something to do. */
	get isReady(): boolean {
		return this.looked.at >= this.dueAt || this.unanswered.size === 0 || this.mustAskAgain;
	}

	/** Takes the wait's row, and reads its requests anew: the node changes them each time it runs. */
	async refresh(wait: Wait): Promise<void> {
		const requests = await this.rows.requests(Object.values(wait.tokens));
		this.wait = wait;
		this.mustAskAgain = false;
		for (const request of requests.values()) this.note(request);
	}

	/** Records an email of a request's thread, if it counts. A request keeps its first answer. */
	async consider(token: string, email: RawMail, message: Message): Promise<void> {
		const log = (line: string): void =>
			this.log('info', `Execution ${this.wait.executionId}: ${line}`);
		// Read anew, as this may answer a follow-up that the node has only just recorded.
		const known = (await this.rows.requests([token])).get(token);
		const effect = known && !known.answer && effectOf(known, email, message, log);
		if (known) this.note(known);
		if (!effect) return;
		const change = (one: Request): Request | undefined => (one.answer ? undefined : effect(one));
		this.note((await this.rows.changeRequests([token], change, { email })).get(token) ?? known);
	}

	private note({ token, messageIds, answer, toAskAgain }: Request): void {
		if (answer) this.unanswered.delete(token);
		else this.unanswered.set(token, [token, ...messageIds]);
		if (toAskAgain.length > 0) this.mustAskAgain = true;
	}
}
