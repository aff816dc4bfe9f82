import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MailError, toMailError } from '../mail/errors';
import { receiptWriter } from '../mail/trigger/ports';
import { deliveryKeys } from '../shared/n8n/deliveryKeys';
import { keepsFailedExecutions } from '../shared/n8n/executionRecords';
import { n8nStore } from '../shared/n8n/n8nStore';
import { assertSupportedHost } from '../shared/n8n/supportedHost';
import { addHint } from '../shared/nodeError';
import { localBatches, type Ticket, unpack } from './N8nExecutor';
import { previewNewest } from './previewNewest';
import { triggerItems } from './triggerItems';

/** With any other error, n8n or the settings are at fault, and the emails use up no attempt. */
const FAILED_ATTEMPTS = ['EMAIL_UNREADABLE', 'OUTPUT_TOO_LARGE', 'CANCELLED'];

/** An execution brings a batch, a report that is to fail it, or nothing, as in a test in the editor. */
export async function firstStep(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	assertSupportedHost(host.helpers);
	// n8n offers Retry for a report too, and for an execution that failed in this step.
	if (host.getMode() === 'retry') {
		throw new MailError('DELIVERY_EXPIRED', 'This execution holds no email to run again', {
			advice:
				"Nothing is lost. Retry the execution in which a later node failed, or see the email's state with the Mailroom node's Trigger: Get Status.",
		});
	}
	const { batch, report } = (host.getInputData()[0]?.json ?? {}) as Ticket;
	if (report) throw new MailError(report.code, report.message, report);
	if (batch) return await executeBatch(host, batch);
	return await previewNewest(host);
}

/** Takes the batch, and turns it into items. */
async function executeBatch(
	host: IExecuteFunctions,
	{ receiptKey, owner, packed }: Required<Ticket>['batch'],
): Promise<INodeExecutionData[]> {
	const local = localBatches.get(receiptKey);
	const deliveries = local?.deliveries ?? packed?.map(unpack);
	const note = local?.note ?? receiptWriter(n8nStore(host), receiptKey, owner);
	const receipt = {
		executionId: host.getExecutionId(),
		keepsFailure: keepsFailedExecutions(host.getWorkflowSettings()),
	};
	if (!deliveries || !(await note(receipt))) {
		addHint(host, 'The trigger was restarted, and delivers these emails in another execution.');
		return [];
	}
	for (const { id, key } of deliveries) if (id && key) deliveryKeys(host)[id] = key;
	try {
		const { items, outcomes } = await triggerItems(host, deliveries);
		if (outcomes.some((outcome) => outcome !== 'whole')) await note({ ...receipt, outcomes });
		return items;
	} catch (error) {
		const { code, message } = toMailError(error);
		const cause = FAILED_ATTEMPTS.includes(code) ? { failure: message } : { fault: message };
		await note({ ...receipt, ...cause }).catch(() => {});
		throw error;
	}
}
