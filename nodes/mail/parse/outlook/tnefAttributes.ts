import type { ParseContext } from '../ParseContext';
import { Cursor, Damaged, tolerateDamage } from './Cursor';
import { OBJECT, type Properties, PROPERTY, STRING_UTF16 } from './properties';

const MULTI_VALUED = 0x1000;
const FIRST_NAMED_ID = 0x8000;
const SIZED_TYPES = new Set([OBJECT, 0x1e, STRING_UTF16, 0x102]);
const FIXED_SIZES = new Map([
	...[0x01, 0x02, 0x03, 0x04, 0x0a, 0x0b].map((type) => [type, 4] as const),
	...[0x05, 0x06, 0x07, 0x14, 0x40].map((type) => [type, 8] as const),
	[0x48, 16],
]);

/** Adds each property of a MAPI list (MS-OXTNEF) to `properties`, by its ID. */
function readProperties(bytes: Buffer, properties: Properties): void {
	const cursor = new Cursor(bytes);
	for (let left = cursor.uint(4); left > 0; left--) {
		const flaggedType = cursor.uint(2);
		const type = flaggedType & ~MULTI_VALUED;
		const id = cursor.uint(2);
		if (id >= FIRST_NAMED_ID) skipName(cursor);

		const fixedSize = FIXED_SIZES.get(type);
		// Nothing tells where a value of an unknown type ends.
		if (!fixedSize && !SIZED_TYPES.has(type)) throw new Damaged();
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

const ATTACHMENT_START = 0x9002;
const PROPERTY_LISTS = new Set([0x9003, 0x9005]);
/** TNEF's older attributes are stored under the properties that took their place. */
const ATTRIBUTE_PROPERTIES = new Map([
	[0x800c, PROPERTY.body],
	[0x800f, PROPERTY.data],
	[0x8010, PROPERTY.shortName],
	[0x9007, PROPERTY.codePage],
]);
const MESSAGE_LEVEL = 1;
const ATTACHMENT_LEVEL = 2;
const SIGNATURE_AND_KEY_BYTES = 6;
const SMALLEST_ATTRIBUTE_BYTES = 11;

export interface TnefStream {
	message: Properties;
	attachments: Properties[];
	isWhole: boolean;
}

/** Reads a TNEF stream (MS-OXTNEF) into properties, and keeps all that comes before a damaged place. */
export function readAttributes(bytes: Buffer, context: ParseContext): TnefStream {
	const stream: TnefStream = { message: new Map(), attachments: [], isWhole: true };
	const cursor = new Cursor(bytes);
	tolerateDamage(stream, () => {
		cursor.take(SIGNATURE_AND_KEY_BYTES);
		// Fewer bytes than an attribute are a line break that a gateway added.
		while (cursor.remaining >= SMALLEST_ATTRIBUTE_BYTES) readAttribute(cursor, stream, context);
	});
	return stream;
}

function readAttribute(cursor: Cursor, stream: TnefStream, context: ParseContext): void {
	const level = cursor.uint(1);
	if (level !== MESSAGE_LEVEL && level !== ATTACHMENT_LEVEL) throw new Damaged();
	const id = cursor.uint(4) & 0xffff;
	const value = cursor.take(cursor.uint(4));
	cursor.take(2);

	if (id === ATTACHMENT_START || (level === ATTACHMENT_LEVEL && stream.attachments.length === 0)) {
		context.spend('parts', 1);
		stream.attachments.push(new Map());
	}
	const owner = (level === ATTACHMENT_LEVEL && stream.attachments.at(-1)) || stream.message;
	const property = ATTRIBUTE_PROPERTIES.get(id);
	if (property) owner.set(property, { type: 0, value });
	else if (PROPERTY_LISTS.has(id)) readProperties(value, owner);
}
