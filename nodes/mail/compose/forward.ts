import { randomUUID } from 'node:crypto';

import { bodyAsHtml } from '../html';
import type { BodyPart } from '../message';
import { listed, oneLine, type Original, threadOf } from './original';
import type { Header } from './outgoingMail';

/**
 * Each forward ends its References with a mark that names the forwarder. That header is in every
 * received item, and it survives servers that replace the Message-ID.
 */
const MARK_DOMAIN = '@forwarded.invalid>';

const isMark = (id: string): boolean => id.endsWith(MARK_DOMAIN);

/** The marks at the end of References. A reply adds a real ID after them, and so has none there. */
function closingMarks({ references }: Original): string[] {
	return references.slice(references.findLastIndex((id) => !isMark(id)) + 1);
}

/** Why the email must not be forwarded, if this forwarder has forwarded it before. */
export function cameBack(original: Original, forwarder: string): string | undefined {
	const isAutomatic = original.kind === 'autoReply' || original.kind === 'notification';
	const marks = isAutomatic ? original.references : closingMarks(original);
	return marks.some((id) => isMark(id) && id.startsWith(`<${forwarder}.`))
		? 'Not forwarded, as the email is a forward of this node that came back, or an automatic answer to one'
		: undefined;
}

/** The bounce of a forward would be forwarded, and bounce again. */
export function forwardHeldBack({ kind }: Original): string | undefined {
	return kind === 'bounce' ? 'Not forwarded, as the email is a bounce' : undefined;
}

export function forwardSubject({ subject }: Original): string {
	return `Fwd: ${oneLine(subject).replace(/^(?:fwd?: *)+/i, '')}`.trim();
}

export function forwardHeaders(original: Original, forwarder: string): Header[] {
	const thread = threadOf(original);
	const passed = closingMarks(original).filter((id) => thread.includes(id));
	const mark = `<${forwarder}.${randomUUID().slice(0, 8)}${MARK_DOMAIN}`;
	return [['References', [...thread.filter((id) => !isMark(id)), ...passed, mark].join(' ')]];
}

/** The note, then the original under its main headers. If either is HTML, the result is. */
export function withOriginal(note: BodyPart, original: Original, body: BodyPart): BodyPart {
	const { from, to, cc } = original.addresses;
	const fields = Object.entries({
		From: listed(from),
		Date: original.date,
		Subject: oneLine(original.subject),
		To: listed(to),
		Cc: listed(cc),
	}).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
	const heading = ['---------- Forwarded message ----------', ...fields].join('\n');
	const parts = [note, { contentType: 'text/plain', content: heading }, body].filter(
		({ content }) => content !== '',
	);
	return parts.some(({ contentType }) => contentType === 'text/html')
		? { contentType: 'text/html', content: parts.map(bodyAsHtml).join('\n') }
		: { contentType: 'text/plain', content: parts.map(({ content }) => content).join('\n\n') };
}
