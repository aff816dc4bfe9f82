import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../mail/errors';
import { assertSupportedHost } from '../shared/n8n/supportedHost';
import { executeBatch } from './executeBatch';
import { previewNewest } from './previewNewest';
import type { Ticket } from './ticket';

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
