import type { Address, Message } from '../message';
import { htmlToText } from '../parse/htmlToText';
import { type Decision, GATEWAY_WORD } from './buttons';
import { ownLines, type SentText, wordsOf } from './quotedRequest';
import { withoutTag } from './token';

/*
 * A typed reply approves only if every word of it is accounted for. The lists below say what may
 * stand beside a yes, so a word that they lack means asking again, and never a wrong approval.
 */
const YES = 'yes|approved?|i approve|ja|oui|sí|sì|si|sim|да|はい|承認|네|예|是|同意';
const NO = 'no|declined?|i decline|reject(?:ed)?|nein|nee|nej|non|não|нет|いいえ|却下|아니요|否';
const CLOSING =
	'please|(?:many )?thanks|thank you|(?:(?:with )?(?:best|kind|warm) )?(?:regards|wishes)|best|cheers|sincerely|bitte|danke|vielen dank|(?:(?:mit )?freundlichen? |viele |beste |liebe )?gr(?:uß|uss|üßen?|üssen?)|merci|(?:bien )?cordialement|gracias|saludos|un saludo|grazie|cordiali saluti|obrigad[oa]|met vriendelijke groet';
const GREETING =
	/^(?:[Hh]i|[Hh]ello|[Hh]ey|Dear|Good (?:morning|afternoon)|Hallo|Guten (?:Tag|Morgen)|Bonjour|Hola|Ciao|Buongiorno|Olá)(?: (?:M[rs]s?\.?|Herr|Frau))?(?: (?:\p{Lu}\p{Ll}+|team|all))?(?:[,!.]\s*|$)/u;
const APP_LINE =
	/^(?:sent (?:from|with|via)(?: my)?|get|von(?: meinem)?|gesendet von|envoyé de mon|enviado desde mi|inviato da)? ?(?:i(?:phone|pad)|android|(?:samsung )?galaxy|(?:outlook|(?:yahoo )?mail) f(?:o|ü)r (?:ios|iphone|android|mac|windows)|android device with k-9 mail\. please excuse my brevity)(?: gesendet|から送信)?\.? ?(?:[<[]https:\S+)?$/i;
/** An address, a link, or a number that is written as only telephone numbers are. */
const CONTACT =
	/(?:\b(?:e-?mail|web|tel|phone|telefon|mobile?|fax|[etmw])\b\.?:? ?)?(?:[<[]?(?:\S+@\S+\.\S+|https?:\S+|www\.\S+|cid:\S+|tel:\S+)|(?!\d\d[./-]\d\d[./-]\d+$)(?<!\d )(?:\+|\(|\b0)\d[\d ()./-]{6,}\d|\b\d{3}-\d{3}-\d{4})/gi;
/** A line with a street and number, and perhaps a postcode and town, there or on the next line. */
const POSTAL_ADDRESS =
	/^(?:\p{Lu}[\p{L}-]{1,40} ?(?:[Ss]tr\.|[Ss]tra(?:ß|ss)e|weg|platz|allee) \d{1,4}[a-z]?(?:[,\n] ?\d{4,5} \p{Lu}\p{Ll}+)?|\d{1,5} (?:\p{Lu}\p{Ll}+ ){1,2}(?:Street|St|Road|Rd|Avenue|Ave|Lane)\.?(?:[,\n] ?\p{Lu}\p{Ll}+,? (?:[A-Z]{2} \d{5}|[A-Z]{1,2}\d\w? \d[A-Z]{2}))?)$/gmu;
const REPLY_PREFIX = /(?<!\S)(?:res?|aw|antw|sv|vs|odp|r|返信|회신|回复|答复) ?[:：]/gi;
const PUNCTUATION = /^[\s,.!。！、|*_=–—-]*$/;
const STRUCK_THROUGH = /<(?:s|strike|del)[\s>]|line-through/i;
/** A yes that trails off, or has a link directly below it, where no signature has begun. */
const IN_DOUBT = /^.*(?:\.\.|\n[<[]?(?:https?:|www\.))/;
const SIGNATURE_FILE = /pkcs7-signature|pgp-(?:signature|keys)|vcard/;
const MAX_LENGTH = { text: 500_000, line: 300 };

const phrases = (list: string): string => `(?<![\\p{L}\\p{M}])(?:${list})(?![\\p{L}\\p{M}])`;

interface TypedReply {
	decision?: Decision;
	/** The first line is a plain yes, whatever follows. */
	beginsWithYes: boolean;
}

export function readTypedReply(message: Message, sent: SentText): TypedReply {
	const { text, html } = message.detail!;
	if (text.length + html.length > MAX_LENGTH.text) return { beginsWithYes: false };
	const { from, to, cc } = message.addresses;
	const names = [...from, ...to, ...cc].map(({ name }) => name);
	const ownName = wordsOf(`${from[0].name} ${from[0].address.split('@')[0]}`).filter(
		(word) => !new RegExp(`^(?:\\d+|${NO})$`).test(word),
	);
	const courtesy = [CLOSING, ...ownName].join('|');
	const consistsOf = (line: string, list: string): boolean =>
		PUNCTUATION.test(line.replace(new RegExp(phrases(list), 'giu'), ''));
	const isPlain = (line = '', list: string): boolean =>
		new RegExp(`^${phrases(list)}`, 'iu').test(line) && consistsOf(line, `${list}|${courtesy}`);
	const isHarmless = (line: string): boolean =>
		line.length <= MAX_LENGTH.line &&
		(APP_LINE.test(line) || consistsOf(line.replace(CONTACT, ''), courtesy));

	// The text part and the HTML must both say it.
	const versions = [text, ...(html ? [htmlToText(html)] : [])].map((version) =>
		ownLines(version.normalize().replace(/\p{Cf}/gu, ''), sent, names)
			.join('\n')
			.replace(POSTAL_ADDRESS, '')
			.split('\n')
			.map((line) => line.replace(/^[>\s]*$/, '').trim())
			.map((line) => line.replace(GREETING, ''))
			.filter((line) => line !== ''),
	);
	if (versions.every(([first]) => isPlain(first, NO)))
		return { decision: 'declined', beginsWithYes: false };
	const beginsWithYes = versions.every(([first]) => isPlain(first, YES));
	const isAll =
		beginsWithYes &&
		versions.flat().every((line) => isPlain(line, YES) || isHarmless(line)) &&
		!versions.some((lines) => IN_DOUBT.test(lines.join('\n'))) &&
		!isOnlyCopied(message, sent) &&
		!STRUCK_THROUGH.test(html) &&
		!addsToSubject(message.subject, sent.subject) &&
		// A pasted picture can hold a condition, and nothing tells it from a logo.
		message.files.every(({ contentType }) => SIGNATURE_FILE.test(contentType));
	return { decision: isAll ? 'approved' : undefined, beginsWithYes };
}

/** Then the yes is said to somebody else. */
function isOnlyCopied({ addresses: { to, cc } }: Message, { senders }: SentText): boolean {
	const isSender = ({ address }: Address): boolean =>
		senders.some((sender) => sender.toLowerCase() === address.toLowerCase());
	return cc.some(isSender) && !to.some(isSender);
}

function addsToSubject(subject: string, sent: string): boolean {
	const known = new Set(wordsOf(sent));
	const added = wordsOf(withoutTag(subject).replace(REPLY_PREFIX, ''));
	return sent !== '' && added.some((word) => !known.has(word) && word.replace(GATEWAY_WORD, ''));
}
