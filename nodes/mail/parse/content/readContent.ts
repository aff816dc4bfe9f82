import { isUnreadableCharset } from '../../charset/CharsetReader';
import type { MessageFile } from '../../message';
import { headFromHeaders } from '../header/head';
import { headerValue } from '../header/headerBlock';
import { mainValue } from '../header/parameters';
import { charsetOf, mendSavedMail, type Part, readPart, textContentOf } from '../mime/part';
import { findUuencodedFiles } from '../mime/uuencode';
import { isMsg, msgToMime } from '../outlook/msgToMime';
import { isTnef, readTnef } from '../outlook/readTnef';
import type { ParseContext } from '../ParseContext';
import { givenName, partFile, toFile } from './file';
import { markInlineImages } from './inlineImages';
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
	private readonly winmailBodies: View[] = [];

	constructor(
		private readonly context: ParseContext,
		private readonly unpackMessages: boolean,
	) {}

	readMail(root: Part): Content {
		const body = oneOf([this.read(root, true), ...this.winmailBodies]);
		markInlineImages(this.files, this.texts);
		return { body, texts: this.texts, files: this.files };
	}

	/** `leads` is true for a part that stands where a mail's body does. */
	private read(part: Part, leads: boolean): View {
		const { children, type, parameters } = part;
		if (children.length === 0) return this.readLeaf(part, leads);
		if (type === 'multipart/alternative')
			return oneOf(children.map((child) => this.read(child, leads)));
		// A Mac's resource fork comes first, under the name of the file that follows (RFC 1740).
		if (type === 'multipart/appledouble' && children.length === 2)
			return this.readDataFork(children);
		const start = children.find(
			({ headers }) => headerValue(headers, 'content-id') === parameters.get('start'),
		);
		return inSequence(
			children.map((child) => this.read(child, leads && child === (start ?? children[0]))),
		);
	}

	private readDataFork([resources, data]: Part[]): View {
		if (resources.type !== 'application/applefile') this.read(resources, false);
		this.addFile(data, givenName(data, this.context) || givenName(resources, this.context));
		return EMPTY_VIEW;
	}

	private readLeaf(part: Part, leads: boolean): View {
		const name = givenName(part, this.context);
		const isAttached = mainValue(headerValue(part.headers, 'content-disposition')) === 'attachment';
		// A text in the body's place with a name or an `attachment` disposition, but not both, is the
		// body and a file too.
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
		this.files.push(...this.opened(partFile(part, name, this.context), part.depth + 1));
	}

	/** A container without files stays, or nothing would show that it was there. */
	private opened(file: MessageFile, depth: number): MessageFile[] {
		const unpacked = this.unpack(file, depth);
		return unpacked.length > 0 ? unpacked : [file];
	}

	private unpack(file: MessageFile, depth: number): MessageFile[] {
		if (isTnef(file.content)) {
			const hasText = this.texts.some((text) => text.isFilled);
			const { files, texts, isWhole } = readTnef(file.content, this.context, depth, !hasText);
			this.winmailBodies.push(...texts.map((text) => this.addText(text)));
			const opened = files.flatMap((inner) => this.opened(inner, depth + 1));
			return isWhole ? opened : [...opened, file];
		}
		if (file.contentType === 'multipart/signed') return this.readSignedPart(file.content, depth);
		return this.unpackMessages ? this.filesOfAttachedMail(file, depth) : [];
	}

	/** In winmail.dat, a clear-signed email is one file, which is a MIME part with its headers. */
	private readSignedPart(bytes: Buffer, depth: number): MessageFile[] {
		const root = readPart(bytes, this.context, depth);
		const { body, texts, files } = readContent(root, this.context, this.unpackMessages);
		this.texts.push(...texts);
		this.winmailBodies.push(body);
		return files;
	}

	private filesOfAttachedMail(mail: MessageFile, depth: number): MessageFile[] {
		const { content, contentType, fileName } = mail;
		const { context } = this;
		const isOutlook = isMsg(content);
		if (!isOutlook && !/^message\/(rfc822|global)$/.test(contentType)) return [];
		const bytes = isOutlook ? msgToMime(content, context, depth) : content;
		if (!bytes) {
			context.warn(`"${fileName.slice(0, 100)}" is damaged, so it could not be unpacked`);
			return [];
		}
		context.spend('unpackedBytes', content.length);
		const root = readPart(mendSavedMail(bytes), context, depth);
		const { files } = readContent(root, context, true);
		const { addresses, date, subject } = headFromHeaders(root.headers, context.charsets);
		for (const file of files) file.origin ??= { from: addresses.from, date, subject };
		return files;
	}

	/** Adds the uuencoded blocks of a text to the files, and returns the text around them. */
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
