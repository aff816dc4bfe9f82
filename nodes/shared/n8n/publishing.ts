import type { ITriggerFunctions } from 'n8n-workflow';

/** The same object for all of n8n's tries of one publishing, and another for the next publishing. */
export function currentPublishing(host: ITriggerFunctions): object {
	return host.getWorkflowStaticData('global');
}
