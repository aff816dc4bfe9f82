import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { Receipt } from '../mail/trigger/ledger/Receipt';
import { batchExpired } from '../mail/trigger/reports';
import { n8nRowStore } from '../shared/n8n/n8nRowStore';
import { type BatchTicket, localBatches, unpack } from './batchTransfer';
import { readItemSettings, triggerItems } from './triggerItems';

/** The first step of an execution: turns the batch into items, and tells the trigger how that went. */
export async function executeBatch(
	host: IExecuteFunctions,
	{ batchId, mails }: BatchTicket,
): Promise<INodeExecutionData[]> {
	const batch = localBatches.get(batchId);
	localBatches.delete(batchId);
	const settings = readItemSettings(host);
	if (batch) {
		const { items, outcomes } = await triggerItems(host, batch.deliveries, settings);
		await batch.earlierSettled;
		batch.outcomes = outcomes;
		return items;
	}
	if (!mails) throw batchExpired();
	const receipt = new Receipt(n8nRowStore(host), batchId);
	const seconds = timeLimitSeconds(host);
	if (seconds > 0) await (await receipt.timeLimit()).write(seconds);
	const { items, outcomes } = await triggerItems(host, mails.map(unpack), settings);
	await receipt.writeOutcomes(outcomes);
	return items;
}

function timeLimitSeconds(host: IExecuteFunctions): number {
	const { executionTimeout = Number(process.env.EXECUTIONS_TIMEOUT) } = host.getWorkflowSettings();
	return Math.ceil(executionTimeout);
}
