import type { Address, MessageHead } from '../message';

/*
 * Mail programs introduce the earlier email in two ways: a line such as "On ..., Ann wrote:" above
 * a quote, or a block of header lines. Both are found by their shape, so the language does not
 * matter. Words help only where the shape leaves a doubt, as without a date, and to tell a forward.
 */

const MAX_ATTRIBUTION_LENGTH = 400;
/** A shorter line was ended by the sender, not by wrapping. */
const MIN_WRAPPED_LENGTH = 30;
const TIME = /\d[:.h]\d\d/;
const DATE = /(?<!\d)(19|20)\d\d(?!\d)|\d[./-] ?\d\d?[./-] ?\d\d/;
const ADDRESS = /[^\s@]@[^\s@]/;
const DATELESS_ATTRIBUTION =
	/(\swrote|\sa\sécrit|\sescribió|さんは書きました|쓴 글|님이 작성)\s?[:：]$|\sschrieb(\s.*)?:$/;

/** A rule, or a few words between dashes, such as `-----Original Message-----`. */
const SEPARATOR = /^(_{10,}|-{10,}|-{3,}[^-].{0,60}[^-]-{3,})$/;
const FORWARD_MARK =
	/^[-\s>]*(Forwarded message|Begin forwarded message|Weitergeleitete Nachricht|Anfang der weitergeleiteten|Message transféré|Début du message (transféré|réexpédié)|Mensaje reenviado|Inicio del mensaje reenviado|転送(された)?メッセージ|전달된 메시지)/i;
const REPLY_SUBJECT = /(^|\s)(re|aw|antw|sv|odp|返信|회신|답장|回复|答复)\s?[:：]/i;
const FORWARD_SUBJECT = /^(fwd?|wg|tr|rv|enc|doorst|i|vb|vl|pd|ilt|転送|전달|转发|轉寄)\s?[:：]/i;
/** What programs put before a subject, such as `Re: ` and `[list] `. */
const SUBJECT_PREFIXES = /^(\p{L}{1,6}\s?[:：]\s*|\[[^\]]{0,40}\]\s*){0,10}/u;

/** `Name: value`, where the name is up to three words and may be in asterisks for bold. */
const FIELD = /^\*?[\p{L}\p{M}]{1,20}(?:[ -][\p{L}\p{M}]{1,20}){0,2}\s?[:：]\*?(?!\/\/)(.*)/u;
const FROM_FIELD = /^\*?(From|Von|De|差出人|送信者|보낸 ?사람)\s?[:：]/i;
const HEADING_LINES = 12;
const MAX_PARTIES = 20;

type Head = Pick<MessageHead, 'subject' | 'references' | 'addresses'>;

/** The text without the history that a reply quotes. Whatever may be the sender's own is kept. */
export function newText(text: string, head: Head): string {
	// What is forwarded is the point of the mail, not its history.
	if (FORWARD_SUBJECT.test(head.subject) || !mayHoldHistory(text)) return text.trim();
	const lines = text.split('\n');
	const own = withoutLastQuote(lines.slice(0, headingStart(lines, head)), head);
	return own.join('\n').trim() || text.trim();
}

function mayHoldHistory(text: string): boolean {
	return text.startsWith('>') || ['\n>', ':', '：'].some((mark) => text.includes(mark));
}

/** Where the first block of header lines begins that heads an earlier email of the thread. */
function headingStart(lines: string[], { subject, references, addresses }: Head): number {
	const topic = topicOf(subject);
	const saysReply = REPLY_SUBJECT.test(subject);
	if (!saysReply && references.length === 0 && topic === subject.toLowerCase()) return lines.length;
	const namesSender = mentionOf(addresses.from);
	const namesRecipient = mentionOf([...addresses.to, ...addresses.cc]);

	for (const [index, line] of lines.entries()) {
		if (FORWARD_MARK.test(line.slice(0, 100))) break;
		const [author, ...others] = FIELD.test(line) ? fieldValues(lines, index) : [];
		// A reply goes to the earlier email's author. Otherwise the email may be forwarded or pasted in.
		if (others.length < 2 || !(saysReply || namesRecipient(author))) continue;

		// A sender's own list has this shape too, so a heading must show a likely author and more.
		const above = filledLineBefore(lines, index);
		const isSeparated = above >= 0 && SEPARATOR.test(lines[above].trim());
		const hasAuthor = namesRecipient(author) || ADDRESS.test(author) || FROM_FIELD.test(line);
		const isDated = others.some((value) => DATE.test(value));
		const isTimed = others.some((value) => DATE.test(value) && TIME.test(value));
		const isToSender = others.some(namesSender);
		const isHeading = others.some((value) => topic !== '' && topicOf(value) === topic)
			? FROM_FIELD.test(line) || (isDated && (hasAuthor || isSeparated || isToSender))
			: isTimed &&
				hasAuthor &&
				(isSeparated || (isToSender && others.length > 2 && namesRecipient(author)));
		if (isHeading) return isSeparated ? above : index;
	}
	return lines.length;
}

function mentionOf(parties: Address[]): (text: string) => boolean {
	const names = parties
		.slice(0, MAX_PARTIES)
		.flatMap(({ name, address }) => [name.toLowerCase(), address.toLowerCase()])
		.filter((name) => name.length > 2);
	return (text) => names.some((name) => text.toLowerCase().includes(name));
}

/** The values of the `Name: value` lines from `start` to the next empty line. */
function fieldValues(lines: string[], start: number): string[] {
	const block = lines.slice(start, start + HEADING_LINES);
	const end = block.findIndex((line) => line.trim() === '');
	return block
		.slice(0, end < 0 ? undefined : end)
		.flatMap((line) => FIELD.exec(line.slice(0, MAX_ATTRIBUTION_LENGTH))?.[1] ?? []);
}

function topicOf(subject: string): string {
	return subject.trim().replace(SUBJECT_PREFIXES, '').toLowerCase();
}

/** Drops the last quote if it has an attribution. Between answers it has none, and is kept for them. */
function withoutLastQuote(lines: string[], head: Head): string[] {
	const last = lines.findLastIndex(isQuoted);
	if (last < 0) return lines;
	const above = lines.findLastIndex(
		(line, index) => index < last && !isQuoted(line) && line.trim(),
	);
	const start = attributionStart(
		lines,
		lines.findIndex((line, index) => index > above && isQuoted(line)),
		REPLY_SUBJECT.test(head.subject) || head.references.length > 0,
	);
	if (start === undefined) return lines;

	const before = lines.slice(0, filledLineBefore(lines, start) + 1);
	return before.concat(lines.slice(last + 1));
}

function attributionStart(
	lines: string[],
	quoteStart: number,
	isReply: boolean,
): number | undefined {
	const end = filledLineBefore(lines, quoteStart) + 1;
	// Gmail wraps a long attribution, which is then a paragraph of its own.
	for (let start = end - 1; start >= Math.max(end - 3, 0) && lines[start].trim(); start--) {
		const isWrapped = lines[start].length >= MIN_WRAPPED_LENGTH && !lines[start - 1]?.trim();
		if ((start === end - 1 || isWrapped) && isAttribution(lines.slice(start, end))) return start;
	}
	const line = lines[end - 1]?.trim() ?? '';
	const isDateless =
		line.length < 100 && DATELESS_ATTRIBUTION.test(line) && !/\b(you|I|we|du|ich)\b/i.test(line);
	if (isDateless || (isReply && SEPARATOR.test(line))) return end - 1;

	// Apple Mail puts the attribution inside the quote.
	const inside = lines
		.slice(quoteStart, quoteStart + 3)
		.map((quoted) => quoted.replace(/^> ?/, ''));
	return [1, 2, 3].some((count) => isAttribution(inside.slice(0, count))) ? quoteStart : undefined;
}

/** Ends in a colon, and has a date with a time or an address. */
function isAttribution(lines: string[]): boolean {
	const text = lines.map((line) => line.trim()).join(' ');
	if (text.length > MAX_ATTRIBUTION_LENGTH || !/[:：]$/.test(text) || !DATE.test(text))
		return false;
	const besideDate = text.replace(/\d\d?\.\d\d?\.\d+/, '');
	return TIME.test(besideDate) || ADDRESS.test(text) || DATELESS_ATTRIBUTION.test(text);
}

function isQuoted(line: string): boolean {
	return line.startsWith('>');
}

function filledLineBefore(lines: string[], index: number): number {
	let before = index - 1;
	while (before >= 0 && !lines[before].trim()) before--;
	return before;
}
