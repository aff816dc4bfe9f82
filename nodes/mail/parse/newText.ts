import type { Address, MessageHead } from '../message';
import { isAppLine } from './signature';

/*
 * Mail programs introduce the earlier email in two ways: an attribution, such as "On ..., Ann
 * wrote:", or a heading, which is a block of header lines. Both are found by their shape and by the
 * people that they name, so the language does not matter. Words help only where a doubt is left.
 */

const MAX_LINE_LENGTH = 400;
/** A shorter line was ended by the sender, not by wrapping. */
const MIN_WRAPPED_LENGTH = 30;
const TIME = /(?<!\p{Nd})\p{Nd}{1,2}[:.h]\p{Nd}{2}/u;
/** A year of any calendar, in any script's digits, or a date in figures. */
const DATE = /(?<!\p{Nd})(?![03-9])\p{Nd}{4}(?!\p{Nd})|\d[./-] ?\d\d?[./-] ?\d\d/u;
const ADDRESS = /[^\s@]@[^\s@]/;
/** As programs write it. People seldom type the brackets. */
const BRACKETED_ADDRESS = /[<[] ?[^\s<>[\]@]+@[^\s<>[\]@]+ ?[>\]<]/;
const WROTE =
	/(\swrote|\sa\sécrit|\sescribió|写道|さんは書きました|쓴 글|님이 작성)\s?[:：]$|\sschrieb(\s.*)?:$/;
/** Right-to-left languages put these around names and after the colon. */
const INVISIBLE = /[\p{Bidi_Control}\ufeff]/gu;

/** A rule, or a few words between dashes, such as `-----Original Message-----`. */
const SEPARATOR = /^(_{10,}|-{10,}|-{3,}[^-].{0,60}[^-]-{3,})$/;
/** Samsung's program runs the reply, the separator and the heading together in one line. */
const RUN_IN_SEPARATOR = /(?<=[^\n-])(?=-{8} [^\n-]{1,40} -{8}[^\s-])/;
/** The sender's words, where an attribution follows them in the same line. */
const RUN_IN_WORDS = /^([^>-].*?)(?:(?<=[.!?,]) +(?:Am|Le|El|Op|Il|Em|Den)| +On) \D{0,25}\d/;
/** All that stands above the history when the answers are in it or below it. */
const POINTS_DOWN =
	/^.*,$|\b(see|answers?|comments?|repl(y|ies)|responses?)\b.{0,30}\b(below|inline|in red)|\b(siehe|antwort\w*)\b.{0,30}\bunten|ci-dessous|más abajo/i;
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

/** What an email's headers tell of the email that it answers. */
class Thread {
	/** The subject without its prefixes, in lower case. */
	readonly topic: string;
	readonly saysReply: boolean;
	/** The headers or the subject say so. */
	readonly isReply: boolean;
	/** The reply goes to a list or to bare addresses, so the earlier email's author may be anyone. */
	readonly hasUnknownAuthor: boolean;
	/** Names and addresses, in lower case. */
	readonly senders: string[];
	readonly recipients: string[];

	constructor({ subject, references, addresses: { from, to, cc }, kind }: MessageHead) {
		this.topic = topicOf(subject);
		this.saysReply = REPLY_SUBJECT.test(subject);
		// Yahoo Mail gives a new email a reference to itself.
		this.isReply = this.saysReply || references.some((id) => !id.includes('.ref@'));
		this.hasUnknownAuthor = kind === 'list' || [...to, ...cc].every(({ name }) => !name);
		[this.senders, this.recipients] = [from, [...to, ...cc]].map(namesOf);
	}

	/** A reply goes to the earlier email's author. Anyone else's email is forwarded or pasted in. */
	namesRecipient(text: string): boolean {
		return this.recipients.some((name) => text.toLowerCase().includes(name));
	}
}

/** The text without the history that a reply quotes. Whatever may be the sender's own is kept. */
export function newText(text: string, head: MessageHead): string {
	const whole = text.trim();
	// What is forwarded is the point of the mail, not its history.
	if (FORWARD_SUBJECT.test(head.subject) || !/^>|[:：]/m.test(text)) return whole;
	const thread = new Thread(head);
	// Any prefix of the subject may be "Re:" in another language.
	if (!thread.isReply && thread.topic === head.subject.toLowerCase()) return whole;
	const lines = joinWrapped(text.replace(RUN_IN_SEPARATOR, '\n').split('\n'), thread);
	const start = unmarkedHistoryStart(lines, thread);
	const kept = start < lines.length ? linesAbove(lines, start) : withoutLastQuote(lines, thread);
	const own = kept.join('\n').trim();
	if (start < lines.length && mayHoldAnswer(lines.slice(start), own)) return whole;
	const isWordlessReply =
		head.references.length > 0 && thread.namesRecipient(text.slice(0, MAX_LINE_LENGTH));
	return own || (isWordlessReply ? '' : whole);
}

function topicOf(subject: string): string {
	return subject.trim().replace(SUBJECT_PREFIXES, '').toLowerCase();
}

function namesOf(parties: Address[]): string[] {
	return parties
		.slice(0, MAX_PARTIES)
		.flatMap(({ name, address }) => [name.toLowerCase(), address.toLowerCase()])
		.filter((name) => name.length > 2);
}

/** Makes one entry of an attribution that was wrapped, as Gmail's are. Its line breaks stay in it. */
function joinWrapped(lines: string[], thread: Thread): string[] {
	const joined: string[] = [];
	for (const line of lines) {
		let taken = 0;
		let lower = /[:：][\s\p{Bidi_Control}]*$/u.test(line.slice(-10)) ? visible(line) : '';
		for (let count = 1; lower && count <= 2 && !DATE.test(lower); count++) {
			const upper = visible(joined.at(-count) ?? '');
			if (!continues(upper, lower, thread)) break;
			lower = visible(`${upper}\n${lower}`);
			if (DATE.test(lower)) taken = count;
		}
		joined.push(taken > 0 ? [...joined.splice(-taken), line].join('\n') : line);
	}
	return joined;
}

/** A line of the sender's can have a date too, so the break must be where no sender makes one. */
function continues(upper: string, lower: string, thread: Thread): boolean {
	if (!upper || isQuoted(upper) || /[:：]$/.test(upper)) return false;
	if (/<(\S+@[^\s>]+)?$/.test(upper)) return true;
	if (isQuoted(lower)) return false;
	const both = `${upper} ${lower}`;
	const isVerb = /^[^\p{Lu}\d@]{1,20}$/u.test(lower);
	if (isVerb && /@\S+>/.test(upper)) return true;
	if (!isTimed(upper) || /[.!?]$/.test(upper)) return false;
	const splitsName = thread.recipients.some(
		(name) =>
			both.toLowerCase().includes(name) && !`${upper}\n${lower}`.toLowerCase().includes(name),
	);
	return (
		splitsName || (isVerb && WROTE.test(both)) || /^\(?</.test(lower) || /\d( [AP]M)?,$/.test(upper)
	);
}

/** The lines above the attribution or heading at `start`, with any own words in its first line. */
function linesAbove(lines: string[], start: number): string[] {
	const words = FIELD.test(lines[start])
		? undefined
		: RUN_IN_WORDS.exec(visible(lines[start]))?.[1];
	if (words) return [...lines.slice(0, start), words];
	return lines.slice(0, filledLineBefore(lines, separatorAbove(lines, start) ?? start) + 1);
}

/** Nothing marks the end of such history, so it is kept where the answer seems not to be above it. */
function mayHoldAnswer(history: string[], own: string): boolean {
	const filled = history.filter(isFilled);
	const quoted = filled.slice(
		filled.findIndex((line, index) => index > 0 && !FIELD.test(visible(line))),
	);
	if (quoted.length < 2) return false;
	const leavesIndent = /^( {2}|\t)/.test(quoted[0]) && /^\S/.test(quoted[quoted.length - 1]);
	const start = own.slice(0, MAX_LINE_LENGTH);
	return leavesIndent || POINTS_DOWN.test(start) || own === '' || isAppLine(start);
}

/** Where history begins that has no `>` before its lines. It runs to the end of the text. */
function unmarkedHistoryStart(lines: string[], thread: Thread): number {
	let byStranger = lines.length;
	for (const [index, line] of lines.entries()) {
		if (FORWARD_MARK.test(line.slice(0, 100))) break;
		if (isHeading(lines, index, thread)) return index;
		if (!line.includes('@') || !introducesUnmarked(lines, index, thread)) continue;
		if (thread.namesRecipient(line)) return index;
		// A reply to a Reply-To address does not go to the author.
		const mayBeAuthor = thread.hasUnknownAuthor || /no-?t?-?reply/i.test(line);
		if (thread.isReply && mayBeAuthor && !isFilled(lines[index + 1] ?? ''))
			byStranger = Math.min(byStranger, index);
	}
	// Above marked history, it is an email that the sender pasted.
	return lines.slice(byStranger).some(isQuoted) ? lines.length : byStranger;
}

/** An attribution with no quote marks below it, as Yahoo, Zoho and GroupWise write. It must show every sign. */
function introducesUnmarked(lines: string[], index: number, thread: Thread): boolean {
	const line = visible(lines[index]);
	if (!isTimed(line) || !ADDRESS.test(line)) return false;
	const isFramed = /^-{3}.*[^-]-{3}|^>>> .* >>>$/.test(line);
	const address = line.search(BRACKETED_ADDRESS);
	// A line of a log has a time and an address too, but no name before the address.
	const hasAuthor =
		WROTE.test(line) || (address > 0 && thread.namesRecipient(line.slice(0, address)));
	const isSigned = address >= 0 || /@\S+ \p{L}+ ?(:|-+)$/u.test(line);
	return (
		isSigned &&
		(isFramed || (hasAuthor && /^[^>].*[:：]$/.test(line) && !FIELD.test(line))) &&
		!isQuoted(lines.slice(index + 1, index + HEADING_LINES).find(isFilled) ?? '')
	);
}

/** A sender's own list of `Name: value` lines has this shape too, so it must fit the thread. */
function isHeading(lines: string[], start: number, thread: Thread): boolean {
	if (!/[:：]/.test(lines[start]) || !FIELD.test(visible(lines[start]))) return false;
	const fields = fieldsFrom(lines, start);
	const values = fields.map((field) => FIELD.exec(field)![1].trim());
	// A subject may be wrapped, and then only its start is in the field.
	const isSubject = (value: string): boolean => {
		const topic = topicOf(value);
		return topic.length < MIN_WRAPPED_LENGTH
			? topic !== '' && topic === thread.topic
			: thread.topic.startsWith(topic);
	};
	// The author comes first, except that some programs put the subject or the only date above.
	const times = values.filter(isTimed).length;
	const at = values.findIndex((value) => !isSubject(value) && !(times === 1 && isTimed(value)));
	if (values.length < 3 || at < 0) return false;
	const isRecipient = thread.namesRecipient(values[at]);
	if (!thread.saysReply && !isRecipient) return false;

	const saysFrom = FROM_FIELD.test(fields[at]);
	const isSeparated = separatorAbove(lines, start) !== undefined;
	if (values.some(isSubject)) {
		return saysFrom || (times > 0 && (isRecipient || isSeparated || ADDRESS.test(values[at])));
	}
	// The subject was changed, so the rest must fit. To stands just after the author or the date.
	const addressees = values.slice(1, 3).join('\n').toLowerCase();
	const isToSender = thread.senders.some((name) => addressees.includes(name));
	const isBetweenThem =
		isRecipient && values.length > 3 && (isToSender || (saysFrom && thread.saysReply));
	const hasAuthor = saysFrom || BRACKETED_ADDRESS.test(values[at]);
	return times > 0 && hasAuthor && (isSeparated || isBetweenThem);
}

/** The `Name: value` lines of the paragraph at `start`. */
function fieldsFrom(lines: string[], start: number): string[] {
	let block = lines.slice(start, start + HEADING_LINES).map(visible);
	// Text that was made from HTML can have an empty line after each field.
	if (FROM_FIELD.test(block[0]) && !block[1] && !block[3] && !block[5])
		block = block.filter((_, index) => index % 2 === 0);
	const end = block.indexOf('');
	return block.slice(0, end < 0 ? undefined : end).filter((line) => FIELD.test(line));
}

/** Drops the last quote if it is introduced as history. One between answers is not, and so stays. */
function withoutLastQuote(lines: string[], thread: Thread): string[] {
	const last = lines.findLastIndex(isQuoted);
	if (last < 0) return lines;
	const above = lines.findLastIndex(
		(line, index) => index < last && !isQuoted(line) && isFilled(line),
	);
	const first = lines.findIndex((line, index) => index > above && isQuoted(line));
	const below = lines.slice(last + 1);
	const endsText = /^(--|__|$)/.test(below.find(isFilled) ?? '');
	const start = introductionStart(lines, first, thread, endsText);
	return start === undefined ? lines : linesAbove(lines, start).concat(below);
}

/** Where the attribution, heading or separator begins that introduces the quote at `quoteStart`. */
function introductionStart(
	lines: string[],
	quoteStart: number,
	thread: Thread,
	endsText: boolean,
): number | undefined {
	const isAttribution = (part: string[]): boolean => {
		const text = visible(part.join('\n'));
		if (text.length >= MAX_LINE_LENGTH || !/[:：]$/.test(text) || !DATE.test(text)) return false;
		if (!thread.isReply && !thread.namesRecipient(text)) return false;
		if (WROTE.test(text) || BRACKETED_ADDRESS.test(text)) return true;
		// With no author in it, "This is the log of 3 March 2026, 09:15:" is as likely.
		const hasAuthor = ADDRESS.test(text) || thread.namesRecipient(text);
		return isTimed(text) && (hasAuthor || (endsText && /\d\D{0,12}\s\p{Lu}\D*$/u.test(text)));
	};
	const end = filledLineBefore(lines, quoteStart) + 1;
	const line = visible(lines[end - 1] ?? '');
	// People draw a plain rule above a quote of their own too, and then go on below it.
	const isSeparated = thread.isReply && SEPARATOR.test(line) && (endsText || /\p{L}/u.test(line));
	if (isSeparated || isAttribution([line]) || isDatelessAttribution(line, thread)) return end - 1;

	// Apple Mail puts the attribution inside the quote, and Outlook can put its heading there.
	const inside = lines
		.slice(quoteStart, quoteStart + HEADING_LINES)
		.map((quoted) => quoted.replace(/^> ?/, ''));
	const isInside =
		[1, 2, 3].some((count) => isAttribution(inside.slice(0, count))) ||
		(!lines.slice(0, quoteStart + 1).some((line) => FORWARD_MARK.test(line.slice(0, 100))) &&
			unmarkedHistoryStart(inside, thread) < Math.min(inside.length, 2));
	return isInside ? quoteStart : undefined;
}

/** Such as "Ann wrote:" or "Quoting Ann <ann@example.com>:". */
function isDatelessAttribution(line: string, thread: Thread): boolean {
	if (line.length >= 100 || /\b(you|I|we|du|ich)\b/i.test(line)) return false;
	if (!WROTE.test(line))
		return BRACKETED_ADDRESS.test(line) && thread.namesRecipient(line) && /[:：]$/.test(line);
	const author = line.replace(WROTE, '').trim();
	// "The carrier wrote:" and "Fine. Ann wrote:" are the sender's own sentences.
	const isName = !/(^|\s)\p{Ll}+(\s|$)|\p{L}{3}[.!?] /u.test(
		author.replace(/ (van|von|de[nr]?|of)(?= )/g, ''),
	);
	const isRecipient = thread.recipients.some((name) => name.startsWith(author.toLowerCase()));
	return (
		isRecipient ||
		(isName && (thread.namesRecipient(line) || (thread.isReply && thread.hasUnknownAuthor)))
	);
}

function isTimed(text: string): boolean {
	// The dots of 3.3.2026 would pass for a time.
	return DATE.test(text) && TIME.test(text.replace(/\d\d?\.\d\d?\.\d+/, ''));
}

function visible(line: string): string {
	const text = line.slice(0, MAX_LINE_LENGTH).replace(INVISIBLE, '').trim();
	return text.includes('\n')
		? text.replace(/(?<=<)\n|\n(?=>)/g, '').replace(/\s*\n\s*/g, ' ')
		: text;
}

function isQuoted(line: string): boolean {
	return line.startsWith('>');
}

function isFilled(line: string): boolean {
	return /\S/.test(line);
}

function separatorAbove(lines: string[], index: number): number | undefined {
	const above = filledLineBefore(lines, index);
	return above >= 0 && SEPARATOR.test(visible(lines[above])) ? above : undefined;
}

function filledLineBefore(lines: string[], index: number): number {
	let before = index - 1;
	while (before >= 0 && !isFilled(lines[before])) before--;
	return before;
}
