import { escapeHtml } from '../../html';
import type { BodyPart, BodyType } from '../../message';
import { withoutFiller } from '../html/LineWriter';
import { htmlToMarkdown, htmlToText } from '../htmlToText';
import { Content, IMAGE_URL } from './Content';

/** A mail's content, with the body in each form that an item can ask for, each made at most once. */
export class Bodies extends Content {
	private madeText?: string;
	private madeHtml?: string;

	get text(): string {
		return (this.madeText ??= joinTexts(this.body('text/plain').map(asPlainText)));
	}

	/** Empty where the mail has no HTML. */
	get html(): string {
		const { embedImages } = this.context.options;
		return (this.madeHtml ??= embedImages ? this.htmlWithImages() : this.sentHtml());
	}

	/** Undefined where the mail has no such body. */
	choose(bodyType: BodyType): BodyPart | undefined {
		const { texts } = this;
		if (bodyType === 'firstText') return texts.slice(0, 1).map(toBodyPart).at(0);
		if (bodyType === 'html' && this.html) return { contentType: 'text/html', content: this.html };
		const markdown = bodyType === 'markdown' && htmlToMarkdown(this.sentHtml());
		if (markdown) return { contentType: 'text/markdown', content: markdown };
		if (bodyType !== 'plainOnly') return { contentType: 'text/plain', content: this.text };

		if (!texts.some(isPlain)) return undefined;
		const plain = this.body('text/plain').filter(isPlain);
		return { contentType: 'text/plain', content: joinTexts(plain.map(({ content }) => content)) };
	}

	private sentHtml(): string {
		const filled = this.body('text/html').filter((text) => text.isFilled);
		return filled.some(isHtml) ? filled.map(asHtml).join('\n') : '';
	}

	/** Puts the images in as `data:` URLs, so that the HTML needs no other file. */
	private htmlWithImages(): string {
		return this.sentHtml().replace(IMAGE_URL, (url) => {
			const image = this.imageAt(url);
			if (!image) return url;
			this.context.spend('embeddedBytes', image.content.length);
			return `data:${image.contentType};base64,${image.content.toString('base64')}`;
		});
	}
}

/** Plain data, which can pass between threads. */
export function toBodyPart({ contentType, content }: BodyPart): BodyPart {
	return { contentType, content };
}

const isHtml = ({ contentType }: BodyPart): boolean => contentType === 'text/html';
const isPlain = ({ contentType }: BodyPart): boolean => contentType === 'text/plain';

function joinTexts(texts: string[]): string {
	return texts.length === 1 ? texts[0] : texts.filter((text) => /\S/.test(text)).join('\n');
}

function asPlainText(text: BodyPart): string {
	if (isPlain(text)) return withoutFiller(text.content);
	if (isHtml(text)) return htmlToText(text.content);
	// Enriched text (RFC 1896): commands in angle brackets, and `<<` for the bracket itself.
	return text.content.replace(/<(<)|<param>[^<]{0,200}<\/param>|<\/?[\w-]{1,60}>/gi, '$1');
}

function asHtml(text: BodyPart): string {
	return isHtml(text) ? text.content : `<pre>${escapeHtml(asPlainText(text))}</pre>`;
}
