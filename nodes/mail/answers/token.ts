import { createHmac } from 'node:crypto';

import type { MessageHead } from '../message';
import type { Request } from './waits';

/**
 * A request carries its token twice: in the subject, and as a made-up ID in References. Replies
 * copy both, so they can be matched even where the sending server replaced the Message-ID.
 */
const SUBJECT_TAG = / ?\[ref:\s?([0-9a-f]{20})\]/gi;
const REFERENCE = /<ref\.([0-9a-f]{20})[.@]/gi;

export function makeToken(secret: string, ...source: unknown[]): string {
	return createHmac('sha256', secret).update(JSON.stringify(source)).digest('hex').slice(0, 20);
}

/** The tag of an earlier request goes, so that an answer names one request only. */
export function taggedSubject(subject: string, token: string): string {
	return `${subject.replace(SUBJECT_TAG, '')} [ref:${token}]`.trim();
}

/** Mail programs drop a repeated ID, so a reminder needs one of its own. */
export function referenceFor(token: string, sender: string, isReminder = false): string {
	return `<ref.${token}${isReminder ? '.reminder' : ''}${sender.slice(sender.lastIndexOf('@'))}>`;
}

function lastToken(text: string, pattern: RegExp): string | undefined {
	return [...text.matchAll(pattern)].at(-1)?.[1].toLowerCase();
}

/** The token in the headers that a bounce returns. */
export function returnedToken(bounce: Buffer): string | undefined {
	return lastToken(bounce.toString('latin1'), REFERENCE);
}

/** The token or Message-IDs of what an email answers. Of two requests in a thread, the later counts. */
export function answeredIds({ subject, references, headers }: MessageHead): string[] {
	const token = lastToken(subject, SUBJECT_TAG) ?? lastToken(references.join(' '), REFERENCE);
	if (token) return [token];
	const parent = headers.find(({ name }) => name === 'in-reply-to')?.value.match(/<[^<>]+>/g);
	return [...new Set([...(parent ?? []), ...references])];
}

/** Whether an email is a request or its reminder, as only their References end in a token. */
export function isRequest({ references }: MessageHead): boolean {
	return lastToken(references.at(-1) ?? '', REFERENCE) !== undefined;
}

/**
 * Whether an email answers the request or its reminder, and not another email that has its tag.
 * A button's email has no References.
 */
export function answersDirectly(head: MessageHead, { token, messageIds }: Request): boolean {
	const [parent, above = ''] = head.references.toReversed();
	const isBelow = !parent || messageIds.includes(parent) || lastToken(above, REFERENCE) === token;
	return isBelow && answeredIds(head).includes(token);
}
