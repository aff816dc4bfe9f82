/** Deeper quotes get no more marks, or the text would grow with the square of the HTML. */
const MAX_QUOTE_MARKS = 10;

/** Lays out words as plain text: collapses white space, breaks lines and marks quotes. */
export class TextLayout {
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
