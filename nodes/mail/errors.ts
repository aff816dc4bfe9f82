/** Who has to act: `settings`, `input` and `authentication` need a person; `connection` may pass. */
export type ErrorCategory =
	'settings' | 'input' | 'authentication' | 'connection' | 'server' | 'message' | 'host';

/** Workflows branch on these codes, so a released one never changes. docs/errors.md explains each. */
export const errorCategories = {
	// Anywhere
	INVALID_SETTING: 'settings',
	INVALID_INPUT: 'input',
	CHARACTER_NOT_IN_ENCODING: 'input',
	CANCELLED: 'host',
	HOST_UNSUPPORTED: 'host',
	DATABASE_FAILED: 'host',
	OUTPUT_TOO_LARGE: 'host',
	UNEXPECTED: 'host',

	// Connecting
	CONNECT_FAILED: 'connection',
	CONNECTION_LOST: 'connection',
	TIMEOUT: 'connection',
	PROTOCOL_ERROR: 'connection',
	TLS_FAILED: 'settings',
	CERTIFICATE_UNTRUSTED: 'settings',
	STARTTLS_UNAVAILABLE: 'settings',
	HOST_BLOCKED: 'settings',
	MAILBOX_LOCKED: 'connection',
	LOGIN_DELAYED: 'connection',
	SERVER_UNAVAILABLE: 'connection',
	BANDWIDTH_EXCEEDED: 'connection',

	// Signing in
	LOGIN_REFUSED: 'authentication',
	OAUTH_NOT_CONNECTED: 'authentication',
	OAUTH_GRANT_EXPIRED: 'authentication',
	OAUTH_CLIENT_REFUSED: 'authentication',
	TOKEN_SERVER_UNAVAILABLE: 'connection',

	// Folders and their mail
	COMMAND_REFUSED: 'server',
	NOT_SUPPORTED: 'server',
	FOLDER_NOT_FOUND: 'settings',
	FOLDER_READ_ONLY: 'server',
	FOLDER_CHANGED: 'connection',
	FOLDER_EXISTS: 'input',
	FOLDER_NOT_EMPTY: 'input',
	EMAIL_NOT_FOUND: 'input',
	UID_OUTDATED: 'input',
	EMAIL_MISMATCH: 'input',
	THREAD_TOO_LARGE: 'message',

	// Receiving
	UNKNOWN_ENCODING: 'settings',
	EMAIL_UNREADABLE: 'message',
	EMAIL_WITHHELD: 'server',
	PATH_BLOCKED: 'settings',
	FILE_NOT_SAVED: 'host',

	// Sending
	SIGN_IN_UNAVAILABLE: 'settings',
	INVALID_ADDRESS: 'input',
	INVALID_HEADER: 'input',
	ATTACHMENT_MISSING: 'input',
	ATTACHMENT_NOT_ALLOWED: 'input',
	RECEIVED_ITEM: 'input',
	EMAIL_TOO_LARGE: 'input',
	SMTPUTF8_UNAVAILABLE: 'server',
	SENDER_REFUSED: 'server',
	RECIPIENT_REFUSED: 'server',
	EMAIL_REFUSED: 'server',
	QUOTA_EXCEEDED: 'server',
	DELIVERY_UNKNOWN: 'server',
	RECIPIENT_NOT_ALLOWED: 'input',
	REPLY_LIMIT: 'message',

	// The trigger
	DELIVERY_GIVEN_UP: 'message',
	ACTION_REFUSED: 'server',
	SERVER_DROPS_MAIL: 'settings',
	LISTING_CLOGGED: 'server',
	OLD_EMAIL_LISTED: 'server',
	DELIVERY_EXPIRED: 'host',
} as const satisfies Record<string, ErrorCategory>;

export type ErrorCode = keyof typeof errorCategories;

export interface MailErrorOptions {
	/** What the user should do. */
	advice: string;
	/** The server's reply, without secrets. */
	response?: string;
	/** Plain JSON that reaches the error item. */
	details?: Record<string, unknown>;
}

/** Keeps no `cause`: the libraries' errors can hold the command that was sent, password and all. */
export class MailError extends Error {
	override readonly name = 'MailError';
	readonly category: ErrorCategory;
	readonly advice: string;
	readonly response?: string;
	readonly details?: Record<string, unknown>;

	constructor(
		readonly code: ErrorCode,
		message: string,
		options: MailErrorOptions,
	) {
		super(message);
		this.category = errorCategories[code];
		this.advice = options.advice;
		this.response = options.response;
		this.details = options.details;
	}
}

export function toMailError(error: unknown): MailError {
	if (error instanceof MailError) return error;
	const { message, description } = Object(error) as { message?: string; description?: string };
	return new MailError('UNEXPECTED', message ?? String(error), {
		advice: description ?? 'Try again. If it keeps happening, report it with this message.',
	});
}

export function cancelled(): MailError {
	return new MailError('CANCELLED', 'The connection was cancelled', {
		advice: 'Run it again if the work is still wanted.',
	});
}

/** A POP3 mailbox that another client holds, or that allows a login only every so often. */
export function isBusy(error: unknown): boolean {
	return error instanceof MailError && ['MAILBOX_LOCKED', 'LOGIN_DELAYED'].includes(error.code);
}

export function withoutSecrets(text: string, secrets: string[] = []): string {
	return secrets.reduce((rest, secret) => (secret ? rest.replaceAll(secret, '***') : rest), text);
}
