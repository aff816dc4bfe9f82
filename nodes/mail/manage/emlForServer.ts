import { MailError } from '../errors/MailError';
import { mendSavedMail } from '../message/mime/mendSavedMail';

/** Blank lines, and the line that mbox puts before a mail. */
const PREAMBLE = /^\s*(From [^:\n][^\n]*\n)?/;
const FIRST_HEADER = /^[!-9;-z|~]+[ \t]*:[^\r\n]*(\r?)/;
const START_BYTES = 64 * 1024;

/** An .eml file as APPEND wants it. One that is in order is passed on byte for byte. */
export function emlForServer(saved: Buffer): Buffer {
	const file = mendSavedMail(saved);
	const start = file.toString('latin1', 0, START_BYTES);
	const skipped = PREAMBLE.exec(start)![0].length;
	const header = FIRST_HEADER.exec(start.slice(skipped));
	if (!header) {
		throw new MailError('INVALID_INPUT', 'The content to append is not an email', {
			advice: 'Give an .eml file, or its text: header lines, an empty line, and the body.',
		});
	}
	const mail = file.subarray(skipped);
	// Cyrus and others refuse the bare line feeds that Unix programs write.
	return header[1]
		? mail
		: Buffer.from(mail.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
}
