import type { MessageFile } from '../../message';
import { contentTypeOf, headerValue, readHeaderBlock } from '../header/headerBlock';
import { decodeHeaderText } from '../header/headerText';
import { textParameter } from '../header/parameters';
import { charsetOf, type Part } from '../mime/part';
import type { ParseContext } from '../ParseContext';
import { nameAfterSubject, toFile } from './file';

export function givenName({ headers }: Part, { charsets }: ParseContext): string {
	const nameIn = (header: string, parameter: string): string => {
		const value = header === 'content-type' ? contentTypeOf(headers) : headerValue(headers, header);
		return /name/i.test(value) ? textParameter(value, parameter, charsets).trim() : '';
	};
	return (
		nameIn('content-disposition', 'filename') ||
		nameIn('content-type', 'name') ||
		nameIn('content-disposition', 'name') ||
		nameIn('content-type', 'filename')
	);
}

export function partFile(
	part: Part,
	name: string,
	content: Buffer,
	context: ParseContext,
): MessageFile {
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
	const subject = decodeHeaderText(
		headerValue(readHeaderBlock(content).headers, 'subject'),
		charsets,
	);
	return subject && nameAfterSubject(subject, 'eml');
}
