import type { BodyPart } from './message';

/**
 * Makes text safe between tags, and in an attribute with double quotes. The colon of `cid:` is
 * escaped too, so that no text can name a file to attach.
 */
export function escapeHtml(text: string): string {
	return text.replace(/[&<>"]|:(?<=cid:)/gi, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** Escapes text, and keeps its line breaks. */
export function textAsHtml(text: string): string {
	return escapeHtml(text).replace(/\r\n?|\n/g, '<br>\n');
}

export function bodyAsHtml({ contentType, content }: BodyPart): string {
	return contentType === 'text/html' ? content : `<p>${textAsHtml(content)}</p>`;
}

/** Adds to what a document or a fragment shows. */
export function appendHtml(html: string, addition: string): string {
	return html.replace(/<\/body>|$/i, (end) => addition + end);
}
