import type { INodeExecutionData } from 'n8n-workflow';

import { MailError, toMailError } from '../../../mail/errors';
import { RECENT, SEEN } from '../../../mail/imap/flags';
import { type MailFilter, matchesFlags } from '../../../mail/mailbox/filter';
import { type MailAction, type Mailbox, removesMail } from '../../../mail/mailbox/mailbox';
import type { ReadOutcome } from '../../../shared/emailItem/receiveItems';
import type { Fate } from '../../../shared/emailItem/unreadable';
import { newPlace } from './move.operations';
import type { ReceiveRequest } from './receiveRequest';

/** What is kept of a mail until the run ends. Its bytes are let go with each batch. */
export interface TakenMail {
	uid: string;
	flags: string[];
	items: INodeExecutionData[];
	/** A mail that the server withheld may well be sound, so nothing is ever done to it. */
	outcome: ReadOutcome | 'withheld';
	fate?: Fate;
}

const DELETE: MailAction = { type: 'delete' };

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
export function takesOutOf(filter: MailFilter, action: MailAction, flags: string[]): boolean {
	if (removesMail(action)) return true;
	const others = flags.filter((flag) => flag !== SEEN);
	return !matchesFlags(filter, action.type === 'markRead' ? [...others, SEEN] : others);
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
export async function afterReceive(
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
