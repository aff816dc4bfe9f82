import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

import { temporaryFolder } from '../services/cleanUp';
import { type N8n, startN8n } from './N8n';
import { N8nApi } from './N8nApi';

/** One test file's handle on the n8n that files share. Its log holds the lines of all of them. */
export class SharedN8n extends N8nApi {
	constructor(
		url: string,
		readonly filesFolder: string,
		private readonly logFile: string,
	) {
		super(url);
	}

	get log() {
		return readFileSync(this.logFile, 'utf8');
	}

	/** Stops the triggers that this file left running, as their servers are about to go. */
	async close() {
		for (const workflow of this.workflows.filter(({ isPublished }) => isPublished)) {
			await workflow.unpublish();
		}
	}
}

/** Runs in jest's main process, which outlives the test files. The first request starts n8n. */
export async function offerSharedN8n() {
	const logFile = join(await temporaryFolder('log'), 'n8n.log');
	let started: Promise<N8n> | undefined;
	const server = createServer((_request, response) => {
		(started ??= startN8n({ editor: true, logFile })).then(
			({ url, filesFolder }) => response.end(JSON.stringify({ url, filesFolder, logFile })),
			(error) => response.end(JSON.stringify({ error: String(error) })),
		);
	});
	await once(server.listen(0, '127.0.0.1').unref(), 'listening');
	process.env.MAILROOM_SHARED_N8N = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An n8n, with its editor, for a file that neither restarts it nor changes its settings. */
export async function sharedN8n() {
	const response = await fetch(process.env.MAILROOM_SHARED_N8N!, {
		headers: { connection: 'close' },
	});
	const { url, filesFolder, logFile, error } = (await response.json()) as Record<string, string>;
	if (error) throw new Error(error);
	const n8n = new SharedN8n(url, filesFolder, logFile);
	await n8n.rest.signIn();
	return n8n;
}
