import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { OutgoingMail } from '../../mail/compose/outgoingMail';
import { type MailError, toMailError } from '../../mail/errors';
import { toErrorItem } from '../../shared/nodeError';
import type { Parameters } from '../../shared/parameters/readParameters';
import { dispatch, rehearse } from './dispatch';
import type { GroupItems, ReadDraft } from './draft';
import { withEditorHold } from './editorHold';
import { noteUsedKeys, warnOfSharedKeys } from './idempotencyKey';
import { type ItemOutcome, outcomeOf } from './outcome';
import { type PreparedItem, prepareItems, type ReadyItem, stopsRun } from './prepareItems';
import { limitReplies } from './replyLimit';
import { type Sending, startSending } from './sending';
import { announce, stoppingError } from './summary';

export interface SendPlan {
	parameters: Parameters;
	groupItems?: GroupItems;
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
	const sending = await startSending(host, plan.parameters, plan.skipUnsendable);
	try {
		const items = await prepareItems(sending, readDraft, plan.groupItems);
		const fatal = await send(sending, items, plan);
		return report(sending, items, fatal);
	} finally {
		await sending.mailbox.close();
	}
}

/** Returns the fault that ended the run early, where no single item is to blame. */
async function send(
	sending: Sending,
	items: PreparedItem[],
	{ beforeSending, allowsUnknown = false }: SendPlan,
): Promise<MailError | undefined> {
	const { settings } = sending;
	const emails = items.filter((item) => 'job' in item);
	const jobs = emails.map(({ job }) => job);
	for (const job of jobs) job.allowsUnknown = allowsUnknown;
	let fatal: MailError | undefined;
	await withEditorHold(sending, items, async (onFinished) => {
		if (settings.stopsAtFailure && items.some((item) => 'error' in item)) return;
		await limitReplies(sending, emails);
		if (settings.dryRun) await rehearse(sending, emails);
		else {
			await beforeSending?.(new Map(jobs.map(({ index, mail }) => [index, mail])));
			fatal = await dispatch(sending, jobs, onFinished).catch(toMailError);
			noteUsedKeys(sending, emails);
			await Promise.all(emails.map((email) => changeMailbox(sending, email)));
		}
		warnOfSharedKeys(jobs);
	});
	return fatal;
}

/** A failure is a warning on the item, as an error would invite a second sending. */
async function changeMailbox(
	{ settings, mailbox, journal }: Sending,
	email: PreparedItem & ReadyItem,
): Promise<void> {
	const { job, change } = email;
	if (!change || settings.saveTo === 'drafts' || job.accepted.length === 0) return;
	const isDraft = change.type === 'removeDraft';
	// A draft that someone did not get stays, so that it can be corrected.
	if (isDraft && (!job.isFinished || job.error)) return;
	await mailbox.change(change).catch((error: unknown) => {
		job.warn(`${NOT_CHANGED[change.type]}: ${toMailError(error).message}`);
	});
	if (isDraft) journal.keepResult(job.index, outcomeOf(email, settings).result);
}

/** Gives the output's items, or throws the error that accounts for them. */
function report(sending: Sending, items: PreparedItem[], fatal?: MailError): INodeExecutionData[] {
	const { host, settings } = sending;
	const outcomes = items.map((item) => outcomeOf(item, settings));
	announce(sending, outcomes);
	const stops = settings.stopsAtFailure || (fatal && !host.continueOnFail());
	const error = stops && stoppingError(sending, outcomes, fatal);
	if (error) throw error;

	const output = outcomes.map((outcome): INodeExecutionData => {
		const { ready, result, indexes, error: own } = outcome;
		const paired = indexes.map((item) => ({ item }));
		const pairedItem = paired.length === 1 ? paired[0] : paired;
		const isSkipped = settings.skipUnsendable && (ready || !own || !stopsRun(own));
		const failure = outcome.isLeftOver ? fatal : !isSkipped && own;
		if (failure) return { ...errorItem(failure, outcome), pairedItem };
		const file = ready?.rehearsal?.file;
		return { json: result, ...(file && { binary: { data: file } }), pairedItem };
	});
	// The journal serves a retry, and n8n retries a node only if its first item is an error.
	if (!output[0]?.json.error) sending.journal.discard();
	return output;
}

function errorItem(error: MailError, { index, result }: ItemOutcome): INodeExecutionData {
	const item = toErrorItem(error, index);
	const details = item.json.details as { response?: string };
	Object.assign(details, result, { response: details.response ?? result.response });
	return item;
}
