import { startPostgres } from '../services/postgres';
import { startRedis } from '../services/redis';

/** The Redis and PostgreSQL that queue mode needs, and the settings that point n8n to them. */
export async function startQueueBackend() {
	const postgres = await startPostgres();
	const redis = await startRedis();
	const { host, port, database, user } = postgres.connection;
	return {
		env: {
			EXECUTIONS_MODE: 'queue',
			OFFLOAD_MANUAL_EXECUTIONS_TO_WORKERS: 'true',
			QUEUE_BULL_REDIS_HOST: '127.0.0.1',
			QUEUE_BULL_REDIS_PORT: String(redis.port),
			DB_TYPE: 'postgresdb',
			DB_POSTGRESDB_HOST: host,
			DB_POSTGRESDB_PORT: String(port),
			DB_POSTGRESDB_DATABASE: database,
			DB_POSTGRESDB_USER: user,
		},
		close: () => Promise.all([postgres.close(), redis.close()]),
	};
}
