import { escapeHtml } from '../../html';
import type { BodyPart, BodyType } from '../../message';
import { withoutFiller } from '../html/LineWriter';
import { htmlToMarkdown, htmlToText } from '../htmlToText';
import type { ParseContext } from '../ParseContext';
import { embedImages } from './inlineImages';
import type { Content } from './readContent';
import type { TextPart } from './view';

/** Filler follows the preview text, so a plain text without any this early is not searched. */
const PREVIEW_LENGTH = 1000;

/** The body in each form that an item can ask for, each made at most once. */
export class Bodies {
	private madeText?: string;
	private madeHtml?: string;

	constructor(
		private readonly content: Content,
		private readonly context: ParseContext,
		private readonly embedsImages = false,
	) {}

	get text(): string {
		return (this.madeText ??= joinTexts(this.content.body('text/plain').map(asPlainText)));
	}

	/** Empty where the mail has no HTML. */
	get html(): string {
		const { content, context, embedsImages } = this;
		return (this.madeHtml ??= embedsImages
			? embedImages(this.sentHtml(), content.files, context)
			: this.sentHtml());
	}

	private sentHtml(): string {
		const filled = this.content.body('text/html').filter((text) => text.isFilled);
		return filled.some(isHtml) ? filled.map(asHtml).join('\n') : '';
	}

	/** Undefined where the mail has no such body. */
	choose(bodyType: BodyType): BodyPart | undefined {
		const { texts, body } = this.content;
		if (bodyType === 'firstText') return texts.length > 0 ? toBodyPart(texts[0]) : undefined;
		if (bodyType === 'html' && this.html) return { contentType: 'text/html', content: this.html };
		const markdown = bodyType === 'markdown' && htmlToMarkdown(this.sentHtml());
		if (markdown) return { contentType: 'text/markdown', content: markdown };
		if (bodyType !== 'plainOnly') return { contentType: 'text/plain', content: this.text };

		if (!texts.some(isPlain)) return undefined;
		const plain = body('text/plain').filter(isPlain);
		return { contentType: 'text/plain', content: joinTexts(plain.map(({ content }) => content)) };
	}
}

export function toBodyPart({ contentType, content }: TextPart): BodyPart {
	return { contentType, content };
}

function isHtml({ contentType }: TextPart): boolean {
	return contentType === 'text/html';
}

function isPlain({ contentType }: TextPart): boolean {
	return contentType === 'text/plain';
}

function joinTexts(texts: string[]): string {
	return texts.length === 1 ? texts[0] : texts.filter((text) => /\S/.test(text)).join('\n');
}

function asPlainText(text: TextPart): string {
	if (isPlain(text)) {
		const start = text.content.slice(0, PREVIEW_LENGTH);
		return withoutFiller(start) === start ? text.content : withoutFiller(text.content);
	}
	if (isHtml(text)) return htmlToText(text.content);
	// Enriched text (RFC 1896): commands in angle brackets, and `<<` for the bracket itself.
	return text.content.replace(/<(<)|<param>[^<]{0,200}<\/param>|<\/?[\w-]{1,60}>/gi, '$1');
}

function asHtml(text: TextPart): string {
	if (isHtml(text)) return text.content;
	return `<pre>${escapeHtml(asPlainText(text))}</pre>`;
}
