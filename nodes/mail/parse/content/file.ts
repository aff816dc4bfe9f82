import libmime from 'libmime';

import type { MessageFile } from '../../message';
import { contentTypeOf, headerValue, readHeaderBlock } from '../header/headerBlock';
import { decodeHeaderText } from '../header/headerText';
import { textParameter } from '../header/parameters';
import { charsetOf, contentOf, type Part } from '../mime/part';
import type { ParseContext } from '../ParseContext';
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

export interface FileSource {
	name: string;
	content: Buffer;
	contentType?: string;
	charset?: string;
	contentId?: string;
	location?: string;
}

/** Gives a file the name or the type that its sender left out. */
export function toFile(source: FileSource): MessageFile {
	const { content, contentType = UNKNOWN_TYPE, charset, contentId = '', location } = source;
	const name = baseName(source.name);
	const type = GENERIC_TYPE.test(contentType) ? guessType(name, content) : contentType;
	return {
		fileName: name || `attachment.${extensionFor(type)}`,
		contentType: type,
		content,
		inline: false,
		contentId: contentId.replace(/[<>\s]/g, ''),
		...(charset && { charset }),
		...(location && { location }),
	};
}

export function givenName({ headers }: Part, { charsets }: ParseContext): string {
	const type = contentTypeOf(headers);
	const disposition = headerValue(headers, 'content-disposition');
	const nameIn = (value: string, parameter: string): string =>
		/name/i.test(value) ? textParameter(value, parameter, charsets).trim() : '';
	return (
		nameIn(disposition, 'filename') ||
		nameIn(type, 'name') ||
		nameIn(disposition, 'name') ||
		nameIn(type, 'filename')
	);
}

export function partFile(part: Part, name: string, context: ParseContext): MessageFile {
	const content = contentOf(part, context);
	return toFile({
		name: name || madeUpName(part, content, context),
		content,
		contentType: part.type,
		charset: charsetOf(part),
		contentId: headerValue(part.headers, 'content-id'),
		location: headerValue(part.headers, 'content-location'),
	});
}

/** An attached mail is named after its subject, as mail programs show it. */
function madeUpName({ type }: Part, content: Buffer, { charsets }: ParseContext): string {
	if (!/^message\/(rfc822|global|news)$/.test(type)) {
		return /^message\/|-headers$/.test(type) ? `${type.split('/')[1]}.txt` : '';
	}
	const { headers } = readHeaderBlock(content);
	const subject = decodeHeaderText(headerValue(headers, 'subject'), charsets);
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
