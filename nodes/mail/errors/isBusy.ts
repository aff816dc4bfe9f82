import { MailError } from './MailError';

/** A POP3 mailbox that another client holds, or that allows a login only every so often. */
export function isBusy(error: unknown): boolean {
	return error instanceof MailError && ['MAILBOX_LOCKED', 'LOGIN_DELAYED'].includes(error.code);
}
