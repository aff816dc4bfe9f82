import { MailError } from '../errors';
import { mailId } from '../mailbox/mailId';
import type { CharsetOptions } from '../message';
import { parseHeadSync } from '../parse/parseHeadSync';
import { INLINE_HEADER_BYTES } from '../parse/parseMessages';
import type { Delivery } from './ports';

const UIDS_SHOWN = 20;

export function givenUp(
	{ mail, attempt }: Delivery,
	reason: string,
	errorFolder: string | undefined,
	charset: CharsetOptions,
): MailError {
	const { uid } = mail.entry;
	const { messageId } = parseHeadSync(mail.bytes.subarray(0, INLINE_HEADER_BYTES), charset);
	return new MailError(
		'DELIVERY_GIVEN_UP',
		`Gave up on the email with UID ${uid} in ${mail.place.folder} after attempt ${attempt}: ${reason}`,
		{
			advice: errorFolder
				? `It goes to ${errorFolder}. Fix the workflow, then move it back to run it again.`
				: 'It stays on the server. Fix the workflow, then retry the last execution that failed on it.',
			details: { id: mailId(mail.place, uid), uid, messageId },
		},
	);
}

export function actionRefused(uids: string[], refusal: MailError): MailError {
	return new MailError(
		'ACTION_REFUSED',
		`The server refused to mark, move or delete ${uids.length} finished email(s): ${refusal.message}`,
		{
			advice: `They are not delivered again. ${refusal.advice}`,
			response: refusal.response,
			details: { uids: uids.slice(0, UIDS_SHOWN) },
		},
	);
}

export function withheld(uid: string, folder: string): MailError {
	return new MailError(
		'EMAIL_WITHHELD',
		`The server lists the email with UID ${uid} in ${folder} but does not hand it over`,
		{
			advice:
				'Later emails go on, and this one is asked for again at least once an hour. If a mail program cannot open it either, delete it there.',
			details: { uid },
		},
	);
}

export function serverDropsMail(): MailError {
	return new MailError(
		'SERVER_DROPS_MAIL',
		'This POP3 server hides or deletes emails once they are fetched, and may list only its oldest ones, so it cannot both keep old emails and show new ones',
		{
			advice:
				"Set 'Start From' to Beginning and 'After Success' to Delete. With Gmail you can instead put recent: before the user name, or use IMAP.",
		},
	);
}

export function listingClogged(count: number): MailError {
	return new MailError(
		'LISTING_CLOGGED',
		`The POP3 server lists ${count} emails that were filtered out, flagged or given up, and may hide newer ones behind them`,
		{ advice: 'Delete or archive those emails in a mail program, or use IMAP.' },
	);
}

/** n8n offers Retry for a report too, and then runs the trigger's step without any mail. */
export function nothingToRetry(): MailError {
	return new MailError('DELIVERY_EXPIRED', 'This execution holds no email to run again', {
		advice: 'Retry the execution in which a later node failed on the email.',
	});
}

export function batchExpired(): MailError {
	return new MailError('DELIVERY_EXPIRED', 'The emails of this execution are no longer in memory', {
		advice: 'Nothing is lost: the trigger delivers unfinished emails again by itself.',
	});
}
