import { MailError } from '../../mail/errors';
import type { BodyPart } from '../../mail/message';

/** Numbers, booleans and dates are text to a spreadsheet's user. An object would become nonsense. */
export function requireText(value: unknown, label: string): string {
	const plain = (value as { toJSON?: () => unknown } | undefined)?.toJSON?.() ?? value ?? '';
	if (typeof plain !== 'object') return String(plain);
	throw new MailError('INVALID_INPUT', `'${label}' is a list or an object, where text is needed`, {
		advice: 'Pick the field inside it that holds the text.',
	});
}

export function readBody(contentType: unknown, message: unknown): BodyPart {
	return { contentType: readContentType(contentType), content: requireText(message, 'Message') };
}

/** `html`, `text`, or any text/* media type. Its parameters are ours to write. */
function readContentType(value: unknown): string {
	const typed = requireText(value, 'Content Type').split(';')[0].trim().toLowerCase();
	if (/^(|text|plain|plain ?text)$/.test(typed)) return 'text/plain';
	if (typed === 'html') return 'text/html';
	if (/^text\/[\w.+-]+$/.test(typed)) return typed;
	throw new MailError('INVALID_INPUT', `"${typed}" is not a 'Content Type' for the message`, {
		advice: 'Use text/plain or text/html. Send other content as an attachment.',
	});
}
