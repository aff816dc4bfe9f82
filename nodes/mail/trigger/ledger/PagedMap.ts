import type { LedgerRows } from './LedgerRows';

type Page<Value> = { key: string; entries: Map<string, Value>; toJSON(): unknown };
export type StoredPages = Array<[number: string, entries: unknown]>;

/** A large map in the order of insertion, stored in pages so that one change writes little. */
export class PagedMap<Value> {
	private readonly pageOf = new Map<string, Page<Value>>();
	private lastPage?: Page<Value>;
	private nextNumber = 0;

	constructor(
		private readonly rows: LedgerRows,
		private readonly prefix: string,
		private readonly pageSize: number,
		stored: StoredPages = [],
	) {
		for (const [number, entries] of stored) {
			const page = this.addPage(Number(number), entries as Array<[string, Value]>);
			for (const name of page.entries.keys()) this.pageOf.set(name, page);
		}
	}

	get size(): number {
		return this.pageOf.size;
	}

	get(name: string): Value | undefined {
		return this.pageOf.get(name)?.entries.get(name);
	}

	set(name: string, value: Value): void {
		const { lastPage } = this;
		const hasRoom = lastPage && lastPage.entries.size < this.pageSize;
		const page = this.pageOf.get(name) ?? (hasRoom ? lastPage : this.addPage(this.nextNumber, []));
		page.entries.set(name, value);
		this.pageOf.set(name, page);
		this.rows.set(page.key, page);
	}

	delete(name: string): void {
		const page = this.pageOf.get(name);
		if (!page) return;
		page.entries.delete(name);
		this.pageOf.delete(name);
		if (page.entries.size > 0) this.rows.set(page.key, page);
		else this.rows.remove(page.key);
	}

	/** The entries of the oldest page. */
	oldest(): Array<[string, Value]> {
		const [page] = this.pageOf.values();
		return [...(page?.entries ?? [])];
	}

	*[Symbol.iterator](): Iterator<[string, Value]> {
		for (const [name, page] of this.pageOf) yield [name, page.entries.get(name) as Value];
	}

	private addPage(number: number, stored: Array<[string, Value]>): Page<Value> {
		const entries = new Map(stored);
		const key = this.prefix + String(number).padStart(10, '0');
		this.nextNumber = number + 1;
		return (this.lastPage = { key, entries, toJSON: () => [...entries] });
	}
}
