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
import { ProcessedDataTable, type Range, type TableRow } from './ProcessedDataTable';

/**
 * A row's context is `mailroom:<key> <node ID>`, and a shared row has no node ID. The key comes
 * first, so that a prefix is one range of the table's index, whichever node owns the rows.
 */
const NAMESPACE = 'mailroom:';

function contextOf(key: string, nodeId: string): string {
	return `${NAMESPACE}${checkedKey(key)} ${nodeId}`;
}

function ownedRow<T>({ workflowId, context, value }: TableRow): OwnedRow<T> {
	const space = context.indexOf(' ');
	return {
		owner: { workflowId, nodeId: context.slice(space + 1) },
		key: context.slice(NAMESPACE.length, space),
		value: JSON.parse(value) as T,
	};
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
		return byKey(await this.table.select(this.owner.workflowId, this.contexts(keys)));
	}

	async list<T>(prefix: string, limit?: number): Promise<Map<string, T>> {
		return byKey(await this.table.selectRange(this.range(prefix), limit));
	}

	async update<T>(
		keys: string[],
		decide: (rows: Map<string, T>) => Changes | undefined,
	): Promise<void> {
		const { workflowId, nodeId } = this.owner;
		await this.table.locked(`${NAMESPACE}${workflowId} ${nodeId}`, async (table) => {
			const changes = decide(byKey(await table.select(workflowId, this.contexts(keys))));
			const { set = [], remove = [], removePrefixes = [], removeFormat1 = [] } = changes ?? {};
			for (const prefix of removePrefixes) await table.deleteRange(this.range(prefix));
			for (const prefix of removeFormat1) await table.deleteRange(this.format1Range(prefix));
			await table.delete(workflowId, this.contexts([...remove]));
			await table.upsert(
				[...new Map(set)].map(([key, value]) => ({
					workflowId,
					context: contextOf(key, nodeId),
					value: JSON.stringify(value),
				})),
			);
		});
	}

	async updateShared<T>(key: string, next: (value: T | undefined) => T): Promise<T> {
		const context = contextOf(key, '');
		return await this.table.locked(context, async (table) => {
			const row = await table.selectInAnyWorkflow(context);
			const value = next(row && ownedRow<T>(row).value);
			const { workflowId } = row ?? this.owner;
			await table.upsert([{ workflowId, context, value: JSON.stringify(value) }]);
			return value;
		});
	}

	async listFormat1(prefix: string, limit?: number): Promise<Map<string, string[]>> {
		const start = this.format1Range('').prefix.length;
		const rows = await this.table.selectRange(this.format1Range(prefix), limit);
		return new Map(
			rows.map(({ context, value }) => [
				context.slice(start),
				(JSON.parse(value) as { data: string[] }).data,
			]),
		);
	}

	private contexts(keys: string[]): string[] {
		return keys.map((key) => contextOf(key, this.owner.nodeId));
	}

	private range(prefix: string): Range {
		const { workflowId, nodeId } = this.owner;
		return { workflowId, prefix: NAMESPACE + checkedKey(prefix), suffix: ` ${nodeId}` };
	}

	private format1Range(prefix: string): Range {
		return { workflowId: this.owner.workflowId, prefix: `n:${this.owner.nodeId}/${prefix}` };
	}
}

export function n8nDatabase(): Database {
	const table = ProcessedDataTable.open();
	return {
		storeOf: (owner) => new N8nStore(table, owner),
		async listAll<T>(prefix: string) {
			const rows = await table.selectRange({ prefix: NAMESPACE + checkedKey(prefix) });
			return rows.flatMap(readableRow<T>).filter(({ owner }) => owner.nodeId !== '');
		},
		async removeShared(key) {
			const row = await table.selectInAnyWorkflow(contextOf(key, ''));
			if (row) await table.delete(row.workflowId, [row.context]);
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
