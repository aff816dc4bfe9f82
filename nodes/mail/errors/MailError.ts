import { errorCategories, type ErrorCategory, type ErrorCode } from './codes';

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
