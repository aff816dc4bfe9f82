import type { FunctionsBase } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import {
	type Changes,
	checkedKey,
	type Database,
	type OwnedRow,
	type RowOwner,
	Store,
} from '../../mail/store/Store';
import { ProcessedDataTable, type Rows, type TableRow } from './ProcessedDataTable';

/**
 * A row's context is `mailroom:<key> <node ID>`, and a shared row has no node ID. The key comes
 * first, so that a prefix is one range of the table's index, whichever node owns the rows.
 */
const NAMESPACE = 'mailroom:';

function contextOf(key: string, nodeId: string): string {
	return `${NAMESPACE}${checkedKey(key)} ${nodeId}`;
}

function ownedRow<T>({ workflowId, context, value }: TableRow): OwnedRow<T> {
	const [key, nodeId] = context.slice(NAMESPACE.length).split(/ (.*)/s);
	return { owner: { workflowId, nodeId }, key, value: JSON.parse(value) as T };
}

/** One workflow's damaged row must not stop the reading of all others. */
function readableRow<T>(row: TableRow): Array<OwnedRow<T>> {
	try {
		return [ownedRow<T>(row)];
	} catch {
		return [];
	}
}

function byKey<T>(rows: TableRow[]): Map<string, T> {
	return new Map(rows.map(ownedRow<T>).map(({ key, value }) => [key, value]));
}

class N8nStore extends Store {
	constructor(
		private readonly table: ProcessedDataTable,
		private readonly owner: RowOwner,
	) {
		super();
	}

	async get<T>(keys: string[]): Promise<Map<string, T>> {
		return byKey(await this.table.select(this.withKeys(keys)));
	}

	async list<T>(prefix: string, limit?: number): Promise<Map<string, T>> {
		return byKey(await this.table.select({ ...this.range(prefix), limit }));
	}

	async update<T>(
		keys: string[],
		decide: (rows: Map<string, T>) => Changes | undefined,
	): Promise<void> {
		const { workflowId, nodeId } = this.owner;
		await this.table.locked(`${NAMESPACE}${workflowId} ${nodeId}`, async (table) => {
			const changes = decide(byKey(await table.select(this.withKeys(keys))));
			const { set = [], remove = [], removePrefixes = [], removeFormat1 = [] } = changes ?? {};
			for (const prefix of removePrefixes) await table.delete(this.range(prefix));
			for (const prefix of removeFormat1) await table.delete(this.format1Range(prefix));
			await table.delete(this.withKeys([...remove]));
			const rows = [...new Map(set)].map(([key, value]) => {
				return { workflowId, context: contextOf(key, nodeId), value: JSON.stringify(value) };
			});
			await table.upsert(rows);
		});
	}

	async updateShared<T>(key: string, next: (value: T | undefined) => T): Promise<T> {
		const context = contextOf(key, '');
		return await this.table.locked(context, async (table) => {
			const [row] = await table.select({ contexts: [context] });
			const value = next(row && ownedRow<T>(row).value);
			const { workflowId } = row ?? this.owner;
			await table.upsert([{ workflowId, context, value: JSON.stringify(value) }]);
			return value;
		});
	}

	async listFormat1(prefix: string, limit?: number): Promise<Map<string, string[]>> {
		const rows = await this.table.select({ ...this.format1Range(prefix), limit });
		const start = `n:${this.owner.nodeId}/`.length;
		return new Map(rows.map((row) => [row.context.slice(start), JSON.parse(row.value).data]));
	}

	private withKeys(keys: string[]): Rows {
		const { workflowId, nodeId } = this.owner;
		return { workflowId, contexts: keys.map((key) => contextOf(key, nodeId)) };
	}

	private range(prefix: string): Rows {
		const { workflowId, nodeId } = this.owner;
		return { workflowId, prefix: NAMESPACE + checkedKey(prefix), suffix: ` ${nodeId}` };
	}

	private format1Range(prefix: string): Rows {
		return { workflowId: this.owner.workflowId, prefix: `n:${this.owner.nodeId}/${prefix}` };
	}
}

export function n8nDatabase(): Database {
	const table = new ProcessedDataTable();
	return {
		storeOf: (owner) => new N8nStore(table, owner),
		async listAll<T>(prefix: string) {
			const rows = await table.select({ prefix: NAMESPACE + checkedKey(prefix) });
			return rows.flatMap(readableRow<T>).filter(({ owner }) => owner.nodeId !== '');
		},
		async removeShared(key) {
			const [row] = await table.select({ contexts: [contextOf(key, '')] });
			if (row) await table.delete({ workflowId: row.workflowId, contexts: [row.context] });
			return row !== undefined;
		},
	};
}

/** The rows of this node. They keep through a rename, and go when its workflow is deleted. */
export function n8nStore(host: Pick<FunctionsBase, 'getNode' | 'getWorkflow'>): Store {
	const workflowId = host.getWorkflow().id;
	if (!workflowId) {
		throw new MailError('INVALID_SETTING', 'A workflow that is not saved cannot remember emails', {
			advice: 'Save the workflow, and run it from the database.',
		});
	}
	return n8nDatabase().storeOf({ workflowId, nodeId: host.getNode().id });
}
