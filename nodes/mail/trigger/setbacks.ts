/* Gives up or puts off an email that cannot go on, and tells a person of it. */
import { MailError } from '../errors';
import { summaryOf } from './fingerprint';
import type { Email } from './ledger/Ledger';
import type { ExecutionState } from './ports';
import type { WatcherContext } from './WatcherPart';

const REPORT_AT_POSTPONEMENT = 3;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;
const HAND_BACK = "hand the email back with the Mailroom node's Trigger: Retry.";

/** The server said no, as against a conversation that broke. */
export function isRefusal(error: unknown): error is MailError {
	return error instanceof MailError && ['server', 'settings'].includes(error.category);
}

function giveUp(
	{ ledger, ports }: WatcherContext,
	email: Email,
	changes: Partial<Email>,
	{ why, advice, failedNode }: { why: string; advice: string; failedNode?: string },
): void {
	ledger.update(email, { ...changes, state: 'givenUp' });
	const { id, uid, summary } = email;
	const folder = ledger.pathOf(email);
	const name = summary ? `"${summary.subject}" from ${summary.from || 'no sender'}` : 'an email';
	const message = `Gave up on ${name} (UID ${uid} in ${folder})${why}`;
	const executionId = email.executionIds?.at(-1);
	const details = { id, uid, folder, ...summary, failedNode, executionId };
	ports.report(new MailError('DELIVERY_GIVEN_UP', message, { advice, details }));
}

/** After its last attempt. Where the end of that is unknown, the email is not moved on a guess. */
export function giveUpFailed(context: WatcherContext, email: Email, end: ExecutionState): void {
	const { errorFolder } = context.settings;
	const isUnreadable = email.outcome === 'unreadable' || email.outcome === 'spared';
	const moves = errorFolder && !isUnreadable && end.status !== 'unknown';
	const locate = context.ledger.protocol === 'imap' ? 'locate' : undefined;
	const action = moves ? 'moveToErrorFolder' : locate;
	const executionId = email.executionIds?.at(-1);
	const where = `Execution ${executionId}${end.node ? `, node '${end.node}'` : ''}: `;
	const why = ` after attempt ${email.attempts}. ${executionId ? where : ''}${email.reason}`;
	const advice = `The email ${moves ? `goes to ${errorFolder}` : 'stays on the server'}. Fix the workflow, then retry that execution, or ${HAND_BACK}`;
	giveUp(context, email, { action }, { why, advice, failedNode: end.node });
}

/** Before any execution. `remedy` begins a sentence of the advice. */
export function giveUpUnread(
	context: WatcherContext,
	email: Email,
	{ bytes, reason, remedy }: { bytes: Buffer; reason: string; remedy: string },
): void {
	const summary = summaryOf(bytes, context.settings.parse);
	const advice = `The email stays on the server. ${remedy}, then ${HAND_BACK}`;
	giveUp(context, email, { summary, reason }, { why: `. ${reason}`, advice });
}

/** Its row stays for a while, so that it starts again if it turns up in a watched folder. */
export function giveUpMissing(context: WatcherContext, email: Email): void {
	const failure = email.reason ? `. Its last attempt had failed: ${email.reason}` : '';
	const why = `, which was deleted or moved out of reach${failure}`;
	const advice = `Copies in several folders are left alone. To run it again, put it back in ${context.ledger.pathOf(email)}.`;
	giveUp(context, email, { isMissing: true, parked: undefined }, { why, advice });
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
