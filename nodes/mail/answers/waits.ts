import type { ErrorCode } from '../errors';
import type { MailboxPlace, MailEntry } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import type { Store } from '../store/Store';

/**
 * The stored format of open waits, version 1. A change here needs a migration.
 *
 * wait1/open/<id>           a Wait
 * wait1/<id>/answer/<item>  an Answer
 * wait1/<id>/email/<item>   the email that gave it, so that it no longer matters where that goes
 * wait1/changed             a shared row that tells the main process to list the waits again
 */
export const OPEN_WAITS = 'wait1/open/';
export const WAITS_CHANGED = 'wait1/changed';

/** An email that awaits an answer. Its addresses are in the form of `comparable`. */
export interface Request {
	item: number;
	token: string;
	/** The email's, and its reminder's. */
	messageIds: string[];
	from: string;
	to: string[];
	/** Those in Cc and Bcc. */
	others: string[];
}

/** One run of the node that sleeps. Times are in milliseconds since 1970. */
export interface Wait {
	id: string;
	executionId: string;
	/** The same for all waits that can share a connection. */
	mailbox: string;
	/** What the host needs to sign in to the mailbox. It holds no secret. */
	node: unknown;
	isApproval: boolean;
	requests: Request[];
	/** No answer is older than this. */
	since: number;
	remindAt?: number;
	deadline: number;
	/** Set just before a wake: when the last look in all folders began. */
	lookedAt?: number;
	/** Set just before a wake: why there has been no look since the deadline. */
	failure?: { code: ErrorCode; message: string; advice: string };
}

export interface Answer {
	outcome: 'replied' | 'approved' | 'declined' | 'bounced';
	text: string;
}

interface StoredEmail {
	place: MailboxPlace;
	entry: Omit<MailEntry, 'receivedDate'> & { receivedDate?: string };
	base64: string;
	incomplete?: string;
}

/** The rows of one wait. */
export class WaitRows {
	private readonly open: string;
	private readonly prefix: string;

	constructor(
		private readonly store: Store,
		id: string,
	) {
		this.open = OPEN_WAITS + id;
		this.prefix = `wait1/${id}/`;
	}

	async read(): Promise<Wait | undefined> {
		return await this.store.getOne(this.open);
	}

	async write(wait: Wait): Promise<void> {
		await this.store.write({ set: [[this.open, wait]] });
		await this.store.updateShared(WAITS_CHANGED, () => true);
	}

	/** Returns the changed wait, or nothing if it has ended. */
	async change(changes: Pick<Wait, 'lookedAt' | 'failure'>): Promise<Wait | undefined> {
		let changed: Wait | undefined;
		await this.store.update<Wait>([this.open], (rows) => {
			const wait = rows.get(this.open);
			changed = wait && { ...wait, failure: undefined, ...changes };
			return changed && { set: [[this.open, changed]] };
		});
		return changed;
	}

	async remove(): Promise<void> {
		await this.store.write({ remove: [this.open], removePrefixes: [this.prefix] });
	}

	/** By item. */
	async answers({ requests }: Wait): Promise<Map<number, Answer>> {
		const names = requests.map(({ item }) => `${this.prefix}answer/${item}`);
		const rows = await this.store.get<Answer>(names);
		return new Map([...rows].map(([name, answer]) => [Number(name.split('/').at(-1)), answer]));
	}

	/** An item keeps its first answer, and a wait that has ended gets none. */
	async addAnswer(item: number, answer: Answer, { bytes, ...mail }: RawMail): Promise<void> {
		const name = `${this.prefix}answer/${item}`;
		const set = Object.entries({
			[name]: answer,
			[`${this.prefix}email/${item}`]: { ...mail, base64: bytes.toString('base64') },
		});
		await this.store.update([this.open, name], (rows) =>
			rows.has(this.open) && !rows.has(name) ? { set } : undefined,
		);
	}

	/** Only for an item that has an answer. */
	async email(item: number): Promise<RawMail> {
		const stored = await this.store.getOne<StoredEmail>(`${this.prefix}email/${item}`);
		const { base64, entry, ...mail } = stored!;
		const receivedDate = entry.receivedDate ? new Date(entry.receivedDate) : undefined;
		return { ...mail, entry: { ...entry, receivedDate }, bytes: Buffer.from(base64, 'base64') };
	}
}
