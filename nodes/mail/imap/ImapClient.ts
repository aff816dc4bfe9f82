import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import { ImapFlow } from 'imapflow';
import type { ImapAttributeList, ImapFlowError, Logger, MailboxObject } from 'imapflow';

import { withoutSecrets } from '../errors';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { wrongProtocol } from '../net/connectionError';
import { CONNECT_TIMEOUT_MS, describeTls, tlsOptions } from '../net/connectSocket';

const DEFAULT_TIMEOUT_MS = 60_000;
const PRINTABLE_ASCII = /^[ -~]*$/;

/** Gmail, Yahoo and iCloud. Exchange is known by its greeting. */
const PROVIDER_SIGNS = ['X-GM-EXT-1', 'XYMHIGHESTMODSEQ', 'XAPPLEPUSHSERVICE'];

interface Token {
	type?: string;
	value?: unknown;
}

type Handler = (response: { command: string; attributes: Array<Token | Token[]> }) => unknown;

/** What we need of imapflow beyond its typed API. Its version is pinned, and tests cover each. */
interface Internals {
	socket: Socket | null;
	folders: Map<string, object>;
	state: number;
	states: { AUTHENTICATED: number };
	skipLsub: boolean;
	sectionHandlers: Record<string, (section: ImapAttributeList) => void>;
	untaggedHandlers: Record<string, Handler>;
	getUntaggedHandler(name: 'FETCH'): Handler;
	run(command: 'NOOP' | 'ENABLE', argument?: string[]): Promise<unknown>;
	exec(
		command: string,
		attributes?: unknown[],
		options?: { untagged: Record<string, Handler> },
	): Promise<{ next(): void }>;
}

/** imapflow on a socket that we opened, so that the network policy and its deadline apply. */
export class ImapClient extends ImapFlow {
	readonly timeoutMs: number;
	/** imapflow answers `false` for most refused commands, and tells the reason only to its log. */
	lastLoggedError?: ImapFlowError;
	/** Whether the server has ever counted `\Recent` mail. */
	reportsRecent = false;
	/** Set by an untagged NO, which is all that Dovecot says of a folder replaced under a session. */
	complained = false;
	readonly hideSecret: (text: string) => string;

	constructor(
		socket: Socket,
		account: MailboxAccount,
		secret: string,
		private readonly connection: ConnectionContext,
	) {
		const { host, port, security, login } = account;
		const timeoutMs = connection.timeoutMs ?? DEFAULT_TIMEOUT_MS;
		const hideSecret = (text: string): string => withoutSecrets(text, [secret]);
		const log = imapLogger(connection.trace, hideSecret);
		super({
			host,
			port,
			secure: security === 'tls',
			doSTARTTLS: security === 'starttls',
			auth: { user: login.user, [login.type === 'oAuth2' ? 'accessToken' : 'pass']: secret },
			transport: {
				connect: (_options, onConnect) => {
					process.nextTick(() => {
						onConnect();
						// imapflow passes over lines that are not IMAP, and would wait for its time-out.
						socket.once('data', (greeting: Buffer) => {
							const error = wrongProtocol('IMAP', greeting.toString('latin1', 0, 16), account);
							if (error) this.emit('error', error);
						});
					});
					return socket;
				},
				upgrade: (_socket, _options, onSecure) =>
					connectTls({ ...tlsOptions(account), socket }, onSecure),
			},
			logger: log,
			socketTimeout: timeoutMs,
			greetingTimeout: Math.min(timeoutMs, CONNECT_TIMEOUT_MS),
			// Deflating is slower than most links, and gains little on attachments.
			disableCompression: true,
			// Saves a round trip, and IMAP4rev2 would take `\Recent` away.
			disableAutoEnable: true,
			disableAutoIdle: true,
		});
		this.timeoutMs = timeoutMs;
		this.hideSecret = hideSecret;
		log.warn = ({ err }: { err?: ImapFlowError }): void => {
			this.lastLoggedError = err ?? this.lastLoggedError;
		};
		// Between two sessions nobody else listens, and an unheard error would end the process.
		this.on('error', ignore);
		// imapflow would mix LSUB's `\Noselect`, which only means "not subscribed", into LIST's flags.
		this.internals.skipLsub = true;
		this.internals.untaggedHandlers.RECENT = (): void => {
			this.reportsRecent = true;
		};
		this.internals.untaggedHandlers.NO = (): void => {
			this.complained = true;
		};
		this.internals.sectionHandlers.UIDVALIDITY = ([value]): void => {
			this.emit('uidValidity', String(value?.value));
		};
	}

	private get internals(): Internals {
		return this as unknown as Internals;
	}

	get isGmail(): boolean {
		return this.capabilities.has('X-GM-EXT-1');
	}

	/** Such a provider searches an index, which holds whole words and lacks some headers. */
	get isLargeProvider(): boolean {
		const isExchange = this.greeting?.includes('Microsoft Exchange');
		return isExchange || PROVIDER_SIGNS.some((name) => this.capabilities.has(name));
	}

	/** How many emails one command may touch (RFC 9738; Yahoo). */
	get messageLimit(): number {
		const limit = [...this.capabilities.keys()].find((name) => name.startsWith('MESSAGELIMIT='));
		return Number(limit?.split('=')[1]) || Infinity;
	}

	/** For the extensions that IMAP4rev2 took in, which a server without rev1 need not list. */
	offers(extension: 'IDLE' | 'MOVE' | 'UIDPLUS' | 'UNSELECT'): boolean {
		const { capabilities } = this;
		return (
			capabilities.has(extension) ||
			(capabilities.has('IMAP4rev2') && !capabilities.has('IMAP4rev1'))
		);
	}

	/** imapflow calls this for every kind of security, as its last step before signing in. */
	override async upgradeToSTARTTLS(): Promise<boolean> {
		const secure = await super.upgradeToSTARTTLS();
		if (this.options.doSTARTTLS)
			this.connection.onStep?.('tls', describeTls(this.internals.socket as TLSSocket));
		this.chooseSignIn();
		return secure;
	}

	private chooseSignIn(): void {
		const { capabilities } = this;
		const auth = this.options.auth!;
		// imapflow then sends ID only after signing in, which is where NetEase demands it.
		capabilities.delete('ID');
		// Google and Microsoft document XOAUTH2.
		if (capabilities.has('AUTH=XOAUTH2')) capabilities.delete('AUTH=OAUTHBEARER');
		// LOGIN takes one round trip and AUTHENTICATE PLAIN two, but only the latter carries UTF-8.
		if (!capabilities.has('LOGINDISABLED') && PRINTABLE_ASCII.test(`${auth.user}${auth.pass}`)) {
			auth.loginMethod = 'LOGIN';
		}
	}

	/** Shows `listener` each chunk that imapflow receives, until the returned function is called. */
	onData(listener: (chunk: Buffer) => void): () => void {
		const { socket } = this.internals;
		socket?.on('data', listener);
		return () => void socket?.off('data', listener);
	}

	async select(path: string, readOnly?: boolean): Promise<MailboxObject> {
		// Spares the LIST and LSUB that imapflow sends before it selects a folder that it has not met.
		this.internals.folders.set(path, {});
		const folder = await this.mailboxOpen(path, { readOnly });
		this.complained = false;
		return folder;
	}

	/** Unlike `noop`, tells whether the server answered. */
	async ping(): Promise<boolean> {
		return Boolean(await this.internals.run('NOOP'));
	}

	/** Yahoo shows only about 10,000 emails of a folder until UIDONLY (RFC 9586) is enabled. */
	async enableUidOnly(): Promise<boolean> {
		this.internals.untaggedHandlers.UIDFETCH = ({ command: uid, attributes: [name, items] }) => {
			const withUid = [{ type: 'ATOM', value: 'UID' }, { value: uid }, ...(items as Token[])];
			const handleFetch = this.internals.getUntaggedHandler('FETCH');
			return handleFetch({ command: uid, attributes: [name, withUid] });
		};
		return (await this.internals.run('ENABLE', ['UIDONLY'])) !== false;
	}

	/** Leaves the selected folder. CLOSE would also remove every `\Deleted` email in it. */
	async unselect(): Promise<true> {
		// A refused EXAMINE leaves no folder selected either (RFC 3691, 1).
		const leaving = this.offers('UNSELECT')
			? this.internals.exec('UNSELECT')
			: this.internals.exec('EXAMINE', [{ type: 'STRING', value: `INBOX.${randomUUID()}` }]);
		await leaving.then(
			(reply) => reply.next(),
			(error: ImapFlowError) => {
				if (error.responseStatus !== 'NO' || this.offers('UNSELECT')) throw error;
			},
		);
		this.mailbox = false;
		this.internals.state = this.internals.states.AUTHENTICATED;
		return true;
	}

	/** The subscribed folders, each spelled as in `pathAsListed`. */
	async subscriptions(): Promise<Set<string>> {
		const paths = new Set<string>();
		const LSUB: Handler = ({ attributes: [flags, , path] }) => {
			// That mark means that only a folder below this one is subscribed (RFC 3501, 6.3.9).
			const isParent = (flags as Token[]).some(({ value }) => /^\\noselect$/i.test(String(value)));
			if (!isParent) paths.add(String((path as Token).value));
		};
		(await this.internals.exec('LSUB', ['', '*'], { untagged: { LSUB } })).next();
		return paths;
	}

	/** Removes every `\Deleted` email of the folder. */
	async expungeAll(): Promise<true> {
		(await this.internals.exec('EXPUNGE')).next();
		return true;
	}
}

const SPEAKERS: Record<string, string> = { c: 'C', s: 'S' };
const ignore = (): void => {};

/** imapflow formats a level only if the logger has its method, so without a trace it costs nothing. */
function imapLogger(
	trace: ((line: string) => void) | undefined,
	hideSecret: (text: string) => string,
): Logger {
	// Without `error` and `fatal`, imapflow would print to the console.
	const silent = { error: ignore, fatal: ignore };
	if (!trace) return silent as unknown as Logger;

	const write = ({ src = '', msg = '' }: { src?: string; msg?: string }): void => {
		if (!SPEAKERS[src]) return;
		// imapflow hides literals, but a short body may come as a quoted string.
		const line = src === 's' ? hideSecret(msg).replace(/(BODY\[\w*\]) .*/is, '$1 ...') : msg;
		trace(`${SPEAKERS[src]}: ${line}`);
	};
	return { ...silent, debug: write, trace: write } as unknown as Logger;
}
