const MAX_ATTRIBUTION_LENGTH = 400;

/** How Gmail, Apple Mail and Thunderbird introduce a quote. */
const ATTRIBUTIONS = [
	/^On\s.*\d.*\swrote ?:$/,
	/^Am\s.*\d.*\sschrieb\s.*:$/,
	/^Le\s.*\d.*\sa\sécrit\s?:$/,
	/^El\s.*\d.*\sescribió ?:$/,
	/^\d{4}[年/]\s?\d.*(>\s?:|(のメール|のメッセージ|書きました|wrote)\s?[:：])$/,
	/^\d{2,4}[년.]\s?\d.*(작성|쓴 글|>)\s?:$/,
	/^\d{4}-\d\d-\d\d\s.*>\s?:$/,
];
/** Without a date, these count only as one line right above a quote. */
const SHORT_ATTRIBUTION =
	/(\swrote|\sa\sécrit|\sescribió|さんは書きました|쓴 글|님이 작성)\s?[:：]$|\sschrieb(\s.*)?:$/;

const SEPARATOR =
	/^(_{10,}|-{10,}|-{2,} ?(Original Message|Ursprüngliche Nachricht|Original-Nachricht|Message d['’]origine|Mensaje original|元のメッセージ|원본 (메시지|메일)) ?-{2,})$/i;
const FORWARD_MARK =
	/^[-\s>]*(Forwarded message|Begin forwarded message|Weitergeleitete Nachricht|Anfang der weitergeleiteten|Message transféré|Début du message (transféré|réexpédié)|Mensaje reenviado|Inicio del mensaje reenviado|転送(された)?メッセージ|전달된 메시지)/i;
const REPLY_SUBJECT = /(^|\s)(re|aw|antw|返信|회신|답장)\s?[:：]/i;
const FORWARD_SUBJECT = /^(fwd?|wg|tr|rv|転送|전달)\s?[:：]/i;

/** The lines with which Outlook heads the earlier mail, which it does not mark as a quote. */
const outlookField = (names: string): RegExp => new RegExp(`^\\*?(${names})\\s?[:：]`, 'i');
const FROM_FIELD = outlookField('From|Von|De|差出人|送信者|보낸 ?사람');
const DATE_FIELD = outlookField(
	'Sent|Date|Gesendet|Datum|Envoyé|Enviado( el)?|Fecha|送信日時|日時|日付|보낸 ?날짜|날짜',
);
const SUBJECT_FIELD = outlookField('Subject|Betreff|Objet|Asunto|件名|제목');
const MAY_HOLD_HISTORY = new RegExp(`^>|${FROM_FIELD.source}`, 'im');
const HEADING_LINES = 12;

/** The text without the history that a reply quotes. Whatever may be the sender's own is kept. */
export function newText(text: string, subject: string): string {
	// What is forwarded is the point of the mail, not its history.
	if (FORWARD_SUBJECT.test(subject) || !MAY_HOLD_HISTORY.test(text)) return text.trim();
	const lines = text.split('\n');
	const own = withoutLastQuote(
		lines.slice(0, outlookHistoryStart(lines, REPLY_SUBJECT.test(subject))),
	);
	return own.join('\n').trim() || text.trim();
}

function outlookHistoryStart(lines: string[], isReply: boolean): number {
	for (const [index, line] of lines.entries()) {
		if (FORWARD_MARK.test(line.slice(0, 100))) break;
		if (!FROM_FIELD.test(line)) continue;
		const heading = lines.slice(index + 1, index + HEADING_LINES);
		const isHeading = [DATE_FIELD, SUBJECT_FIELD].every((field) =>
			heading.some((next) => field.test(next)),
		);
		if (!isHeading) continue;
		const above = filledLineBefore(lines, index);
		if (above >= 0 && SEPARATOR.test(lines[above].trim())) return above;
		// Outside a reply, such lines may be a mail that the sender pasted in.
		if (isReply) return index;
	}
	return lines.length;
}

/** Answers written between quotes need them; there, the last quote has no attribution of its own. */
function withoutLastQuote(lines: string[]): string[] {
	const last = lines.findLastIndex(isQuoted);
	if (last < 0) return lines;
	const above = lines.findLastIndex(
		(line, index) => index < last && !isQuoted(line) && line.trim(),
	);
	const start = attributionStart(
		lines,
		lines.findIndex((line, index) => index > above && isQuoted(line)),
	);
	if (start === undefined) return lines;

	const before = lines.slice(0, filledLineBefore(lines, start) + 1);
	return before.concat(lines.slice(last + 1));
}

function attributionStart(lines: string[], quoteStart: number): number | undefined {
	// Apple Mail puts the attribution inside the quote.
	const inside = lines.slice(quoteStart, quoteStart + 3).map((line) => line.replace(/^> ?/, ''));
	if ([1, 2, 3].some((count) => isAttribution(inside.slice(0, count)))) return quoteStart;

	const end = filledLineBefore(lines, quoteStart) + 1;
	if (end === 0) return undefined;
	// Gmail wraps a long attribution.
	for (let start = end - 1; start >= Math.max(end - 3, 0) && lines[start].trim(); start--) {
		if (isAttribution(lines.slice(start, end))) return start;
	}
	const line = lines[end - 1].trim();
	const isShort =
		line.length < 100 && SHORT_ATTRIBUTION.test(line) && !/\b(you|I|we|du|ich)\b/i.test(line);
	return isShort || SEPARATOR.test(line) ? end - 1 : undefined;
}

function isAttribution(lines: string[]): boolean {
	const text = lines.map((line) => line.trim()).join(' ');
	return (
		text.length <= MAX_ATTRIBUTION_LENGTH && ATTRIBUTIONS.some((pattern) => pattern.test(text))
	);
}

function isQuoted(line: string): boolean {
	return line.startsWith('>');
}

function filledLineBefore(lines: string[], index: number): number {
	let before = index - 1;
	while (before >= 0 && !lines[before].trim()) before--;
	return before;
}
