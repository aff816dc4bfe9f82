import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

import { temporaryFolder } from '../services/cleanUp';

export const cacheFolder = join(
	process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
	'n8n-nodes-mailroom',
);

/**
 * The cache's folder of this name, made by `fill` if it is missing. It gets its name only once it
 * is complete, so an interrupted run leaves no half, and parallel runs do not disturb each other.
 */
export async function cached(name: string, fill: (folder: string) => Promise<unknown>) {
	const folder = join(cacheFolder, name);
	if (existsSync(folder)) return folder;

	await mkdir(cacheFolder, { recursive: true });
	const draft = await temporaryFolder('unfinished', cacheFolder);
	await fill(draft);
	await rename(draft, folder).catch((error) => {
		const anotherRunWasFirst = existsSync(folder);
		if (!anotherRunWasFirst) throw error;
	});
	return folder;
}
