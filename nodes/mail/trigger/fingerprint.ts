import { hash } from 'node:crypto';

import { fetchListed } from '../mailbox/download';
import type { Mailbox, MailEntry } from '../mailbox/mailbox';
import type { ParseOptions } from '../message';
import { readHeaderBlock } from '../parse/header/headerBlock';
import { parseHeadSync } from '../parse/parseHeadSync';
import { INLINE_HEADER_BYTES } from '../parse/parseMessages';
import type { EmailRow } from './ledger/format';

export const FINGERPRINT_LENGTH = 12;
const MAX_SUMMARY_LENGTH = 300;
const LASTING_HEADERS = ['received', 'message-id', 'date', 'from', 'subject'];

type Headers = Map<MailEntry, Buffer>;
type Marks = Required<Pick<EmailRow, 'fingerprint' | 'size'>> & Pick<EmailRow, 'receivedAt'>;

export function headerOf(bytes: Buffer): Buffer {
	const end = bytes.indexOf('\r\n\r\n');
	return end === -1 ? bytes : bytes.subarray(0, end);
}

/**
 * POP3 tells no arrival time. Its sizes are estimates, and its servers add headers as email is
 * read, so there only the headers count that stay as they came.
 */
function identityOf({ size, receivedDate }: MailEntry, bytes: Buffer): string {
	if (receivedDate) return `${size} ${headerOf(bytes).toString('latin1')}`;
	return readHeaderBlock(bytes)
		.headers.filter(({ name }) => LASTING_HEADERS.includes(name))
		.map(({ value }) => value.replace(/\s/g, ''))
		.join(' ');
}

/** What an email is known by under any UID. `bytes` is the whole email or its header block. */
export function marksOf(entry: MailEntry, bytes: Buffer): Marks {
	const { size, receivedDate } = entry;
	// Hashed twice, so that the fingerprints that 0.2.0 stored through n8n still match.
	const print = hash('md5', hash('sha256', identityOf(entry, bytes)), 'base64');
	return {
		fingerprint: print.slice(0, FINGERPRINT_LENGTH),
		size,
		receivedAt: receivedDate?.getTime(),
	};
}

/** Leaves out the email that is gone or whose headers the server withholds. */
export async function fetchHeaders(mailbox: Mailbox, entries: MailEntry[]): Promise<Headers> {
	const headers: Headers = new Map();
	await fetchListed(mailbox, entries, (entry, bytes) => void headers.set(entry, bytes));
	return headers;
}

/** By UID. It keeps no headers, as there can be thousands. */
export async function fetchMarks(
	mailbox: Mailbox,
	entries: MailEntry[],
): Promise<Map<string, Marks>> {
	const marks = new Map<string, Marks>();
	await fetchListed(mailbox, entries, (entry, bytes) => {
		marks.set(entry.uid, marksOf(entry, bytes));
	});
	return marks;
}

/** What names an email to a person, in a report or in Status. */
export function summaryOf(bytes: Buffer, options: ParseOptions): EmailRow['summary'] {
	const head = parseHeadSync(bytes.subarray(0, INLINE_HEADER_BYTES), options);
	const texts = [head.messageId, head.addresses.from[0]?.address ?? '', head.subject];
	const [messageId, from, subject] = texts.map((text) => text.slice(0, MAX_SUMMARY_LENGTH));
	return { messageId, from, subject };
}
