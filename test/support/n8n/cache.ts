import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const cacheFolder = join(
	process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
	'n8n-nodes-mailroom',
);

const DRAFT_PREFIX = 'unfinished-';
const ABANDONED_AFTER_MS = 2 * 60 * 60 * 1000;

/**
 * The cache's folder of this name, made by `fill` if it is missing. It gets its name only once it
 * is complete, so an interrupted run leaves no half, and parallel runs do not disturb each other.
 */
export async function cached(name: string, fill: (folder: string) => Promise<unknown>) {
	const folder = join(cacheFolder, name);
	if (existsSync(folder)) return folder;

	await mkdir(cacheFolder, { recursive: true });
	await removeAbandonedDrafts();
	const draft = await mkdtemp(join(cacheFolder, DRAFT_PREFIX));
	try {
		await fill(draft);
		await rename(draft, folder);
	} catch (error) {
		if (!existsSync(folder)) throw error;
	} finally {
		await rm(draft, { recursive: true, force: true });
	}
	return folder;
}

async function removeAbandonedDrafts() {
	for (const name of await readdir(cacheFolder)) {
		if (!name.startsWith(DRAFT_PREFIX)) continue;
		const draft = join(cacheFolder, name);
		const changed = (await stat(draft).catch(() => undefined))?.mtimeMs ?? Date.now();
		if (Date.now() - changed > ABANDONED_AFTER_MS) {
			await rm(draft, { recursive: true, force: true });
		}
	}
}
