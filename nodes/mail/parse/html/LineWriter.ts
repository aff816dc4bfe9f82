/** Deeper quotes and lists get no more marks, or the text would grow with the square of the HTML. */
const MAX_LEVELS = 10;
/** Characters without width. Between letters they shape a word or an emoji, and so must stay. */
const INVISIBLE = String.raw`\u034f\u180e\u200b-\u200f\u2060\u2800\ufeff`;
/** It starts outside Latin-1, so V8 need not search most texts at all. */
const FILLER = new RegExp(`[${INVISIBLE}][\\s\\xad${INVISIBLE}]{4,}`, 'g');
const SPACES = /[\t\n\f\r][ \t\n\f\r]*| [ \t\n\f\r]+/g;
const VISIBLE = new RegExp(`[^\\s\\xad${INVISIBLE}]`);
/** What Markdown would take for markup or HTML: anywhere, and at the start of a line. */
const MARKUP = /[\\*`[\]~]|(?<![^\W_])_|_(?![^\W_])|<(?!\s)|&(?=#?\w+;)/g;
const BLOCK_MARKUP = /^(?=[>|=]|[-+#](?!\w)|:-)|(?<=^\d{1,9})(?=[.)](?:\s|$))/;

/** What stands before and after words that are struck, stressed or linked. */
export interface Mark {
	open: string;
	close: string;
	/** Whether it has been written. */
	isUsed?: boolean;
}

/** What goes between two words that touch in the HTML, but would read as one without it. */
export type Seam = (before: string, after: string) => string;

export interface Line {
	text: string;
	/** The line breaks above it. More than one make an empty line. */
	breaks: number;
	/** The empty lines that were written out above it, as opposed to a block's margin. */
	blanks?: number;
	quotes: number;
	/** The number of lists that it is indented for. */
	indent: number;
	/** The level of the heading that it is in, or 0. */
	heading: number;
	startsItem?: boolean;
	/** Preformatted, or a row of a table of data. It cannot be joined with another line. */
	isFixed?: boolean;
}

/** Newsletters pad their preview text with invisible characters, so that inboxes show no more. */
export function withoutFiller(text: string): string {
	if (text.search(FILLER) < 0) return text;
	return text.replace(FILLER, (run) => {
		if (run.replace(/\s/g, '').length < 3) return run;
		return run.includes('\n') ? '\n' : /\s/.test(run) ? ' ' : '';
	});
}

/** Sets words into lines of plain text or Markdown, and collapses white space as a browser does. */
export class LineWriter {
	quotes = 0;
	lists = 0;
	heading = 0;
	/** Waits for the item's first word, which may be in a block of its own. */
	listMark = '';
	seam?: Seam;
	/** They stand before the next word, for cells that are outside a table. */
	tabs = '';
	/** The table cell that takes the lines. Without one, they are printed. */
	cell?: Line[];
	/** How much the open tables hold, in lines and elements. */
	held = 0;
	private readonly printed: string[] = [];
	private printedQuotes = 0;
	private line?: Line;
	private words = '';
	private lastWords = '';
	private openMarks: Mark[] = [];
	private breaks = 0;
	private blanks = 0;
	private space = '';

	constructor(private readonly isMarkdown: boolean) {}

	get isInLine(): boolean {
		return this.line !== undefined;
	}

	write(text: string, marks: Mark[]): void {
		if (/^[ \t\n]*$/.test(text)) return void (this.space ||= ' ');
		const shown = withoutFiller(text);
		const trimmed = this.line || VISIBLE.test(shown) ? shown.trim() : '';
		const start = shown.length - (trimmed ? shown.trimStart().length : 0);
		this.space += shown.slice(0, start);
		if (!trimmed) return;
		const words = trimmed.replace(SPACES, ' ');
		const isCode = marks.at(-1)?.open === '`';
		this.append(this.isMarkdown && !isCode ? words.replace(MARKUP, '\\$&') : words, marks);
		this.space = shown.slice(start + trimmed.length);
	}

	writePreformatted(text: string, marks: Mark[] = []): void {
		for (const [index, words] of text.split(/\r\n?|\n/).entries()) {
			if (index > 0) this.lineBreak();
			if (words) this.append(words, marks).isFixed = true;
		}
	}

	lineBreak(): void {
		if (!this.line && !this.space.includes('\xa0')) this.blanks++;
		this.blockEdge(this.breaks + 1);
	}

	/** The edges of blocks that touch count once. A no-break space alone makes an empty line. */
	blockEdge(breaks: number): void {
		const { line } = this;
		if (line) {
			const words =
				this.openMarks.length > 0 ? this.words + this.changeMarks([]).closed : this.words;
			line.text += this.isMarkdown && !line.isFixed ? words.replace(BLOCK_MARKUP, '\\') : words;
			this.line = undefined;
			this.add(line);
		}
		const isBlank = !line && this.space.includes('\xa0');
		if (isBlank) this.blanks++;
		this.breaks = Math.max(this.breaks, breaks, isBlank ? 2 : 0);
		this.space = '';
	}

	/** Turns to a cell, or away from one. The breaks that were due stay behind. */
	enter(cell?: Line[]): void {
		if (cell === this.cell) return;
		this.cell = cell;
		this.blanks = 0;
		this.breaks = this.isMarkdown ? 2 : 1;
	}

	add(line: Line): void {
		if (!this.cell) return this.print(line);
		this.cell.push(line);
		this.held++;
	}

	toString(): string {
		this.blockEdge(0);
		return this.printed.join('');
	}

	private append(words: string, marks: Mark[]): Line {
		let seam = (this.line && !this.space && !this.tabs && this.seam?.(this.lastWords, words)) || '';
		let { space } = this;
		if (space && !this.line) space = this.isMarkdown ? '' : space.replace(/[^\xa0\u3000]/g, '');
		else if (this.line && this.tabs) space = this.tabs;
		else if (space.length > 1 || space < ' ') space &&= space.replace(SPACES, ' ');
		const line = (this.line ??= this.startLine());
		const { closed, opened } = this.changeMarks(marks);
		// After an exclamation mark, a link would be an image, which Markdown loads from the sender.
		if (opened[0] === '[' && !space && this.lastWords.endsWith('!')) seam = this.words && ' ';
		this.words += closed + plainSpaces(space) + seam + opened + plainSpaces(words);
		this.lastWords = words;
		this.space = this.tabs = '';
		this.seam = undefined;
		return line;
	}

	private startLine(): Line {
		const { breaks, blanks, quotes, lists, heading, listMark } = this;
		this.breaks = this.blanks = 0;
		this.words = this.listMark = '';
		const startsItem = listMark !== '';
		const indent = Math.max(lists - Number(startsItem), 0);
		return { text: listMark, breaks, blanks, quotes, indent, heading, startsItem };
	}

	private changeMarks(marks: Mark[]): { closed: string; opened: string } {
		let kept = 0;
		while (kept < marks.length && marks[kept] === this.openMarks[kept]) kept++;
		let closed = '';
		let opened = '';
		while (this.openMarks.length > kept) closed += this.openMarks.pop()!.close;
		while (kept < marks.length) {
			const mark = marks[kept++];
			this.openMarks.push(mark);
			// A link around several blocks has its address once.
			if (mark.isUsed && mark.open === '[') mark.open = mark.close = '';
			mark.isUsed = true;
			opened += mark.open;
		}
		return { closed, opened };
	}

	private print({ text, breaks, quotes, indent, heading, startsItem, isFixed }: Line): void {
		const { isMarkdown, printed } = this;
		let lead = quoteMarks(quotes);
		if (indent > 0 && (isMarkdown || startsItem))
			lead += (isMarkdown ? '    ' : '  ').repeat(Math.min(indent, MAX_LEVELS));
		if (isMarkdown && heading && !startsItem && !isFixed) lead += `${'#'.repeat(heading)} `;
		let above = isMarkdown && !startsItem && !isFixed ? '  \n' : '\n';
		if (breaks > 1) {
			const marks = quoteMarks(Math.min(quotes, this.printedQuotes));
			above = `\n${isMarkdown ? marks : marks.trim()}\n`;
		}
		printed.push((printed.length > 0 ? above : '') + lead + text);
		this.printedQuotes = quotes;
	}
}

function plainSpaces(text: string): string {
	return text.includes('\xa0') ? text.replaceAll('\xa0', ' ') : text;
}

function quoteMarks(depth: number): string {
	return depth > 0 ? `${'>'.repeat(Math.min(depth, MAX_LEVELS))} ` : '';
}
