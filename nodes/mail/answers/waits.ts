import type { ErrorCode } from '../errors';
import type { RawMail } from '../mailbox/mailbox';
import type { Store } from '../store/Store';
import type { Decision } from './buttons';
import type { SentText } from './quotedRequest';

/**
 * The stored format of waits, version 2. A change here needs a migration.
 *
 * wait2/open/<id>        a Wait
 * wait2/request/<token>  a Request. It is written before its email goes, and outlives the wait
 * wait2/email/<token>    the email that ended it, so that it no longer matters where that goes
 * wait1/changed          a shared row that tells the main process to list the waits again
 */
export const OPEN_WAITS = 'wait2/open/';
export const REQUESTS = 'wait2/request/';
export const EMAILS = 'wait2/email/';
export const WAITS_CHANGED = 'wait1/changed';

/** One run of the node that sleeps. Times are in milliseconds since 1970. */
export interface Wait {
	id: string;
	executionId: string;
	/** The credential's ID. Waits that have the same share a connection. */
	mailbox: string;
	/** The `accountDigest` of what the credential said when the requests went. */
	account?: string;
	/** What the host needs to read the credential after a restart. It holds no secret. */
	node: { workflowId: string; node: { type: string } };
	/** By item, for those whose email can be answered. */
	tokens: Record<number, string>;
	/** No answer is older than this. */
	since: number;
	/** How far each folder went before the requests did. */
	folders?: FolderEnds;
	/** The time of the next reminder. */
	remindAt?: number;
	deadline: number;
	/** No trigger or calling workflow acts on a crash of this execution. */
	standsAlone?: boolean;
	/** Set just before a wake: when the last look in all folders began. */
	lookedAt?: number;
	/** Set just before a wake: why the lack of an answer proves nothing. */
	failure?: { code: ErrorCode; message: string; advice: string };
	wasRevived?: boolean;
}

/** By path. */
export type FolderEnds = Record<string, { uidValidity: string; afterUid: number }>;

export interface Rules {
	/** Who must approve. Without it, any reply is the answer. */
	approvers?: 'any' | 'all';
	/** `askAgainIfYes` is for Human Review, where any other reply is feedback for the model. */
	onOtherReply: 'askAgain' | 'askAgainIfYes' | 'continue';
}

/** One item's email, and what has come of it. Its addresses are normalized. */
export interface Request extends Rules {
	token: string;
	/** The workflows whose triggers leave its emails alone. */
	workflows: string[];
	/** The execution that asked last. None for a request that 0.3.0 sent. */
	executionId?: string;
	from: string;
	to: string[];
	/** Those in Cc and Bcc. */
	others: string[];
	/** The email's, and its follow-ups'. */
	messageIds: string[];
	/** Only for an approval, and not for one that 0.3.0 sent. */
	sent?: SentText;
	since: number;
	/** The deadline, or when the wait ended. */
	openUntil: number;
	/** A later run can come to the same token, and then takes over the answer. */
	isReusable: boolean;
	/** The IDs of the emails that a trigger has left to the wait, which will count them. */
	counted?: string[];
	/** A trigger has seen the email that will end the request. */
	isEndInSight?: boolean;
	replies: Reply[];
	bounced: string[];
	/** Those whose reply is yet to be answered with the buttons. */
	toAskAgain: string[];
	answer?: Answer;
}

export interface Reply {
	id: string;
	from: string;
	sentDate: string;
	answer: string;
	decision: Decision | '';
}

export interface Answer {
	outcome: Decision | 'replied' | 'bounced';
	text: string;
}

/** The rows of one wait. */
export class WaitRows {
	private readonly open: string;

	constructor(
		readonly store: Store,
		id: string,
	) {
		this.open = OPEN_WAITS + id;
	}

	async read(): Promise<Wait | undefined> {
		return await this.store.getOne(this.open);
	}

	async write(wait: Wait): Promise<void> {
		await this.store.write({ set: [[this.open, wait]] });
		await this.store.updateShared(WAITS_CHANGED, () => true);
	}

	/** Returns false if the row no longer holds `wait`, as the node has changed or removed it. */
	async replace(wait: Wait, next: Wait): Promise<boolean> {
		return await this.store.write({ set: [[this.open, next]] }, { [this.open]: wait });
	}

	/** Once the node has given its output, the emails are kept only where a later run can need them. */
	async close(tokens: string[], isFinished = false): Promise<void> {
		await this.store.update<Request>(keysOf(tokens), (rows) => {
			const remove = [this.open];
			for (const request of rows.values()) {
				request.openUntil = Date.now();
				if (isFinished && (request.answer || !request.isReusable)) request.sent = undefined;
				if (isFinished && !request.isReusable) remove.push(EMAILS + request.token);
			}
			return { remove, set: rows };
		});
	}

	/** By token. */
	async requests(tokens: string[]): Promise<Map<string, Request>> {
		const rows = await this.store.get<Request>(keysOf(tokens));
		return new Map([...rows.values()].map((request) => [request.token, request]));
	}

	/** Returns the requests as they are afterwards. `missing` has those to begin from if there is no row. */
	async changeRequests(
		tokens: string[],
		change: (request: Request, token: string) => Request | undefined,
		{ missing, email }: { missing?: Map<string, Request>; email?: RawMail } = {},
	): Promise<Map<string, Request>> {
		const requests = new Map<string, Request>();
		await this.store.update<Request>(keysOf(tokens), (rows) => {
			const set: Array<[string, unknown]> = [];
			for (const token of tokens) {
				const request = rows.get(REQUESTS + token) ?? missing?.get(token);
				const changed = request && change(request, token);
				if (request) requests.set(token, changed ?? request);
				if (changed) set.push([REQUESTS + token, changed]);
				if (!changed?.answer || !email) continue;
				const { bytes, ...mail } = email;
				set.push([EMAILS + token, { ...mail, base64: bytes.toString('base64') }]);
			}
			return { set };
		});
		return requests;
	}

	/** The email that ended a request, if one did. */
	async email(token: string): Promise<RawMail | undefined> {
		type Stored = Omit<RawMail, 'bytes'> & { base64: string };
		const row = await this.store.getOne<Stored>(EMAILS + token);
		if (!row) return undefined;
		const { base64, entry, ...mail } = row;
		const receivedDate = entry.receivedDate && new Date(entry.receivedDate);
		return { ...mail, entry: { ...entry, receivedDate }, bytes: Buffer.from(base64, 'base64') };
	}
}

function keysOf(tokens: string[]): string[] {
	return tokens.map((token) => REQUESTS + token);
}
