import { markdownToHtml } from '../../mail/compose/markdown';
import { MailError } from '../../mail/errors';
import type { BodyPart } from '../../mail/message';

const LOOKS_LIKE_HTML = /<(br ?\/?|\/(p|div|a|b|i|strong|em|h[1-6]|li|td|span|html))>/i;

/** Numbers, booleans and dates are text to a spreadsheet's user. An object would become nonsense. */
export function requireText(value: unknown, label: string): string {
	const plain = (value as { toJSON?: () => unknown } | undefined)?.toJSON?.() ?? value ?? '';
	if (typeof plain !== 'object') return String(plain);
	throw new MailError('INVALID_INPUT', `'${label}' is a list or an object, where text is needed`, {
		advice: 'Pick the field inside it that holds the text.',
	});
}

export interface MessageBody extends BodyPart {
	/** For HTML that was made from Markdown: the files that it shows. */
	markdownImages?: string[];
	/** What looks like a mistake in it, for the editor. */
	hint?: string;
}

export async function readBody(contentType: unknown, message: unknown): Promise<MessageBody> {
	const type = readContentType(contentType);
	const content = requireText(message, 'Message');
	const showsTags = ['text/plain', 'markdown'].includes(type) && LOOKS_LIKE_HTML.test(content);
	const hint = showsTags
		? "The message looks like HTML, but its tags show as text unless 'Content Type' is HTML"
		: undefined;
	if (type !== 'markdown') return { contentType: type, content, hint };
	if (content.trim() === '') return { contentType: 'text/plain', content };
	const { html, images } = await markdownToHtml(content);
	return { contentType: 'text/html', content: html, markdownImages: images, hint };
}

/** `html`, `text`, `markdown`, or any text/* media type. Its parameters are ours to write. */
function readContentType(value: unknown): string {
	const typed = requireText(value, 'Content Type').split(';')[0].trim().toLowerCase();
	if (/^(|text|plain|plain ?text)$/.test(typed)) return 'text/plain';
	if (typed === 'html') return 'text/html';
	if (/^(markdown|text\/[\w.+-]+)$/.test(typed)) return typed;
	throw new MailError('INVALID_INPUT', `"${typed}" is not a 'Content Type' for the message`, {
		advice: 'Use text, html or markdown. Send other content as an attachment.',
	});
}
