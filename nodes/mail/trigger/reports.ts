import { MailError } from '../errors';
import type { Email } from './ledger/Ledger';
import type { WatcherContext } from './WatcherPart';

const REPORT_AT_POSTPONEMENT = 3;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;
const UIDS_SHOWN = 20;
const HAND_BACK = "hand the email back with the Mailroom node's Trigger: Retry.";

function gaveUp(email: Email, path: string, why: string, advice: string, node?: string): MailError {
	const { id, uid, summary } = email;
	const executionId = email.executionIds?.at(-1);
	const name = summary ? `"${summary.subject}" from ${summary.from || 'no sender'}` : 'an email';
	return new MailError('DELIVERY_GIVEN_UP', `Gave up on ${name} (UID ${uid} in ${path})${why}`, {
		advice,
		details: { id, uid, folder: path, ...summary, failedNode: node, executionId },
	});
}

export function givenUp(email: Email, folder: string, node?: string, errorFolder = ''): MailError {
	const executionId = email.executionIds?.at(-1);
	const where = `Execution ${executionId}${node ? `, node '${node}'` : ''}: `;
	const why = ` after attempt ${email.attempts}. ${executionId ? where : ''}${email.reason}`;
	const advice = `The email ${errorFolder ? `goes to ${errorFolder}` : 'stays on the server'}. Fix the workflow, then retry that execution, or ${HAND_BACK}`;
	return gaveUp(email, folder, why, advice, node);
}

/** For an email that is given up before any execution. `remedy` begins a sentence of the advice. */
export function notDeliverable(email: Email, folder: string, remedy: string): MailError {
	const advice = `The email stays on the server. ${remedy}, then ${HAND_BACK}`;
	return gaveUp(email, folder, `. ${email.reason}`, advice);
}

export function emailMissing(email: Email, folder: string): MailError {
	const failure = email.reason ? `. Its last attempt had failed: ${email.reason}` : '';
	const why = `, which was deleted or moved out of reach${failure}`;
	return gaveUp(email, folder, why, `To run it again, put it back in ${folder}.`);
}

/** The server said no, as against a conversation that broke. */
export function isRefusal(error: unknown): error is MailError {
	return error instanceof MailError && ['server', 'settings'].includes(error.category);
}

export function actionRefused(uids: string[], refusal: MailError): MailError {
	const message = `The server refused to mark, move or delete ${uids.length} finished email(s): ${refusal.message}`;
	return new MailError('ACTION_REFUSED', message, {
		advice: `They are not delivered again. ${refusal.advice}`,
		response: refusal.response,
		details: { uids: uids.slice(0, UIDS_SHOWN) },
	});
}

/** For an email that the server lists but withholds. Later email goes first. */
export function putOff({ ledger, ports }: WatcherContext, email: Email): void {
	if (email.state !== 'pending' || email.dueAt) return;
	const { uid, folderId } = email;
	// A relisting ends without it, and it may be from before the start.
	email.relisting ??= ledger.folders.get(folderId)?.row.relisting;
	const message = `The server lists the email with UID ${uid} in ${ledger.pathOf(email)} but does not hand it over`;
	ledger.postpone(email, message, LONGEST_POSTPONEMENT_MS);
	if (email.postponements !== REPORT_AT_POSTPONEMENT) return;
	const advice =
		'Later emails go on, and this one is asked for again at least once an hour. If a mail program cannot open it either, delete it there.';
	ports.report(new MailError('EMAIL_WITHHELD', message, { advice, details: { uid } }));
}

export function serverDropsMail(): MailError {
	const message =
		'This POP3 server hides or deletes emails once they are fetched, and may list only its oldest ones, so it cannot both keep old emails and show new ones';
	const advice =
		"Set 'Start From' to Beginning and 'After Success' to Delete. With Gmail you can instead put recent: before the user name, or use IMAP.";
	return new MailError('SERVER_DROPS_MAIL', message, { advice });
}

export function listingClogged(count: number): MailError {
	const message = `The POP3 server lists ${count} emails that were filtered out, flagged or given up, and may hide newer ones behind them`;
	const advice = 'Delete or archive those emails in a mail program, or use IMAP.';
	return new MailError('LISTING_CLOGGED', message, { advice });
}

export function oldEmailListed(): MailError {
	const message =
		"The POP3 server has begun to list emails that it received before the trigger's start";
	const advice =
		'They stay on the server, and new emails go on. To process them too, use the Mailroom node with Get Many.';
	return new MailError('OLD_EMAIL_LISTED', message, { advice });
}
