import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { OutgoingMail } from '../../mail/compose/outgoingMail';
import { type MailError, toMailError } from '../../mail/errors';
import { readSmtpAccount } from '../../shared/account/readAccount';
import { toErrorItem } from '../../shared/nodeError';
import type { Parameters } from '../../shared/parameters/readParameters';
import { dispatch, rehearse } from './dispatch';
import type { ReadDraft } from './draft';
import { withEditorHold } from './editorHold';
import { noteUsedKey } from './idempotencyKey';
import { type Email, indexesOf, isEmail, type Outcome, outcomeOf } from './outcome';
import { prepareItems, stopsRun } from './prepareItems';
import { limitReplies } from './replyLimit';
import { Sending } from './sending';
import { announce, stoppingError } from './summary';

export interface SendPlan {
	parameters: Parameters;
	/** The indexes of the items that each email covers. Without it, each item makes one. */
	groups?: number[][];
	/** Gets the emails by item, once they are checked and before any goes. Not in a dry run. */
	beforeSending?(mails: Map<number, OutgoingMail>): Promise<void>;
	/** An email that may or may not have gone is then no failure, and its item has a warning. */
	allowsUnknown?: boolean;
	/** Takes the place of the option. */
	skipUnsendable?: boolean;
}

const NOT_CHANGED = {
	markAnswered: 'The received email was not marked as answered',
	removeDraft: 'The email was sent, but its draft was not removed',
};

/** The one path from items to the wire. Gives one item for each that came in, or for each group. */
export async function sendItems(
	host: IExecuteFunctions,
	readDraft: ReadDraft,
	plan: SendPlan,
): Promise<INodeExecutionData[]> {
	const account = await readSmtpAccount(host, 0);
	const sending = new Sending(host, plan.parameters, account, plan.skipUnsendable);
	try {
		const items = await prepareItems(sending, readDraft, plan.groups);
		const fatal = await withEditorHold(sending, items, () => send(sending, items, plan));
		const outcomes = items.map((item) => (isEmail(item) ? outcomeOf(item, sending) : item));
		return report(sending, outcomes, fatal);
	} finally {
		await sending.mailbox.close();
	}
}

/** Returns the fault that ended the run early, where no single item is to blame. */
async function send(
	sending: Sending,
	items: Array<Email | Outcome>,
	{ beforeSending, allowsUnknown = false }: SendPlan,
): Promise<MailError | undefined> {
	const emails = items.filter(isEmail);
	for (const email of emails) email.allowsUnknown = allowsUnknown;
	if (sending.stopsAtFailure && items.some((item) => !isEmail(item) && item.error))
		return undefined;
	await limitReplies(sending, emails);
	if (sending.dryRun) return void (await rehearse(sending, emails));
	await beforeSending?.(new Map(emails.map(({ index, mail }) => [index, mail])));
	const fatal = await dispatch(sending, emails).catch(toMailError);
	for (const email of emails) noteUsedKey(sending, email);
	await Promise.all(emails.map((email) => changeMailbox(sending, email)));
	return fatal;
}

/** A failure is a warning on the item, as an error would invite a second sending. */
async function changeMailbox(sending: Sending, email: Email): Promise<void> {
	const { change } = email;
	if (!change || sending.saveTo === 'drafts' || email.accepted.length === 0) return;
	const isDraft = change.type === 'removeDraft';
	// A draft that someone did not get stays, so that it can be corrected.
	if (isDraft && (!email.isFinished || email.error)) return;
	await sending.mailbox.change(change).catch((error: unknown) => {
		email.warn(`${NOT_CHANGED[change.type]}: ${toMailError(error).message}`);
	});
	if (isDraft) sending.journal.results[email.index] = outcomeOf(email, sending).result;
}

/** Gives the output's items, or throws the error that accounts for them. */
function report(sending: Sending, outcomes: Outcome[], fatal?: MailError): INodeExecutionData[] {
	for (const { group, result } of outcomes) if (group) result.rows = group.length;
	announce(sending, outcomes);
	const stops = sending.stopsAtFailure || (fatal && !sending.host.continueOnFail());
	const error = stops && stoppingError(sending, outcomes, fatal);
	if (error) throw error;

	const output = outcomes.map((outcome): INodeExecutionData => {
		const { email, result, error: own } = outcome;
		const paired = indexesOf(outcome).map((item) => ({ item }));
		const pairedItem = paired.length === 1 ? paired[0] : paired;
		const isSkipped = sending.skipUnsendable && (email || !own || !stopsRun(own));
		const failure = outcome.isLeftOver ? fatal : !isSkipped && own;
		if (failure) return { ...errorItem(failure, outcome), pairedItem };
		const file = email?.rehearsal?.file;
		return { json: result, ...(file && { binary: { data: file } }), pairedItem };
	});
	// The journal serves a retry, and n8n retries a node only if its first item is an error.
	if (!output[0]?.json.error) sending.journal.discard();
	return output;
}

function errorItem(error: MailError, { index, result }: Outcome): INodeExecutionData {
	const item = toErrorItem(error, index);
	const details = item.json.details as { response?: string };
	Object.assign(details, result, { response: details.response ?? result.response });
	return item;
}
