import type { RowStore } from '../../store/rowStore';

/** True for exactly one of any number of callers, in any process: a row's first insert is unique. */
export async function takeRow(store: RowStore, row: string): Promise<boolean> {
	try {
		return (await store.add(row, ['taken'])).length > 0;
	} catch (error) {
		if ((await store.count(row)) > 0) return false;
		throw error;
	}
}
