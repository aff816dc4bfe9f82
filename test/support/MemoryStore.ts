import {
	type Changes,
	checkedKey,
	type Database,
	type RowOwner,
	Store,
} from '../../nodes/mail/store/Store';

function byKey(a: string, b: string) {
	return a < b ? -1 : Number(a > b);
}

function startingWith(rows: Map<string, unknown>, prefix: string) {
	return [...rows.keys()].filter((key) => key.startsWith(prefix)).sort(byKey);
}

/** Stands in for n8n's database. Every write of a node's rows goes through `update`. */
export class MemoryStore extends Store {
	/** Values are JSON text, as in the database. */
	readonly rows = new Map<string, string>();
	readonly format1 = new Map<string, string[]>();

	constructor(readonly shared = new Map<string, string>()) {
		super();
	}

	async get<T>(keys: string[]) {
		return this.read<T>(keys);
	}

	async list<T>(prefix: string, limit?: number) {
		return this.read<T>(startingWith(this.rows, checkedKey(prefix)).slice(0, limit));
	}

	async update<T>(keys: string[], decide: (rows: Map<string, T>) => Changes | undefined) {
		const changes = decide(this.read<T>(keys)) ?? {};
		const written = [...(changes.set ?? [])].map(([key, value]) => {
			if (value === undefined) throw new Error(`The row ${key} has no value`);
			return [checkedKey(key), JSON.stringify(value)];
		});
		const removed = [
			...[...(changes.remove ?? [])].map(checkedKey),
			...(changes.removePrefixes ?? []).flatMap((prefix) =>
				startingWith(this.rows, checkedKey(prefix)),
			),
		];
		for (const prefix of changes.removeFormat1 ?? []) {
			for (const key of startingWith(this.format1, prefix)) this.format1.delete(key);
		}
		for (const key of removed) this.rows.delete(key);
		for (const [key, text] of written) this.rows.set(key, text);
	}

	async updateShared<T>(key: string, next: (value: T | undefined) => T) {
		const text = this.shared.get(checkedKey(key));
		const value = next(text === undefined ? undefined : JSON.parse(text));
		this.shared.set(key, JSON.stringify(value));
		return value;
	}

	async listFormat1(prefix: string) {
		const keys = startingWith(this.format1, prefix);
		return new Map(keys.map((key) => [key, [...this.format1.get(key)!]]));
	}

	private read<T>(keys: string[]) {
		const present = keys.map(checkedKey).filter((key) => this.rows.has(key));
		return new Map<string, T>(present.map((key) => [key, JSON.parse(this.rows.get(key)!)]));
	}
}

export class MemoryDatabase implements Database {
	private readonly stores = new Map<string, { owner: RowOwner; store: MemoryStore }>();
	private readonly shared = new Map<string, string>();

	storeOf({ workflowId, nodeId }: RowOwner) {
		const name = `${workflowId} ${nodeId}`;
		if (!this.stores.has(name)) {
			this.stores.set(name, { owner: { workflowId, nodeId }, store: new MemoryStore(this.shared) });
		}
		return this.stores.get(name)!.store;
	}

	async listAll<T>(prefix: string) {
		const rows = [];
		for (const { owner, store } of this.stores.values()) {
			for (const [key, value] of await store.list<T>(prefix)) rows.push({ owner, key, value });
		}
		return rows.sort((a, b) => byKey(a.key, b.key));
	}

	async removeShared(key: string) {
		return this.shared.delete(key);
	}

	clear() {
		this.stores.clear();
		this.shared.clear();
	}
}

/**
 * With `jest.mock('…/shared/n8n/n8nStore', () => require('…/support/MemoryStore').n8nStoreModule)`
 * a node under test keeps its rows in `memoryDatabase`.
 */
export const memoryDatabase = new MemoryDatabase();
export const n8nStoreModule = {
	n8nDatabase: () => memoryDatabase,
	n8nStore: (host: { getNode(): { id: string }; getWorkflow(): { id?: string } }) =>
		memoryDatabase.storeOf({ workflowId: host.getWorkflow().id!, nodeId: host.getNode().id }),
};
