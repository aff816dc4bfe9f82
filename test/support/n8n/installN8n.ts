import { existsSync } from 'node:fs';
import { cp, readFile, realpath, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';

import { cached } from './cache';
import { npm, withProgress } from './npm';

const NODE_MAJOR = 24;
const PNPM = 'pnpm@10.34.11';
const LOCK_FOLDER = join(__dirname, 'lock');

export interface N8nInstallation {
	/** The Node executable that runs n8n. */
	node: string;
	/** The node_modules folder that holds n8n. */
	modules: string;
	version: string;
}

/**
 * Installs what is missing. MAILROOM_N8N_VERSION picks another version than the locked one, and
 * MAILROOM_N8N_DIR a folder in which n8n is already installed.
 */
export async function installN8n(): Promise<N8nInstallation> {
	const node = await installNode();
	const folder = process.env.MAILROOM_N8N_DIR || (await installVersion(node));
	const modules = resolve(folder, 'node_modules');
	return { node, modules, version: (await readManifest(join(modules, 'n8n'))).version };
}

/** The same versions in pnpm's layout, as in n8n's Docker image: a package sees only its own dependencies. */
export async function installN8nWithPnpm(): Promise<N8nInstallation> {
	const { node, modules, version } = await installN8n();
	const folder = await cached(`n8n-${version}-pnpm`, (draft) =>
		withProgress(`Installing n8n ${version} with pnpm (once)`, async () => {
			for (const file of ['package.json', 'package-lock.json']) {
				await cp(join(modules, '..', file), join(draft, file));
			}
			const store = `--config.store-dir=${join(draft, 'store')}`;
			const pnpm = (...args: string[]) =>
				npm(draft, ['exec', '--yes', `--call=pnpm ${args.join(' ')}`, `--package=${PNPM}`], {
					PATH: pathWith(node),
				});
			await pnpm('import', store);
			await pnpm('install', '--frozen-lockfile', '--ignore-scripts', store);
			// The SQLite driver is compiled already.
			const n8n = await realpath(join(draft, 'node_modules/n8n'));
			const driver = await realpath(join(n8n, '../sqlite3'));
			await cp(join(modules, 'sqlite3/build'), join(driver, 'build'), { recursive: true });
		}),
	);
	return { node, modules: join(folder, 'node_modules'), version };
}

export async function readManifest(folder: string) {
	return JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'));
}

export function pathWith(node: string) {
	return dirname(node) + delimiter + process.env.PATH;
}

async function installNode() {
	if (parseInt(process.versions.node) === NODE_MAJOR) return process.execPath;
	const target = `${process.platform}-${process.arch}`;
	// The names under which the npm package `node` publishes its executables.
	const name = target === 'darwin-arm64' ? `node-bin-${target}` : `node-${target}`;
	const folder = await cached(`node-${NODE_MAJOR}`, (draft) =>
		withProgress(`Installing Node ${NODE_MAJOR}, which n8n needs`, async () => {
			await writeFile(join(draft, 'package.json'), '{ "private": true }');
			await npm(draft, ['install', '--ignore-scripts', `${name}@${NODE_MAJOR}`]);
		}),
	);
	return join(folder, 'node_modules', name, 'bin', 'node');
}

async function installVersion(node: string) {
	const locked = (await readManifest(LOCK_FOLDER)).dependencies.n8n;
	const version = process.env.MAILROOM_N8N_VERSION || locked;
	const env = { PATH: pathWith(node) };

	return cached(`n8n-${version}`, async (draft) => {
		await withProgress(`Installing n8n ${version} (once; 3 GB, a few minutes)`, async () => {
			if (version === locked) {
				await cp(LOCK_FOLDER, draft, { recursive: true });
				await npm(draft, ['ci', '--ignore-scripts'], env);
			} else {
				await writeFile(join(draft, 'package.json'), '{ "private": true }');
				await npm(draft, ['install', '--ignore-scripts', `n8n@${version}`], env);
			}
		});
		// Where no prebuilt driver can be downloaded, it is compiled against Node's own headers.
		const prefix = dirname(dirname(node));
		const headers = existsSync(join(prefix, 'include/node')) ? { npm_config_nodedir: prefix } : {};
		await withProgress("Setting up n8n's SQLite driver", () =>
			npm(draft, ['rebuild', 'sqlite3'], { ...env, ...headers }),
		);
	});
}
