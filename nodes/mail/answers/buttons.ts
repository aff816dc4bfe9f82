import { appendHtml, bodyAsHtml, escapeHtml } from '../html';
import type { BodyPart, MessageHead } from '../message';
import { ancestorsOf, withoutTag } from './token';

export type Decision = 'approved' | 'declined';

const BUTTONS = [
	{ decision: 'approved', label: 'Approve', word: 'yes', colour: '#1a7f37' },
	{ decision: 'declined', label: 'Decline', word: 'no', colour: '#57606a' },
] as const;
type Button = (typeof BUTTONS)[number];

/** Mail programs refuse a long mailto link. */
const SUBJECT_IN_LINK = 100;
/** What a gateway puts before a subject. Any other prefix may stand for a reply or a forward. */
export const GATEWAY_WORD = /ext(?:ern\p{L}*)?|caution|warning|spam|suspicious|achtung|attention/u;
const GATEWAY_PREFIXES = new RegExp(
	`^(?:\\[[^\\]]*\\]|\\([^)]*\\)|\\{[^}]*\\}|【[^】]*】|(?:${GATEWAY_WORD.source})(?: e?-?mail| sender)?|\\P{L})`,
	'iu',
);

function subjectOf({ label, word }: Button, token: string): string {
	return `${label} [ref:${token}:${word}]`;
}

function readyText({ label }: Button): string {
	return `Sending this email ${label.toLowerCase()}s the request as it stands. Anything you add is only a comment.`;
}

/** Adds buttons that open an email. Unlike a web link, nothing happens when a scanner follows one. */
export function withButtons(body: BodyPart, to: string, subject: string, token: string): BodyPart {
	// The Buffer mends a surrogate pair that was cut in two, which no link can hold.
	const topic = Buffer.from(withoutTag(subject).slice(0, SUBJECT_IN_LINK)).toString();
	const links = BUTTONS.map((button) => {
		// RFC 6068: the @ of the address stays as it is.
		const address = encodeURIComponent(to).replace('%40', '@');
		const title = encodeURIComponent(`${subjectOf(button, token)} ${topic}`);
		const link = `mailto:${address}?subject=${title}&amp;body=${encodeURIComponent(readyText(button))}`;
		const style = `display:inline-block;padding:10px 24px;border-radius:4px;background:${button.colour};color:#fff;font-weight:bold;text-decoration:none`;
		return `<a href="${link}" style="${style}">${button.label}</a>`;
	});
	const buttons = `
<p>${links.join(' &nbsp; ')}</p>
<p>Each button opens an email for you to send. If it does not, write a new email to ${escapeHtml(to)} with one of these subjects:</p>
<p>${BUTTONS.map((button) => subjectOf(button, token)).join('<br>\n')}</p>
`;
	return { ...body, contentType: 'text/html', content: appendHtml(bodyAsHtml(body), buttons) };
}

/** The decision of a button's email. A reply to one, or a forward, has its subject but is none. */
export function pressedButton(head: MessageHead, token: string): Decision | undefined {
	if (ancestorsOf(head).length > 0 || head.subject.endsWith('(fwd)')) return undefined;
	// Some mail programs leave a link's spaces encoded.
	let subject = head.subject.slice(0, 1000).toLowerCase();
	subject = subject.replace(/(?:[\s+]|%20)+/g, ' ');
	while (GATEWAY_PREFIXES.test(subject)) subject = subject.replace(GATEWAY_PREFIXES, '');
	return BUTTONS.find((one) => subject.startsWith(subjectOf(one, token).toLowerCase()))?.decision;
}

/** What the person has added to a button's email. */
export function withoutReadyText(text: string): string {
	// Mail programs wrap the text, and some write a link's spaces as plus signs.
	const pattern = BUTTONS.map((button) => readyText(button).replaceAll(' ', '[\\s+]+')).join('|');
	return text.replace(new RegExp(pattern), '').trim();
}
