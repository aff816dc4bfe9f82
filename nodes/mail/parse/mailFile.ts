import { readHeaderBlock } from './header/headerBlock';
import { mendSavedMail } from './mime/part';
import { isMsg } from './outlook/msgToMime';
import { LIMITS } from './ParseContext';

/** Headers that every email has one of, and that other text with `name: value` lines seldom has. */
const MAIL_HEADERS =
	/^(from|to|subject|message-id|received|return-path|mime-version|content-type)$/;
/**
 * The line that starts each email of an mbox (RFC 4155), above the email's first header. It has a
 * sender and a date with its year and time, or no date at all. "From 9:00 to 10:00" is neither.
 */
const POSTMARK =
	/^From (?:(?!\d+:)(?=.*\d{4}).*\d:\d\d.*|(?:-|\S+@\S+|MAILER-DAEMON)?[ \t]*)\r?\n(?:>From .*\r?\n)?(?=[!-9;-~]+:)/;
const POSTMARK_BYTES = 400;
const LEAD_BYTES = 1024;
const LF = 0x0a;
const CR = 0x0d;

/** The emails in a file: one for an .eml or an Outlook .msg, each of an mbox, and none for anything else. */
export function mailsInFile(bytes: Buffer): Buffer[] {
	if (isMsg(bytes)) return [bytes];
	const start = mendSavedMail(bytes.subarray(0, LIMITS.headerBytes));
	const lead = start.toString('latin1', 0, LEAD_BYTES);
	const isMail =
		/^\s*(>?From |[!#-9;-z]+[ \t]*:)/.test(lead) &&
		readHeaderBlock(start).headers.some(({ name }) => MAIL_HEADERS.test(name));
	if (!isMail) return [];
	const mails = POSTMARK.test(lead) ? splitMbox(mendSavedMail(bytes)) : [];
	// Some programs save a single email with its postmark, and without escaping any line.
	return mails.length > 1 ? mails.map(unescapeFromLines) : [bytes];
}

function splitMbox(bytes: Buffer): Buffer[] {
	const mails: Buffer[] = [];
	let start: number | undefined;
	for (let at = 0; at >= 0; at = nextFromLine(bytes, at)) {
		const postmark = POSTMARK.exec(bytes.toString('latin1', at, at + POSTMARK_BYTES));
		if (!postmark) continue;
		if (start !== undefined) mails.push(withoutLastEmptyLine(bytes.subarray(start, at)));
		start = at + postmark[0].length;
	}
	return [...mails, withoutLastEmptyLine(bytes.subarray(start))];
}

function nextFromLine(bytes: Buffer, after: number): number {
	const found = bytes.indexOf('\nFrom ', after);
	return found < 0 ? -1 : found + 1;
}

/** It separates the emails, and belongs to none. */
function withoutLastEmptyLine(mail: Buffer): Buffer {
	const length = mail.at(-2) === CR ? 2 : 1;
	return mail.at(-1) === LF && mail.at(-1 - length) === LF ? mail.subarray(0, -length) : mail;
}

/** An mbox has one more `>` before each line of an email that begins with `From ` or `>From `. */
function unescapeFromLines(mail: Buffer): Buffer {
	if (mail.length > LIMITS.messageBytes || !mail.includes('>From ')) return mail;
	return Buffer.from(mail.toString('latin1').replace(/\n>(?=>*From )/g, '\n'), 'latin1');
}
