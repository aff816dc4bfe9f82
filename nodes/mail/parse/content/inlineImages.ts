import { unescape } from 'node:querystring';

import type { MessageFile } from '../../message';
import type { ParseContext } from '../ParseContext';
import type { TextPart } from './view';

/** A `cid:` URL (RFC 2392), or any other address of a picture, which may be a part's Content-Location. */
const SOURCE = /\bcid:[^"'\s<>)]+|(?<=\b(?:src|background)=["']?)[^"'\s<>]+/gi;

/** Finds the image that a match of SOURCE names. Undefined where the mail has no images to name. */
function imageFinder(files: MessageFile[]): ((url: string) => MessageFile | undefined) | undefined {
	const images = new Map<string, MessageFile>();
	for (const file of files.toReversed()) {
		if (!/^image\/|\/octet-stream$/.test(file.contentType) || file.origin) continue;
		if (file.contentId) images.set(`cid:${file.contentId.toLowerCase()}`, file);
		if (file.location) images.set(file.location, file);
	}
	if (images.size === 0) return undefined;
	return (url) => images.get(/^cid:/i.test(url) ? unescape(url).toLowerCase() : url);
}

/** Only the HTML tells: senders mark photos `inline` that it never shows, and logos `attachment`. */
export function markInlineImages(files: MessageFile[], texts: TextPart[]): void {
	const find = imageFinder(files);
	if (!find) return;
	for (const { content } of texts.filter(({ contentType }) => contentType === 'text/html')) {
		for (const [url] of content.matchAll(SOURCE)) {
			const image = find(url);
			if (image) image.inline = true;
		}
	}
}

/** Puts the images into the HTML as `data:` URLs, so that it needs no other file. */
export function embedImages(html: string, files: MessageFile[], context: ParseContext): string {
	const find = imageFinder(files);
	if (!find) return html;
	return html.replace(SOURCE, (url) => {
		const image = find(url);
		if (!image) return url;
		context.spend('embeddedBytes', image.content.length);
		return `data:${image.contentType};base64,${image.content.toString('base64')}`;
	});
}
