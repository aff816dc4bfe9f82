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

/** The rows whose context has this start and end, in one workflow or in all. */
export interface Range {
	workflowId?: string;
	prefix: string;
	suffix?: string;
}

/** Keeps a statement well below both databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;
const COLUMNS = '"workflowId", context, value';

/**
 * The table of n8n's Remove Duplicates node, on SQLite or PostgreSQL. It is read with plain SQL
 * because LIKE ignores case on SQLite, and TypeORM's query builder costs more than the queries.
 */
export class ProcessedDataTable {
	private readonly isPostgres: boolean;

	private constructor(
		private readonly manager: Manager,
		private readonly names: { rows: string; workflows: string },
	) {
		this.isPostgres = manager.connection.options.type === 'postgres';
	}

	static open(): ProcessedDataTable {
		const quoted = ({ metadata }: Repository): string =>
			metadata.tablePath.replace(/[^.]+/g, '"$&"');
		const rows = n8nInternal<Repository>('ProcessedDataRepository');
		return new ProcessedDataTable(rows.manager, {
			rows: quoted(rows),
			workflows: quoted(n8nInternal<Repository>('WorkflowRepository')),
		});
	}

	/**
	 * Runs `work` in a transaction, after all others with the same `lock`. SQLite has one writer, so
	 * there every transaction waits, and `work` must use only the table that it is given.
	 */
	async locked<T>(lock: string, work: (table: ProcessedDataTable) => Promise<T>): Promise<T> {
		return await this.manager.transaction(async (manager) => {
			const table = new ProcessedDataTable(manager, this.names);
			if (this.isPostgres) {
				await table.query('SELECT pg_advisory_xact_lock(hashtextextended(?, 0))', [lock]);
			}
			return await work(table);
		});
	}

	async select(workflowId: string, contexts: string[]): Promise<TableRow[]> {
		return await this.forContexts(`SELECT ${COLUMNS}`, workflowId, contexts);
	}

	/** Unlike a range, a whole context lets PostgreSQL use the primary key. */
	async selectInAnyWorkflow(context: string): Promise<TableRow | undefined> {
		const where = `"workflowId" IN (SELECT id FROM ${this.names.workflows}) AND context = ?`;
		const sql = `SELECT ${COLUMNS} FROM ${this.names.rows} WHERE ${where}`;
		return (await this.query(sql, [context]))[0];
	}

	async delete(workflowId: string, contexts: string[]): Promise<void> {
		await this.forContexts('DELETE', workflowId, contexts);
	}

	async selectRange(range: Range, limit = Number.MAX_SAFE_INTEGER): Promise<TableRow[]> {
		const [rows, parameters] = this.rowsIn(range);
		const sql = `SELECT ${COLUMNS} ${rows} ORDER BY ${this.bytewiseContext} LIMIT ?`;
		return await this.query(sql, [...parameters, limit]);
	}

	async deleteRange(range: Range): Promise<void> {
		const [rows, parameters] = this.rowsIn(range);
		await this.query(`DELETE ${rows}`, parameters);
	}

	/** No two of the rows may have the same context. */
	async upsert(rows: TableRow[]): Promise<void> {
		for (const chunk of chunks(rows)) {
			await this.query(
				`INSERT INTO ${this.names.rows} (${COLUMNS}) VALUES ${chunk.map(() => '(?, ?, ?)').join()}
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

	private rowsIn({ workflowId, prefix, suffix = '' }: Range): [string, unknown[]] {
		// Naming every workflow lets SQLite use the primary key instead of reading the whole table.
		const workflows = workflowId === undefined ? `SELECT id FROM ${this.names.workflows}` : '?';
		return [
			`FROM ${this.names.rows} WHERE "workflowId" IN (${workflows})
			AND ${this.bytewiseContext} >= ? AND ${this.bytewiseContext} < ?
			AND substr(context, length(context) - length(?) + 1) = ?`,
			[...(workflowId === undefined ? [] : [workflowId]), prefix, `${prefix}\x7f`, suffix, suffix],
		];
	}

	private async forContexts(
		verb: string,
		workflowId: string,
		contexts: string[],
	): Promise<TableRow[]> {
		const results: TableRow[][] = [];
		for (const chunk of chunks(contexts)) {
			const where = `"workflowId" = ? AND context IN (${chunk.map(() => '?').join()})`;
			const sql = `${verb} FROM ${this.names.rows} WHERE ${where}`;
			results.push(await this.query(sql, [workflowId, ...chunk]));
		}
		return results.flat();
	}

	private async query(sql: string, parameters: unknown[]): Promise<TableRow[]> {
		let position = 0;
		const text = this.isPostgres ? sql.replaceAll('?', () => `$${++position}`) : sql;
		try {
			return await this.manager.query(text, parameters);
		} catch (error) {
			throw new MailError(
				'DATABASE_FAILED',
				`n8n's database failed: ${toMailError(error).message}`,
				{
					advice: "Check that n8n's database is running and has free space, and try again.",
				},
			);
		}
	}
}

function* chunks<T>(list: T[]): Generator<T[]> {
	for (let start = 0; start < list.length; start += ROWS_PER_STATEMENT) {
		yield list.slice(start, start + ROWS_PER_STATEMENT);
	}
}
