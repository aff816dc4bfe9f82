import { KeyedMutex } from '../../async';
import type { RowStore } from '../../store/rowStore';
import { ID_DIGITS, rowName } from './rowNames';
import { takeRow } from './takeRow';

export const PAGE_IDS = 32;
const HEX_DIGITS = [...'0123456789abcdef'];
/** Ten years. */
const MAX_IDLE_PERIODS = 122;

/**
 * Lists the rows of each period, so that they can be removed: the store itself cannot list rows.
 * A page holds `<position>:<digit>` for each digit of its IDs. Adding all possible values to it
 * tells which were there, so a page can be read once, when it is about to go.
 */
export class KeyIndex {
	private readonly listed = new Set<string>();
	private readonly nextPages = new Map<number, number>();
	private readonly writes = new KeyedMutex();

	constructor(private readonly store: RowStore) {}

	get size(): number {
		return this.listed.size;
	}

	/** Call before the rows are made. `upcoming` fills the page with IDs that may be needed soon. */
	async list(period: number, ids: string[], upcoming: () => string[] = () => []): Promise<void> {
		const isNew = (id: string): boolean => !this.listed.has(rowName(period, id));
		if (!ids.some(isNew)) return;
		await this.writes.run(async () => {
			if (!ids.some(isNew)) return;
			const fresh = [...new Set([...ids, ...upcoming()])].filter(isNew);
			while (fresh.length > 0) await this.writePage(period, fresh.splice(0, PAGE_IDS));
		});
	}

	/** Removes about `budget` rows of the periods before the last one, oldest first. */
	async sweep(current: number, budget: number): Promise<void> {
		const isSwept = async (period: number): Promise<boolean> =>
			(await this.store.count(rowName(period, 'swept'))) > 0;
		let marked = current;
		while (marked > current - MAX_IDLE_PERIODS && !(await isSwept(marked))) marked--;
		if (marked === current) return;

		for (let period = marked - 1; period < current - 1; period++) {
			// From the last page down, so that those that remain are still numbered without a gap.
			for (let page = (await this.countPages(period)) - 1; page >= 0; page--) {
				if (budget <= 0) return;
				budget -= 1 + (await this.removePage(period, page));
			}
		}
		await takeRow(this.store, rowName(current, 'swept'));
		await this.store.clear(rowName(marked, 'swept'));
	}

	private async writePage(period: number, ids: string[]): Promise<void> {
		let page = this.nextPages.get(period) ?? (await this.countPages(period));
		while (!(await takeRow(this.store, rowName(period, `page/${page}`)))) page++;
		const digits = Array.from(ids.join(''), (digit, position) => `${position}:${digit}`);
		await this.store.add(rowName(period, `page/${page}/ids`), digits);
		this.nextPages.set(period, page + 1);
		for (const id of ids) this.listed.add(rowName(period, id));
	}

	private async removePage(period: number, page: number): Promise<number> {
		const row = rowName(period, `page/${page}/ids`);
		const length = await this.store.count(row);
		const ids: string[] = [];
		// More values than a page holds: a sweep has read it already.
		if (length > 0 && length <= PAGE_IDS * ID_DIGITS) {
			const positions = Array.from({ length }, (_, position) => position);
			const values = positions.flatMap((at) => HEX_DIGITS.map((digit) => `${at}:${digit}`));
			const absent = new Set(await this.store.add(row, values));
			const digits = values.filter((value) => !absent.has(value)).map((value) => value.at(-1));
			while (digits.length > 0) ids.push(digits.splice(0, ID_DIGITS).join(''));
		}
		for (const id of ids) await this.store.clear(rowName(period, id));
		await this.store.clear(row);
		await this.store.clear(rowName(period, `page/${page}`));
		return ids.length;
	}

	/** Pages are numbered without a gap, so doubling and halving finds their end. */
	private async countPages(period: number): Promise<number> {
		const exists = async (page: number): Promise<boolean> =>
			(await this.store.count(rowName(period, `page/${page}`))) > 0;
		let [present, absent] = [-1, 0];
		while (await exists(absent)) [present, absent] = [absent, 2 * absent + 1];
		while (absent - present > 1) {
			const middle = Math.floor((present + absent) / 2);
			if (await exists(middle)) present = middle;
			else absent = middle;
		}
		return absent;
	}
}
