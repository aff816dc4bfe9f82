import { setTimeout } from 'node:timers/promises';
import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { systemClock } from '../mail/async';
import { isForWait } from '../mail/answers/isForWait';
import type { MailError } from '../mail/errors';
import { AccountSession } from '../mail/mailbox/AccountSession';
import type { TriggerPorts } from '../mail/trigger/ports';
import { Trigger } from '../mail/trigger/Trigger';
import { connectionContext } from '../shared/account/connectionContext';
import { readMailboxAccount } from '../shared/account/readAccount';
import { n8nDatabase, n8nStore } from '../shared/n8n/n8nStore';
import { currentPublishing } from '../shared/n8n/publishing';
import { executionStates } from '../shared/n8n/sleepingExecutions';
import { engineRefusal, N8nExecutor } from './N8nExecutor';
import { readTriggerParameters, type TriggerParameters } from './readTriggerParameters';

/** Longer than a connection takes to time out. */
const FIRST_CONNECTION_WAIT_MS = 20_000;
/** An execution that runs on after this is followed by the ledger's next owner. */
const UNPUBLISH_WAIT_MS = 5000;
/** n8n gives a shutdown 30 s in all. */
const SHUTDOWN_WAIT_MS = 20_000;
const SHUTDOWN_SIGNALS = ['SIGTERM', 'SIGINT'];
/** n8n tries a refused publishing four more times within 15 s. */
const REFUSAL_KEPT_MS = 30_000;

const running = new Set<Trigger>();
let shutdownEndsAt: number | undefined;
/** By publishing and node ID. */
const refusals = new WeakMap<object, Map<string, { error: MailError; at: number }>>();

/** n8n closes workflows one after another, and those not yet closed would go on starting executions. */
function stopAll(): void {
	shutdownEndsAt ??= Date.now() + SHUTDOWN_WAIT_MS;
	for (const trigger of running) trigger.stop();
}

async function within<T>(ms: number, promise: Promise<T>): Promise<T | void> {
	return await Promise.race([promise, setTimeout(Math.max(ms, 0), undefined, { ref: false })]);
}

function portsOf(host: ITriggerFunctions, { flag, trace }: TriggerParameters): TriggerPorts {
	const executor = new N8nExecutor(host);
	const workflowId = host.getWorkflow().id as string;
	const { name } = host.getNode();
	return {
		clock: systemClock,
		store: n8nStore(host),
		executor,
		newSession: (signal) =>
			new AccountSession(
				async () => await readMailboxAccount(host),
				connectionContext(host, { trace, signal }),
				{ dedicated: true, watchFlags: flag !== undefined },
			),
		isForWait: async (mail) => await isForWait(n8nDatabase(), workflowId, mail, executionStates),
		report: (error) => executor.report(error),
		log: (level, message) => host.logger[level](`${name}: ${message}`, { workflowId }),
	};
}

export async function startTrigger(host: ITriggerFunctions): Promise<ITriggerResponse> {
	const refusal = engineRefusal(host.getWorkflowSettings());
	if (refusal) throw refusal;
	const publishing = currentPublishing(host);
	const refused = refusals.get(publishing) ?? new Map();
	refusals.set(publishing, refused);
	const nodeId = host.getNode().id;
	// Five sign-ins with a wrong password can lock an account.
	const earlier = refused.get(nodeId);
	if (earlier && Date.now() - earlier.at < REFUSAL_KEPT_MS) throw earlier.error;

	const parameters = readTriggerParameters(host, await readMailboxAccount(host));
	const personIsPublishing = ['activate', 'update'].includes(host.getActivationMode());
	const trigger = new Trigger(parameters, portsOf(host, parameters), personIsPublishing);
	for (const expression of parameters.schedule)
		host.helpers.registerCron({ expression }, () => trigger.check());
	running.add(trigger);
	for (const signal of SHUTDOWN_SIGNALS) process.off(signal, stopAll).once(signal, stopAll);
	const ended = trigger.run();
	const closeFunction = async (): Promise<void> => {
		trigger.stop();
		await within(shutdownEndsAt ? shutdownEndsAt - Date.now() : UNPUBLISH_WAIT_MS, ended);
		trigger.disconnect();
		running.delete(trigger);
	};

	const error = personIsPublishing && (await within(FIRST_CONNECTION_WAIT_MS, trigger.started));
	trigger.confirmPublishing();
	if (!error) return { closeFunction };
	await closeFunction();
	refused.set(nodeId, { error, at: Date.now() });
	throw error;
}
