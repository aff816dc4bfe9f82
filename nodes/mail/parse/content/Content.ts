import { unescape } from 'node:querystring';

import { isUnreadableCharset } from '../../charset/CharsetReader';
import type { MessageFile } from '../../message';
import { headFromHeaders } from '../header/head';
import { mainValue } from '../header/parameters';
import { mendSavedMail, Part } from '../mime/part';
import { takeUuencodedFiles } from '../mime/uuencode';
import { isMsg, msgToMime } from '../outlook/msgToMime';
import { isTnef, readTnef } from '../outlook/readTnef';
import type { ParseContext } from '../ParseContext';
import { partFile, toFile } from './file';
import { TextPart } from './TextPart';

/** The texts that a part shows, in order, to a reader who prefers one media type. */
type View = (preferred: 'text/plain' | 'text/html') => TextPart[];

const EMPTY_VIEW: View = () => [];
const BODY_TYPES = /^text\/(plain|html|enriched|richtext)$/;
/** A `cid:` URL (RFC 2392), or any other address of a picture, which may be a part's Content-Location. */
export const IMAGE_URL = /\bcid:[^"'\s<>)]+|(?<=\b(?:src|background)=["']?)[^"'\s<>]+/gi;

/** Sorts a mail's parts into its body and its files, so that every part is in one or both. */
export class Content {
	readonly body: View;
	/** Every text that is not an attached file. */
	readonly texts: TextPart[] = [];
	readonly files: MessageFile[] = [];
	readonly context: ParseContext;
	private readonly winmailBodies: View[] = [];
	private readonly images = new Map<string, MessageFile>();

	constructor(root: Part) {
		this.context = root.context;
		this.body = oneOf([this.read(root, true), ...this.winmailBodies]);
		this.markInlineImages();
	}

	imageAt(url: string): MessageFile | undefined {
		return this.images.get(/^cid:/i.test(url) ? unescape(url).toLowerCase() : url);
	}

	/** Only the HTML tells: senders mark photos `inline` that it never shows, and logos `attachment`. */
	private markInlineImages(): void {
		for (const file of this.files.toReversed()) {
			if (!/^image\/|\/octet-stream$/.test(file.contentType) || file.origin) continue;
			if (file.contentId) this.images.set(`cid:${file.contentId.toLowerCase()}`, file);
			if (file.location) this.images.set(file.location, file);
		}
		if (this.images.size === 0) return;
		for (const { content } of this.texts.filter(({ contentType }) => contentType === 'text/html')) {
			for (const [url] of content.matchAll(IMAGE_URL)) {
				const image = this.imageAt(url);
				if (image) image.inline = true;
			}
		}
	}

	/** `leads` is true for a part that stands where a mail's body does. */
	private read(part: Part, leads: boolean): View {
		const { children, type, parameters } = part;
		if (children.length === 0) return this.readLeaf(part, leads);
		if (type === 'multipart/alternative')
			return oneOf(children.map((child) => this.read(child, leads)));
		// A Mac's resource fork comes first, under the name of the file that follows (RFC 1740).
		if (type === 'multipart/appledouble' && children.length === 2) {
			const [resources, data] = children;
			if (resources.type !== 'application/applefile') this.read(resources, false);
			this.addFile(data, data.fileName || resources.fileName);
			return EMPTY_VIEW;
		}
		const start = children.find((child) => child.header('content-id') === parameters.get('start'));
		const views = children.map((child) =>
			this.read(child, leads && child === (start ?? children[0])),
		);
		return (preferred) => views.flatMap((view) => view(preferred));
	}

	private readLeaf(part: Part, leads: boolean): View {
		const { type, charset, fileName } = part;
		const isAttached = mainValue(part.header('content-disposition')) === 'attachment';
		const isFile = fileName !== '' || isAttached;
		// A text in the body's place with a name or an `attachment` disposition, but not both, is the
		// body and a file too.
		const isBody = BODY_TYPES.test(type) && (leads ? !(fileName && isAttached) : !isFile);
		if (isFile || !isBody || isUnreadableCharset(charset)) this.addFile(part, fileName);
		if (!isBody && (isFile || !type.startsWith('text/'))) return EMPTY_VIEW;

		const content = type === 'text/plain' ? this.withoutUuencodedFiles(part) : undefined;
		const view = this.addText(new TextPart(type, () => part.text(content)));
		return isBody ? view : EMPTY_VIEW;
	}

	private withoutUuencodedFiles(part: Part): Buffer {
		const { context, files } = this;
		return takeUuencodedFiles(part.textContent(), context, (name, content) =>
			files.push(toFile({ fileName: context.charsets.read(name, part.charset), content })),
		);
	}

	private addText(text: TextPart): View {
		this.texts.push(text);
		return () => [text];
	}

	private addFile(part: Part, fileName: string): void {
		this.files.push(...this.opened(partFile(part, fileName), part.depth + 1));
	}

	/** A container without files stays, or nothing would show that it was there. */
	private opened(file: MessageFile, depth: number): MessageFile[] {
		const unpacked = this.unpack(file, depth);
		return unpacked.length > 0 ? unpacked : [file];
	}

	private unpack(file: MessageFile, depth: number): MessageFile[] {
		const { context } = this;
		if (isTnef(file.content)) {
			const hasText = this.texts.some((text) => text.isFilled);
			const { files, texts } = readTnef(file, context, depth, !hasText);
			this.winmailBodies.push(...texts.map((text) => this.addText(text)));
			return files.flatMap((inner) => (inner === file ? file : this.opened(inner, depth + 1)));
		}
		// In winmail.dat, a clear-signed email is one file, which is a MIME part with its headers.
		if (file.contentType === 'multipart/signed') {
			const { body, texts, files } = new Content(new Part(file.content, context, depth));
			this.texts.push(...texts);
			this.winmailBodies.push(body);
			return files;
		}
		return context.options.unpackAttachedMessages ? this.filesOfAttachedMail(file, depth) : [];
	}

	private filesOfAttachedMail(mail: MessageFile, depth: number): MessageFile[] {
		const { content, contentType, fileName } = mail;
		const { context } = this;
		if (!/^message\/(rfc822|global)$/.test(contentType) && !isMsg(content)) return [];
		const root = readMail(context.unpacked(content), context, depth);
		if (!root) {
			context.warn(`"${fileName.slice(0, 100)}" is damaged, so it could not be unpacked`);
			return [];
		}
		const { files } = new Content(root);
		const { addresses, date, subject } = headFromHeaders(root.headers, context.charsets);
		for (const file of files) file.origin ??= { from: addresses.from, date, subject };
		return files;
	}
}

/** Reads an .eml or an .msg. A damaged .msg gives undefined. */
export function readMail(bytes: Buffer, context: ParseContext, depth: number): Part | undefined {
	const mime = isMsg(bytes) ? msgToMime(bytes, context, depth) : mendSavedMail(bytes);
	return mime && new Part(mime, context, depth);
}

/** An empty alternative never beats a filled one, whatever its type. */
function oneOf(views: View[]): View {
	return (preferred) => {
		const offers = views.map((view) => view(preferred)).filter((texts) => texts.length > 0);
		const isPreferred = (text: TextPart): boolean =>
			text.contentType === preferred && text.isFilled;
		const best =
			offers.find((texts) => texts.some(isPreferred)) ??
			offers.findLast((texts) => texts.some((text) => text.isFilled));
		return best ?? offers[0] ?? [];
	};
}
