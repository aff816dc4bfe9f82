import type { RowStore } from '../../store/rowStore';

/** Makes the row's count exactly `value` (1 or more) in one write, whatever it was. */
export async function setCount(store: RowStore, row: string, value: number): Promise<void> {
	await store.add(
		row,
		Array.from({ length: value }, (_, index) => String(index)),
		value,
	);
}

const RADIX = 32;
const DIGITS = 7;

function toDigits(value: number): string {
	return value.toString(RADIX).padStart(DIGITS, '0');
}

/**
 * A whole number below 2^35, kept in rows that can only be counted. Each digit is a row that is
 * named after the digits before it. A new value's lower digits therefore go to unused rows, and the
 * one write to the highest digit that differs switches over: a crash leaves the old or the new value.
 */
export class StoredNumber {
	private constructor(
		private readonly store: RowStore,
		private readonly name: string,
		private digits: string,
	) {}

	static async read(store: RowStore, name: string): Promise<StoredNumber> {
		let digits = '';
		while (digits.length < DIGITS) {
			const count = await store.count(`${name}#${digits}`);
			if (count === 0) return new StoredNumber(store, name, '');
			digits += (count - 1).toString(RADIX);
		}
		return new StoredNumber(store, name, digits);
	}

	get value(): number | undefined {
		return this.digits === '' ? undefined : parseInt(this.digits, RADIX);
	}

	async write(value: number): Promise<void> {
		const old = this.digits;
		const next = toDigits(value);
		const switchAt = [...next].findIndex((digit, index) => digit !== old[index]);
		if (switchAt === -1) return;
		for (let index = DIGITS - 1; index >= switchAt; index--) {
			await setCount(this.store, this.row(next, index), parseInt(next[index], RADIX) + 1);
		}
		this.digits = next;
		await this.clearDigits(old, switchAt + 1);
	}

	async clear(): Promise<void> {
		await this.clearDigits(this.digits, 0);
		this.digits = '';
	}

	private async clearDigits(digits: string, from: number): Promise<void> {
		for (let index = from; index < digits.length; index++) {
			await this.store.clear(this.row(digits, index));
		}
	}

	private row(digits: string, index: number): string {
		return `${this.name}#${digits.slice(0, index)}`;
	}
}
