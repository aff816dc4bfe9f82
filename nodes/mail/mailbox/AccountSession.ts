import { type Clock, KeyedMutex, systemClock } from '../async';
import { backOff } from '../backOff';
import { MailError, toMailError } from '../errors';
import { connectImap } from '../imap/connectImap';
import { Destination, type DestinationOptions } from '../imap/Destination';
import { unlessFolderRefused } from '../imap/imapError';
import { ImapMailbox } from '../imap/ImapMailbox';
import { ImapSession } from '../imap/ImapSession';
import { findFolder, findSpecialFolder, mailFolders, specialUseOf } from '../imap/list';
import { accountKey, type ConnectionContext, type MailboxAccount } from '../net/account';
import type { Reusable } from '../net/ConnectionPool';
import { Pop3Mailbox } from '../pop3/Pop3Mailbox';
import type { Mailbox, MailboxPlace } from './mailbox';

/** How long a connection stays out of the pool after a `use`. */
const IDLE_MS = 1000;
/** How long a server that was out of reach is not tried again: each try can cost a time-out. */
const FIRST_REST_MS = 30_000;

/** To read, IMAP uses EXAMINE, which leaves even `\Recent` as it is. */
export type Access = 'read' | 'write';

export interface SessionOptions {
	/**
	 * For a watcher, which stays connected for days. Its connection is not the pool's, it deals with
	 * renumbered folders itself, and it hears of each break: calls fail until it calls `abort`.
	 */
	dedicated?: boolean;
	/** `waitForMail` also ends when a flag changes. */
	watchFlags?: boolean;
	clock?: Clock;
}

/**
 * The use of one IMAP or POP3 account, over one connection at a time, with one folder open. It
 * connects when first needed, and again after the link broke or the session was closed.
 */
export class AccountSession {
	/** What the credential said when it was last read. */
	account!: MailboxAccount;
	/** Set for good once the credential names another mailbox. */
	isOutdated = false;
	/** Why it could not connect. Further calls get this error for a while, so that not every item tries. */
	failure?: MailError;
	/** The connection: an ImapSession, or POP3's one Mailbox. */
	link?: Reusable;
	/** The folder that was last opened on it. */
	current?: Mailbox;
	readonly clock: Clock;
	private readonly readAccount?: () => Promise<MailboxAccount>;
	/** How `current` was asked for, unless the server has refused to open another folder since. */
	private selection?: { typed: string; access: Access };
	/** `account` at the last try to connect. */
	private tried?: MailboxAccount | 'unreadable';
	private connecting?: Promise<Reusable>;
	private failures = 0;
	private restsUntil = 0;
	private loginDelay = { isEnforced: false, until: 0 };
	private trashFolder?: string;
	private readonly destinations = new Map<string, Promise<Destination>>();
	/** Each folder's UIDVALIDITY when it was first opened. If it changes, the caller's UIDs are void. */
	private readonly uidValidities = new Map<string, string>();
	private readonly mutex = new KeyedMutex();
	private idle?: NodeJS.Timeout;

	/** Given a function, it reads the credential before each sign-in, and so follows an edit. */
	constructor(
		account: MailboxAccount | (() => Promise<MailboxAccount>),
		readonly context: ConnectionContext,
		private readonly options: SessionOptions = {},
	) {
		if (typeof account === 'function') this.readAccount = account;
		else this.account = account;
		this.clock = options.clock ?? systemClock;
	}

	/** The path of the folder that is open. */
	get openFolder(): string | undefined {
		return this.selection && this.current?.place.folder;
	}

	/** Whether the credential has been edited since the last try to connect, or was unreadable then. */
	get isEdited(): boolean {
		return this.tried !== undefined && this.tried !== this.account;
	}

	/** Gmail advertises a login delay that it does not enforce, so one counts only after a refusal. */
	get nextLoginAt(): number {
		return this.loginDelay.isEnforced ? this.loginDelay.until : 0;
	}

	/** Reads the credential again, which people can edit at any time. Throws if it names another mailbox. */
	async confirmAccount(): Promise<MailboxAccount> {
		const read = (await this.readAccount?.()) ?? this.account;
		const known = (this.account ??= read);
		if (accountKey(read) !== accountKey(known) || read.port !== known.port) {
			this.isOutdated = true;
			throw new MailError('CANCELLED', 'The credential now names another mailbox', {
				advice: 'Run the workflow again to use that mailbox.',
			});
		}
		if (JSON.stringify(read) === JSON.stringify(known)) return known;
		this.failure = undefined;
		return (this.account = read);
	}

	/** Good until another folder is asked for. `field` is the label of the parameter that names it. */
	async mailbox(typed: string, access: Access, field?: string): Promise<Mailbox> {
		const { selection } = this;
		const isSame =
			selection?.access === access && [selection.typed, this.openFolder].includes(typed);
		if (isSame && this.isConnected) return this.current!;

		if (typed.toUpperCase() !== 'INBOX' && (await this.isPop3())) {
			throw new MailError('NOT_SUPPORTED', `POP3 cannot open the folder "${typed}"`, {
				advice: "POP3 has only the inbox. Set 'Folder' to INBOX, or use IMAP.",
			});
		}
		let opened!: Mailbox | MailError;
		const select = async (link: Reusable): Promise<void> => {
			opened = await this.select(link, typed, access, field).catch((error: MailError) => {
				// A folder that cannot be opened must not cost the other items their connection.
				unlessFolderRefused(error);
				return error;
			});
		};
		this.selection = undefined;
		if (this.isConnected || this.connecting) await select(await this.connected());
		else await this.connected(select);
		if (opened instanceof MailError) throw opened;
		if (!this.options.dedicated) this.assertSameUids(opened.place);
		this.selection = { typed, access };
		return (this.current = opened);
	}

	async imap(): Promise<ImapSession> {
		if (await this.isPop3()) {
			throw new MailError('NOT_SUPPORTED', 'POP3 cannot do this operation', {
				advice: 'POP3 can only get and delete emails. Use an IMAP credential.',
			});
		}
		return (await this.connected()) as ImapSession;
	}

	/** The server's path for a folder as a person typed it. */
	async findFolder(typed: string, field?: string): Promise<string> {
		return await findFolder(await this.imap(), typed, field);
	}

	/** The folders in which email arrives or is filed: all but Sent, Drafts, Trash and All Mail. */
	async incomingFolders(): Promise<string[]> {
		return (await mailFolders(await this.imap()))
			.filter((one) => !['sent', 'drafts', 'trash', 'all'].includes(specialUseOf(one)))
			.map(({ path }) => path);
	}

	async destination(typed: string, options: DestinationOptions = {}): Promise<Destination> {
		const imap = await this.imap();
		const key = `${options.create} ${typed}`;
		if (!this.destinations.has(key))
			this.destinations.set(key, new Destination(imap, typed, options).find());
		return await this.destinations.get(key)!;
	}

	async trash(): Promise<Destination> {
		this.trashFolder ??= await findSpecialFolder(await this.imap(), 'trash');
		return await this.destination(this.trashFolder, { mayRemember: true });
	}

	/**
	 * For callers that share the session: serves them one at a time, and gives the connection back
	 * while none uses it. If runs held it while they waited for SMTP, they could wait for each other.
	 */
	async use<T>(work: (session: this) => Promise<T>): Promise<T> {
		return await this.mutex.run(async () => {
			clearTimeout(this.idle);
			try {
				if (!this.account) await this.confirmAccount();
				return await work(this);
			} finally {
				// The pool keeps no traced connection, so each pause would cost a sign-in.
				const giveBack = (): void => void this.mutex.run(() => this.close());
				if (!this.context.trace) this.idle = setTimeout(giveBack, IDLE_MS).unref();
			}
		});
	}

	/** Ends the connection in good order, which over POP3 carries out the deletions, or throws. */
	async commit(): Promise<void> {
		await this.link?.close().finally(() => this.disconnect());
	}

	/** `commit` for whoever has deleted nothing, or has given up. Never throws. */
	async close(): Promise<void> {
		clearTimeout(this.idle);
		await this.connecting?.catch(() => {});
		await this.commit().catch(() => {});
	}

	/** Drops the link and commits nothing. The next call connects, also after a failure to. */
	abort(): void {
		this.disconnect();
		this.failure = undefined;
	}

	/** Over IMAP, `select` also tests a connection that the pool has kept. */
	protected async connect(select?: (link: Reusable) => Promise<void>): Promise<Reusable> {
		const { account, context, options } = this;
		if (account.protocol === 'imap')
			return await connectImap(account, context, { ...options, select });
		const inbox = await new Pop3Mailbox(account, context).open();
		await select?.(inbox);
		return inbox;
	}

	protected async select(
		link: Reusable,
		typed: string,
		access: Access,
		field?: string,
	): Promise<Mailbox> {
		if (!(link instanceof ImapSession)) return link as Mailbox;
		link.hearsFlags = this.options.watchFlags === true;
		return await ImapMailbox.open(link, typed, access === 'read', field);
	}

	private async isPop3(): Promise<boolean> {
		return (this.account ?? (await this.confirmAccount())).protocol === 'pop3';
	}

	private get isConnected(): boolean {
		return this.link !== undefined && (this.link.usable || this.options.dedicated === true);
	}

	private async connected(select?: (link: Reusable) => Promise<void>): Promise<Reusable> {
		if (this.isConnected) return this.link!;
		return await (this.connecting ??= this.reconnect(select).finally(
			() => (this.connecting = undefined),
		));
	}

	private async reconnect(select?: (link: Reusable) => Promise<void>): Promise<Reusable> {
		this.disconnect();
		this.tried = 'unreadable';
		this.tried = await this.confirmAccount();
		if (this.failure && this.clock.now() < this.restsUntil) throw this.failure;
		try {
			this.link = await this.connect(select);
			this.failure = undefined;
			this.failures = 0;
			return this.link;
		} catch (error) {
			const { code, category } = (this.failure = toMailError(error));
			if (code === 'LOGIN_DELAYED') this.loginDelay.isEnforced = true;
			// Any other fault needs a person, and signing in with a wrong password again locks accounts.
			const restMs = category === 'connection' ? backOff(FIRST_REST_MS, ++this.failures) : Infinity;
			this.restsUntil = this.clock.now() + restMs;
			throw this.failure;
		}
	}

	private disconnect(): void {
		const { current, link, clock } = this;
		if (current) this.loginDelay.until = clock.now() + current.traits.loginDelaySeconds * 1000;
		link?.abort();
		this.link = this.current = this.selection = undefined;
		this.destinations.clear();
	}

	private assertSameUids({ folder, uidValidity }: MailboxPlace): void {
		if ((this.uidValidities.get(folder) ?? uidValidity) !== uidValidity) {
			throw new MailError('FOLDER_CHANGED', `The folder "${folder}" was replaced during the run`, {
				advice: 'Get the emails again, as their UIDs have changed.',
			});
		}
		this.uidValidities.set(folder, uidValidity);
	}
}
