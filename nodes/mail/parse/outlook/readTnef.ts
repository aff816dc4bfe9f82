import type { MessageFile } from '../../message';
import { toFile } from '../content/file';
import type { TextPart } from '../content/view';
import { checkLimit, type ParseContext } from '../ParseContext';
import { tolerateDamage } from './Cursor';
import { MapiMessage, OBJECT, PROPERTY } from './properties';
import { readAttributes } from './tnefAttributes';

const SIGNATURE = 0x223e9f78;
const INTERFACE_ID_BYTES = 16;

export interface Winmail {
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
	const stream = readAttributes(bytes, context);
	const message = new MapiMessage(stream.message, context);
	const winmail: Winmail = { files: [], texts: message.bodies(), isWhole: stream.isWhole };

	for (const attachment of stream.attachments) {
		const data = attachment.get(PROPERTY.data);
		if (!data) continue;
		const content = data.value.subarray(data.type === OBJECT ? INTERFACE_ID_BYTES : 0);
		const file = toFile({ ...message.describe(attachment), content });
		winmail.files.push(
			...(isTnef(content) ? filesOfAttachedMail(file, context, depth + 1) : [file]),
		);
	}
	tolerateDamage(winmail, () => {
		const { text, file } = message.rtfBody(needsBody);
		if (text) winmail.texts.push(text);
		if (file) winmail.files.push(toFile(file));
	});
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
