import { unescape } from 'node:querystring';
import { detectExtension } from 'nodemailer/lib/mime-funcs';

import { digest } from '../digest';
import type { BodyPart } from '../message';
import { type Content, MAX_FILES, type OutgoingBody, type OutgoingFile } from './outgoingMail';

/** The groups are what stands before the name, and the name: to its closing quote, if it has one. */
const CID_REFERENCE =
	/((?:\b(?:src|background)\s{0,9}=\s{0,9}|url\()["']?cid:)((?<=".{4})[^"<>]{1,255}(?=")|(?<='.{4})[^'<>]{1,255}(?=')|[^\s"'<>)]{1,255})/gi;
/** `@inline` ends the IDs that we make up, so a forwarded image with such an ID gets a new one. */
const SAFE_CONTENT_ID = /^[\w.@+=$-]+$(?<!@inline)/;
/** From its `<` to its `>`, which may also stand in the value of an attribute. */
const TAG = /<[a-z](?:[^<>"]*"[^"<]*"){0,99}[^<>]*/gi;
/** RFC 2397. Without quotes, the address ends at white space. */
const DATA_IMAGE =
	/(\s(?:src|background)\s{0,9}=\s{0,9}["']?)data:(image\/[\w.+-]+)[\w;=.-]{0,99};base64,((?<=["']data:[^,]*,)[\w+/=%\s]+(?=["'])|[\w+/=%]+(?=\s|$))/gi;

/** What the HTML refers to with `cid:`, each once. */
export function imageNames({ contentType, content }: BodyPart): string[] {
	if (contentType !== 'text/html') return [];
	return [...new Set(Array.from(content.matchAll(CID_REFERENCE), ([, , name]) => name))];
}

/** Gives each image its Content-ID. A name that cannot be one is replaced in the HTML too. */
export function embedImages(body: OutgoingBody, images: Map<string, OutgoingFile>): Content {
	if (images.size === 0) return { body, files: [] };
	const ids = new Map<string, string>();
	const files = Array.from(images, ([name, file], at) => {
		ids.set(name, SAFE_CONTENT_ID.test(name) ? name : `image${at}@inline`);
		return { ...file, contentId: ids.get(name) };
	});
	const rename = (_: string, start: string, name: string): string =>
		start + (ids.get(name) ?? name);
	const content = body.content.replace(CID_REFERENCE, rename);
	return { body: { ...body, content }, files };
}

/** Moves `data:` images, which Gmail and Outlook are reported not to show, into inline parts. */
export function extractDataImages(body: OutgoingBody): Content {
	if (body.contentType !== 'text/html' || !/data:image/i.test(body.content))
		return { body, files: [] };
	const files = new Map<string, OutgoingFile>();
	const extract = (whole: string, before: string, contentType: string, base64: string): string => {
		const bytes = Buffer.from(unescape(base64), 'base64');
		const contentId = `${digest(bytes, 16)}@inline`;
		if (!files.has(contentId)) {
			if (files.size === MAX_FILES) return whole;
			const fileName = `image${files.size + 1}.${detectExtension(contentType)}`;
			const read = async (): Promise<Buffer> => bytes;
			files.set(contentId, { fileName, contentType, contentId, size: bytes.length, read });
		}
		return `${before}cid:${contentId}`;
	};
	const content = body.content.replace(TAG, (tag) => tag.replace(DATA_IMAGE, extract));
	return { body: { ...body, content }, files: [...files.values()] };
}
