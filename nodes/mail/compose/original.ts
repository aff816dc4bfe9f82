import { type Address, formatAddress, type MessageKind } from '../message';

/** The received email that is answered or forwarded. An outsider wrote all of it. */
export interface Original {
	messageId: string;
	references: string[];
	date: string;
	subject: string;
	kind: MessageKind;
	addresses: Record<'from' | 'to' | 'cc' | 'replyTo', Address[]>;
}

export const MESSAGE_ID = /^<[!-;=?-~]{1,900}>$/;
const MAX_REFERENCES = 20;

export function oneLine(text: string): string {
	return text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ').trim();
}

/** The thread up to the original. A long one keeps its first ID and its latest (RFC 5537, 3.4.4). */
export function threadOf({ references, messageId }: Original): string[] {
	const ids = [...new Set([...references, messageId])].filter((id) => MESSAGE_ID.test(id));
	return ids.length > MAX_REFERENCES ? [ids[0], ...ids.slice(1 - MAX_REFERENCES)] : ids;
}

export function listed(addresses: Address[]): string {
	return oneLine(addresses.map(formatAddress).join(', '));
}
