import type { ITriggerFunctions, IWorkflowSettings } from 'n8n-workflow';

import { MailError, toMailError } from '../../mail/errors';
import { n8nInternal } from './internals';

/** The same object for all of n8n's tries of one publishing, and another for the next publishing. */
export function currentPublishing(host: ITriggerFunctions): object {
	return host.getWorkflowStaticData('global');
}

/** Why n8n's scheduler would refuse this cron expression, if it would. */
export function cronFault(expression: string): string | undefined {
	type CronTime = new (expression: string) => { sendAt(): unknown };
	const Time = n8nInternal<CronTime>('CronTime');
	try {
		new Time(expression).sendAt();
		return undefined;
	} catch (error) {
		return toMailError(error).message;
	}
}

/** Engine 2.0 does not tell a trigger how its execution ended. */
export function engineRefusal(settings: IWorkflowSettings = {}): MailError | undefined {
	if (settings.engineType !== 'v2') return undefined;
	return new MailError('HOST_UNSUPPORTED', 'Mailroom Trigger cannot run on Engine 2.0', {
		advice: 'Switch this workflow back to the default engine. Its emails wait until then.',
	});
}
