import type { MessageHead } from '../message';
import { htmlToText } from './htmlToText';
import { newText } from './newText';

/** A plain part that only points to the HTML is shorter than this, with its footer. */
const MAX_STUB_WORDS = 300;
/** A web address, with the brackets and the space that set it off from the words. */
const LINK = /[ \t]?(?:[[(<] ?https?:\/\/[^\s<>[\]]+ ?[\])>]|https?:\/\/[^\s<>[\]]+)/g;
/** A link up to this length was probably written to be read. */
const SHORT_LINK = 40;
const SEARCHED_LENGTH = 1024 * 1024;

/** The new text, taken from the HTML where the plain part lacks most of its words. */
export function compactText(
	own: string,
	body: { text: string; html: string },
	head: MessageHead,
): string {
	if (!body.html || body.text.split(/\s+/, MAX_STUB_WORDS).length === MAX_STUB_WORDS) return own;
	const shown = newText(htmlToText(body.html), head);
	const known = new Set(wordsOf(body.text));
	const words = wordsOf(shown);
	return words.filter((word) => !known.has(word)).length > words.length / 2 ? shown : own;
}

function wordsOf(text: string): string[] {
	return (
		text
			.slice(0, SEARCHED_LENGTH)
			.replace(LINK, ' ')
			.toLowerCase()
			.match(/[\p{L}\p{N}]+/gu) ?? []
	);
}

/** Cuts to `length`, where 0 is no limit. Long links go first, if they would crowd out the words. */
export function shorten(text: string, length: number): string {
	if (length === 0 || text.length <= length) return text;
	const isLong = (link: string): boolean => link.length > SHORT_LINK;
	const links = text.slice(0, length).match(LINK) ?? [];
	const isCrowded = links.filter(isLong).join('').length > length / 5;
	let words = text;
	if (isCrowded) {
		const start = text
			.slice(0, SEARCHED_LENGTH)
			.replace(LINK, (link) => (isLong(link) ? ' [link]' : link))
			.replace(/^( \[link\])+$| \[link\](?= \[link\])/gm, '')
			.replace(/\n{3,}/g, '\n\n');
		words = start.trimStart() + text.slice(SEARCHED_LENGTH);
	}
	if (words.length <= length) return words;
	const kept = words.slice(0, length).replace(/\p{Cs}$/u, '');
	// Half of a number would read as another.
	const isInNumber = /^[.,]?\d/.test(words.slice(kept.length, kept.length + 2));
	const whole = isInNumber ? kept.replace(/\d[\d.,]{0,30}$/, '') : kept;
	return `${whole}… [cut: ${words.length - whole.length} more characters]`;
}
