import type { MessageFile } from '../../message';
import { toFile } from '../content/file';
import { withLineFeeds } from '../content/partText';
import { TextPart } from '../content/view';
import { checkLimit, type ParseContext } from '../ParseContext';
import {
	OBJECT,
	type Properties,
	type Property,
	PROPERTY,
	readAttributes,
	STRING_UTF16,
	tolerateDamage,
} from './attributes';
import { decompressRtf } from './compressedRtf';
import { rtfToText } from './rtfToText';

const SIGNATURE = 0x223e9f78;
const INTERFACE_ID_BYTES = 16;
const MAX_RTF_TEXT_BYTES = 8 * 1024 * 1024;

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
	const { message, attachments, isWhole } = readAttributes(bytes, context);
	const textOf = (property: Property | undefined, codePageId = PROPERTY.codePage): string =>
		property ? decodeString(property, codePageOf(message, codePageId), context) : '';
	const bodyText = (contentType: string, id: number, codePageId?: number): TextPart[] =>
		message.has(id)
			? [
					new TextPart(contentType, () =>
						withLineFeeds(textOf(message.get(id), codePageId), context),
					),
				]
			: [];

	const texts = [
		...bodyText('text/plain', PROPERTY.body),
		...bodyText('text/html', PROPERTY.html, PROPERTY.htmlCodePage),
	];
	const winmail: Winmail = { files: [], texts, isWhole };

	for (const attachment of attachments) {
		const data = attachment.get(PROPERTY.data);
		if (!data) continue;
		const field = (id: number): string => textOf(attachment.get(id));
		const name =
			field(PROPERTY.longName) || field(PROPERTY.shortName) || field(PROPERTY.displayName);
		const content = data.value.subarray(data.type === OBJECT ? INTERFACE_ID_BYTES : 0);
		const contentType = /^[\w.+-]+\/[\w.+-]+/.exec(field(PROPERTY.mediaType))?.[0].toLowerCase();
		const file = toFile({ name, content, contentType, contentId: field(PROPERTY.contentId) });
		winmail.files.push(
			...(isTnef(content) ? filesOfAttachedMail(file, context, depth + 1) : [file]),
		);
	}

	const rtf = message.get(PROPERTY.compressedRtf);
	if (rtf && needsBody && texts.length === 0) {
		tolerateDamage(winmail, () => {
			const content = decompressRtf(rtf.value, context);
			winmail.files.push(toFile({ name: 'body.rtf', content }));
			// A large one is mostly pictures, and must not make the mail unreadable.
			const start = content.subarray(0, MAX_RTF_TEXT_BYTES);
			if (start.length < content.length) context.warn('The text may be cut: body.rtf holds it all');
			texts.push(new TextPart('text/plain', () => rtfToText(start, context)));
		});
	}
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

function codePageOf(message: Properties, id: number): string {
	const value = (message.get(id) ?? message.get(PROPERTY.codePage))?.value;
	const number = value && value.length >= 4 ? value.readUInt32LE(0) : 0;
	return number ? `cp${number}` : '';
}

function decodeString({ type, value }: Property, codePage: string, context: ParseContext): string {
	context.spend('textBytes', value.length);
	const text =
		type === STRING_UTF16 ? value.toString('utf16le') : context.charsets.read(value, codePage);
	return text.split('\0', 1)[0];
}
