import { join } from 'node:path';

import { freePort } from '../freePort';
import { Service } from '../services/Service';
import type { Environment } from './environment';
import type { N8nInstallation } from './installN8n';

/** A main process or a worker, on ports of its own and not yet started. */
export async function n8nProcess(
	{ node, modules }: N8nInstallation,
	command: 'start' | 'worker',
	environment: Environment,
) {
	const port = String(await freePort());
	const url = `http://127.0.0.1:${port}`;
	const ports =
		command === 'start'
			? { N8N_PORT: port, N8N_EDITOR_BASE_URL: url }
			: { QUEUE_HEALTH_CHECK_ACTIVE: 'true', QUEUE_HEALTH_CHECK_PORT: port };
	const env = { ...environment, ...ports, N8N_RUNNERS_BROKER_PORT: String(await freePort()) };

	const service = new Service(
		node,
		[join(modules, 'n8n/bin/n8n'), command],
		{ env, cwd: environment.N8N_USER_FOLDER },
		async () => (await fetch(`${url}/healthz/readiness`, { headers: { connection: 'close' } })).ok,
	);
	return { service, url };
}
