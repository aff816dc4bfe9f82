import type { ParseOptions } from '../../../nodes/mail/message';
import { parseMessage } from '../../../nodes/mail/parse/parseMessage';
import { fullOptions } from '../../conformance/compare';

/** Each character of a string stands for one byte, and `\n` for CRLF. */
export const bytesOf = (mail: string) => Buffer.from(mail.replaceAll('\n', '\r\n'), 'latin1');

export async function parse(mail: string | Buffer, options: Partial<ParseOptions> = {}) {
	const bytes = typeof mail === 'string' ? bytesOf(mail) : mail;
	const message = parseMessage(bytes, { ...fullOptions, ...options });
	return { ...message, ...message.detail!, names: message.files.map(({ fileName }) => fileName) };
}

export const part = (type: string, body: string, ...headers: string[]) =>
	[`Content-Type: ${type}`, ...headers, '', body].join('\n');

export const base64Part = (type: string, content: Buffer | string, ...headers: string[]) =>
	part(
		type,
		Buffer.from(content).toString('base64'),
		'Content-Transfer-Encoding: base64',
		...headers,
	);

let boundaries = 0;

export function multipart(subtype: string, ...parts: string[]) {
	const boundary = `cut${boundaries++}`;
	const body = parts.map((text) => `--${boundary}\n${text}\n`).join('');
	return part(`multipart/${subtype}; boundary=${boundary}`, `${body}--${boundary}--\n`);
}
