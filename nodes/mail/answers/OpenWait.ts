import { toMailError } from '../errors';
import type { RawMail } from '../mailbox/rawMail';
import type { Message } from '../message';
import { effectOf, emailId } from './replies';
import { type Request, tokensOf, type Wait, type WaitRows } from './waits';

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
	/** When the last finished look in all folders began. */
	lookedAt = 0;
	/** Since when its execution has seemed to be over. */
	endedAt?: number;
	private requests = new Map<string, Request>();

	constructor(
		public wait: Wait,
		readonly rows: WaitRows,
		readonly log: Log,
	) {}

	get unanswered(): Request[] {
		return [...this.requests.values()].filter(({ answer }) => !answer);
	}

	/** The time of the next reminder, and after the last one the deadline. */
	get dueAt(): number {
		return this.wait.remindAt ?? this.wait.deadline;
	}

	/** Whether the execution has something to do. */
	get isReady(): boolean {
		const { unanswered } = this;
		const mustAskAgain = unanswered.some(({ toAskAgain }) => toAskAgain.length > 0);
		return this.lookedAt >= this.dueAt || unanswered.length === 0 || mustAskAgain;
	}

	/** The node changes the requests each time that it runs. */
	async refresh(): Promise<void> {
		const requests = await this.rows.requests(tokensOf(this.wait));
		for (const { token, messageIds, replies, toAskAgain, to } of requests.values()) {
			if (![messageIds, replies, toAskAgain, to].every(Array.isArray))
				throw new TypeError(`Its request ${token} is damaged`);
		}
		this.requests = requests;
	}

	/** Records an email of a request's thread, if it counts. A request keeps its first answer. */
	async consider(token: string, email: RawMail, message: Message): Promise<void> {
		const log = (line: string): void =>
			this.log('info', `Execution ${this.wait.executionId}: ${line}`);
		// Read anew, as this may answer a follow-up that the node has only just recorded.
		const known = (await this.rows.requests([token])).get(token);
		const effect = known && !known.answer && effectOf(known, email, message, log);
		if (known) this.requests.set(token, known);
		if (!effect) return;
		const change = (request: Request): Request | undefined => {
			const counted = [...new Set([...request.counted, emailId(message)])];
			return request.answer ? undefined : effect({ ...request, counted });
		};
		const changed = await this.rows.changeRequests([token], change, { email });
		this.requests.set(token, changed.get(token) ?? known);
	}
}
