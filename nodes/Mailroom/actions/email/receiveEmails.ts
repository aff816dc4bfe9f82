import { MailError, toMailError } from '../../../mail/errors';
import { RECENT, SEEN } from '../../../mail/imap/flags';
import { HEADERS_ONLY, WITHHELD } from '../../../mail/mailbox/download';
import { type MailFilter, matchesFlags } from '../../../mail/mailbox/filter';
import {
	freeMail,
	type MailAction,
	type Mailbox,
	removesMail,
} from '../../../mail/mailbox/mailbox';
import { countOutput, type MailReader } from '../../../mail/mailbox/take';
import {
	emails,
	hintUnreadable,
	type ReceivedMail,
	receiveItems,
} from '../../../shared/emailItem/receiveItems';
import type { ActionRun, InputItem } from '../ActionRun';
import { newPlace } from './move.operations';
import { readRequestGroups, type ReceiveRequest } from './receiveRequest';

const UIDS_NAMED = 5;
const DELETE: MailAction = { type: 'delete' };

/** What is kept of a mail until the run ends. Its bytes are let go with each batch. */
export interface TakenMail extends Pick<ReceivedMail, 'items' | 'fate'> {
	uid: string;
	flags: string[];
	/** A mail that the server withheld may well be sound, so nothing is ever done to it. */
	outcome: ReceivedMail['outcome'] | 'withheld';
}

/** What one request gave. */
interface Received {
	taken: TakenMail[];
	/** The UIDs of mails to which the filter could not be applied. */
	undecided: string[];
}

type Skips = MailReader<TakenMail>['skips'];

/** Builds one request's items, and changes nothing on the server. */
export type Take = (request: ReceiveRequest, skips: Skips) => Promise<Received>;

/** Prepares for requests that differ only in filter and limits. They are then taken in order. */
type Begin = (requests: ReceiveRequest[]) => Promise<Take>;

export function itemReader({ run, settings }: ReceiveRequest, skips: Skips): MailReader<TakenMail> {
	return {
		parse: settings.parse,
		maxBytes: settings.maxBytes,
		// The Body Text filter needs the body, also where the item is to leave it out.
		headersOnly: settings.headersOnly && !settings.filter.body,
		skips,
		async read(mails, limit): Promise<TakenMail[]> {
			if (settings.headersOnly) for (const mail of mails) mail.incomplete ??= HEADERS_ONLY;
			const received = await receiveItems(run.host, mails, settings, limit);
			for (const { mail } of received) freeMail(mail);
			return received.map(({ mail: { entry, incomplete }, items, outcome, fate }) => {
				const taken = { uid: entry.uid, flags: entry.flags, items, outcome, fate };
				if (incomplete !== WITHHELD) return taken;
				return { ...taken, outcome: 'withheld', fate: items.length > 0 ? 'flag' : 'skip' };
			});
		},
	};
}

/** Every action that the request may come to apply. */
function possibleActions({ action, settings }: ReceiveRequest): MailAction[] {
	return [...(action ? [action] : []), ...(settings.onUnreadable === 'delete' ? [DELETE] : [])];
}

/** Throws before anything is downloaded if the folder does not allow the request's actions. */
export async function openFolder(request: ReceiveRequest): Promise<Mailbox> {
	const actions = possibleActions(request);
	const access = actions.length > 0 ? 'write' : 'read';
	const mailbox = await request.connection.mailbox(request.folder, access);
	for (const action of actions) await mailbox.checkAction(action);
	return mailbox;
}

export function actionFor({ action }: ReceiveRequest, mail: TakenMail): MailAction | undefined {
	if (mail.outcome === 'whole') return action;
	if (mail.fate === 'delete') return DELETE;
	const wasShown = mail.items.length > 0 && mail.outcome !== 'withheld';
	return wasShown && action && !removesMail(action) ? action : undefined;
}

/** Whether a mail with these flags no longer passes `filter` once the action is applied. */
function takesOutOf(filter: MailFilter, action: MailAction, flags: string[]): boolean {
	if (removesMail(action)) return true;
	const others = flags.filter((flag) => flag !== SEEN);
	return !matchesFlags(filter, action.type === 'markRead' ? [...others, SEEN] : others);
}

/** A request does not get a mail that After Receiving of an earlier one would have hidden from it. */
async function takeGroup(
	requests: ReceiveRequest[],
	begin: Begin,
): Promise<Array<Received & InputItem>> {
	const [{ run, connection }] = requests;
	const results: Array<Received & InputItem> = [];
	const due = new Map<string, MailAction | undefined>();
	let take: Take | undefined;
	for (const [position, request] of requests.entries()) {
		try {
			take ??= await begin(requests);
			const { taken, undecided } = await take(request, ({ uid, flags }) => {
				const action = due.get(uid);
				return action !== undefined && takesOutOf(request.settings.filter, action, flags);
			});
			for (const mail of taken) due.set(mail.uid, due.get(mail.uid) ?? actionFor(request, mail));
			results.push({ ...request, taken, undecided });
		} catch (error) {
			// Only the fault of one email leaves the session fit for the other requests.
			if (toMailError(error).category === 'message') {
				run.fail(request.index, error);
				continue;
			}
			connection.abort();
			for (const { index } of requests.slice(position)) run.fail(index, error);
			break;
		}
	}
	return results;
}

function uidsOf(mails: TakenMail[]): string[] {
	return [...new Set(mails.map(({ uid }) => uid))];
}

async function applyActions(request: ReceiveRequest, due: TakenMail[]): Promise<void> {
	for (const action of possibleActions(request)) {
		const mails = due.filter((mail) => actionFor(request, mail) === action);
		if (mails.length === 0) continue;
		const relocation = await (await openFolder(request)).apply(action, uidsOf(mails));
		if (!relocation) continue;
		for (const { uid, items } of mails) {
			for (const { json } of items) Object.assign(json, newPlace(relocation, uid));
		}
	}
	await request.connection.commit();
}

/** Asks in a new session, as POP3 shows what a QUIT did only there. In doubt, the answer is no. */
async function areUntouched(request: ReceiveRequest, mails: TakenMail[]): Promise<boolean> {
	const state = (list: Array<{ uid: string; flags: string[] }>): string =>
		JSON.stringify([
			...new Map(list.map(({ uid, flags }) => [uid, flags.filter((f) => f !== RECENT).sort()])),
		]);
	request.connection.abort();
	try {
		const mailbox = await openFolder(request);
		return state(await mailbox.describe(uidsOf(mails))) === state(mails);
	} catch {
		return false;
	}
}

/**
 * Marks, moves or deletes, and ends the session. Items of moved mail then say where it is. It throws
 * only if no mail has changed. Any other failure is returned, as the items must still go out.
 */
async function afterReceive(
	request: ReceiveRequest,
	taken: TakenMail[],
): Promise<MailError | void> {
	const due = taken.filter((mail) => actionFor(request, mail));
	try {
		await applyActions(request, due);
		request.run.keepsOutput ||= due.length > 0;
	} catch (thrown) {
		const error = toMailError(thrown);
		// After a broken link the server may still be at work, so only a refusal can be checked.
		if (due.length === 0 || (error.category === 'server' && (await areUntouched(request, due))))
			throw error;
		request.run.keepsOutput = true;
		return new MailError(error.code, `'After Receiving' failed part-way: ${error.message}`, {
			...error,
			advice: `The emails were output, but some may be unchanged and come again. ${error.advice}`,
		});
	}
}

/** Runs each distinct request of the input items, and outputs their emails. */
export async function receiveEmails(
	run: ActionRun,
	readLimits: (item: InputItem) => unknown,
	begin: Begin,
): Promise<void> {
	const results: Received[] = [];
	for (const group of await readRequestGroups(run, readLimits)) {
		try {
			const done = await takeGroup(group, begin);
			await run.attempt(done, async () => {
				const all = done.flatMap(({ taken }) => taken);
				const failure = await afterReceive(group[0], all);
				for (const result of done) {
					results.push(result);
					for (const { items } of result.taken) run.output(result.index, items);
				}
				if (failure) throw failure;
			});
		} finally {
			// Not `close`, which over POP3 would carry out the deletions of an action that failed.
			group[0].connection.abort();
		}
	}
	report(run, results);
}

function report(run: ActionRun, results: Received[]): void {
	const taken = results.flatMap((result) => result.taken);
	run.summary = `received ${emails(countOutput(taken))}`;
	hintUnreadable(run.host, taken);
	const uids = [...new Set(results.flatMap(({ undecided }) => undecided))];
	if (uids.length === 0) return;
	const named = uids.slice(0, UIDS_NAMED).join(', ') + (uids.length > UIDS_NAMED ? ', …' : '');
	const message = `The filters could not be applied to ${emails(uids.length)} (UID ${named}), left unchanged on the server. The server does not hand such an email over, or it is above Max Email Size.`;
	run.log('warn', message);
	run.note(message, 'warning');
}
