import { cp, mkdir } from 'node:fs/promises';
import { join } from 'node:path';

import { cached } from './cache';
import { n8nEnvironment } from './environment';
import type { N8nInstallation } from './installN8n';
import { n8nProcess } from './n8nProcess';
import { withProgress } from './npm';
import { RestClient } from './RestClient';

/** A `.n8n` folder whose SQLite database has its tables and its owner, to copy from. */
export function migratedDatabase(installation: N8nInstallation) {
	return cached(`database-${installation.version}`, (draft) =>
		withProgress("Creating n8n's database", async () => {
			const env = { ...n8nEnvironment(installation, draft), N8N_DISABLE_UI: 'true' };
			const { service, url } = await n8nProcess(installation, 'start', env);
			await service.start();
			await new RestClient(url).createOwner().finally(() => service.stop());
		}),
	);
}

export async function copyMigratedDatabase(installation: N8nInstallation, userFolder: string) {
	const template = join(await migratedDatabase(installation), '.n8n');
	await mkdir(join(userFolder, '.n8n'), { recursive: true });
	await cp(template, join(userFolder, '.n8n'), {
		recursive: true,
		filter: (path) => path === template || /database\.sqlite[^/]*$/.test(path),
	});
}
