import { createHmac } from 'node:crypto';

import type { MessageHead } from '../message';
import { headerValue } from '../parse/header/headerBlock';

/**
 * A request carries its token twice: in the subject, and as a made-up ID in References. Replies
 * copy both, so they can be matched even where the sending server replaced the Message-ID.
 */
const SUBJECT_TAG = / ?\[ref:\s?([0-9a-f]{20})(?::yes|:no)?\]/gi;
const REFERENCE = /<ref\.([0-9a-f]{20})[.@]/gi;
/** Yahoo and Proton put an ID for the email itself into References, also when it is new. */
const OWN_REFERENCE = /\.ref@|@protonmail\.\w+id>$/;

export function makeToken(secret: string, ...source: unknown[]): string {
	return createHmac('sha256', secret).update(JSON.stringify(source)).digest('hex').slice(0, 20);
}

export function withoutTag(subject: string): string {
	return subject.replace(SUBJECT_TAG, '');
}

/** The tag of an earlier request goes, so that an answer names one request only. */
export function taggedSubject(subject: string, token: string): string {
	return `${withoutTag(subject)} [ref:${token}]`.trim();
}

/** Mail programs drop a repeated ID, so each follow-up to a request has a `name` of its own. */
export function referenceFor(token: string, sender: string, name?: string): string {
	return `<ref.${token}${name ? `.${name}` : ''}${sender.slice(sender.lastIndexOf('@'))}>`;
}

function lastToken(text: string, pattern: RegExp): string | undefined {
	return [...text.matchAll(pattern)].at(-1)?.[1].toLowerCase();
}

/** The token in the headers that a bounce returns. */
export function returnedToken(bounce: Buffer): string | undefined {
	return lastToken(bounce.toString('latin1'), REFERENCE);
}

/** Of two requests in a thread, the later counts. */
export function tokenOf({ subject, references }: MessageHead): string | undefined {
	return lastToken(subject, SUBJECT_TAG) ?? lastToken(references.join(' '), REFERENCE);
}

/** The IDs of the earlier emails in the thread, the oldest first. */
export function ancestorsOf({ references, headers, messageId }: MessageHead): string[] {
	const parents = headerValue(headers, 'in-reply-to').match(/<[^<>]+>/g) ?? [];
	const ids = new Set([...references, ...parents]);
	return [...ids].filter((id) => id !== messageId && !OWN_REFERENCE.test(id));
}

/** Whether an email is a request or a follow-up to one, as only their References end in a token. */
export function isRequest({ references, messageId }: MessageHead): boolean {
	const last = references.findLast((id) => id !== messageId && !OWN_REFERENCE.test(id));
	return lastToken(last ?? '', REFERENCE) !== undefined;
}

/** The token of the request that an email answers, or without one the IDs in its thread. */
export function answeredIds(head: MessageHead): string[] {
	if (isRequest(head)) return [];
	const token = tokenOf(head);
	return token ? [token] : ancestorsOf(head);
}

/** Whether an email answers the request or a follow-up, and not another email that has its tag. */
export function answersDirectly(head: MessageHead, token: string, messageIds: string[]): boolean {
	const [parent, above = ''] = ancestorsOf(head).toReversed();
	const isBelow = !parent || messageIds.includes(parent) || lastToken(above, REFERENCE) === token;
	return isBelow && tokenOf(head) === token;
}
