import { escapeHtml, textAsHtml } from '../../../nodes/mail/html';
import { emailOf, parsed } from '../../support/replyTo';

/*
 * How mail programs lay out a reply, and what companies add to email. A model wrote these forms from
 * its knowledge of the programs. None was captured from a real one.
 */

type Quoted = { subject: string; text: string; html: string };
type Body = { text?: string; html?: string };
export interface Program {
	replyPrefix: string;
	/** Headers that it gives an email which answers nothing. */
	newHeaders?: Record<string, string>;
	reply(typed: string, quoted: Quoted): Body;
}

const DESK = 'Help Desk <desk@example.test>';
const marked = (text: string) => text.replace(/(.{50,72}) /g, '$1\n').replace(/^/gm, '> ');
const attributed = (replyPrefix: string, line: string): Program => ({
	replyPrefix,
	reply: (typed, { text, html }) => ({
		text: `${typed}\n\n${line}\n\n${marked(text)}`,
		html: `<div>${textAsHtml(typed)}</div><br><div>${escapeHtml(line)}<br></div><blockquote>${html}</blockquote>`,
	}),
});
const headed = (replyPrefix: string, [from, sent, to, about]: string[]): Program => ({
	replyPrefix,
	reply(typed, { subject, text, html }) {
		const heading = `${from}: ${DESK}\n${sent}\n${to}: Anna Berg <anna@corp.test>\n${about}: ${subject}`;
		const linked = text.replace(/ \[(desk@.*?)\]/g, '<mailto:$1?subject=Approve%20x>');
		return {
			text: `${typed}\n\n________________________________\n${heading}\n\n${linked}`,
			html: `<p>${textAsHtml(typed)}</p><hr><div>${textAsHtml(heading)}</div>${html}`,
		};
	},
});

export const PROGRAMS: Record<string, Program> = {
	Gmail: attributed('Re:', 'On Mon, Mar 2, 2026 at 9:00 AM Help Desk <\ndesk@example.test> wrote:'),
	'Gmail, German': attributed('Re:', `Am Mo., 2. März 2026 um 09:00 Uhr schrieb ${DESK}:`),
	'Gmail, French': attributed('Re:', `Le lun. 2 mars 2026 à 09:00, ${DESK} a écrit :`),
	'Gmail, Spanish': attributed(
		'Re:',
		`El lun, 2 mar 2026 a las 9:00, Help Desk (<desk@example.test>) escribió:`,
	),
	'Gmail, Japanese': attributed('Re:', `2026年3月2日(月) 9:00 ${DESK}:`),
	Outlook: headed('RE:', ['From', 'Sent: Monday, March 2, 2026 9:00 AM', 'To', 'Subject']),
	'Outlook, German': headed('AW:', [
		'Von',
		'Gesendet: Montag, 2. März 2026 09:00',
		'An',
		'Betreff',
	]),
	'Outlook, French': headed('RE :', ['De ', 'Envoyé : lundi 2 mars 2026 09:00', 'À ', 'Objet ']),
	'Apple Mail': {
		replyPrefix: 'Re:',
		reply: (typed, { text }) => ({
			text: `${typed}\n\n> On 2 Mar 2026, at 09:00, ${DESK} wrote:\n> \n> \ufeff\n${marked(text)}`,
		}),
	},
	'Thunderbird, below the quote': {
		replyPrefix: 'Re:',
		reply: (typed, { text }) => ({
			text: `On 02/03/2026 09:00, Help Desk wrote:\n${marked(text)}\n\n${typed}`,
		}),
	},
	'Yahoo Mail': {
		replyPrefix: 'Re:',
		newHeaders: {
			'Message-ID': '<1.2.3@mail.yahoo.com>',
			References: '<1.2.3.ref@mail.yahoo.com>',
		},
		reply: (typed, { text }) => ({
			text: ` ${typed}\n    On Monday, March 2, 2026 at 09:00:00 AM GMT+1, ${DESK} wrote:  \n \n ${text}`,
		}),
	},
	'Proton Mail': {
		...attributed('Re:', `On Monday, March 2nd, 2026 at 9:00 AM, ${DESK} wrote:`),
		newHeaders: { References: '<abc==@protonmail.internalid>' },
	},
	'Roundcube, HTML only': {
		replyPrefix: 'Re:',
		reply: (typed, { html }) => ({
			html: `<p>${textAsHtml(typed)}</p><p>On 2026-03-02 09:00, Help Desk wrote:</p><blockquote>${html}</blockquote>`,
		}),
	},
};

export const FOOTERS = [
	'',
	'\n\nSent from my iPhone',
	'\n\nAnna Berg\nHead of Purchasing | Corp Ltd\n1 High Street, London\nOnly print this if you must.',
	'\n\n-- \nThis email is confidential. If you are not the addressee, do not act on it. No contract is made by email.',
	'\n\nCorp GmbH, Sitz Berlin, HRB 12345\nDiese E-Mail ist vertraulich. Falls Sie nicht der Empfänger sind, löschen Sie sie.',
	'\n\nSAS au capital de 10 000 €. Ce message est confidentiel.',
	'\n\n株式会社コープ 購買部\n本メールは機密情報を含みます。',
];

/** What a gateway puts before the subject, and above the text. */
export const BANNERS = [
	['', ''],
	['[EXTERNAL] ', 'CAUTION: This email came from outside. Do not click links.\n\n'],
	['EXT: ', "You don't often get email from anna@corp.test. Learn why this is important\n\n"],
	['*** SPAM *** [Extern] ', 'ACHTUNG: Externe E-Mail\n\n'],
	['External Email: ', 'No\nattachments were scanned.\n\n'],
];

export function emailWith(headers: Record<string, string>, { text, html }: Body) {
	const all = { From: 'Anna Berg <anna@corp.test>', To: DESK, ...headers };
	if (!html) return emailOf(all, text!);
	const part = (type: string, content: string) =>
		`--b\nContent-Type: text/${type}; charset=utf-8\n\n${content}\n`;
	return emailOf(
		{ ...all, 'Content-Type': 'multipart/alternative; boundary=b' },
		`${text === undefined ? '' : part('plain', text)}${part('html', html)}--b--`,
	);
}

/** `edit` stands for what the person does to the body after typing. */
export function replyWith(
	program: Program,
	request: string | Buffer,
	typed: string,
	edit = (body: string) => body,
) {
	const { subject, messageId, references, detail } = parsed(request);
	const { text, html } = program.reply(typed, { subject, ...detail! });
	const thread = { 'In-Reply-To': messageId, References: [...references, messageId].join(' ') };
	return emailWith(
		{ ...thread, Subject: `${program.replyPrefix} ${subject}` },
		{ text: text && edit(text), html: html && edit(html) },
	);
}
