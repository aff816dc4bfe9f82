import { UTF_8 } from '../charset/charset';
import { encodeText } from '../charset/encodeText';
import { MailError } from '../errors';
import { htmlToText } from '../parse/htmlToText';
import { parseInThread } from '../parse/parseMessages';
import { alignColumns } from './alignColumns';
import { composeExisting } from './composeExisting';
import { dateAndId, headerBlock, mailHeaders } from './headers';
import { extractDataImages } from './inlineImages';
import { crlfRuns, filePart, isMailFile, type MimePart, multipart, textPart } from './mimeParts';
import { MAX_FILES, type OutgoingBody, type OutgoingMail, tooManyFiles } from './outgoingMail';

/** Well above what providers take: Gmail 25 MB, Microsoft 365 at most 150 MB once encoded. */
const MAX_MAIL_BYTES = 120 * 1024 * 1024;
const LARGE_HTML_CHARACTERS = 256 * 1024;

/** Throws what composing would throw, without reading a file. */
export async function checkMail(mail: OutgoingMail): Promise<void> {
	if (mail.files.length > MAX_FILES) throw tooManyFiles();
	const bytes = mail.files.reduce((sum, { size }) => sum + size, mail.body.content.length);
	if (bytes > MAX_MAIL_BYTES) {
		throw new MailError('EMAIL_TOO_LARGE', 'The email and its attachments are over 120 MB', {
			advice: 'Attach less, or send a link to the files.',
		});
	}
	headerBlock(mailHeaders(mail));
	if (mail.charset.codec === UTF_8.codec) return;
	await crlfRuns(mail.body.content, mail.charset);
	for (const { fileName } of mail.files) encodeText(fileName, mail.charset);
}

/** A lower bound on the composed size. Base64 makes 78 bytes of 57, but an .eml may go without it. */
export function leastBytes({ files }: OutgoingMail): number {
	const sizes = files.map((file) => (isMailFile(file) ? file.size : (file.size * 78) / 57));
	return Math.floor(sizes.reduce((sum, size) => sum + size, 0));
}

/** The email in pieces, of which the last ends with CRLF. Only a draft shows its Bcc. */
export async function composeMail(
	mail: OutgoingMail,
	messageId: string,
	showBcc = false,
): Promise<Buffer[]> {
	if (mail.existing) return await composeExisting(mail, mail.existing, messageId, showBcc);
	const parts = [await contentPart(mail)];
	for (const file of mail.files)
		if (!file.contentId) parts.push(await filePart(file, mail.charset));
	const { headers, chunks } = multipart('mixed', parts);
	const head = headerBlock([
		...mailHeaders(mail, showBcc),
		...dateAndId(messageId),
		['MIME-Version', '1.0'],
		...headers,
	]);
	const isOpen = (chunks.at(-1)?.at(-1) ?? 0x0a) !== 0x0a;
	return [Buffer.from(`${head}\r\n`), ...chunks, ...(isOpen ? [Buffer.from('\r\n')] : [])];
}

async function contentPart(mail: OutgoingMail): Promise<MimePart> {
	const { charset, calendar } = mail;
	const { body, files } = extractDataImages(mail.body);
	const images = [...mail.files.filter(({ contentId }) => contentId), ...files];
	const related = [await textPart(body, charset)];
	for (const image of images) related.push(await filePart(image, charset));
	const alternatives = [multipart(`related; type="${body.contentType}"`, related)];
	if (body.contentType === 'text/html') {
		const text = { contentType: 'text/plain', content: await textPartOf(body) };
		// HTML can spell as `&euro;` what its charset lacks. Its text then needs UTF-8.
		alternatives.unshift(await textPart(text, charset).catch(() => textPart(text, UTF_8)));
	}
	if (calendar) {
		alternatives.push(await textPart({ contentType: 'text/calendar', content: calendar }, UTF_8));
	}
	return multipart('alternative', alternatives);
}

/** What a mail program shows that does not show HTML. */
export async function textPartOf({ contentType, content, text }: OutgoingBody): Promise<string> {
	if (contentType !== 'text/html') return content;
	if (text !== undefined) return text;
	if (content.length > LARGE_HTML_CHARACTERS) {
		// Large HTML would hold up the event loop, so the parser's thread reads it, as an email.
		const { body, unreadable } = await parseInThread(
			Buffer.from(`Content-Type: text/html\r\n\r\n${content}`),
			{ encoding: 'UTF-8', preferMessageEncoding: false },
		);
		// The parser's limits on received email are lower than ours on sending.
		if (!unreadable) return body.content;
	}
	return htmlToText(content, (rows) => alignColumns(rows));
}
