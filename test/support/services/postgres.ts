import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { freePort } from '../freePort';
import { Service } from './Service';
import { createServiceFolder, serviceAccount } from './serviceAccount';

const DEBIAN_FOLDER = '/usr/lib/postgresql';

/** Debian keeps the server's programs off the PATH. */
function program(name: string) {
	if (!existsSync(DEBIAN_FOLDER)) return name;
	return join(DEBIAN_FOLDER, readdirSync(DEBIAN_FOLDER).sort().at(-1)!, 'bin', name);
}

export async function startPostgres() {
	const folder = await createServiceFolder('postgres');
	const port = await freePort();
	const options = { ...serviceAccount.ids, cwd: folder };
	const run = (name: string, ...args: string[]) =>
		promisify(execFile)(program(name), args, options);

	/** Runs SQL, and gives the rows as lines with `|` between the columns. */
	async function query(sql: string) {
		const url = `postgresql://postgres@127.0.0.1:${port}/postgres`;
		return (await run('psql', '-XAtq', '-c', sql, url)).stdout.trim();
	}

	await run('initdb', '-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync');
	const service = new Service(
		program('postgres'),
		['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', folder, '-F'],
		options,
		async () => (await query('select 1')) === '1',
	);
	await service.start();

	return {
		/** Also the fields of n8n's `postgres` credential. */
		connection: { host: '127.0.0.1', port, database: 'postgres', user: 'postgres', password: 'pw' },
		query,
		async close() {
			await service.stop('SIGQUIT');
			await rm(folder, { recursive: true, force: true });
		},
	};
}
