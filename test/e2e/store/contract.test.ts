import { join } from 'node:path';

import contract from '../../mail/store/contract';
import { startN8n } from '../../support/n8n';
import { startPostgres } from '../../support/services/postgres';

const ALL_HOLD = Object.fromEntries(Object.keys(contract).map((name) => [name, 'holds']));

async function runContract(env: Record<string, string> = {}) {
	const n8n = await startN8n({ env: { ...env, N8N_CUSTOM_EXTENSIONS: join(__dirname, 'inN8n') } });
	try {
		const other = await n8n.createWorkflow([{ type: 'noOp' }]);
		const items = [{ json: { otherWorkflow: other.id } }];
		return (await n8n.run([{ type: 'CUSTOM.checkStore' }], items)).json()[0];
	} finally {
		await n8n.close();
	}
}

test('the store keeps its contract on SQLite', async () => {
	expect(await runContract()).toEqual(ALL_HOLD);
});

test('and on a PostgreSQL that sorts as English does, with a schema and a table prefix', async () => {
	const postgres = await startPostgres();
	try {
		await postgres.query(
			"CREATE DATABASE english TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'",
		);
		const results = await runContract({
			DB_TYPE: 'postgresdb',
			DB_POSTGRESDB_HOST: postgres.connection.host,
			DB_POSTGRESDB_PORT: String(postgres.connection.port),
			DB_POSTGRESDB_DATABASE: 'english',
			DB_POSTGRESDB_USER: postgres.connection.user,
			DB_POSTGRESDB_SCHEMA: 'flows',
			DB_TABLE_PREFIX: 'n8n_',
		});
		expect(results).toEqual(ALL_HOLD);
	} finally {
		await postgres.close();
	}
});
