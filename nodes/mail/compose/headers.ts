import { foldLines, quoteString } from 'nodemailer/lib/mime-funcs';

import type { Charset } from '../charset/charset';
import { encodeText } from '../charset/encodeText';
import { MailError } from '../errors';
import { type Address, formatAddress } from '../message';
import type { Header, OutgoingMail } from './outgoingMail';

const MAX_HEADER_CHARACTERS = 256 * 1024;
/** RFC 5322, 2.1.1. */
export const MAX_LINE_LENGTH = 998;
const LINE_TOO_LONG = new RegExp(`^.{${MAX_LINE_LENGTH + 1}}`, 'm');
/** Programs read these, and would not decode an encoded word. */
const MACHINE_READ = /^(references|in-reply-to|disposition-notification-to|list-(?!id).*)$/i;
/** RFC 2047 allows lines of 76 characters, and the first word follows the header's name. */
const WORD_LENGTH = 66;
/** Not ASCII, taken by readers for an encoded word, or too long to be folded. */
const NEEDS_ENCODING = /[^\t -~]|=\?|[!-~]{900}|[\t ]{60}/;
const PARAMETER_BYTES = 20;

export function headerBlock(headers: Header[]): string {
	return headers.map(headerLine).join('');
}

function headerLine([name, value]: Header): string {
	const line = foldLines(`${name}: ${value}`, 76);
	if (line.length <= MAX_HEADER_CHARACTERS && !LINE_TOO_LONG.test(line)) return `${line}\r\n`;
	throw new MailError('INVALID_HEADER', `The header ${name} is too long for an email`, {
		advice: 'Shorten it. A word in it holds at most 998 characters, and the header 256 KB.',
	});
}

export function dateAndId(messageId: string): Header[] {
	return [
		['Message-ID', messageId],
		['Date', new Date().toUTCString().replace('GMT', '+0000')],
	];
}

/** The headers that do not depend on when the email is sent, or on its parts. */
export function mailHeaders(mail: OutgoingMail, showBcc = false): Header[] {
	const { addresses, charset } = mail;
	const { from, to, cc, bcc, replyTo } = addresses;
	const lists: Array<[string, Address[]]> = [
		['From', from],
		['Sender', from.length > 1 ? from.slice(0, 1) : []],
		['To', to],
		['Cc', cc],
		['Bcc', showBcc ? bcc : []],
		['Reply-To', replyTo],
	];
	const headers = lists
		.filter(([, list]) => list.length > 0)
		.map(([name, list]): Header => [name, addressesText(list, charset)]);
	// Some servers fill a missing To with the envelope, which would show the Bcc recipients.
	if (to.length + cc.length === 0 && !showBcc) headers.push(['To', 'undisclosed-recipients:;']);
	headers.push(['Subject', headerText(mail.subject, charset)]);
	for (const [name, value] of mail.headers) {
		const isVerbatim = MACHINE_READ.test(name);
		// The sender's own address may be international, as the email then goes with SMTPUTF8.
		if (isVerbatim && value !== `<${from[0].address}>`) checkAscii(name, value);
		headers.push([name, isVerbatim ? value : headerText(value, charset)]);
	}
	return headers;
}

/** Also because folding breaks a line at a no-break space, which would end the header block. */
function checkAscii(name: string, value: string): void {
	if (!/[^\t -~]/.test(value)) return;
	throw new MailError('INVALID_HEADER', `The header ${name} holds a character that is not ASCII`, {
		advice: 'Programs read this header as it is. Percent-encode a URL, and use ordinary spaces.',
	});
}

/** RFC 2047. Each word holds whole characters and, in JIS, its own escapes. */
function encodeWords(text: string, charset: Charset): string {
	const room = Math.max(Math.floor((WORD_LENGTH - charset.label.length - 7) / 4) * 3, 12);
	// A mark stays with its letter, as the charset may hold only the two in one.
	const characters = text.match(/[^][\p{M}\uff9e\uff9f]{0,4}/gu) ?? [];
	const words: string[] = [];
	for (let start = 0; start < characters.length;) {
		let count = Math.min(room, characters.length - start);
		const encode = (): Buffer =>
			encodeText(characters.slice(start, start + count).join(''), charset);
		let bytes = encode();
		while (bytes.length > room && count > 1) {
			count = Math.max(Math.floor((count * room) / bytes.length), 1);
			bytes = encode();
		}
		words.push(`=?${charset.label}?B?${bytes.toString('base64')}?=`);
		start += count;
	}
	return words.join(' ');
}

export function headerText(text: string, charset: Charset): string {
	return NEEDS_ENCODING.test(text) ? encodeWords(text, charset) : text;
}

export function addressesText(addresses: Address[], charset: Charset): string {
	const mailbox = ({ name, address }: Address): string =>
		NEEDS_ENCODING.test(name)
			? `${encodeWords(name, charset)} <${address}>`
			: formatAddress({ name, address });
	return addresses.map(mailbox).join(', ');
}

/** Content-Type's `name`. An encoded word is not standard there, but it is what older readers take. */
export function nameParameter(fileName: string, charset: Charset): string {
	return `name=${quoteString(headerText(fileName, charset))}`;
}

/** Content-Disposition's `filename`, by RFC 2231 where it is not plain. */
export function fileNameParameter(fileName: string, charset: Charset): string {
	if (!NEEDS_ENCODING.test(fileName)) return `filename=${quoteString(fileName)}`;
	const bytes = encodeText(fileName, charset);
	const sections: string[] = [];
	for (let start = 0; start < bytes.length; start += PARAMETER_BYTES) {
		const escaped = bytes.toString('hex', start, start + PARAMETER_BYTES).replace(/../g, '%$&');
		const label = start === 0 ? `${charset.label}''` : '';
		sections.push(`filename*${sections.length}*=${label}${escaped.toUpperCase()}`);
	}
	return sections.join('; ');
}
