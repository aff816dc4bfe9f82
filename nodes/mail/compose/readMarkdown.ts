import type * as Marked from 'marked' with { 'resolution-mode': 'import' };

type Token = Marked.Token;

/** About how many characters of HTML a block, table cell or code span makes with its style, and any other token. */
const STYLED_SIZE = 70;
const TOKEN_SIZE = 30;
/** Short rows and reference links multiply their text, so the HTML is bounded by the text's length. */
const MAX_GROWTH = 100;
const SMALL_SIZE = 100_000;
const MAX_SIZE = 16_000_000;

export const SAFE_LINK = /^(https?:\/\/|mailto:|tel:)[^\p{Cc}]+$/iu;
const CELL_BORDER = /\|(?<=(?<!\\)(?:\\\\)*\|)/;

/**
 * CommonMark ends no emphasis between punctuation and a letter, as in `**注意：**明日`, and starts
 * none between a letter and punctuation. A noncharacter in between counts as a letter.
 */
const FILLER = '\ufdd0';
const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Kana}\p{scx=Hira}\p{scx=Hang}\p{scx=Thai}\uff01-\uff65]`;
const PUNCTUATION = String.raw`(?![*~\\])[\p{P}\p{S}]`;
const LETTER = String.raw`[\p{L}\p{N}]`;
const MARK = String.raw`(?:\*{1,3}|~~)`;
const NEEDS_FILLER = new RegExp(
	[
		`(?=${MARK}${LETTER})(?<=${PUNCTUATION})(?:(?<=${UNSPACED}|:)|(?=${MARK}${UNSPACED}))`,
		`(?<=${LETTER}${MARK})(?=${PUNCTUATION})(?:(?=${UNSPACED})|(?<=${UNSPACED}${MARK}))`,
	].join('|'),
	'gu',
);
/** In a Windows path, a backslash escapes nothing. Another noncharacter stands in for it. */
const WINDOWS_PATH = /(?:\b[a-z]:\\(?!\\)|(?<![^\s("'])\\\\\w)[^\s|]*/gi;
const BACKSLASH = '\ufdd1';

/** What stands on both sides of an operator, as in `2*3*4` or `x**2`. */
const OPERANDS = /^[\d)%\p{sc=Latn}\p{sc=Grek}\p{sc=Cyrl}][\d(\p{sc=Latn}\p{sc=Grek}\p{sc=Cyrl}]/u;
/** Marks that belong to a pattern, a footnote or a name: `*.csv`, `(*)`, `__init__`. */
const NO_EMPHASIS = /^\*[.,;:)/]|\(\*$|^__[a-z_]+__$/;
/** What follows where a name or an address goes on, as in `_john_@example.com`. */
const NAME_GOES_ON = /^(?:@|[./][a-z\d])/;

/**
 * Reads Markdown into tokens, keeping what Markdown would drop or change. Throws, before the memory
 * is taken, if the text would grow too large. Adds the labels of its reference links to `labels`.
 */
export function readMarkdown(marked: typeof Marked, text: string, labels: Set<string>): Token[] {
	let room = Math.min(SMALL_SIZE + text.length * MAX_GROWTH, MAX_SIZE);
	const spend = (size: number): void => {
		if ((room -= size) < 0) throw new RangeError('The Markdown is too large');
	};

	class KeepingTokenizer extends marked.Tokenizer {
		/** In an email, a line of two hyphens begins the signature. It makes no heading of the text above. */
		override lheading(source: string): Marked.Tokens.Heading | undefined {
			const heading = this.rules.block.lheading.exec(source)?.[0];
			return heading && !heading.trimEnd().endsWith('\n--') ? super.lheading(source) : undefined;
		}

		/** `>100 EUR` and `>=5` are comparisons. */
		override blockquote(source: string): Marked.Tokens.Blockquote | undefined {
			return /^ *>[\d=\p{Sc}]/u.test(source) ? undefined : super.blockquote(source);
		}

		/** `12. 3. 2026` is a date. */
		override list(source: string): Marked.Tokens.List | undefined {
			return /^ *\d+\. +\d+\.(?:\s|$)/.test(source) ? undefined : super.list(source);
		}

		/** Markdown ends a bare link before a last `_` or `~`, which a token in it may have. */
		override url(source: string): Marked.Tokens.Link | undefined {
			const token = super.url(source);
			const end = token && /^[_~]+/.exec(source.slice(token.raw.length))?.[0];
			if (!end || token.href.startsWith('mailto:')) return token;
			const raw = token.raw + end;
			return { ...token, raw, href: token.href + end, tokens: [literal(raw)] };
		}

		/** `[Status]: open` is text. Only an address defines a link. */
		override def(source: string): Marked.Tokens.Def | undefined {
			const token = super.def(source);
			return token && (SAFE_LINK.test(token.href) || /^(cid|data):/i.test(token.href))
				? token
				: undefined;
		}

		override reflink(source: string, links: Marked.Links): ReturnType<Marked.Tokenizer['reflink']> {
			const token = super.reflink(source, links);
			const label = token && 'href' in token && /\[([^[\]]+)\](\[\])?$/.exec(token.raw)?.[1];
			if (label) labels.add(label.trim().replace(/\s+/g, ' ').toLowerCase());
			return token;
		}

		/** Widens the table to its longest row, as Markdown drops the cells beyond the heading's. */
		override table(source: string): Marked.Tokens.Table | undefined {
			const raw = this.rules.block.table.exec(source)?.[0].replace(/\n+$/, '');
			if (!raw) return undefined;
			const [heading, rule, ...rows] = raw.split('\n').map(cellsOf);
			if (heading.length !== rule.length || !/[:|]/.test(raw.split('\n', 2)[1])) return undefined;
			const width = rows.reduce((most, { length }) => Math.max(most, length), heading.length);
			spend(width * (rows.length + 1) * STYLED_SIZE);
			if (width === heading.length) return super.table(source);
			const widened = (cells: string[], filler: string): string =>
				`|${cells.join(' |')} |${filler.repeat(width - cells.length)}`;
			const lines = [widened(heading, ' |'), widened(rule, '-|'), ...raw.split('\n').slice(2)];
			const token = super.table(lines.join('\n'));
			return token && { ...token, raw };
		}
	}

	class BoundedLexer extends marked.Lexer {
		/** Each level of quotes and lists copies its text. */
		override blockTokens(source: string, tokens?: Token[], isClipped?: boolean): Marked.TokensList {
			spend(STYLED_SIZE + source.length);
			return super.blockTokens(source, tokens, isClipped) as Marked.TokensList;
		}

		override inlineTokens(source: string, given?: Token[]): Token[] {
			const tokens = super.inlineTokens(source, given);
			for (const [at, token] of tokens.entries()) {
				const { href = '', title } = token as Partial<Marked.Tokens.Link>;
				const size = token.type === 'codespan' ? STYLED_SIZE : TOKEN_SIZE;
				spend(size + href.length + (title?.length ?? 0));
				tokens[at] = withMarksKept(token, tokens[at - 1], tokens[at + 1]);
			}
			return tokens;
		}
	}

	const lexer = new BoundedLexer({ gfm: true, breaks: true, tokenizer: new KeepingTokenizer() });
	const source = text
		.replace(WINDOWS_PATH, (path) => path.replaceAll('\\', BACKSLASH))
		.replace(NEEDS_FILLER, FILLER);
	return lexer.lex(source);
}

/** For the HTML that was made from the tokens. */
export function withoutStandIns(html: string): string {
	return html.replaceAll(FILLER, '').replaceAll(BACKSLASH, '\\');
}

function literal(text: string): Token {
	return { type: 'escape', raw: text, text };
}

function cellsOf(row: string): string[] {
	const cells = row.trim().split(CELL_BORDER);
	return cells.slice(cells[0] === '' ? 1 : 0, cells.at(-1) === '' ? -1 : undefined);
}

/** Shows the marks as typed where taking them out would join numbers: `3~5 or 10~20`, `2*3*4`, `a[0](5)`. */
function withMarksKept(token: Token, previous?: Token, next?: Token): Token {
	const before = previous?.type === 'text' ? previous.raw.slice(-1) : ' ';
	const after = next?.raw ?? '';
	if (token.type === 'link' && !SAFE_LINK.test(token.href) && OPERANDS.test(`${before}(`)) {
		return literal(token.raw);
	}
	const mark = markOf(token);
	if (!mark) return token;
	const inner = token.raw.slice(mark.length, -mark.length).replace(/^\*+|(?<!\*)\*+$/g, '');
	const joinsOperands =
		OPERANDS.test(before + inner[0]) || (/^\d/.test(after) && (mark === '*' || /\d$/.test(inner)));
	const hasStarLeftOver = before === '*' || (next?.type === 'text' && after[0] === '*');
	// `****1234` and `***-**-1234` are masks, but `**Price***` has a footnote.
	const isInMask =
		token.raw.startsWith('****') || (hasStarLeftOver && (mark === '*' || !/\p{L}/u.test(inner)));
	const isInName = NO_EMPHASIS.test(token.raw) || (mark[0] === '_' && NAME_GOES_ON.test(after));
	return mark === '~' || joinsOperands || isInMask || isInName ? asTyped(token) : token;
}

/** What opens an emphasis or a strike-through. Empty for any other token. */
function markOf(token: Token): string {
	if (token.type !== 'em' && token.type !== 'strong' && token.type !== 'del') return '';
	return token.raw.slice(0, (token.raw.length - token.text.length) / 2);
}

/** Also the marks that stand directly within the token's own. */
function asTyped(token: Token): Token {
	const mark = markOf(token);
	if (!mark) return token;
	const { raw, tokens = [] } = token as Marked.Tokens.Em;
	const inner = tokens.length === 1 ? tokens.map(asTyped) : tokens;
	return { type: 'text', raw, text: raw, tokens: [literal(mark), ...inner, literal(mark)] };
}
