/** The workflow node that a row belongs to. */
export interface RowOwner {
	workflowId: string;
	nodeId: string;
}

/** Applied all or not at all, the removals first. */
export interface Changes {
	set?: Iterable<readonly [key: string, value: unknown]>;
	remove?: Iterable<string>;
	removePrefixes?: string[];
	/** Prefixes of rows in format 1, so that a migration writes and removes in one step. */
	removeFormat1?: string[];
}

const MAX_KEY_LENGTH = 180;

/**
 * What one workflow node remembers: rows of a key and a JSON value. A key is printable ASCII
 * without spaces, compared exactly. Writes are durable and take turns, also between processes.
 * A write that rejects may still have been applied, since its confirmation can get lost.
 */
export abstract class Store {
	/** The result leaves out the keys that have no row. */
	abstract get<T>(keys: string[]): Promise<Map<string, T>>;

	/** In the order of their keys. */
	abstract list<T>(prefix: string, limit?: number): Promise<Map<string, T>>;

	/**
	 * Reads rows and changes rows, with no other write in between. `decide` runs once, while the
	 * database is locked, so it must be quick. If it throws, nothing is changed.
	 */
	abstract update<T>(
		keys: string[],
		decide: (rows: Map<string, T>) => Changes | undefined,
	): Promise<void>;

	/**
	 * Replaces the value of a row that all workflows share, and returns the new value. The row goes
	 * with the workflow that first wrote it, so it suits only what may be forgotten.
	 */
	abstract updateShared<T>(key: string, next: (value: T | undefined) => T): Promise<T>;

	/** Rows that Mailroom 0.2.0 wrote. Each holds the MD5 digests, in base64, of a list of values. */
	abstract listFormat1(prefix: string, limit?: number): Promise<Map<string, string[]>>;

	async getOne<T>(key: string): Promise<T | undefined> {
		return (await this.get<T>([key])).get(key);
	}

	/**
	 * Applies the changes only if each row in `expected` has that value, as JSON text, and tells
	 * whether it did. An expected value of `undefined` means that the row must not exist.
	 */
	async write(changes: Changes, expected: Record<string, unknown> = {}): Promise<boolean> {
		let isAsExpected = false;
		await this.update(Object.keys(expected), (rows) => {
			isAsExpected = Object.entries(expected).every(
				([key, value]) => JSON.stringify(rows.get(key)) === JSON.stringify(value),
			);
			return isAsExpected ? changes : undefined;
		});
		return isAsExpected;
	}
}

export interface OwnedRow<T> {
	owner: RowOwner;
	key: string;
	value: T;
}

/** The rows of all workflows. A workflow's rows go when it is deleted. */
export interface Database {
	storeOf(owner: RowOwner): Store;
	/** In the order of their keys. */
	listAll<T>(prefix: string): Promise<Array<OwnedRow<T>>>;
	/** Removes a row that `updateShared` wrote, and tells whether there was one. */
	removeShared(key: string): Promise<boolean>;
}

/** Other characters would sort or be stored differently from one database to the next. */
export function checkedKey(key: string): string {
	if (key.length <= MAX_KEY_LENGTH && /^[!-~]*$/.test(key)) return key;
	throw new RangeError(`A row's key is too long, or is not printable ASCII without spaces: ${key}`);
}
