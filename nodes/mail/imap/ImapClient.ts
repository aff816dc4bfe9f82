import type { Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import type { ImapAttributeList, ImapFlowError, Logger } from 'imapflow';

import { withoutSecrets } from '../errors';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { tlsOptions } from '../net/tlsOptions';
import { PipeliningClient } from './PipeliningClient';

const DEFAULT_TIMEOUT_MS = 60_000;
const GREETING_TIMEOUT_MS = 15_000;
const PRINTABLE_ASCII = /^[ -~]*$/;

/** What we need of imapflow beyond its typed API. Its version is pinned, and tests cover each. */
interface Internals {
	folders: Map<string, object>;
	sectionHandlers: Record<string, (section: ImapAttributeList) => void>;
	untaggedHandlers: Record<string, () => void>;
	run(command: 'NOOP'): Promise<boolean>;
	exec(command: 'EXPUNGE'): Promise<{ next(): void }>;
}

/** imapflow on a socket that we opened, so that the network policy and its deadline apply. */
export class ImapClient extends PipeliningClient {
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
					process.nextTick(onConnect);
					return socket;
				},
				upgrade: (_socket, _options, onSecure) =>
					connectTls({ ...tlsOptions(account, connection), socket }, onSecure),
			},
			logger: log,
			socketTimeout: timeoutMs,
			greetingTimeout: Math.min(timeoutMs, GREETING_TIMEOUT_MS),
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

	/** For the extensions that IMAP4rev2 took in, which a server without rev1 need not list. */
	offers(extension: 'IDLE' | 'MOVE' | 'UIDPLUS'): boolean {
		const { capabilities } = this;
		return (
			capabilities.has(extension) ||
			(capabilities.has('IMAP4rev2') && !capabilities.has('IMAP4rev1'))
		);
	}

	/** imapflow calls this for every kind of security, as its last step before signing in. */
	override async upgradeToSTARTTLS(): Promise<boolean> {
		const secure = await super.upgradeToSTARTTLS();
		if (this.options.doSTARTTLS && this.tls) {
			const trust = this.tls.authorized ? 'verified' : 'not verified';
			this.connection.onStep?.('tls', `${this.tls.version}, certificate ${trust}`);
		}
		this.chooseSignIn();
		return secure;
	}

	private chooseSignIn(): void {
		const { capabilities } = this;
		const auth = this.options.auth!;
		// ID then goes once, after signing in, which is where NetEase demands it.
		capabilities.delete('ID');
		// Google and Microsoft document XOAUTH2.
		if (capabilities.has('AUTH=XOAUTH2')) capabilities.delete('AUTH=OAUTHBEARER');
		// LOGIN takes one round trip and AUTHENTICATE PLAIN two, but only the latter carries UTF-8.
		if (!capabilities.has('LOGINDISABLED') && PRINTABLE_ASCII.test(`${auth.user}${auth.pass}`)) {
			auth.loginMethod = 'LOGIN';
		}
	}

	/** Spares the LIST and LSUB that imapflow sends before it selects a folder that it has not met. */
	assumeListed(path: string): void {
		this.internals.folders.set(path, {});
	}

	/** Unlike `noop`, tells whether the server answered. */
	async ping(): Promise<boolean> {
		return await this.internals.run('NOOP');
	}

	/** Removes every `\Deleted` mail of the folder. */
	async expungeAll(): Promise<true> {
		(await this.internals.exec('EXPUNGE')).next();
		return true;
	}
}

interface LogEntry {
	src?: string;
	msg?: string;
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

	const write = ({ src = '', msg = '' }: LogEntry): void => {
		if (!SPEAKERS[src]) return;
		// imapflow hides literals, but a short body may come as a quoted string.
		const line = src === 's' ? hideSecret(msg).replace(/(BODY\[\w*\]) .*/is, '$1 ...') : msg;
		trace(`${SPEAKERS[src]}: ${line}`);
	};
	return { ...silent, debug: write, trace: write } as unknown as Logger;
}
