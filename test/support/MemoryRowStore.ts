import type { RowStore } from '../../nodes/mail/store/rowStore';
import { MemoryStore } from './MemoryStore';

export class MemoryRowStore implements RowStore {
	readonly rows = new Map<string, string[]>();

	constructor() {
		const store: any = new MemoryStore();
		for (const name of ['get', 'getOne', 'list', 'listFormat1', 'update', 'write']) {
			Object.defineProperty(this, name, { value: store[name].bind(store) });
		}
	}

	async count(row: string) {
		return this.rows.get(row)?.length ?? 0;
	}

	async add(row: string, values: string[], keepLast?: number) {
		const present = this.rows.get(row) ?? [];
		const known = new Set(present);
		const added = values.filter((value) => !known.has(value));
		this.rows.set(row, [...present, ...added].slice(keepLast ? -keepLast : 0));
		return added;
	}

	async remove(row: string, values: string[]) {
		const gone = new Set(values);
		const kept = this.rows.get(row)?.filter((value) => !gone.has(value));
		if (kept) this.rows.set(row, kept);
	}

	async clear(row: string) {
		this.rows.delete(row);
	}
}
