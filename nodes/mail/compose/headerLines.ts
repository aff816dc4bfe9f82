import { foldLines } from 'nodemailer/lib/mime-funcs';

import { MailError } from '../errors';
import type { Address } from '../message';
import { addressesText, headerText } from './headerText';
import type { Header, OutgoingMail } from './outgoingMail';

const MAX_HEADER_CHARACTERS = 256 * 1024;
/** RFC 5322, 2.1.1. */
const LINE_TOO_LONG = /^.{999}/m;
/** Programs read these, and would not decode an encoded word. */
const MACHINE_READ = /^(references|in-reply-to|disposition-notification-to|list-(?!id).*)$/i;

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
