import { MailError, toMailError } from '../../mail/errors';
import { n8nInternal } from './internals';

/** The part of TypeORM's EntityManager that is used here. */
interface Manager {
	query<T>(sql: string, parameters: unknown[]): Promise<T>;
	transaction<T>(work: (manager: Manager) => Promise<T>): Promise<T>;
	connection: { options: { type: string } };
}

interface Repository {
	manager: Manager;
	metadata: { tablePath: string };
}

export interface TableRow {
	workflowId: string;
	context: string;
	/** JSON text. */
	value: string;
}

/** Rows of one workflow or of all: those with these contexts, or with this start and end of it. */
export type Rows = { workflowId?: string } & (
	{ contexts: string[] } | { prefix: string; suffix?: string; limit?: number }
);

/** Keeps a statement well below both databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;
const COLUMNS = '"workflowId", context, value';

/**
 * The table of n8n's Remove Duplicates node, on SQLite or PostgreSQL. It is read with plain SQL
 * because LIKE ignores case on SQLite, and TypeORM's query builder costs more than the queries.
 */
export class ProcessedDataTable {
	private readonly isPostgres: boolean;

	constructor(
		private readonly manager = n8nInternal<Repository>('ProcessedDataRepository').manager,
		private readonly name = tableOf('ProcessedDataRepository'),
	) {
		this.isPostgres = manager.connection.options.type === 'postgres';
	}

	/**
	 * Runs `work` in a transaction, after all others with the same `lock`. SQLite has one writer, so
	 * there every transaction waits, and `work` must use only the table that it is given.
	 */
	async locked<T>(lock: string, work: (table: ProcessedDataTable) => Promise<T>): Promise<T> {
		return await this.manager.transaction(async (manager) => {
			const table = new ProcessedDataTable(manager, this.name);
			if (this.isPostgres) {
				await table.query('SELECT pg_advisory_xact_lock(hashtextextended(?, 0))', [lock]);
			}
			return await work(table);
		});
	}

	/** A range comes in the order of its contexts. */
	async select(rows: Rows): Promise<TableRow[]> {
		const limit = 'limit' in rows && rows.limit !== undefined ? `LIMIT ${rows.limit}` : '';
		const order = 'prefix' in rows ? `ORDER BY ${this.bytewiseContext} ${limit}` : '';
		return await this.queryRows(`SELECT ${COLUMNS}`, rows, order);
	}

	async delete(rows: Rows): Promise<void> {
		await this.queryRows('DELETE', rows);
	}

	/** No two of the rows may have the same context. */
	async upsert(rows: TableRow[]): Promise<void> {
		for (const chunk of chunks(rows)) {
			await this.query(
				`INSERT INTO ${this.name} (${COLUMNS}) VALUES ${chunk.map(() => '(?, ?, ?)').join()}
				ON CONFLICT ("workflowId", context)
				DO UPDATE SET value = excluded.value, "updatedAt" = excluded."updatedAt"`,
				chunk.flatMap(({ workflowId, context, value }) => [workflowId, context, value]),
			);
		}
	}

	/** PostgreSQL sorts by a language's rules, under which a prefix is not a range. */
	private get bytewiseContext(): string {
		return this.isPostgres ? 'context COLLATE "C"' : 'context';
	}

	private async queryRows(verb: string, rows: Rows, order = ''): Promise<TableRow[]> {
		const ids = rows.workflowId === undefined ? [] : [rows.workflowId];
		// Naming every workflow lets the database use the primary key instead of reading the whole table.
		const workflows = ids.length > 0 ? '?' : `SELECT id FROM ${tableOf('WorkflowRepository')}`;
		const start = `${verb} FROM ${this.name} WHERE "workflowId" IN (${workflows})`;
		if ('prefix' in rows) {
			const { prefix, suffix = '' } = rows;
			const sql = `${start} AND ${this.bytewiseContext} >= ? AND ${this.bytewiseContext} < ?
				AND substr(context, length(context) - length(?) + 1) = ? ${order}`;
			return await this.query(sql, [...ids, prefix, `${prefix}\x7f`, suffix, suffix]);
		}
		const results: TableRow[][] = [];
		for (const chunk of chunks(rows.contexts)) {
			const sql = `${start} AND context IN (${chunk.map(() => '?').join()})`;
			results.push(await this.query(sql, [...ids, ...chunk]));
		}
		return results.flat();
	}

	private async query(sql: string, parameters: unknown[]): Promise<TableRow[]> {
		let position = 0;
		const text = this.isPostgres ? sql.replaceAll('?', () => `$${++position}`) : sql;
		try {
			return await this.manager.query(text, parameters);
		} catch (error) {
			const message = `n8n's database failed: ${toMailError(error).message}`;
			const advice = "Check that n8n's database is running and has free space, and try again.";
			throw new MailError('DATABASE_FAILED', message, { advice });
		}
	}
}

function tableOf(repository: 'ProcessedDataRepository' | 'WorkflowRepository'): string {
	return n8nInternal<Repository>(repository).metadata.tablePath.replace(/[^.]+/g, '"$&"');
}

function* chunks<T>(list: T[]): Generator<T[]> {
	for (let start = 0; start < list.length; start += ROWS_PER_STATEMENT) {
		yield list.slice(start, start + ROWS_PER_STATEMENT);
	}
}
