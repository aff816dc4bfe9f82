import type { CharsetReader } from '../../charset/CharsetReader';
import type { Address, MessageHead } from '../../message';
import { kindFromHeaders } from '../report/kind';
import { parseAddresses } from './addresses';
import { parseDate } from './date';
import { contentTypeOf, headerValue, type RawHeader } from './headerBlock';
import { decodeHeaderText, decodeRawBytes } from './headerText';
import { readParameters } from './parameters';

export function headFromHeaders(raw: RawHeader[], charsets: CharsetReader): MessageHead {
	charsets.noteMailCharset(readParameters(contentTypeOf(raw)).get('charset') ?? '');
	const headers = raw.map(({ name, value }) => ({
		name,
		// The sender's address is quoted in this header. Decoded, it could pose as a further result.
		value: (name === 'authentication-results' ? decodeRawBytes : decodeHeaderText)(value, charsets),
	}));
	const addressesIn = (name: string): Address[] =>
		raw
			.filter((header) => header.name === name)
			.flatMap(({ value }) => parseAddresses(value, charsets));
	const idsIn = (name: string): string[] => parseMessageIds(headerValue(headers, name));
	const references = idsIn('references');

	const head = {
		headers,
		messageId: idsIn('message-id')[0] ?? '',
		date: parseDate(headerValue(headers, 'date')),
		receivedDate: receivedDate(headers),
		subject: headerValue(headers, 'subject'),
		addresses: {
			from: addressesIn('from'),
			to: addressesIn('to'),
			cc: addressesIn('cc'),
			bcc: addressesIn('bcc'),
			replyTo: addressesIn('reply-to'),
		},
		references: references.length > 0 ? references : idsIn('in-reply-to'),
	};
	return { ...head, kind: kindFromHeaders(head) };
}

function receivedDate(headers: RawHeader[]): Date | null {
	for (const { name, value } of headers) {
		if (name !== 'received' || !value.includes(';')) continue;
		const date = parseDate(value.slice(value.lastIndexOf(';') + 1));
		if (date) return date;
	}
	return null;
}

/** The message IDs in a header, each with its angle brackets, which some senders leave out. */
export function parseMessageIds(value: string): string[] {
	const bracketed = value.match(/<[^<>]+>/g);
	if (bracketed) return bracketed.map((id) => id.replace(/\s/g, '')).filter((id) => id !== '<>');
	const words = value.split(/[\s,<>]+/).filter(Boolean);
	return words.filter((word) => words.length === 1 || word.includes('@')).map((id) => `<${id}>`);
}
