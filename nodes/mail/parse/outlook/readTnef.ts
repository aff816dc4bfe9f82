import type { MessageFile } from '../../message';
import { toFile } from '../content/file';
import type { TextPart } from '../content/view';
import { checkLimit, type ParseContext } from '../ParseContext';
import { Cursor, Damaged } from './Cursor';
import { MapiMessage, OBJECT, type Properties, PROPERTY, STRING_UTF16 } from './properties';

const SIGNATURE = 0x223e9f78;
const INTERFACE_ID_BYTES = 16;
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

const MULTI_VALUED = 0x1000;
const FIRST_NAMED_ID = 0x8000;
const SIZED_TYPES = new Set([OBJECT, 0x1e, STRING_UTF16, 0x102]);
const FIXED_SIZES = new Map([
	...[0x01, 0x02, 0x03, 0x04, 0x0a, 0x0b].map((type) => [type, 4] as const),
	...[0x05, 0x06, 0x07, 0x14, 0x40].map((type) => [type, 8] as const),
	[0x48, 16],
]);

interface Winmail {
	files: MessageFile[];
	texts: TextPart[];
	/** False where it is damaged, so that something may be missing. */
	isWhole: boolean;
}

export function isTnef(bytes: Buffer): boolean {
	return bytes.length >= 4 && bytes.readUInt32LE(0) === SIGNATURE;
}

/** Opens Outlook's winmail.dat. With `needsBody`, a body that exists only as RTF gives its text and a file. */
export function readTnef(
	bytes: Buffer,
	context: ParseContext,
	depth: number,
	needsBody: boolean,
): Winmail {
	checkLimit('depth', depth);
	const properties: Properties = new Map();
	const attachments: Properties[] = [];
	const isWhole = readsWhole(() => readAttributes(bytes, properties, attachments, context));
	const message = new MapiMessage(properties, context);
	const winmail: Winmail = { files: [], texts: message.bodies(), isWhole };

	for (const attachment of attachments) {
		const data = attachment.get(PROPERTY.data);
		if (!data) continue;
		const content = data.value.subarray(data.type === OBJECT ? INTERFACE_ID_BYTES : 0);
		const file = toFile({ ...message.describe(attachment), content });
		winmail.files.push(
			...(isTnef(content) ? filesOfAttachedMail(file, context, depth + 1) : [file]),
		);
	}
	const isRtfWhole = readsWhole(() => {
		const { text, file } = message.rtfBody(needsBody);
		if (text) winmail.texts.push(text);
		if (file) winmail.files.push(toFile(file));
	});
	winmail.isWhole &&= isRtfWhole;
	if (!winmail.isWhole)
		context.warn('winmail.dat is damaged, so it is kept beside what could be read from it');
	return winmail;
}

/** A mail inside winmail.dat has no MIME form to hand over, so its body becomes a file. */
function filesOfAttachedMail(
	mail: MessageFile,
	context: ParseContext,
	depth: number,
): MessageFile[] {
	const { files, texts, isWhole } = readTnef(mail.content, context, depth, true);
	const bodies = texts.map(({ contentType, content }) => {
		const name = `${mail.fileName}.${contentType === 'text/html' ? 'html' : 'txt'}`;
		return toFile({ name, contentType, content: Buffer.from(content) });
	});
	return isWhole ? [...bodies, ...files] : [...bodies, ...files, mail];
}

/** Keeps what `read` did before it came to a damaged place. */
function readsWhole(read: () => void): boolean {
	try {
		read();
		return true;
	} catch (error) {
		if (error instanceof Damaged) return false;
		throw error;
	}
}

/** Reads a TNEF stream (MS-OXTNEF) into the properties of the message and of its attachments. */
function readAttributes(
	bytes: Buffer,
	message: Properties,
	attachments: Properties[],
	context: ParseContext,
): void {
	const cursor = new Cursor(bytes);
	cursor.take(SIGNATURE_AND_KEY_BYTES);
	// Fewer bytes than an attribute are a line break that a gateway added.
	while (cursor.remaining >= SMALLEST_ATTRIBUTE_BYTES) {
		const level = cursor.uint(1);
		if (level !== MESSAGE_LEVEL && level !== ATTACHMENT_LEVEL) throw new Damaged();
		const id = cursor.uint(4) & 0xffff;
		const value = cursor.take(cursor.uint(4));
		cursor.take(2);

		if (id === ATTACHMENT_START || (level === ATTACHMENT_LEVEL && attachments.length === 0)) {
			context.spend('parts', 1);
			attachments.push(new Map());
		}
		const owner = (level === ATTACHMENT_LEVEL && attachments.at(-1)) || message;
		const property = ATTRIBUTE_PROPERTIES.get(id);
		if (property) owner.set(property, { type: 0, value });
		else if (PROPERTY_LISTS.has(id)) readProperties(value, owner);
	}
}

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
