import { digest } from '../digest';
import { freeBuffer } from '../freeMemory';
import { accountKey, type MailboxAccount } from '../net/account';

/** With a UID, this says which mail is meant. POP3 has the folder INBOX and an empty UIDVALIDITY. */
export interface MailboxPlace {
	accountKey: string;
	folder: string;
	uidValidity: string;
	/** The account's, for the sender check of this folder's mail. */
	trustedChecker?: MailboxAccount['trustedChecker'];
}

export function placeOf(account: MailboxAccount, folder: string, uidValidity = ''): MailboxPlace {
	const { trustedChecker } = account;
	return { accountKey: accountKey(account), folder, uidValidity, trustedChecker };
}

export interface MailboxTraits {
	/** UIDs are numbers that grow with arrival (IMAP). */
	ascendingUids: boolean;
	/** The session neither sees new mail nor deletes any until it is closed (POP3). */
	snapshot: boolean;
	/** `waitForMail` hears of new mail (IDLE). */
	notifies: boolean;
	/** The server removes or hides what was retrieved at QUIT (EXPIRE 0, without `recent:`). */
	dropsRetrieved: boolean;
	/** The pause between logins that the server advertises, else 0. Not every server enforces it. */
	loginDelaySeconds: number;
	/** The inbox also lists what the account has sent (Gmail's POP3). */
	listsSentMail?: boolean;
}

export interface MailEntry {
	uid: string;
	size: number;
	flags: string[];
	receivedDate?: Date;
	/** Only on Gmail. */
	labels?: string[];
	threadId?: string;
}

export interface MailContent {
	uid: string;
	bytes: Buffer;
}

/**
 * Narrows a search. Only the UID bounds and `gmailSearch` are exact. For every other key the answer
 * may hold too much, so the caller confirms it. It holds too little only where a server's search
 * misses text: in the body, and in the headers of a large folder's older email. One with a word
 * index finds only whole words.
 */
export interface SearchQuery {
	/** Only higher UIDs, at a cost that does not depend on the folder's size. Needs `ascendingUids`. */
	afterUid?: number;
	/** Only UIDs up to this one. Needs `ascendingUids`. */
	upToUid?: number;
	status?: 'all' | 'unread' | 'read' | 'recent';
	from?: string;
	to?: string;
	subject?: string;
	since?: Date;
	before?: Date;
	headers?: Record<string, string>;
	minBytes?: number;
	maxBytes?: number;
	body?: string;
	withFlags?: string[];
	withoutFlags?: string[];
	gmailSearch?: string;
}

export type MailAction =
	{ type: 'markRead' | 'markUnread' | 'markDeleted' | 'delete' } | { type: 'move'; folder: string };

/** Where moved mail is now. `uids` maps old to new, and is empty if the server does not tell. */
export interface Relocation {
	folder: string;
	uidValidity: string;
	uids: Map<string, string>;
}

/**
 * One signed-in session on one folder. Make one call at a time, and end an iteration before the
 * next call. Every failure is a MailError. The session keeps itself alive between calls.
 */
export interface Mailbox {
	readonly place: MailboxPlace;
	readonly traits: MailboxTraits;
	/** False once the link is gone. */
	readonly usable: boolean;
	/** How many emails the server says that the folder holds. */
	readonly count?: number;
	/** Email that came after the folder was opened has this UID or a higher one (UIDNEXT). */
	readonly nextUid?: number;

	/** UIDs, oldest first, each once. */
	search(query?: SearchQuery): Promise<string[]>;
	/** `search` for queries without UID bounds at once. Each answer may hold the others' finds too. */
	searchTogether?(queries: SearchQuery[]): Promise<string[][]>;
	/** In the order asked. Mail that is gone is left out. */
	describe(uids: string[]): Promise<MailEntry[]>;
	/** The header blocks, streamed as `fetch` does. */
	fetchHeaders(uids: string[]): AsyncIterable<MailContent>;
	/**
	 * Streams whole mails, byte for byte and in the server's order, and sets no flag. Mail that is
	 * gone or that the server withholds is left out, so the caller checks what came.
	 */
	fetch(entries: MailEntry[]): AsyncIterable<MailContent>;

	/** Throws if the action cannot work here, before any mail is taken. */
	checkAction(action: MailAction): Promise<void>;
	/** Passes over UIDs that are gone. In a `snapshot` session it takes effect at `close`. */
	apply(action: MailAction, uids: string[]): Promise<Relocation | undefined>;

	/**
	 * Resolves when mail may have arrived since the last `search` began, after `timeoutMs`, or when
	 * `signal` aborts. Rejects if the link breaks. A pooled connection that another execution needs is
	 * given up meanwhile, so check `usable` afterwards. A `snapshot` has nothing to wait for.
	 */
	waitForMail?(timeoutMs: number, signal?: AbortSignal): Promise<void>;

	/** Commits deletions, or throws. Never lets the server drop mail that was only read. */
	close(): Promise<void>;
	/** Drops the link at once and commits nothing. Safe to call at any time, and twice. */
	abort(): void;
}

export function removesMail(action: MailAction): boolean {
	return action.type !== 'markRead' && action.type !== 'markUnread';
}

/** A downloaded mail, before parsing. */
export interface RawMail {
	place: MailboxPlace;
	entry: MailEntry;
	/** The whole mail, or only its header block where `incomplete` is set. */
	bytes: Buffer;
	/** Why the body was not downloaded. */
	incomplete?: string;
}

/** Frees the bytes without waiting for the garbage collector. Call it once the items are made. */
export function freeMail({ bytes }: RawMail): void {
	freeBuffer(bytes);
}

/** Made only from what the server assigns, so that a sender cannot forge it. Users store it. */
export function mailId({ accountKey, folder, uidValidity }: MailboxPlace, uid: string): string {
	return digest(accountKey, 8) + digest([accountKey, folder, uidValidity, uid], 24);
}

export function isMailOfAccount(id: string, accountKey: string): boolean {
	return id.startsWith(digest(accountKey, 8));
}
