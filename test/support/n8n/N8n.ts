import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

import { temporaryFolder } from '../services/cleanUp';
import type { Service } from '../services/Service';
import { type Environment, n8nEnvironment } from './environment';
import { installN8n, type N8nInstallation } from './installN8n';
import { installPackage, pack, PACKAGE_NAME } from './installPackage';
import { copyMigratedDatabase } from './migratedDatabase';
import { N8nApi } from './N8nApi';
import { n8nProcess } from './n8nProcess';
import { startQueueBackend } from './queueMode';

export interface N8nOptions {
	env?: Environment;
	installation?: N8nInstallation;
	/** Queue mode with this many workers, on a Redis and a PostgreSQL of its own. */
	workers?: number;
	/** Serves the editor and its node descriptions too, which makes the start slower. */
	editor?: boolean;
	/** A file that gets the main process's output. */
	logFile?: string;
	/** Puts the package into `nodesFolder`/node_modules in another way than n8n's own. */
	install?: (nodesFolder: string) => Promise<unknown>;
}

/** A real n8n with the packed package installed, in a temporary folder of its own. */
export class N8n extends N8nApi {
	readonly workers: Service[] = [];

	constructor(
		url: string,
		readonly folder: string,
		private readonly main: Service,
		private readonly backend?: { close(): Promise<unknown> },
	) {
		super(url);
	}

	/** The folder in which n8n lets nodes read and write files. */
	get filesFolder() {
		return join(this.folder, '.n8n-files');
	}

	get pid() {
		return this.main.pid;
	}

	/** The main process's output. Each worker has its own. */
	get log() {
		return this.main.log;
	}

	/** Starts the main process again, on the same data and port, with `env` added for good. */
	start(env: Environment = {}) {
		Object.assign(this.main.options.env!, env);
		return this.main.start();
	}

	stop() {
		return this.main.stop();
	}

	kill() {
		return this.main.kill();
	}

	/** Another main process on the same database, which starts the published triggers too. */
	async startSecondMain() {
		const { service } = await n8nProcess(
			await installN8n(),
			'start',
			this.main.options.env as Environment,
		);
		await service.start();
		return service;
	}

	async restart(env?: Environment) {
		await this.stop();
		await this.start(env);
	}

	/** Ends every process and removes the data. */
	async close() {
		await Promise.all([this.main, ...this.workers].map((service) => service.kill()));
		await this.backend?.close();
		await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
	}
}

export async function startN8n(options: N8nOptions = {}) {
	const { workers = 0, editor = false, install = installAsN8nDoes } = options;
	const installation = options.installation ?? (await installN8n());
	const folder = await temporaryFolder('n8n');
	const backend = workers > 0 ? await startQueueBackend() : undefined;
	const env: Environment = {
		...n8nEnvironment(installation, folder),
		N8N_DISABLE_UI: String(!editor),
		...backend?.env,
		...options.env,
	};
	const { service, url } = await n8nProcess(installation, 'start', env);
	service.logFile = options.logFile;
	const n8n = new N8n(url, folder, service, backend);

	try {
		const nodesFolder = join(folder, '.n8n/nodes');
		await mkdir(nodesFolder, { recursive: true });
		await mkdir(n8n.filesFolder);
		await install(nodesFolder);
		const isNew = env.DB_TYPE === 'postgresdb';
		if (!isNew) await copyMigratedDatabase(installation, folder);
		await n8n.start();
		await (isNew ? n8n.rest.createOwner() : n8n.rest.signIn());
		while (n8n.workers.length < workers) {
			n8n.workers.push((await n8nProcess(installation, 'worker', env)).service);
		}
		await Promise.all(n8n.workers.map((worker) => worker.start()));
		return n8n;
	} catch (error) {
		await n8n.close();
		throw error;
	}
}

/** A run that starts several instances packs once, and names the tarball in MAILROOM_TARBALL. */
async function installAsN8nDoes(nodesFolder: string) {
	const tarball = process.env.MAILROOM_TARBALL || (await pack(nodesFolder));
	await installPackage(tarball, join(nodesFolder, 'node_modules', PACKAGE_NAME));
}
