import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../mail/errors/MailError';
import { Receipt } from '../mail/trigger/ledger/Receipt';
import { n8nRowStore } from '../shared/store/n8nRowStore';
import { localBatches, unpack } from './batchTransfer';
import type { BatchTicket } from './batchTransfer';
import { readItemSettings, triggerItems } from './triggerItems';

/** The first step of an execution: turns the batch into items, and tells the trigger how that went. */
export async function executeBatch(
	host: IExecuteFunctions,
	{ batchId, mails }: BatchTicket,
): Promise<INodeExecutionData[]> {
	const settings = readItemSettings(host);
	if (mails) {
		const receipt = new Receipt(n8nRowStore(host), batchId);
		const seconds = timeLimitSeconds(host);
		if (seconds > 0) await (await receipt.timeLimit()).write(seconds);
		const { items, outcomes } = await triggerItems(host, mails.map(unpack), settings);
		await receipt.writeOutcomes(outcomes);
		return items;
	}
	const batch = localBatches.get(batchId);
	if (!batch) {
		throw new MailError(
			'DELIVERY_EXPIRED',
			'The emails of this execution are no longer in memory',
			{
				advice: 'Nothing is lost: the trigger delivers unfinished emails again by itself.',
			},
		);
	}
	localBatches.delete(batchId);
	const { items, outcomes } = await triggerItems(host, batch.deliveries, settings);
	batch.outcomes = outcomes;
	return items;
}

function timeLimitSeconds(host: IExecuteFunctions): number {
	const { executionTimeout = Number(process.env.EXECUTIONS_TIMEOUT) } = host.getWorkflowSettings();
	return Math.ceil(executionTimeout);
}
