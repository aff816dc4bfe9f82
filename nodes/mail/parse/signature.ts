import type { Address } from '../message';

/** The line of RFC 3676, section 4.3. */
const DELIMITER = /^--[ \xa0]$/;
/** The line that a mail app adds has one of these phrases, and ends in the name of a device or app. */
const SENT_PHRASE =
	/^(sent (from|via|with)|get outlook|envoyé (de|à partir)|enviado d|inviato da|verzonden (vanaf|met)|verstuurd vanaf|skickat från|sendt fra|wysłane z|отправлено [си]|gesendet (von|mit)|发自)|^von .* gesendet|から送信|보냄/i;
const DEVICE =
	/^\P{N}{0,40}(?:iPhone|iPad|Android|Galaxy|BlackBerry|(?:Outlook|Mail) \S+ (?:iOS|Mac|Windows))(?![a-z])([^.!?<[]{0,20})\.?(?:[<[]https:\S+)?$/u;
/** A few words and a comma, such as "Kind regards," in most languages, or a closing that has none. */
const CLOSING =
	/^((\p{L}+ ){0,3}\p{L}+,|((best|kind|warm) )?(regards|wishes)|cheers|(many )?thanks|sincerely|(\p{L}+ ){0,2}gr(ü|ue)(ß|ss)en?|(bien )?cordialement|saludos|un saludo)$/iu;
const CONTACT = /\S@\S|https?:|www\.|\d[\d ()./-]{6}\d/;
/** Two words in lower case, a sentence or a question. Names, titles and addresses seldom have any. */
const PROSE = /(^| )\p{Ll}+,? \p{Ll}+([ ,.!]|$)|(\S+ ){3}\S+[.!]$|[?？。]$/u;
const MAX_LINES = { delimited: 20, signed: 10 };
/** As much as can hold a signature of that many lines. */
const TAIL_LENGTH = 4000;

/**
 * The end of `text`, where that is a signature: under a delimiter, from the sender's name or the
 * closing above it, or a phone's "Sent from" line. It is a guess, so it only labels.
 */
export function signatureOf(text: string, sender?: Address): string {
	const lines = text
		.slice(-TAIL_LENGTH)
		.split('\n')
		.slice(-MAX_LINES.delimited - 1);
	const trimmed = lines.map((line) => line.trim());
	const appLine = isAppLine(trimmed[lines.length - 1]) ? lines.length - 1 : -1;
	const written = trimmed.slice(0, appLine < 0 ? undefined : appLine);
	// Text that was made from HTML has lost the delimiter's space, but people type two dashes too.
	const dashes = written.lastIndexOf('--');
	const starts = [
		lines.findLastIndex((line) => DELIMITER.test(line)),
		written.slice(dashes + 1).some(isProse) ? -1 : dashes,
		signedAt(written, sender?.name ?? ''),
		appLine,
	].filter((start) => start > 0);
	if (starts.length === 0) return '';
	const signature = lines.slice(Math.min(...starts));
	const hasMessage = signature.some((line) => /^\s*(P\.? ?S\b|>)/i.test(line));
	return hasMessage ? '' : signature.join('\n').trim();
}

/** Where the sender's name stands on a line of its own, with nothing but contact details below. */
function signedAt(lines: string[], senderName: string): number {
	const wordsOf = (text: string): string[] => text.toLowerCase().match(/\p{L}+/gu) ?? [];
	const nameWords = wordsOf(senderName);
	const isName = (line: string): boolean => {
		const words = line.length <= senderName.length + 2 && !/\d/.test(line) ? wordsOf(line) : [];
		return words.length > 0 && words.every((word) => nameWords.includes(word));
	};
	const name = lines.findIndex(
		(line, index) => index > 0 && lines.length - index <= MAX_LINES.signed && isName(line),
	);
	if (name < 0) return -1;

	const below = lines.slice(name + 1, lines.findLastIndex((line) => line !== '') + 1);
	const hasContact = below.some((line) => CONTACT.test(line));
	if (below.some(isProse) || (below.includes('') && !hasContact)) return -1;
	const above = lines.findLastIndex((line, index) => index < name && line !== '');
	if (above > 0 && CLOSING.test(lines[above])) return above;
	// Without a closing, a name may be an entry in a list, or the answer to a question.
	const standsApart = lines[name - 1] === '' && !/[:：]$/.test(lines[above] ?? '');
	return standsApart && (below.length === 0 || hasContact) ? name : -1;
}

function isProse(line: string): boolean {
	return line.length > 100 || PROSE.test(line);
}

export function isAppLine(line: string): boolean {
	const rest = DEVICE.exec(line)?.[1];
	return rest !== undefined && SENT_PHRASE.test(line) && !isProse(rest);
}
