import type { ParseContext } from '../ParseContext';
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
function readProperties(bytes: Buffer, properties: Map<number, Property>): void {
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

/** MAPI property IDs. The older attributes are stored under the IDs that took their place. */
export const PROPERTY = {
	body: 0x1000,
	compressedRtf: 0x1009,
	html: 0x1013,
	displayName: 0x3001,
	data: 0x3701,
	shortName: 0x3704,
	longName: 0x3707,
	mediaType: 0x370e,
	contentId: 0x3712,
	htmlCodePage: 0x3fde,
	codePage: 0x3ffd,
};

const ATTACHMENT_START = 0x9002;
const PROPERTY_LISTS = new Set([0x9003, 0x9005]);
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

export type Properties = Map<number, Property>;

export interface TnefStream {
	message: Properties;
	attachments: Properties[];
	isWhole: boolean;
}

/** Keeps all that comes before a damaged place. */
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

export function tolerateDamage(state: { isWhole: boolean }, read: () => void): void {
	try {
		read();
	} catch (error) {
		if (!(error instanceof Truncated)) throw error;
		state.isWhole = false;
	}
}

function readAttribute(cursor: Cursor, stream: TnefStream, context: ParseContext): void {
	const level = cursor.uint(1);
	if (level !== MESSAGE_LEVEL && level !== ATTACHMENT_LEVEL) throw new Truncated();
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
