import type { Attributes } from '../scanHtml';
import type { Mark, Seam } from './LineWriter';

/** How an element shows, by its name and its own `style`. Style sheets are not read. */
export interface Look {
	/** The line breaks at its edges: 0 within a line, 1 for a block and 2 for a paragraph. */
	edge: number;
	/** What stands between it and the words beside it. */
	seams?: [open: Seam, close: Seam];
	mark?: Mark;
	isHidden?: boolean;
	/** Its children stand apart, without any white space between them. */
	isFlex?: boolean;
	/** In the font Symbol, as Outlook writes the µ of µg. */
	isSymbol?: boolean;
	/** The line breaks of its source show. */
	keepsLines?: boolean;
}

export const STRUCK: Mark = { open: '~~', close: '~~' };
export const CODE: Mark = { open: '`', close: '`' };
const BOLD: Mark = { open: '**', close: '**' };
const ITALIC: Mark = { open: '*', close: '*' };

/** Puts `mark` in where `pattern` fits the two sides, which it is given with a line break between. */
function seam(pattern: RegExp, mark: string): Seam {
	return (before, after) => (pattern.test(`${before.slice(-2)}\n${after.slice(0, 4)}`) ? mark : '');
}

export const APART: Seam = seam(/[^\s([]\n[^\s.,:;!?)\]]/, ' ');
const NUMBERS_APART = seam(/\d\n\d/, ' ');
/** Cents, a power or a footnote, but not the ending of "1st", or cents after their decimal point. */
export const RAISED = seam(
	/[\p{L}\p{N}]\n(?!(?:st|nd|rd|th|[eè]r?e?|ème|[oaºª])$)[-+−]?[\p{L}\p{N}]|\d[.,]\n(?!\d\d$)\d/u,
	'^',
);
const SUP: Look = { edge: 0, seams: [RAISED, seam(/[\p{L}\p{N}]\n[\d\p{sc=Latin}]/u, ' ')] };
const SMALL: Look = { edge: 0, seams: [NUMBERS_APART, NUMBERS_APART] };
const BOX: Look = { edge: 0, seams: [APART, APART] };

const NAMED: Array<[string, Look]> = [
	['p h1 h2 h3 h4 h5 h6 blockquote pre table hr dl', { edge: 2 }],
	['div tr td th li ul ol dt dd address article aside caption center fieldset', { edge: 1 }],
	['figure figcaption footer form header main nav section', { edge: 1 }],
	['details summary legend option textarea', { edge: 1 }],
	['img input button rt', BOX],
	['sup', SUP],
	['sub', { edge: 0, seams: [seam(/\d\n\d/, '_'), NUMBERS_APART] }],
	['small', SMALL],
	['s del strike', { edge: 0, mark: STRUCK }],
	['b strong', { edge: 0, mark: BOLD }],
	['i em', { edge: 0, mark: ITALIC }],
	['code', { edge: 0, mark: CODE }],
	['a xml script style title', { edge: 0 }],
];
const LOOKS = new Map(NAMED.flatMap(([tags, look]) => tags.split(' ').map((tag) => [tag, look])));
const TELLING_STYLE = /display|line-through|super|float|space: *pre/i;
const TELLING_INLINE_STYLE =
	/margin|padding|top|bottom|symbol|align: *[.\d]|size: *(\d\d%|0?\.|s)/i;
const SYMBOL_FONT = /font-family\s*:\s*["']?symbol/i;
/** Of several declarations the last counts, unless an earlier one is important. */
const DISPLAY = /^.*(?<![\w-])display\s*:\s*([\w-]+)/is;
const IMPORTANT_DISPLAY = /^.*(?<![\w-])display\s*:\s*([\w-]+) *!important/is;
const SPACING = /(?<![\w-])(?:margin|padding)(?:-left|-right|-inline[\w-]{0,6})?\s*:([^;!]*)/gi;
const LIFTED = /(?<![\w-])(top\s*:\s*-|(bottom|vertical-align)\s*:\s*)[0.]*[1-9]/i;

/** Undefined for an element that makes no difference to the text, such as most `span`s. */
export function lookOf(tag: string, { style = '', face }: Attributes = {}): Look | undefined {
	const named = LOOKS.get(tag);
	if (face?.toLowerCase() === 'symbol') return { edge: 0, isSymbol: true };
	if (!style) return named;
	// Nearly every block has a margin, and stands apart without one.
	const isSetOff = !named?.edge && !named?.seams && TELLING_INLINE_STYLE.test(style);
	const seams = isSetOff ? inlineSeams(style) : undefined;
	const isSymbol = isSetOff && SYMBOL_FONT.test(style);
	if (!seams && !isSymbol && !TELLING_STYLE.test(style)) return named;
	const important = style.includes('!') ? IMPORTANT_DISPLAY.exec(style) : null;
	const display = (important ?? DISPLAY.exec(style))?.[1].toLowerCase() ?? '';
	const isBlock = /^(block|flex|grid|table|table-row|list-item)$/.test(display);
	const isBox = /^inline-|^table-cell/.test(display) || /float\s*:\s*[lr]/i.test(style);
	const ownSeams = named?.seams ?? (isBox ? BOX.seams : seams);
	return {
		edge: named?.edge || Number(isBlock),
		seams: /vertical-align\s*:\s*super/i.test(style) ? SUP.seams : ownSeams,
		mark: /line-through/i.test(style) ? STRUCK : named?.mark,
		isHidden: display === 'none',
		isFlex: /flex|grid/.test(display),
		isSymbol,
		keepsLines: /white-space: *pre/i.test(style),
	};
}

function inlineSeams(style: string): Look['seams'] {
	const isAtTop = /vertical-align\s*:\s*(text-)?top/i.test(style) && /font-size/i.test(style);
	if (isAtTop || LIFTED.test(style)) return SUP.seams;
	for (const [, value] of style.matchAll(SPACING)) {
		// Of several lengths, the second and the fourth are at the sides.
		const [all, right = all, , left = right] = value.trim().split(/\s+/);
		if (isGap(left) || isGap(right)) return BOX.seams;
	}
	return /font-size: *(\d\d%|0?\.|smaller)/i.test(style) ? SMALL.seams : undefined;
}

/** About as wide as a space, or wider. */
function isGap(length: string): boolean {
	return parseFloat(length) >= (/p[xt]/i.test(length) ? 3 : 0.2);
}

const KEYS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ£³¹»´¸';
const SYMBOLS = 'αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥≠≈×÷';

/** Only a sign or two: longer text has that font by mistake, and most programs show it as typed. */
export function inSymbolFont(text: string): string {
	if (text.trim().length > 2) return text;
	return text.replace(/\S/g, (key) => SYMBOLS[KEYS.indexOf(key)] ?? key);
}
