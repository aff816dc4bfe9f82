import { unescape } from 'node:querystring';

import type { MessageFile } from '../message';
import type { TextPart } from './TextPart';

const SOURCE = /\bcid:([^"'\s<>)]+)|\b(?:src|background)=["']?(?!cid:)([^"'\s<>]+)/gi;

/** Only the HTML tells: senders mark photos `inline` that it never shows, and logos `attachment`. */
export function markInlineImages(
	files: MessageFile[],
	locations: Map<MessageFile, string>,
	texts: TextPart[],
): void {
	const images = files.filter(
		(file) =>
			/^image\/|\/octet-stream$/.test(file.contentType) && (file.contentId || locations.get(file)),
	);
	if (images.length === 0) return;

	const shown = new Set<string>();
	for (const text of texts.filter(({ contentType }) => contentType === 'text/html')) {
		for (const [, contentId, url] of text.content.matchAll(SOURCE)) {
			shown.add(url ?? `cid:${unescape(contentId).toLowerCase()}`);
		}
	}
	for (const image of images) {
		image.inline ||=
			shown.has(`cid:${image.contentId.toLowerCase()}`) || shown.has(locations.get(image) ?? '');
	}
}
