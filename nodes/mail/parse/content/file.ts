import libmime from 'libmime';

import type { MessageFile } from '../../message';

const UNKNOWN_TYPE = 'application/octet-stream';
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
	contentId?: string;
}

/** Gives a file the name or the type that its sender left out. */
export function toFile({
	name,
	content,
	contentType = UNKNOWN_TYPE,
	contentId = '',
}: FileSource): MessageFile {
	const fileName = baseName(name) || `attachment.${extensionFor(contentType)}`;
	const isVague = contentType === UNKNOWN_TYPE && fileName.includes('.');
	return {
		fileName,
		contentType: isVague ? libmime.detectMimeType(fileName) : contentType,
		content,
		inline: false,
		contentId: contentId.replace(/[<>\s]/g, ''),
	};
}

/** The name of a file that holds an email or its body, as mail programs give it. */
export function nameAfterSubject(subject: string, extension: string): string {
	const stem = subject.slice(0, MAX_SUBJECT_IN_NAME).toWellFormed().replace(/[/\\]/g, '_').trim();
	return `${stem || 'message'}.${extension}`;
}

function baseName(name: string): string {
	const last = name.slice(Math.max(name.lastIndexOf('/'), name.lastIndexOf('\\')) + 1);
	const printable = last.replace(/(?!\t)\p{Cc}/gu, '').trim();
	return /^\.*$/.test(printable) ? '' : printable;
}

function extensionFor(contentType: string): string {
	const extension = EXTENSIONS.get(contentType) ?? libmime.detectExtension(contentType);
	return extension === 'bin' && /^(text|message)\//.test(contentType) ? 'txt' : extension;
}
