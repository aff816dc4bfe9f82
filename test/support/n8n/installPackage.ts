import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

import { cached } from './cache';
import { readManifest } from './installN8n';
import { npm, withProgress } from './npm';

export const PACKAGE_NAME = 'n8n-nodes-mailroom';
export const projectFolder = resolve(__dirname, '../../..');

/** The flags with which n8n installs a community package's dependencies. */
const N8N_INSTALL = [
	'install',
	'--bin-links=false',
	'--install-strategy=shallow',
	'--ignore-scripts=true',
	'--package-lock=false',
];

/** Builds and packs the project into the empty `folder`, and gives the tarball's path. */
export async function pack(folder: string) {
	await npm(projectFolder, ['pack', '--ignore-scripts=false', '--pack-destination', folder]);
	const [tarball] = await readdir(folder);
	return join(folder, tarball);
}

/** Unpacks a tarball into `folder` and installs its dependencies, step by step as n8n does. */
export async function installPackage(tarball: string, folder: string) {
	await mkdir(folder, { recursive: true });
	await promisify(execFile)('tar', ['-xzf', tarball, '-C', folder, '--strip-components=1']);
	const { devDependencies, peerDependencies, optionalDependencies, ...manifest } =
		await readManifest(folder);
	await writeFile(join(folder, 'package.json'), JSON.stringify(manifest, null, 2));

	const hash = createHash('sha256').update(JSON.stringify(manifest.dependencies)).digest('hex');
	const dependencies = await cached(`dependencies-${hash.slice(0, 16)}`, (draft) =>
		withProgress("Installing the package's dependencies", async () => {
			await writeFile(join(draft, 'package.json'), JSON.stringify(manifest));
			await npm(draft, N8N_INSTALL);
		}),
	);
	await symlink(join(dependencies, 'node_modules'), join(folder, 'node_modules'));
}
