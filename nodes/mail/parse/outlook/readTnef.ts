import type { MessageFile } from '../../message';
import { toFile } from '../content/file';
import type { TextPart } from '../content/TextPart';
import { checkLimit, type ParseContext } from '../ParseContext';
import { Properties, PROPERTY, STRING_UTF16, unlessDamaged } from './properties';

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
const OBJECT = 0x0d;
const SIZED_TYPES = new Set([OBJECT, 0x1e, STRING_UTF16, 0x102]);
const FIXED_SIZES = new Map([
	...[0x01, 0x02, 0x03, 0x04, 0x0a, 0x0b].map((type) => [type, 4] as const),
	...[0x05, 0x06, 0x07, 0x14, 0x40].map((type) => [type, 8] as const),
	[0x48, 16],
]);

export function isTnef(bytes: Buffer): boolean {
	return bytes.length >= 4 && bytes.readUInt32LE(0) === SIGNATURE;
}

/**
 * Opens Outlook's winmail.dat. With `needsBody`, a body that exists only as RTF gives its text and
 * a file. A damaged one is itself among the files, as something may be missing.
 */
export function readTnef(
	winmail: MessageFile,
	context: ParseContext,
	depth: number,
	needsBody: boolean,
): { files: MessageFile[]; texts: TextPart[] } {
	checkLimit('depth', depth);
	const message = new Properties(context);
	const attachments: Properties[] = [];
	const isWhole = unlessDamaged(() => readAttributes(winmail.content, message, attachments));
	const files = attachments.flatMap((attachment) => filesOf(attachment, depth + 1));
	const rtf = unlessDamaged(() => message.rtfBody(needsBody));
	if (rtf?.file) files.push(toFile(rtf.file));
	if (!isWhole || !rtf) {
		context.warn('winmail.dat is damaged, so it is kept beside what could be read from it');
		files.push(winmail);
	}
	return { files, texts: message.bodies().concat(rtf?.text ?? []) };
}

function filesOf(attachment: Properties, depth: number): MessageFile[] {
	const data = attachment.get(PROPERTY.data);
	if (!data) return [];
	const content = data.value.subarray(data.type === OBJECT ? INTERFACE_ID_BYTES : 0);
	const file = toFile({ ...attachment.describeAttachment(), content });
	if (!isTnef(content)) return [file];
	// A mail inside winmail.dat has no MIME form to hand over, so its body becomes a file.
	const { files, texts } = readTnef(file, attachment.context, depth, true);
	const bodies = texts.map(({ contentType, content }) => {
		const fileName = `${file.fileName}.${contentType === 'text/html' ? 'html' : 'txt'}`;
		return toFile({ fileName, contentType, content: Buffer.from(content) });
	});
	return [...bodies, ...files];
}

/** Reads a TNEF stream (MS-OXTNEF) into the message and its attachments. False at a damaged place. */
function readAttributes(bytes: Buffer, message: Properties, attachments: Properties[]): boolean {
	const cursor = new Cursor(bytes);
	cursor.take(SIGNATURE_AND_KEY_BYTES);
	// Fewer bytes than an attribute are a line break that a gateway added.
	while (cursor.remaining >= SMALLEST_ATTRIBUTE_BYTES) {
		const level = cursor.uint(1);
		if (level !== MESSAGE_LEVEL && level !== ATTACHMENT_LEVEL) return false;
		const id = cursor.uint(4) & 0xffff;
		const value = cursor.take(cursor.uint(4));
		cursor.take(2);

		if (id === ATTACHMENT_START || (level === ATTACHMENT_LEVEL && attachments.length === 0)) {
			message.context.spend('parts', 1);
			attachments.push(new Properties(message.context, message));
		}
		const owner = (level === ATTACHMENT_LEVEL && attachments.at(-1)) || message;
		const property = ATTRIBUTE_PROPERTIES.get(id);
		if (property) owner.set(property, { type: 0, value });
		else if (PROPERTY_LISTS.has(id)) readProperties(value, owner);
	}
	return true;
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
		if (!fixedSize && !SIZED_TYPES.has(type)) throw new RangeError('A value of unknown size');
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

/** Reads little-endian fields in turn, and never past the end. */
class Cursor {
	private position = 0;

	constructor(private readonly bytes: Buffer) {}

	get remaining(): number {
		return this.bytes.length - this.position;
	}

	take(length: number): Buffer {
		if (length > this.remaining) throw new RangeError('A value ends early');
		this.position += length;
		return this.bytes.subarray(this.position - length, this.position);
	}

	/** MAPI values are padded to a multiple of four bytes. */
	takePadded(length: number): Buffer {
		const value = this.take(length);
		this.position += -length & 3;
		return value;
	}

	uint(size: 1 | 2 | 4): number {
		return this.take(size).readUIntLE(0, size);
	}
}
