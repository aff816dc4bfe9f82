import { type Attributes, integer } from '../scanHtml';

/** What the `type` attribute means, in the words of CSS. */
const TYPES = new Map(
	Object.entries({ a: 'lower-alpha', A: 'upper-alpha', i: 'lower-roman', I: 'upper-roman' }),
);
const STYLE =
	/(?<![\w-])list-style(?:-type)?\s*:[^;]{0,40}?\b(none|disc|circle|square|decimal|(?:lower|upper)-\w+)/i;
const BULLETS = new Set(['none', 'disc', 'circle', 'square']);
const ROMAN_DIGITS = ['', 'i', 'ii', 'iii', 'iv', 'v', 'vi', 'vii', 'viii', 'ix'];

/** Labels the items of one list as a browser does, since the text may refer to "b" or "IV". */
export class List {
	private readonly style: string;
	private readonly step: number;
	private next: number;

	constructor(tag: string, attributes: Attributes) {
		this.style = styleOf(attributes) ?? (tag === 'ol' ? 'decimal' : 'disc');
		this.step = attributes.reversed === undefined ? 1 : -1;
		// Counting down starts at the number of items, which is not known yet. Such a list gets bullets.
		this.next = integer(attributes.start) ?? (this.step === 1 ? 1 : NaN);
	}

	/** What stands before the next item. */
	mark(item: Attributes, isMarkdown: boolean): string {
		const style = styleOf(item) ?? this.style;
		const number = integer(item.value) ?? this.next;
		this.next = number + this.step;
		const bullet = isMarkdown ? '-   ' : '* ';
		if (style === 'none' && !isMarkdown) return '';
		if (BULLETS.has(style) || Number.isNaN(number)) return bullet;
		const label = labelOf(number, style);
		if (!isMarkdown) return `${label}. `;
		// Markdown's own lists have only numbers, which count up.
		return /\d/.test(label) && this.step === 1 ? `${label}. `.padEnd(4) : `${bullet}${label}\\. `;
	}
}

function styleOf({ style, type = '' }: Attributes): string | undefined {
	const styled = style && STYLE.exec(style)?.[1];
	return styled ? styled.toLowerCase() : TYPES.get(type);
}

function labelOf(number: number, style: string): string {
	if (number < 1 || number > 3999 || !/alpha|latin|roman/.test(style)) return String(number);
	const label = style.endsWith('roman') ? roman(number) : letters(number);
	return style.startsWith('upper') ? label.toUpperCase() : label;
}

function letters(number: number): string {
	if (number === 0) return '';
	return letters(Math.floor((number - 1) / 26)) + String.fromCharCode(0x61 + ((number - 1) % 26));
}

function roman(number: number): string {
	if (number === 0) return '';
	const tens = roman(Math.floor(number / 10));
	const timesTen = tens.replace(/./g, (numeral) => 'xlcdm'['ivxlc'.indexOf(numeral)]);
	return timesTen + ROMAN_DIGITS[number % 10];
}
