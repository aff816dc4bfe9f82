import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { toMailError } from '../mail/errors';
import { receiptWriter } from '../mail/trigger/ledger/receipt';
import { deliveryKeys } from '../shared/n8n/deliveryKeys';
import { keepsFailedExecutions } from '../shared/n8n/executionRecords';
import { n8nStore } from '../shared/n8n/n8nStore';
import { type BatchTicket, localBatches, unpack } from './ticket';
import { readItemSettings, triggerItems } from './triggerItems';

/** With any other error, n8n or the settings are at fault, and the emails use up no attempt. */
const FAILED_ATTEMPTS = ['EMAIL_UNREADABLE', 'OUTPUT_TOO_LARGE', 'CANCELLED'];

/** The first step of an execution: takes the batch, and turns it into items. */
export async function executeBatch(
	host: IExecuteFunctions,
	{ claim, deliveries: packed }: BatchTicket,
): Promise<INodeExecutionData[]> {
	const local = localBatches.get(claim.receiptKey);
	const deliveries = local?.deliveries ?? packed?.map(unpack);
	const note = local?.note ?? receiptWriter(n8nStore(host), claim);
	const receipt = {
		executionId: host.getExecutionId(),
		keepsFailure: keepsFailedExecutions(host.getWorkflowSettings()),
	};
	if (!deliveries || !(await note(receipt))) {
		host.addExecutionHints({
			message:
				'The trigger was restarted before this execution began, and delivers its emails in another.',
			location: 'outputPane',
		});
		return [];
	}
	for (const { id, key } of deliveries) if (id && key) deliveryKeys(host)[id] = key;
	try {
		const { items, outcomes } = await triggerItems(host, deliveries, readItemSettings(host));
		if (outcomes.some((outcome) => outcome !== 'whole')) await note({ ...receipt, outcomes });
		return items;
	} catch (error) {
		const { code, message } = toMailError(error);
		const cause = FAILED_ATTEMPTS.includes(code) ? { failure: message } : { fault: message };
		await note({ ...receipt, ...cause }).catch(() => {});
		throw error;
	}
}
