import type { IBinaryData, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { type MailError, toMailError } from '../../mail/errors';
import { warnOfSharedKeys } from '../../mail/send/keys/sharedKeys';
import type { SendJob } from '../../mail/send/SendJob';
import { toErrorItem } from '../../shared/nodeError';
import { dispatch, rehearse } from './dispatch';
import type { ReadDraft } from './draft';
import { prepareItems } from './prepareItems';
import { announce, stoppingError } from './report';
import { type ItemOutcome, outcomeOf } from './result';
import { startSending } from './sending';

/** The one path from items to the wire. Gives one item for each that came in. */
export async function sendItems(
	host: IExecuteFunctions,
	readDraft: ReadDraft,
): Promise<INodeExecutionData[]> {
	const sending = await startSending(host);
	const { settings } = sending;
	const rows = await prepareItems(sending, readDraft);
	const jobs = rows.flatMap((row) => ('job' in row ? row.job : []));
	const goesOn = settings.skipUnsendable || host.continueOnFail();

	let fatal: MailError | undefined;
	let files = new Map<SendJob, IBinaryData>();
	if (goesOn || !rows.some((row) => 'invalid' in row)) {
		if (settings.dryRun) files = await rehearse(sending, jobs);
		else fatal = await dispatch(sending, jobs).catch(toMailError);
		warnOfSharedKeys(jobs);
	}

	const outcomes = rows.map((row, index) => outcomeOf(row, index, settings));
	announce(sending, outcomes);
	const error =
		!host.continueOnFail() && (fatal || !goesOn) && stoppingError(sending, outcomes, fatal);
	if (error) throw error;

	const items = outcomes.map((outcome, index): INodeExecutionData => {
		const row = rows[index];
		const file = 'job' in row && files.get(row.job);
		const failure = outcome.isLeftOver ? fatal : !settings.skipUnsendable && outcome.error;
		if (failure) return errorItem(failure, outcome);
		return {
			json: outcome.result,
			...(file && { binary: { data: file } }),
			pairedItem: { item: index },
		};
	});
	// n8n tries a node again only if its first item is an error.
	if (!items[0]?.json.error) sending.journal.discard();
	return items;
}

function errorItem(error: MailError, { index, result }: ItemOutcome): INodeExecutionData {
	const item = toErrorItem(error, index);
	const details = item.json.details as { response?: string };
	Object.assign(details, result, { response: details.response ?? result.response });
	return item;
}
