import libmime from 'libmime';

import type { MessageFile } from '../message';
import { typeOfContent } from '../parse/content/typeOfContent';

export interface FileFilter {
	/** Parts of a name, or whole names with `*`. Empty for any. */
	names: string[];
	/** Media types, `image/*`, or extensions. Empty for any. */
	types: string[];
	minBytes: number;
	maxBytes: number;
	skipInline: boolean;
}

function fold(text: string): string {
	return text.normalize('NFC').toLowerCase();
}

/** No regular expression: on a long name, which the sender chooses, it could backtrack for ever. */
function matchesWildcards(text: string, pattern: string): boolean {
	const [first, ...middle] = pattern.split('*');
	const last = middle.pop();
	if (last === undefined) return text === first;
	let position = first.length;
	for (const part of middle) {
		const found = text.indexOf(part, position);
		if (found < 0) return false;
		position = found + part.length;
	}
	return text.startsWith(first) && text.slice(position).endsWith(last);
}

function hasName(file: MessageFile, pattern: string): boolean {
	return matchesWildcards(fold(file.fileName), pattern.includes('*') ? pattern : `*${pattern}*`);
}

/** Goes by the label, the name and the content, since senders get any one of them wrong. */
function hasType({ fileName, contentType, content }: MessageFile, pattern: string): boolean {
	const types = [contentType, libmime.detectMimeType(fileName)];
	const shown = typeOfContent(content);
	if (shown && !shown.isContainer) types.push(shown.type);
	if (pattern.includes('/')) return types.some((type) => matchesWildcards(type, pattern));
	const extension = pattern.replace(/^\*?\./, '');
	const meant = libmime.detectMimeType(extension);
	return (
		fold(fileName).endsWith(`.${extension}`) ||
		types.some((type) => type.startsWith(`${pattern}/`)) ||
		(meant !== 'application/octet-stream' && meant !== 'text/plain' && types.includes(meant))
	);
}

function isWanted(file: MessageFile, filter: FileFilter): boolean {
	const { names, types, minBytes, maxBytes, skipInline } = filter;
	return (
		!(skipInline && file.inline) &&
		file.content.length >= minBytes &&
		file.content.length <= maxBytes &&
		(names.length === 0 || names.some((name) => hasName(file, fold(name)))) &&
		(types.length === 0 || types.some((type) => hasType(file, fold(type))))
	);
}

export function filterFiles(
	files: MessageFile[],
	filter: FileFilter,
): Record<'kept' | 'skipped', MessageFile[]> {
	const kept: MessageFile[] = [];
	const skipped: MessageFile[] = [];
	for (const file of files) (isWanted(file, filter) ? kept : skipped).push(file);
	return { kept, skipped };
}
