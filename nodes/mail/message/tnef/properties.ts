import { Cursor, Truncated } from './Cursor';

export interface Property {
	type: number;
	value: Buffer;
}

export const STRING_UTF16 = 0x1f;
export const OBJECT = 0x0d;

const MULTI_VALUED = 0x1000;
const FIRST_NAMED_ID = 0x8000;
const SIZED_TYPES = new Set([OBJECT, 0x1e, STRING_UTF16, 0x102]);
const FIXED_SIZES = new Map([
	...[0x01, 0x02, 0x03, 0x04, 0x0a, 0x0b].map((type) => [type, 4] as const),
	...[0x05, 0x06, 0x07, 0x14, 0x40].map((type) => [type, 8] as const),
	[0x48, 16],
]);

/** Adds each property of a MAPI list (MS-OXTNEF) to `properties`, by its ID. */
export function readProperties(bytes: Buffer, properties: Map<number, Property>): void {
	const cursor = new Cursor(bytes);
	for (let left = cursor.uint(4); left > 0; left--) {
		const flaggedType = cursor.uint(2);
		const type = flaggedType & ~MULTI_VALUED;
		const id = cursor.uint(2);
		if (id >= FIRST_NAMED_ID) skipName(cursor);

		const fixedSize = FIXED_SIZES.get(type);
		// Nothing tells where a value of an unknown type ends.
		if (!fixedSize && !SIZED_TYPES.has(type)) throw new Truncated();
		const isCounted = !fixedSize || flaggedType !== type;
		for (let values = isCounted ? cursor.uint(4) : 1; values > 0; values--) {
			properties.set(id, { type, value: cursor.takePadded(fixedSize ?? cursor.uint(4)) });
		}
	}
}

function skipName(cursor: Cursor): void {
	cursor.take(16);
	const isString = cursor.uint(4) === 1;
	const idOrLength = cursor.uint(4);
	if (isString) cursor.takePadded(idOrLength);
}
