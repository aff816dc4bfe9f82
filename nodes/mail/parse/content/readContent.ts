import { unescape } from 'node:querystring';

import { isUnreadableCharset } from '../../charset/CharsetReader';
import type { MessageFile } from '../../message';
import { headerValue } from '../header/headerBlock';
import { mainValue } from '../header/parameters';
import {
	charsetOf,
	contentOf,
	mendSavedMail,
	type Part,
	readPart,
	textContentOf,
} from '../mime/part';
import { findUuencodedFiles } from '../mime/uuencode';
import type { ParseContext } from '../ParseContext';
import { isTnef, readTnef } from '../tnef/readTnef';
import { toFile } from './file';
import { givenName, partFile } from './partFile';
import { partText } from './partText';
import { EMPTY_VIEW, inSequence, oneOf, TextPart, type View } from './view';

export interface Content {
	body: View;
	/** Every text that is not an attached file. */
	texts: TextPart[];
	files: MessageFile[];
}

const BODY_TYPES = /^text\/(plain|html|enriched|richtext)$/;

/** Sorts a mail's parts into its body and its files, so that every part is in one or both. */
export function readContent(root: Part, context: ParseContext, unpackMessages: boolean): Content {
	return new ContentReader(context, unpackMessages).readMail(root);
}

class ContentReader {
	private readonly texts: TextPart[] = [];
	private readonly files: MessageFile[] = [];
	private readonly locations = new Map<MessageFile, string>();
	private readonly winmailBodies: View[] = [];

	constructor(
		private readonly context: ParseContext,
		private readonly unpackMessages: boolean,
	) {}

	readMail(root: Part): Content {
		const body = oneOf([this.read(root, true), ...this.winmailBodies]);
		markInlineImages(this.files, this.locations, this.texts);
		return { body, texts: this.texts, files: this.files };
	}

	/** `leads` is true for a part that stands where a mail's body does. */
	private read(part: Part, leads: boolean): View {
		const { children, type, parameters } = part;
		if (children.length === 0) return this.readLeaf(part, leads);
		if (type === 'multipart/alternative')
			return oneOf(children.map((child) => this.read(child, leads)));
		const start = children.find(
			({ headers }) => headerValue(headers, 'content-id') === parameters.get('start'),
		);
		return inSequence(
			children.map((child) => this.read(child, leads && child === (start ?? children[0]))),
		);
	}

	private readLeaf(part: Part, leads: boolean): View {
		const name = givenName(part, this.context);
		const isAttached = mainValue(headerValue(part.headers, 'content-disposition')) === 'attachment';
		// A text in the body's place that has only one mark of a file is both.
		const isBody =
			BODY_TYPES.test(part.type) && (leads ? !(name && isAttached) : !name && !isAttached);
		if (!isBody) {
			if (!name && !isAttached && part.type.startsWith('text/')) this.addText(this.textOf(part));
			this.addFile(part, name);
			return EMPTY_VIEW;
		}
		if (name || isAttached || isUnreadableCharset(charsetOf(part))) this.addFile(part, name);
		const isPlain = part.type === 'text/plain';
		return this.addText(this.textOf(part, isPlain ? this.takeUuencodedFiles(part) : undefined));
	}

	private textOf(part: Part, content?: Buffer): TextPart {
		const { context } = this;
		return new TextPart(part.type, () =>
			partText(part, content ?? textContentOf(part, context), context),
		);
	}

	private addText(text: TextPart): View {
		this.texts.push(text);
		return () => [text];
	}

	private addFile(part: Part, name: string): void {
		const file = partFile(part, name, contentOf(part, this.context), this.context);
		this.locations.set(file, headerValue(part.headers, 'content-location'));
		const unpacked = this.unpack(file, part.depth + 1);
		// A container without files stays, or nothing would show that it was there.
		this.files.push(...(unpacked.length > 0 ? unpacked : [file]));
	}

	private unpack(file: MessageFile, depth: number): MessageFile[] {
		if (isTnef(file.content)) {
			const hasText = this.texts.some((text) => text.isFilled);
			const { files, texts, isWhole } = readTnef(file.content, this.context, depth, !hasText);
			this.winmailBodies.push(...texts.map((text) => this.addText(text)));
			return isWhole ? files : [...files, file];
		}
		if (!this.unpackMessages || !/^message\/(rfc822|global)$/.test(file.contentType)) return [];
		this.context.spend('unpackedBytes', file.content.length);
		return readContent(
			readPart(mendSavedMail(file.content), this.context, depth),
			this.context,
			true,
		).files;
	}

	/** Gives the text that is left around them. */
	private takeUuencodedFiles(part: Part): Buffer {
		const content = textContentOf(part, this.context);
		const rest: Buffer[] = [];
		let position = 0;
		for (const file of findUuencodedFiles(content, this.context)) {
			this.context.spend('parts', 1);
			const name = this.context.charsets.read(file.name, charsetOf(part));
			this.files.push(toFile({ name, content: file.content }));
			rest.push(content.subarray(position, file.start));
			position = file.end;
		}
		return position === 0 ? content : Buffer.concat([...rest, content.subarray(position)]);
	}
}

const SOURCE = /\bcid:([^"'\s<>)]+)|\b(?:src|background)=["']?(?!cid:)([^"'\s<>]+)/gi;

/** Only the HTML tells: senders mark photos `inline` that it never shows, and logos `attachment`. */
function markInlineImages(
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
