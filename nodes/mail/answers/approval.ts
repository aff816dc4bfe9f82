import { escapeHtml, textAsHtml } from '../compose/original';
import type { BodyPart, MessageDetail } from '../message';
import { withoutSignature } from '../parse/signature';

const YES = 'yes|approved?|i approve|ja|oui|sí|sì|si|sim|да|はい|承認|네|예|是|同意';
const NO = 'no|declined?|i decline|reject(?:ed)?|nein|nee|nej|non|não|нет|いいえ|却下|아니요|否';
const COURTESY = 'please|thanks|thank you|bitte|danke|merci|gracias|grazie';
const LONGEST_PLAIN_ANSWER = 60;

const plain = (words: string): RegExp =>
	new RegExp(`^(?:${words})(?:[\\s,.!]+(?:${words}|${COURTESY}))*[\\s.!。！]*$`, 'iu');
const [PLAIN_YES, PLAIN_NO] = [plain(YES), plain(NO)];

/** The Decline button's word, with a reason on the lines below. */
const DECLINED_WITH_REASON = /^decline[.!]?[ \t]*\n/i;
const KNOWN_CLOSING =
	/^(?:(?:many|best|kind|warm|with|all|the|mit|freundlichen|viele|beste|bien) )*(?:thanks|thank you|regards|wishes|best|cheers|sincerely|danke|grüßen?|gruß|merci|cordialement|gracias|saludos),$/iu;

/** Only a text that says nothing but yes approves. */
export function readDecision(detail: MessageDetail): 'approved' | 'declined' | 'replied' {
	const text = withoutSignature(detail).normalize().trim();
	if (DECLINED_WITH_REASON.test(text)) return 'declined';
	if (text.length > LONGEST_PLAIN_ANSWER) return 'replied';
	if (PLAIN_NO.test(text)) return 'declined';
	// Above a name, "but only half," looks like a closing, and so becomes part of the signature.
	const closing = detail.signature.split('\n')[0].trim();
	const hidesCondition = closing.endsWith(',') && !KNOWN_CLOSING.test(closing);
	return PLAIN_YES.test(text) && !hidesCondition ? 'approved' : 'replied';
}

/** Adds buttons that open a reply. Unlike a web link, nothing happens when a scanner follows one. */
export function withButtons(body: BodyPart, replyTo: string, subject: string): BodyPart {
	const button = (word: string, colour: string): string => {
		// RFC 6068: the @ of the address stays as it is.
		const address = encodeURIComponent(replyTo).replace('%40', '@');
		const link = `mailto:${address}?subject=${encodeURIComponent(subject)}&body=${word}`;
		const style = `display:inline-block;padding:10px 24px;border-radius:4px;background:${colour};color:#fff;font-weight:bold;text-decoration:none`;
		return `<a href="${escapeHtml(link).replace('&#38;', '&amp;')}" style="${style}">${word}</a>`;
	};
	const buttons = `
<p>${button('Approve', '#1a7f37')} &nbsp; ${button('Decline', '#57606a')}</p>
<p>Each button opens an email for you to send. You can also reply with just "yes" or "no".</p>
`;
	const html =
		body.contentType === 'text/html' ? body.content : `<p>${textAsHtml(body.content)}</p>`;
	const content = html.replace(/<\/body>|$/i, (end) => buttons + end);
	return { ...body, contentType: 'text/html', content };
}
