import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { KeyedMutex } from '../mail/async';
import type { MailError } from '../mail/errors';
import { openMailbox } from '../mail/mailbox/openMailbox';
import { accountKey } from '../mail/net/account';
import { systemClock } from '../mail/trigger/clock';
import { firstPublication } from '../mail/trigger/ledger/publication';
import type { TriggerPorts } from '../mail/trigger/ports';
import { Watcher } from '../mail/trigger/Watcher';
import { connectionContext } from '../shared/account/connectionContext';
import { readMailboxAccount } from '../shared/account/readAccount';
import { n8nRowStore } from '../shared/n8n/n8nRowStore';
import { toNodeError } from '../shared/nodeError';
import { ExecutionHandOff } from './ExecutionHandOff';
import { readTriggerParameters, type TriggerParameters } from './readTriggerParameters';

const FIRST_CONNECTION_WAIT_MS = 10_000;
/** n8n gives a shutdown 30 s in all. */
const STOP_WAIT_MS = 20_000;

/** A republished node waits for its last loop, so that nothing in flight repeats. */
const loops = new KeyedMutex();

async function within<T>(ms: number, promise: Promise<T>): Promise<T | void> {
	const timer = new AbortController();
	try {
		return await Promise.race([promise, systemClock.sleep(ms, timer.signal)]);
	} finally {
		timer.abort();
	}
}

function portsOf(
	host: ITriggerFunctions,
	{ folder, trace, parse }: TriggerParameters,
	stopping: AbortSignal,
): TriggerPorts {
	const store = n8nRowStore(host);
	const node = host.getNode();
	const warn = (message: string): void =>
		host.logger.warn(`${node.name}: ${message}`, { workflowId: host.getWorkflow().id });
	return {
		clock: systemClock,
		store,
		handOff: new ExecutionHandOff(host, store, parse, { clock: systemClock, warn, stopping }),
		// Read each time, so that a corrected password takes effect without republishing.
		openMailbox: async (signal) =>
			await openMailbox(
				await readMailboxAccount(host),
				folder,
				connectionContext(host, { trace, signal }),
			),
		report: (error) => host.saveFailedExecution(toNodeError(node, error)),
		warn,
	};
}

export async function startWatching(host: ITriggerFunctions): Promise<ITriggerResponse> {
	const parameters = readTriggerParameters(host);
	const { settings, folder, schedule } = parameters;
	const stopping = new AbortController();
	const ports = portsOf(host, parameters, stopping.signal);
	const place = { accountKey: accountKey(await readMailboxAccount(host)), folder };
	const publication = await firstPublication(ports.store, place, ports.clock);
	const personIsPublishing = ['activate', 'update'].includes(host.getActivationMode());

	let isFirstPublishing = publication.isNow;
	const firstResult = host.helpers.createDeferredPromise<MailError | undefined>();
	const watcher = new Watcher(settings, ports, {
		folder,
		isFirstPublishing: () => isFirstPublishing,
		onFirstResult: firstResult.resolve,
	});
	for (const expression of schedule)
		host.helpers.registerCron({ expression }, () => watcher.check());
	const loop = loops.run(() => watcher.run(), `${host.getWorkflow().id}/${host.getNode().id}`);
	const closeFunction = async (): Promise<void> => {
		stopping.abort();
		watcher.stop();
		const ended = await within(
			STOP_WAIT_MS,
			loop.then(() => true),
		);
		if (!ended)
			ports.warn(
				'An execution is still running. If the workflow is published again, new emails wait for its end.',
			);
		watcher.disconnect();
	};

	const waits = personIsPublishing || publication.isNow;
	const error = waits ? await within(FIRST_CONNECTION_WAIT_MS, firstResult.promise) : undefined;
	isFirstPublishing = false;
	// n8n gives up on a trigger that throws, so throw only what a person can see and must fix.
	if (error && personIsPublishing && !['connection', 'host'].includes(error.category)) {
		await closeFunction();
		if (publication.isNow) await publication.withdraw();
		throw error;
	}
	return { closeFunction };
}
