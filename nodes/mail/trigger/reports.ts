import { MailError } from '../errors';
import type { MailboxPlace } from '../mailbox/mailbox';
import { mailId } from '../mailbox/mailId';
import type { Email } from './ledger/Ledger';

const UIDS_SHOWN = 20;

/** An item's `id`. Where a restored server reuses a UID, it still differs from the earlier email's. */
export function deliveryId(place: MailboxPlace, uid: string, restore?: number): string {
	return mailId(place, restore ? `${uid}/${restore}` : uid);
}

function nameOf({ uid, summary }: Email, folder: string): string {
	const name = summary ? `"${summary.subject}" from ${summary.from || 'no sender'}` : 'an email';
	return `${name} (UID ${uid} in ${folder})`;
}

export function givenUp(
	email: Email,
	{ folder = '', node, errorFolder }: { folder?: string; node?: string; errorFolder?: string },
): MailError {
	const { id, uid, attempts, reason, summary, executionIds } = email;
	const executionId = executionIds?.at(-1);
	const where = `Execution ${executionId}${node ? `, node '${node}'` : ''}: `;
	return new MailError(
		'DELIVERY_GIVEN_UP',
		`Gave up on ${nameOf(email, folder)} after attempt ${attempts}. ${executionId ? where : ''}${reason}`,
		{
			advice: `The email ${errorFolder ? `goes to ${errorFolder}` : 'stays on the server'}. Fix the workflow, then retry that execution, or hand the email back with the Mailroom node's Trigger: Retry.`,
			details: { id, uid, folder, ...summary, failedNode: node, executionId },
		},
	);
}

/** For an email that is given up before any execution. `remedy` begins a sentence of the advice. */
export function notDeliverable(email: Email, folder: string, remedy: string): MailError {
	return new MailError(
		'DELIVERY_GIVEN_UP',
		`Gave up on ${nameOf(email, folder)}. ${email.reason}`,
		{
			advice: `The email stays on the server. ${remedy}, then hand the email back with the Mailroom node's Trigger: Retry.`,
			details: { uid: email.uid, folder, ...email.summary },
		},
	);
}

export function emailMissing(email: Email, folder: string): MailError {
	const { id, uid, reason, summary, executionIds } = email;
	const failure = reason ? `. Its last attempt had failed: ${reason}` : '';
	return new MailError(
		'DELIVERY_GIVEN_UP',
		`Gave up on ${nameOf(email, folder)}, which was deleted or moved out of reach${failure}`,
		{
			advice: `To run it again, put it back in ${folder}.`,
			details: { id, uid, folder, ...summary, executionId: executionIds?.at(-1) },
		},
	);
}

/** The server said no, as against a conversation that broke. */
export function isRefusal(error: unknown): error is MailError {
	return error instanceof MailError && ['server', 'settings'].includes(error.category);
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

export function oldEmailListed(): MailError {
	return new MailError(
		'OLD_EMAIL_LISTED',
		"The POP3 server has begun to list emails that it received before the trigger's start",
		{
			advice:
				'They stay on the server, and new emails go on. To process them too, use the Mailroom node with Get Many.',
		},
	);
}
