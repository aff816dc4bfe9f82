import { readHeaderBlock } from './header/headerBlock';
import { mendSavedMail } from './mime/part';
import { isMsg } from './outlook/msgToMime';
import { LIMITS } from './ParseContext';

export const MAX_MAILS_IN_FILE = 100_000;

/** Headers that every email has one of, and that other text with `name: value` lines seldom has. */
const MAIL_HEADERS =
	/^(from|to|subject|message-id|received|return-path|mime-version|content-type)$/;
/** The line that starts each email of an mbox (RFC 4155), above a header. */
const POSTMARK = /^From (.*)\r?\n(?:>From .*\r?\n)?(?=([!-9;-~]+):)/;
/** The sender, and the date as C's `asctime` or a Date header gives it. No sentence has this form. */
const STANDARD =
	/^(?:\S*|\S+ at \S+|".*"\S*) +\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) +\d\d?:\d\d[^a-z]*(?:remote from \S+)?$/;
/** Other programs write no date, or one of their own. */
const UNUSUAL = /^(?:(?!\d+:)(?=.*\d{4}).*\d:\d\d.*|(?:\S+@\S+|MAILER-DAEMON)[ \t]*)$/;
const FIRST_HEADER = /-|^(from|to|cc|subject|date|received|status)$/i;
/** Thunderbird's bits for "expunged" and "deleted over IMAP". Such emails stay until it compacts. */
const DELETED: Record<string, number> = { 'x-mozilla-status': 0x8, 'x-mozilla-status2': 0x200000 };
const POSTMARK_BYTES = 400;
const LEAD_BYTES = 1024;
const LF = 0x0a;
const CR = 0x0d;
const QUOTE = 0x3e;

/** `mail` is an .eml or an Outlook .msg. */
export function mailFileType(bytes: Buffer): 'mail' | 'mbox' | undefined {
	if (isMsg(bytes)) return 'mail';
	const start = mendSavedMail(bytes.subarray(0, LIMITS.headerBytes));
	const isMail =
		/^\s*(>?From |[!#-9;-z]+[ \t]*:)/.test(start.toString('latin1', 0, LEAD_BYTES)) &&
		readHeaderBlock(start).headers.some(({ name }) => MAIL_HEADERS.test(name));
	if (!isMail) return undefined;
	return postmarkLength(start, 0, false) > 0 ? 'mbox' : 'mail';
}

/**
 * An mbox's emails, without the deleted ones. It stops at one more than MAX_MAILS_IN_FILE. They
 * are unescaped in place, so the file's bytes are used up.
 */
export function splitMbox(file: Buffer): Buffer[] {
	const bytes = mendSavedMail(file);
	const isStandard = STANDARD.test(postmarkAt(bytes, 0)?.[1] ?? '');
	const mails: Buffer[] = [];
	for (let at = 0; at < bytes.length && mails.length <= MAX_MAILS_IN_FILE;) {
		const start = at + postmarkLength(bytes, at, isStandard);
		const next = nextPostmark(bytes, start, isStandard);
		const { headers, bodyStart } = readHeaderBlock(bytes.subarray(start, next));
		// A file that gives each body's length escapes nothing. A length that ends at no postmark is wrong.
		const length = headers.find(({ name }) => name === 'content-length')?.value ?? '';
		const bodyEnd = start + bodyStart + Number(length);
		const counted = /^\d+$/.test(length) ? postmarkAfter(bytes, bodyEnd, isStandard) : undefined;
		// Some programs save a single email with its postmark, and without escaping any line.
		const isAlone = at === 0 && (counted ?? next) === bytes.length;
		at = counted ?? next;
		// A status below a Received line was written by the sender.
		const received = headers.findIndex(({ name }) => name === 'received');
		const status = received < 0 ? headers : headers.slice(0, received);
		if (status.some(({ name, value }) => parseInt(value, 16) & DELETED[name])) continue;
		if (isAlone) mails.push(file);
		else if (counted) mails.push(bytes.subarray(start, bodyEnd));
		else mails.push(unescapeFromLines(withoutLastEmptyLine(bytes.subarray(start, next))));
	}
	return mails;
}

function postmarkAt(bytes: Buffer, at: number): RegExpExecArray | null {
	return POSTMARK.exec(bytes.toString('latin1', at, at + POSTMARK_BYTES));
}

/** 0 where there is none. In a file of standard postmarks, an unusual one is the sender's own line. */
function postmarkLength(bytes: Buffer, at: number, isStandard: boolean): number {
	const [line = '', envelope = '', header = ''] = postmarkAt(bytes, at) ?? [];
	const isOther = /^-?[ \t]*$/.test(envelope) || (!isStandard && UNUSUAL.test(envelope));
	return STANDARD.test(envelope) || (isOther && FIRST_HEADER.test(header)) ? line.length : 0;
}

function nextPostmark(bytes: Buffer, start: number, isStandard: boolean): number {
	for (let at = start; (at = bytes.indexOf('\nFrom ', at) + 1) > 0;)
		if (postmarkLength(bytes, at, isStandard) > 0) return at;
	return bytes.length;
}

/** Where the next email or the file's end is, if at most one line break or empty line lies between. */
function postmarkAfter(bytes: Buffer, end: number, isStandard: boolean): number | undefined {
	const at = end + /^(\r?\n){0,2}/.exec(bytes.toString('latin1', end, end + 4))![0].length;
	const isPostmark = bytes[at - 1] === LF && postmarkLength(bytes, at, isStandard) > 0;
	return at === bytes.length || isPostmark ? at : undefined;
}

/** It separates the emails, and belongs to none. */
function withoutLastEmptyLine(mail: Buffer): Buffer {
	const length = mail.at(-2) === CR ? 2 : 1;
	return mail.at(-1) === LF && mail.at(-1 - length) === LF ? mail.subarray(0, -length) : mail;
}

/** An mbox has one more `>` before each line of an email that begins with `From ` or `>From `. */
function unescapeFromLines(mail: Buffer): Buffer {
	let length = 0;
	let copied = 0;
	for (let at = 0; (at = mail.indexOf('>From ', at + 1)) > 0;) {
		let lineStart = at;
		while (mail[lineStart - 1] === QUOTE) lineStart--;
		if (mail[lineStart - 1] !== LF) continue;
		length += mail.copy(mail, length, copied, at);
		copied = at + 1;
	}
	return copied === 0 ? mail : mail.subarray(0, length + mail.copy(mail, length, copied));
}
