import type { BodyPart } from '../message';
import type { OutgoingFile } from './outgoingMail';

const CID_REFERENCE =
	/(\b(?:src|background)\s{0,9}=\s{0,9}|url\()(?:"cid:([^"<>]{1,255})"|'cid:([^'<>]{1,255})'|cid:([^\s"'<>)]{1,255}))/gi;
const SAFE_CONTENT_ID = /^[\w.@+=$-]+$/;

type Found = [whole: string, before: string, ...names: Array<string | undefined>];

const nameIn = ([, , ...names]: Found): string => names[0] ?? names[1] ?? names[2] ?? '';

/** What the HTML refers to with `cid:`, each once. */
export function imageNames({ contentType, content }: BodyPart): string[] {
	if (contentType !== 'text/html') return [];
	const found = Array.from(content.matchAll(CID_REFERENCE), (match) =>
		nameIn(match as unknown as Found),
	);
	return [...new Set(found)];
}

/** Gives each image its Content-ID. A name that cannot be one is replaced in the HTML too. */
export function embedImages(
	body: BodyPart,
	images: Map<string, OutgoingFile>,
): { body: BodyPart; files: OutgoingFile[] } {
	if (images.size === 0) return { body, files: [] };
	const ids = new Map(
		[...images.keys()].map((name, at) => [
			name,
			SAFE_CONTENT_ID.test(name) ? name : `image${at}@inline`,
		]),
	);
	const content = body.content.replace(CID_REFERENCE, (...found: Found) => {
		const name = nameIn(found);
		return found[0].replace(`:${name}`, () => `:${ids.get(name) ?? name}`);
	});
	const files = Array.from(images, ([name, file]) => ({ ...file, contentId: ids.get(name) }));
	return { body: { ...body, content }, files };
}
