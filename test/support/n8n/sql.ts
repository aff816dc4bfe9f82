import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

import { installN8n } from './installN8n';
import type { N8n } from './N8n';

/** Runs one statement on n8n's SQLite database for each list of values. */
export async function sql(n8n: N8n, statement: string, values: unknown[][] = [[]]): Promise<any[]> {
	const script = `
		const [path, statement, values] = JSON.parse(require('node:fs').readFileSync(0));
		const prepared = new (require('node:sqlite').DatabaseSync)(path, { timeout: 30000 }).prepare(statement);
		console.log(JSON.stringify(values.flatMap((row) => prepared.all(...row))));`;
	const input = JSON.stringify([join(n8n.folder, '.n8n/database.sqlite'), statement, values]);
	const { node } = await installN8n();
	return JSON.parse(String(execFileSync(node, ['--no-warnings', '-e', script], { input })));
}
