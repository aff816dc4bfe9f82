import libmime from 'libmime';

import type { MessageFile } from '../../message';
import { headerValue, readHeaderBlock } from '../header/headerBlock';
import { decodeHeaderText } from '../header/headerText';
import type { Part } from '../mime/part';
import { typeOfContent } from './typeOfContent';

const UNKNOWN_TYPE = 'application/octet-stream';
const GENERIC_TYPE =
	/unknown|^(application|binary)\/(x-)?(octet-?stream|binary|base64|(force-?)?download|save(-as)?|file)$/;
/** From a root, a drive, a share, a scheme or a step up, or with the backslashes of a Windows path. */
const PATH = /^([/\\~]|\.[/\\]|[a-z]+:[/\\])|\.\.[/\\]|\\.*\\/i;
const MAX_SUBJECT_IN_NAME = 100;

/** Where libmime's choice is not the one that people expect. */
const EXTENSIONS = new Map([
	['message/rfc822', 'eml'],
	['message/global', 'eml'],
	['message/news', 'eml'],
	['text/plain', 'txt'],
	['text/html', 'html'],
	['text/calendar', 'ics'],
	['image/jpeg', 'jpg'],
	['application/pgp-signature', 'asc'],
]);

export type FileSource = Partial<MessageFile> & Pick<MessageFile, 'fileName' | 'content'>;

/** Gives a file the name or the type that its sender left out. */
export function toFile(source: FileSource): MessageFile {
	const { content, contentType = UNKNOWN_TYPE, contentId = '', charset, location } = source;
	const name = baseName(source.fileName);
	const type = GENERIC_TYPE.test(contentType) ? guessType(name, content) : contentType;
	return {
		fileName: name || `attachment.${extensionFor(type)}`,
		contentType: type,
		content,
		charset,
		inline: false,
		contentId: contentId.replace(/[<>\s]/g, ''),
		location,
	};
}

export function partFile(part: Part, fileName: string): MessageFile {
	const content = part.content();
	return toFile({
		fileName: fileName || madeUpName(part, content),
		content,
		contentType: part.type,
		charset: part.charset,
		contentId: part.header('content-id'),
		location: part.header('content-location'),
	});
}

/** An attached mail is named after its subject, as mail programs show it. */
function madeUpName({ type, context }: Part, content: Buffer): string {
	if (!/^message\/(rfc822|global|news)$/.test(type))
		return /^message\/|-headers$/.test(type) ? `${type.split('/')[1]}.txt` : '';
	const { headers } = readHeaderBlock(content);
	const subject = decodeHeaderText(headerValue(headers, 'subject'), context.charsets);
	return subject && nameAfterSubject(subject, 'eml');
}

/** The name of a file that holds an email or its body, as mail programs give it. */
export function nameAfterSubject(subject: string, extension: string): string {
	const stem = subject.slice(0, MAX_SUBJECT_IN_NAME).toWellFormed().replace(/[/\\]/g, '_').trim();
	return `${stem || 'message'}.${extension}`;
}

/** A path is cut to its last name. Any other slash, as in `Invoice 12/2026.pdf`, is part of the name. */
function baseName(name: string): string {
	const last = PATH.test(name.slice(0, 1000))
		? name.slice(Math.max(name.lastIndexOf('/'), name.lastIndexOf('\\')) + 1)
		: name.replace(/[/\\]/g, '_');
	const printable = last.replace(/(?!\t)\p{Cc}/gu, '').trim();
	return /^\.*$/.test(printable) ? '' : printable;
}

/** A container such as ZIP can hold many formats, so there the name tells more. */
function guessType(name: string, content: Buffer): string {
	const { type, isContainer } = typeOfContent(content) ?? {};
	const named = name.includes('.') ? libmime.detectMimeType(name) : UNKNOWN_TYPE;
	return type && (!isContainer || named === UNKNOWN_TYPE) ? type : named;
}

function extensionFor(contentType: string): string {
	const extension = EXTENSIONS.get(contentType) ?? libmime.detectExtension(contentType);
	return extension === 'bin' && /^(text|message)\//.test(contentType) ? 'txt' : extension;
}
