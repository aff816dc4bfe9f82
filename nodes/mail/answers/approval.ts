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

/** A line that begins as a condition does, or names a limit or an amount. */
const CONDITION =
	/^[ (*-]*(?:but|only|if|unless|except|provided|not|until|after|once|subject to|up to|at most|no more|aber|nur|wenn|falls|nicht|bis zu|höchstens|mais|seulement|sauf|pero|solo) |\bmax(?:imum|imal)?[.:]? \d|\p{Sc} ?\d|\d ?(?:\p{Sc}|%(?!\w))|\d ?(?:euros?|dollars|eur|usd|gbp|chf)\b|\b(?:eur|usd|gbp|chf) ?\d/imu;
/** A legal notice or an app's line, up to the end of its paragraph. */
const NOTICE =
	/^.*(?:\b(?:this|diese|ce|cet|este) (?:e-?mail|message|nachricht|courriel|mensaje)|confidential|vertraulich|addressee|recipient|[ck]apital|brevity).*(?:\n.+)*/gim;
/** Right below the delimiter stands a name. A sentence there was typed in the wrong place. */
const OPENS_WITH_SENTENCE = /^--\s+(?:\S+ ){2,}\p{Ll}\S*[.!?]$/mu;

/** Only a text that says nothing but yes approves. */
export function readDecision(detail: MessageDetail): 'approved' | 'declined' | 'replied' {
	const text = withoutSignature(detail).normalize().trim();
	if (DECLINED_WITH_REASON.test(text)) return 'declined';
	if (text.length > LONGEST_PLAIN_ANSWER) return 'replied';
	if (PLAIN_NO.test(text)) return 'declined';
	return PLAIN_YES.test(text) && !mayHideCondition(detail.signature) ? 'approved' : 'replied';
}

/** Signatures are found by their shape, which "but only half," above a name has too. */
function mayHideCondition(signature: string): boolean {
	const closing = signature.split('\n')[0].trim();
	if (closing.endsWith(',') && !KNOWN_CLOSING.test(closing)) return true;
	const own = signature.replace(NOTICE, '');
	return CONDITION.test(own) || OPENS_WITH_SENTENCE.test(own);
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
