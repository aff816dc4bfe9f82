import type { LookupFunction, Socket } from 'node:net';

export type Security = 'tls' | 'starttls' | 'none';

export interface Endpoint {
	host: string;
	port: number;
	security: Security;
	caCertificate?: string;
	allowUnauthorizedCerts?: boolean;
	/** How many connections the provider allows one user, where it is known to allow few. */
	maxConnections?: number;
}

export interface PasswordLogin {
	type: 'password';
	user: string;
	password: string;
}

export interface TokenLogin {
	type: 'oAuth2';
	user: string;
	/** Ask for each connection. Passing the token that a server refused gets a newer one. */
	getAccessToken(refused?: string): Promise<string>;
}

export type Login = PasswordLogin | TokenLogin;

/** Which Authentication-Results headers (RFC 8601) the mailbox's own server writes. */
export interface TrustedChecker {
	/**
	 * The names that such a header begins with, in lower case. `*.example.com` is any name below that
	 * domain. The empty name stands for a header that has none, as Microsoft writes it.
	 */
	names: string[];
	/** The server spreads its results over several headers. Otherwise only the topmost is its own. */
	writesSeveral?: boolean;
}

export interface MailboxAccount extends Endpoint {
	protocol: 'imap' | 'pop3';
	login: Login;
	trustedChecker?: TrustedChecker;
}

export interface SmtpAccount extends Endpoint {
	protocol: 'smtp';
	login: Login | { type: 'none' } | { type: 'popBeforeSmtp'; pop3: MailboxAccount };
	/** With `starttls`: go on in plain text if the server offers none, as n8n's own credential does. */
	starttlsOptional?: boolean;
	/** Go on without signing in if the server offers no AUTH, as n8n's own credential does. */
	signInOptional?: boolean;
	/** The name to give in EHLO. */
	clientName?: string;
	dkim?: { domain: string; selector: string; privateKey: string };
	/** The provider's own sending rate, where it has one. */
	ratePerMinute?: number;
	/** The provider puts sent mail in the Sent folder by itself. */
	filesSentMail?: boolean;
	/** Whole addresses and `@domains`, normalized. Without it, anyone may be written to. */
	allowedRecipients?: string[];
}

export type Account = MailboxAccount | SmtpAccount;

export type Protocol = Account['protocol'];

/** The host's rules on where a connection may go. */
export interface NetworkPolicy {
	/** Throws for a host that is barred by its name or literal address. */
	checkHost(host: string): void;
	lookup: LookupFunction;
}

export type ConnectionStep = 'connect' | 'tls' | 'signIn' | 'capabilities';

export interface ConnectionContext {
	network?: NetworkPolicy;
	/** Gets each line of the dialogue, without secrets or bodies. */
	trace?: (line: string) => void;
	/** Told of each step of the opening that succeeded. */
	onStep?: (step: ConnectionStep, detail: string) => void;
	/** Told of each socket that is opened, before any TLS is put on it. */
	onSocket?: (socket: Socket) => void;
	/** Aborting drops the link, and what waits on it fails with CANCELLED. */
	signal?: AbortSignal;
	/** The longest silence from the server while a reply is due. */
	timeoutMs?: number;
}

/** Who signs in, in lower case. Empty where nobody does. */
export function userOf({ login }: Account): string {
	if (login.type === 'none') return '';
	return login.type === 'popBeforeSmtp' ? userOf(login.pop3) : login.user.toLowerCase();
}

/** Names the mailbox in item IDs and ledgers. A new password, port or security does not change it. */
export function accountKey({ protocol, host, login }: MailboxAccount): string {
	return JSON.stringify([protocol, host.toLowerCase(), login.user.toLowerCase()]);
}
