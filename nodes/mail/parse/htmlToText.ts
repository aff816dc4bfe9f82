import { APART, CODE, inSymbolFont, type Look, lookOf, RAISED, STRUCK } from './html/elements';
import { LineWriter, type Mark } from './html/LineWriter';
import { List } from './html/List';
import { markdownTable, tabbedTable, Table, type TableLayout } from './html/Table';
import { type Attributes, type HtmlHandler, integer, scanHtml } from './scanHtml';

/** Past this nesting, an element only breaks the line. */
const MAX_DEPTH = 200;
/** A table is held until its end. Past so many cells and lines, the rest is written as it comes. */
const MAX_HELD = 200_000;
/** Replacing in one huge text takes many times its size in memory. */
const TEXT_PIECE = 64 * 1024;
const FENCE = '```';
const LINK = /^(https?:|mailto:|tel:)/i;
/** The raised number of a fraction, which is no power: `1<sup>1</sup>/<sub>2</sub>` is `1 1/2`. */
const NUMERATOR = /<sup\b[^<>]{0,200}>(\d{1,9})<\/sup>(?=(?:[/⁄]|&frasl;|&#8260;)<sub\b)/gi;
const UNSHOWN = new Set(['script', 'style', 'title']);
const VOID = new Set(['br', 'hr', 'img', 'input']);
/** Where one of these begins, an open one ends, unless a table or, for some, a list lies between. */
const IMPLIED_ENDS = new Map(
	Object.entries({ a: 'a', li: 'li', p: 'p', tr: 'tr td th', td: 'td th', th: 'td th' }).map(
		([tag, ended]) => [tag, ended.split(' ')],
	),
);

interface Element {
	tag: string;
	look: Look;
	/** Undoes what its start did. */
	end?: () => void;
	mark?: Mark;
	/** Its text is left out if its own end tag comes, which shows that it holds no more than meant. */
	isLeftOut?: boolean;
}

/**
 * The text that the HTML shows, with links' addresses, list marks, `>` before quoted lines, `~~`
 * around struck words and `^` before raised ones. A table's row is one line, with tabs.
 */
export function htmlToText(html: string, layOutTable = tabbedTable): string {
	return new HtmlReader(false, layOutTable).read(html);
}

/** An image gives its description, as its address would make a viewer call the sender's server. */
export function htmlToMarkdown(html: string): string {
	return new HtmlReader(true, markdownTable).read(html);
}

class HtmlReader implements HtmlHandler {
	private readonly writer: LineWriter;
	private readonly stack: Element[] = [];
	/** The names of all elements that have been on the stack, which spares most searches of it. */
	private readonly stacked = new Set<string>();
	private readonly tables: Table[] = [];
	private readonly lists: List[] = [];
	private marks: Mark[] = [];
	/** The text since the last tag that makes a difference. */
	private pending = '';
	private linkText?: string;
	private isPre = false;
	/** Spares most emails the search of the stack for `keepsLines`. */
	private mayKeepLines = false;

	constructor(
		private readonly isMarkdown: boolean,
		private readonly layOutTable: TableLayout,
	) {
		this.writer = new LineWriter(this.isMarkdown);
	}

	read(html: string): string {
		scanHtml(html.replace(NUMERATOR, '<small>$1</small>'), this);
		if (UNSHOWN.has(this.stack.at(-1)?.tag ?? '')) this.pending = '';
		this.closeFrom(0);
		return this.writer.toString();
	}

	text(text: string): void {
		this.pending += text;
	}

	open(tag: string, attributes: Attributes): void {
		const { stack, writer } = this;
		const parent = stack.at(-1);
		// Word's settings are elements such as `o:PixelsPerInch`.
		if (parent?.tag === 'xml') parent.isLeftOut ||= tag.includes(':');
		let look = lookOf(tag, attributes);
		if (parent?.look.isFlex) look = { edge: 0, ...look, seams: look?.seams ?? [APART, APART] };
		if (!look && tag !== 'br') {
			// Its end tag must not close an outer element of the same name.
			if (
				this.stacked.has(tag) &&
				stack.length < MAX_DEPTH / 2 &&
				stack.some((open) => open.tag === tag)
			)
				stack.push({ tag, look: { edge: 0 } });
			return;
		}
		this.flush();
		if (!look || tag === 'br') return writer.lineBreak();
		const ended = IMPLIED_ENDS.get(tag);
		if (ended) this.closeFrom(this.findOpen(ended, tag === 'li' || tag === 'p'));
		if (this.tables.length > 0 && writer.held++ > MAX_HELD)
			this.closeFrom(stack.findIndex((open) => open.tag === 'table'));

		// A hidden block is kept: it is the inbox's preview, or what a narrow screen shows.
		const isLeftOut = UNSHOWN.has(tag) || (look.isHidden && !look.edge && writer.isInLine);
		if (look.isHidden && !isLeftOut) look = { ...look, edge: look.edge || 1 };
		const element: Element = { tag, look, isLeftOut, end: undefined };
		this.edge(element, 0);
		if (VOID.has(tag)) return this.writeVoid(element, attributes);
		// Unclosed `div`s must leave room for links, and both for quotes, lists and tables.
		const share = tag === 'div' ? 0.5 : look.edge ? 1 : 0.75;
		if (stack.length >= MAX_DEPTH * share && !UNSHOWN.has(tag)) return;
		const isMarked = look.mark === STRUCK || (this.isMarkdown && !this.isPre);
		if (isMarked && look.mark && !this.marks.includes(look.mark))
			this.marks.push((element.mark = look.mark));
		element.end = this.start(tag, attributes);
		stack.push(element);
		this.stacked.add(tag);
		if (look.keepsLines) this.mayKeepLines = true;
	}

	close(tag: string): void {
		const { stack } = this;
		if (!this.stacked.has(tag) && !lookOf(tag)) return;
		const index = stack.at(-1)?.tag === tag ? stack.length - 1 : this.findOpen([tag], false);
		const element = stack.at(index);
		if (element?.isLeftOut) this.pending = '';
		if (element?.look.isSymbol) this.pending = inSymbolFont(this.pending);
		if (element?.look.edge) return this.closeFrom(index);
		const look = element?.look ?? lookOf(tag);
		if (look && !VOID.has(tag)) this.flush();
		if (element) this.end(stack.splice(index, 1)[0]);
		else if (look?.edge) this.edge({ tag, look }, 1);
	}

	/** Where the innermost `tag` is open, or the outermost of several. The stack's length if nowhere. */
	private findOpen(tags: string[], endsAtList: boolean): number {
		let found = this.stack.length;
		for (let index = found - 1; index >= 0; index--) {
			const { tag } = this.stack[index];
			if (tags.includes(tag)) found = index;
			if (found === index && tags.length === 1) break;
			if (tag === 'table' || (endsAtList && (tag === 'ul' || tag === 'ol'))) break;
		}
		return found;
	}

	private closeFrom(index: number): void {
		this.flush();
		while (this.stack.length > index) this.end(this.stack.pop()!);
	}

	private end(element: Element): void {
		if (element.look.edge) this.edge(element, 1);
		if (element.mark) this.marks = this.marks.filter((mark) => mark !== element.mark);
		element.end?.();
		if (!element.look.edge) this.edge(element, 1);
	}

	private edge({ tag, look: { edge, seams } }: Element, side: 0 | 1): void {
		// What begins inside a raised element is raised too.
		if (seams && (side === 1 || this.writer.seam !== RAISED)) this.writer.seam = seams[side];
		if (edge === 0) return;
		if ((tag === 'td' || tag === 'th') && this.tables.length === 0)
			return void (this.writer.tabs += side === 0 ? '\t' : '');
		// Markdown runs lines together unless an empty one stands between, or they are items.
		const isItem = tag === 'li' || ((tag === 'ul' || tag === 'ol') && this.lists.length > side);
		const isTight = this.isPre || (this.isMarkdown ? isItem : edge === 1 || this.lists.length > 0);
		this.writer.blockEdge(isTight ? 1 : 2);
	}

	private flush(): void {
		const { pending, writer } = this;
		if (!pending) return;
		this.pending = '';
		if (this.linkText !== undefined && this.linkText.length < TEXT_PIECE) this.linkText += pending;
		for (let at = 0; at < pending.length; at += TEXT_PIECE) {
			const text = pending.slice(at, at + TEXT_PIECE);
			let { marks } = this;
			// Markdown reads no other mark within code, and a backtick would end it.
			if (marks.includes(CODE))
				marks = marks.filter((mark) => mark !== CODE).concat(text.includes('`') ? [] : CODE);
			if (!this.isPre) this.writeWords(text, marks);
			// Such a line would end the fence, and what follows would be read as Markdown.
			else if (this.isMarkdown) writer.writePreformatted(text.replace(/^ *`/gm, '    $&'), []);
			else writer.writePreformatted(text, marks);
		}
	}

	private writeWords(text: string, marks: Mark[]): void {
		const keepsLines = this.mayKeepLines && this.stack.some(({ look }) => look.keepsLines);
		if (!keepsLines) return this.writer.write(text, marks);
		for (const [index, line] of text.split('\n').entries()) {
			if (index > 0) this.writer.lineBreak();
			if (line) this.writer.write(line, marks);
		}
	}

	private writeVoid(element: Element, attributes: Attributes): void {
		const { tag } = element;
		if (tag === 'hr' && this.isMarkdown && !this.isPre) this.writer.writePreformatted('---');
		if (tag === 'img') this.text(attributes.alt ?? '');
		if (tag === 'input' && !/hidden|password|radio|checkbox/i.test(attributes.type ?? ''))
			this.text(attributes.value ?? '');
		this.flush();
		this.edge(element, 1);
	}

	/** Returns what is to be done at the element's end. */
	private start(tag: string, attributes: Attributes): (() => void) | undefined {
		const { writer, lists } = this;
		if (tag === 'a') return this.startLink(attributes.href?.trim() ?? '');
		if (this.isPre) return undefined;
		switch (tag) {
			case 'pre':
				return this.startPre();
			case 'blockquote':
				writer.quotes++;
				return () => writer.quotes--;
			case 'ul':
			case 'ol':
				writer.lists = lists.push(new List(tag, attributes));
				return () => (writer.lists = lists.length -= 1);
			case 'li':
				writer.listMark = (lists.at(-1) ?? new List('ul', {})).mark(attributes, this.isMarkdown);
				return () => (writer.listMark = '');
			case 'table':
				return this.startTable(attributes.role === 'presentation');
			case 'tr':
				return void this.tables.at(-1)?.addRow();
			case 'td':
			case 'th':
				return this.startCell(tag === 'th', attributes);
		}
		if (tag[0] !== 'h' || tag.length !== 2) return undefined;
		writer.heading = Number(tag[1]);
		return () => (writer.heading = 0);
	}

	private startPre(): () => void {
		const { writer, isMarkdown } = this;
		const fence = (breaks: number): void => {
			if (isMarkdown) writer.writePreformatted(FENCE);
			writer.blockEdge(breaks);
		};
		// Whether a fence within a list holds depends on the list's marks, so it stands outside.
		if (isMarkdown && writer.listMark) writer.writePreformatted(' ');
		writer.blockEdge(isMarkdown ? 2 : 0);
		writer.lists = 0;
		fence(1);
		this.isPre = true;
		return () => {
			this.isPre = false;
			fence(2);
			writer.lists = this.lists.length;
		};
	}

	private startTable(isPresentation: boolean): () => void {
		const { writer, tables } = this;
		if (tables.length === 0) writer.held = 0;
		const table = new Table(isPresentation, { quotes: writer.quotes, indent: writer.lists });
		tables.push(table);
		return () => {
			tables.pop();
			const lines = table.toLines(this.layOutTable, this.isMarkdown ? ' | ' : '\t');
			if (lines.length > 0) lines[0].breaks = 2;
			for (const line of lines) writer.add(line);
		};
	}

	private startCell(isHeading: boolean, { colspan, rowspan }: Attributes): () => void {
		const { writer } = this;
		const outer = writer.cell;
		// A `rowspan` of 0 reaches to the table's end.
		const rows = (integer(rowspan) ?? 1) || Infinity;
		writer.enter(this.tables.at(-1)?.addCell(isHeading, integer(colspan) ?? 1, rows) ?? outer);
		return () => writer.enter(outer);
	}

	private startLink(target: string): (() => void) | undefined {
		if (!LINK.test(target)) return undefined;
		if (this.isMarkdown && !this.isPre) {
			const url = target.replace(/[\s<>\\]/g, encodeURIComponent).replace(/[()]/g, '\\$&');
			const mark: Mark = { open: '[', close: `](${url})` };
			this.marks.push(mark);
			return () => (this.marks = this.marks.filter((other) => other !== mark));
		}
		this.linkText = '';
		return () => {
			const address = /^(?:mailto|tel):([^?]*)/i.exec(target)?.[1] ?? target;
			const isShown = this.linkText?.includes(
				address.endsWith('/') ? address.slice(0, -1) : address,
			);
			this.linkText = undefined;
			if (!isShown) this.writer.write(` [${address}]`, []);
		};
	}
}
