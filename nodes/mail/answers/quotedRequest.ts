/*
 * Takes the request out of a reply to it. The text that was sent is known, so nothing is guessed to
 * be history: a quote that someone has typed into stays, and so does a quote of anything else.
 */

/** What an approval's emails said, in the form in which a reply is compared with it. */
export interface SentText {
	subject: string;
	/** The names and addresses in From and Reply-To. */
	senders: string[];
	/** The names of those in To and Cc. */
	names: string[];
	/** The `lettersOf` the request and of each follow-up. None for a request that 0.3.0 sent. */
	bodies: string[];
}

const LOCALES = 'en de fr es it pt nl sv da nb pl ru ja ko zh'.split(' ');
/** Beside dates, what mail programs write in those languages to introduce a quote. */
const INTRODUCING = `on wrote from sent date to cc subject reply original message importance high low
	st nd rd th gmt utc cet cest bst est edt cst cdt pst pdt re am schrieb von gesendet datum an betreff aw uhr
	ursprüngliche nachricht le écrit envoyé objet d origine el las escribió enviado para asunto il giorno
	alle ore ha scritto inviato oggetto em escreveu assunto op heeft het volgende geschreven schreef van
	verzonden aan onderwerp den skrev napisał napisała a w dniu пишет писал написал а 差出人 送信日時 宛先 件名
	のメール 님이 작성 于 写道`;
const SEPARATOR = /^[-_=—]{2,}/;
const LAST_LINE_OF_0_3_0 = 'youcanalsoreplywithjustyesorno';

/** Without links and addresses, which each mail program shows in its own way. */
export function wordsOf(text: string): string[] {
	const shown = text.split(/[\s<>[\]]+/).filter((part) => !/@|:\/\/|^(cid|image):/.test(part));
	const lowerCase = shown.join(' ').normalize().toLowerCase();
	return lowerCase.match(/[\p{L}\p{M}\p{Extended_Pictographic}]+|\p{N}+/gu) ?? [];
}

/** The same for a text however it was wrapped and marked as a quote. */
export function lettersOf(text: string): string {
	return wordsOf(text).join('');
}

/** The lines of a reply, without the quoted request and what introduces it. */
export function ownLines(text: string, sent: SentText, names: string[]): string[] {
	// Gmail wraps a long attribution just inside the address.
	const lines = text.replace(/<\n(?:> )?/g, '<').split('\n');
	const quote = findQuote(lines, sent.bodies);
	if (!quote) return lines;
	const above = lines.slice(0, quote.start);
	return [...above.slice(0, introductionStart(above, sent, names)), ...lines.slice(quote.end)];
}

function findQuote(lines: string[], bodies: string[]): { start: number; end: number } | undefined {
	const letters = lines.map(lettersOf);
	const all = letters.join('');
	const offsets = [0];
	for (const { length } of letters) offsets.push(offsets.at(-1)! + length);
	// A reminder holds the request, so the longest comes first.
	for (const body of bodies.toSorted((a, b) => b.length - a.length)) {
		const at = all.indexOf(body);
		const [start, end] = [offsets.lastIndexOf(at), offsets.indexOf(at + body.length)];
		if (start >= 0 && end >= 0) return { start, end };
	}
	// 0.3.0 did not store its text, so there a quote is known by its marks and its last sentence.
	const end = lines.findLastIndex((line) => /^>.*\p{L}/u.test(line)) + 1;
	const start = lines.findLastIndex((line, at) => at < end && !line.startsWith('>')) + 1;
	const isOld = bodies.length === 0 && all.slice(0, offsets[end]).endsWith(LAST_LINE_OF_0_3_0);
	return isOld ? { start, end } : undefined;
}

/** "On ..., Desk wrote:", or a block of headers. It names the sender, and has no word of a person's. */
function introductionStart(lines: string[], sent: SentText, names: string[]): number {
	const { subject, senders } = sent;
	const known = new Set([subject, ...senders, ...sent.names, ...names].flatMap(wordsOf));
	let start = lines.length;
	for (let at = lines.length - 1; at >= 0; at--) {
		const line = lines[at].replace(/^[>\s]+/, '').toLowerCase();
		const isLabelled = /[:：]/.test(line) || SEPARATOR.test(line);
		const isStandard = (word: string): boolean => /^\p{N}/u.test(word) || vocabulary().has(word);
		const words = wordsOf(line.replace(/\[ref:\s?\w+\]/, ''));
		if (!words.every((word) => known.has(word) || (isLabelled && isStandard(word)))) break;
		const namesSender = senders.some((sender) => line.includes(sender.toLowerCase()));
		if (isLabelled && (namesSender || (SEPARATOR.test(line) && !/\d/.test(line)))) start = at;
	}
	return start;
}

let standardWords: Set<string> | undefined;

function vocabulary(): Set<string> {
	if (standardWords) return standardWords;
	// Each month, each day of the week, and both halves of the day.
	const dates = Array.from({ length: 12 }, (_, month) => new Date(2026, month, 1, month * 2));
	const texts = LOCALES.flatMap((locale) =>
		(['long', 'short'] as const).flatMap((length) => {
			const parts = { weekday: length, month: length, day: 'numeric', year: 'numeric' } as const;
			const format = new Intl.DateTimeFormat(locale, { ...parts, hour: 'numeric' });
			return dates.map((date) => format.format(date));
		}),
	);
	return (standardWords = new Set(wordsOf(`${INTRODUCING} sep ${texts.join(' ')}`)));
}
