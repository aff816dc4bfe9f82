/**
 * All that n8n's database offers a community node: named rows, each a set of values. Rows cannot be
 * listed and values cannot be read back. Each call is durable and all-or-nothing, but two writers
 * of one row can overwrite each other. A row's name has at most 200 characters.
 */
export interface RowStore {
	/** 0 for a row that does not exist. */
	count(row: string): Promise<number>;
	/** Returns the values that were not there yet. With `keepLast`, the oldest beyond it go. */
	add(row: string, values: string[], keepLast?: number): Promise<string[]>;
	remove(row: string, values: string[]): Promise<void>;
	clear(row: string): Promise<void>;
}
