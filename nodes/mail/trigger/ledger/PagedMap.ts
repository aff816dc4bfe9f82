import type { LedgerRows } from './LedgerRows';

type Page<Value> = { key: string; entries: Map<string, Value>; toJSON(): unknown };
export type StoredPages = Array<[number: string, entries: unknown]>;

/** A large map that is stored in pages, so that one change writes little. */
export class PagedMap<Value> extends Map<string, Value> {
	private readonly pageOf = new Map<string, Page<Value>>();
	private lastPage?: Page<Value>;
	private nextNumber = 0;

	constructor(
		private readonly rows: LedgerRows,
		private readonly prefix: string,
		private readonly pageSize: number,
		stored: StoredPages = [],
	) {
		super();
		for (const [number, entries] of stored) {
			const page = this.addPage(Number(number));
			for (const [name, value] of entries as Array<[string, Value]>) this.put(page, name, value);
		}
	}

	override set(name: string, value: Value): this {
		const { lastPage } = this;
		const hasRoom = lastPage && lastPage.entries.size < this.pageSize;
		const page = this.pageOf.get(name) ?? (hasRoom ? lastPage : this.addPage(this.nextNumber));
		this.rows.set(page.key, page);
		return this.put(page, name, value);
	}

	override delete(name: string): boolean {
		const page = this.pageOf.get(name);
		this.pageOf.delete(name);
		if (page?.entries.delete(name)) this.rows.set(page.key, page.entries.size ? page : undefined);
		return super.delete(name);
	}

	/** The entries of the oldest page. */
	oldest(): Array<[string, Value]> {
		const [page] = this.pageOf.values();
		return [...(page?.entries ?? [])];
	}

	private put(page: Page<Value>, name: string, value: Value): this {
		page.entries.set(name, value);
		this.pageOf.set(name, page);
		return super.set(name, value);
	}

	private addPage(number: number): Page<Value> {
		const entries = new Map<string, Value>();
		const key = this.prefix + String(number).padStart(10, '0');
		this.nextNumber = number + 1;
		return (this.lastPage = { key, entries, toJSON: () => [...entries] });
	}
}
