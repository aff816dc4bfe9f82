import type { IBinaryData, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { type MailError, toMailError } from '../../mail/errors';
import type { SendJob } from '../../mail/send/SendJob';
import { toErrorItem } from '../../shared/nodeError';
import { dispatch, rehearse } from './dispatch';
import type { GroupItems, ReadDraft } from './draft';
import { withoutEditorRepeats } from './editorRuns';
import { warnOfSharedKeys } from './idempotencyKey';
import { changeMailbox } from './mailboxChanges';
import { type ItemOutcome, outcomeOf } from './outcome';
import { type PreparedItem, prepareItems, stopsRun } from './prepareItems';
import { limitReplies } from './replyLimit';
import { type Sending, startSending } from './sending';
import { announce, stoppingError } from './summary';

/** The one path from items to the wire. Gives one item for each that came in, or for each group. */
export async function sendItems(
	host: IExecuteFunctions,
	readDraft: ReadDraft,
	groupItems?: GroupItems,
): Promise<INodeExecutionData[]> {
	const sending = await startSending(host);
	try {
		return await send(sending, await prepareItems(sending, readDraft, groupItems));
	} finally {
		await sending.mailbox.close();
	}
}

async function send(sending: Sending, items: PreparedItem[]): Promise<INodeExecutionData[]> {
	const { host, settings } = sending;
	const goesOn = settings.skipUnsendable || host.continueOnFail();

	let fatal: MailError | undefined;
	let files = new Map<SendJob, IBinaryData>();
	if (goesOn || !items.some((item) => 'invalid' in item)) {
		await withoutEditorRepeats(sending, items, async () => {
			await limitReplies(sending, items);
			const jobs = items.flatMap((item) => ('job' in item ? item.job : []));
			if (settings.dryRun) files = await rehearse(sending, jobs);
			else fatal = await dispatch(sending, jobs).catch(toMailError);
			warnOfSharedKeys(jobs);
		});
		await changeMailbox(
			sending,
			items.filter((item) => 'job' in item),
		);
	}

	const outcomes = items.map((item) => outcomeOf(item, settings));
	announce(sending, outcomes);
	const error =
		!host.continueOnFail() && (fatal || !goesOn) && stoppingError(sending, outcomes, fatal);
	if (error) throw error;

	const output = outcomes.map((outcome): INodeExecutionData => {
		const { ready, result, indexes, error: own } = outcome;
		const paired = indexes.map((item) => ({ item }));
		const pairedItem = paired.length === 1 ? paired[0] : paired;
		const isSkipped = settings.skipUnsendable && (ready || !own || !stopsRun(own));
		const failure = outcome.isLeftOver ? fatal : !isSkipped && own;
		if (failure) return { ...errorItem(failure, outcome), pairedItem };
		const file = ready && files.get(ready.job);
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
