import { type HtmlHandler, scanHtml } from './scanHtml';

/** Deeper quotes get no more marks, or the text would grow with the square of the HTML. */
const MAX_QUOTE_MARKS = 10;

/** Lays out words as plain text: collapses white space, breaks lines and marks quotes. */
class TextLayout {
	quoteDepth = 0;
	readonly pieces: string[] = [];
	private pendingBreaks = 0;
	private pendingSpace = false;
	private lastDepth = 0;

	write(text: string): void {
		const collapsed = text.replace(/[\t\n\f\r][ \t\n\f\r]*| [ \t\n\f\r]+/g, ' ');
		const start = collapsed.startsWith(' ') ? 1 : 0;
		const endsInSpace = collapsed.endsWith(' ');
		if (start) this.space();
		this.writeAsIs(collapsed.slice(start, endsInSpace ? -1 : undefined));
		if (endsInSpace) this.space();
	}

	writePreformatted(text: string): void {
		text.split(/\r?\n/).forEach((line, index) => {
			if (index > 0) this.lineBreak();
			this.writeAsIs(line);
		});
	}

	space(): void {
		this.pendingSpace = true;
	}

	lineBreak(): void {
		this.pendingBreaks++;
	}

	/** The edges of blocks that touch count once. */
	blockEdge(breaks: number): void {
		this.pendingBreaks = Math.max(this.pendingBreaks, breaks);
	}

	toString(): string {
		return this.pieces.join('');
	}

	private writeAsIs(text: string): void {
		if (!text) return;
		const depth = Math.min(this.quoteDepth, MAX_QUOTE_MARKS);
		let lead = this.pendingSpace ? ' ' : '';
		if (this.pieces.length === 0) lead = quoteMarks(depth);
		else if (this.pendingBreaks > 0) {
			const emptyLine = `\n${'>'.repeat(Math.min(depth, this.lastDepth))}`;
			lead = `${this.pendingBreaks > 1 ? emptyLine : ''}\n${quoteMarks(depth)}`;
		}
		this.pieces.push(lead + text.replaceAll('\u00a0', ' '));
		this.pendingBreaks = 0;
		this.pendingSpace = false;
		this.lastDepth = depth;
	}
}

function quoteMarks(depth: number): string {
	return depth > 0 ? `${'>'.repeat(depth)} ` : '';
}

const PARAGRAPHS = /^(p|h[1-6]|blockquote|pre|table|hr|dl)$/;
const LINES =
	/^(div|tr|li|ul|ol|dt|dd|address|article|aside|caption|center|fieldset|figure|footer|form|header|main|nav|section)$/;
const UNSHOWN = new Set(['script', 'style', 'title']);

/** The text that the HTML shows, with links' addresses, list marks and `>` before quoted lines. */
export function htmlToText(html: string): string {
	const writer = new HtmlWriter();
	scanHtml(html, writer);
	return writer.layout.toString();
}

class HtmlWriter implements HtmlHandler {
	readonly layout = new TextLayout();
	private isUnshown = false;
	private preDepth = 0;
	private link?: { target: string; firstPiece: number };
	/** For each open list, its next number, or null for bullets. */
	private readonly lists: Array<number | null> = [];
	/** Waits for the item's first text, which may sit in a block of its own. */
	private listMark = '';

	open(tag: string, attributes: Map<string, string>): void {
		this.edge(tag);
		if (UNSHOWN.has(tag)) this.isUnshown = true;
		else if (tag === 'br') this.layout.lineBreak();
		else if (tag === 'blockquote') this.layout.quoteDepth++;
		else if (tag === 'pre') this.preDepth++;
		else if (tag === 'ul') this.lists.push(null);
		else if (tag === 'ol') this.lists.push(parseInt(attributes.get('start') ?? '', 10) || 1);
		else if (tag === 'li') this.openListItem();
		else if (tag === 'img') this.text(attributes.get('alt') ?? '');
		else if (tag === 'a') {
			this.closeLink();
			const target = attributes.get('href')?.trim() ?? '';
			this.link = { target, firstPiece: this.layout.pieces.length };
		}
	}

	close(tag: string): void {
		if (UNSHOWN.has(tag)) this.isUnshown = false;
		else if (tag === 'blockquote') this.layout.quoteDepth = Math.max(this.layout.quoteDepth - 1, 0);
		else if (tag === 'pre') this.preDepth = Math.max(this.preDepth - 1, 0);
		else if (tag === 'ul' || tag === 'ol') this.lists.pop();
		else if (tag === 'li') this.listMark = '';
		else if (tag === 'a') this.closeLink();
		this.edge(tag);
	}

	text(text: string): void {
		if (this.isUnshown) return;
		if (this.listMark && text.trim()) {
			this.layout.write(this.listMark);
			this.listMark = '';
		}
		if (this.preDepth > 0) this.layout.writePreformatted(text);
		else this.layout.write(text);
	}

	private edge(tag: string): void {
		if (tag === 'td' || tag === 'th') this.layout.space();
		else if (LINES.test(tag)) this.layout.blockEdge(1);
		else if (PARAGRAPHS.test(tag)) this.layout.blockEdge(2);
	}

	private openListItem(): void {
		const number = this.lists.at(-1) ?? null;
		this.listMark = number === null ? '* ' : `${number}. `;
		if (number !== null) this.lists[this.lists.length - 1] = number + 1;
	}

	private closeLink(): void {
		if (!this.link) return;
		const { target, firstPiece } = this.link;
		this.link = undefined;
		if (!/^(https?|mailto):/i.test(target)) return;
		const address = target.replace(/^mailto:/i, '');
		const shown = this.layout.pieces.slice(firstPiece).join('');
		if (!shown.includes(address.replace(/\/$/, ''))) this.layout.write(` [${address}]`);
	}
}
