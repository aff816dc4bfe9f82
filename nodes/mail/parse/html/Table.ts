import type { Line } from './LineWriter';

/** Spans add no columns beyond this, or a short table could give a huge text. */
const MAX_SPANNED_COLUMNS = 50;
/** A longer cell is a column of the page, unless its table has headings. */
const MAX_CELL_LINES = 6;
/** A number with cents, thousands or a currency, and little else. */
const AMOUNT =
	/^(?=.{1,40}$)(?=.*(?:\d[.,]\d\d\d?\b|\p{Sc}|\b[A-Z]{3}\b|[円元원]))\P{L}*(?:\p{L}{1,3}\P{L}*)?$/u;

type Cell = Line[];

/** Gives the lines for a table of data. A cell's own lines are joined by `\n`. */
export type TableLayout = (rows: string[][]) => string;

/** Collects a table's cells in their columns, and tells data from what only lays out a page. */
export class Table {
	private readonly rows: Cell[][] = [];
	/** For each column, the last row that a cell's span covers. */
	private readonly coveredUntil: number[] = [];
	private readonly usedColumns = new Set<number>();
	private hasHeadings = false;

	constructor(
		private readonly isPresentation: boolean,
		private readonly place: Pick<Line, 'quotes' | 'indent'>,
	) {}

	addRow(): void {
		this.rows.push([]);
	}

	/** A cell that spans others stands in the first of them, and the rest are empty. */
	addCell(isHeading: boolean, columns: number, rows: number): Cell {
		if (this.rows.length === 0) this.addRow();
		const index = this.rows.length - 1;
		const row = this.rows[index];
		while (this.coveredUntil[row.length] >= index) row.push([]);
		const end = Math.min(row.length + columns, MAX_SPANNED_COLUMNS);
		for (let column = row.length; column < end; column++)
			this.coveredUntil[column] = index + rows - 1;
		this.hasHeadings ||= isHeading;
		return row[row.push([]) - 1];
	}

	/** `separator` stands between the cells of a layout table's row. */
	toLines(layOut: TableLayout, separator: string): Line[] {
		// Newsletters have hundreds of tables, and loops are several times as fast as `flatMap`.
		const rows: Cell[][] = [];
		for (const row of this.rows) for (const paired of pairAmounts(row)) rows.push(paired);
		for (const row of rows) row.forEach((cell, at) => isFilled(cell) && this.usedColumns.add(at));
		const lines: Line[] = [];
		if (this.isData(rows)) {
			for (const text of layOut(rows.map((row) => row.map(textOf))).split('\n'))
				lines.push({ ...this.place, text, breaks: 1, heading: 0, isFixed: true });
		} else {
			for (const row of rows)
				for (const cell of this.layoutRow(row, separator))
					for (const line of cell) lines.push(line);
		}
		return lines;
	}

	private isData(rows: Cell[][]): boolean {
		const fits = (cell: Cell): boolean =>
			this.hasHeadings ? this.canJoin(cell) : this.isShort(cell);
		return (
			!this.isPresentation &&
			rows.filter((row) => row.length > 1).length > 1 &&
			rows.some((row) => row.filter(isFilled).length > 1) &&
			rows.every((row) => row.every(fits))
		);
	}

	/** Single lines stay side by side, and so does an amount with what it is for. */
	private layoutRow(row: Cell[], separator: string): Cell[] {
		const cells = row.filter(isFilled);
		const last = cells[cells.length - 1];
		const isOneLine =
			cells.length > 1 &&
			cells.every((cell) => this.isShort(cell)) &&
			(cells.every((cell) => cell.length === 1) || (last.length === 1 && isAmount(last[0])));
		if (!isOneLine) return cells;
		// An empty cell keeps its place, unless its column is only a spacer.
		const text = row
			.slice(0, row.lastIndexOf(last) + 1)
			.filter((_, column) => this.usedColumns.has(column))
			.map((cell) => onOneLine(textOf(cell)))
			.join(separator);
		return [[Object.assign(cells[0][0], { text, heading: 0 })]];
	}

	private canJoin(cell: Cell): boolean {
		return cell.every(({ isFixed, quotes }) => !isFixed && quotes === this.place.quotes);
	}

	private isShort(cell: Cell): boolean {
		const isArticle = cell.length > 1 && cell.some(({ heading }) => heading > 0);
		return cell.length <= MAX_CELL_LINES && !isArticle && this.canJoin(cell);
	}
}

/** A receipt can have all its labels in one cell and all its amounts in the next, line by line. */
function pairAmounts(row: Cell[]): Cell[][] {
	const cells = row.filter(isFilled);
	if (cells.length === 0) return [];
	const amounts = cells[cells.length - 1];
	const isPaired =
		cells.length > 1 &&
		amounts.length > 1 &&
		cells.every((cell) => cell.length === amounts.length) &&
		// An empty line in only one of the cells shifts its lines against the others'.
		cells.every((cell) =>
			cell.every(({ blanks = 0 }, at) => blanks === (amounts[at].blanks ?? 0)),
		) &&
		amounts.filter(isAmount).length > amounts.length / 2;
	if (!isPaired || row.length > MAX_SPANNED_COLUMNS) return [row];
	return amounts.map((_, index) => row.map((cell) => cell.slice(index, index + 1)));
}

function isAmount({ text }: Line): boolean {
	return AMOUNT.test(text) && /\d/.test(text);
}

function isFilled(cell: Cell): boolean {
	return cell.length > 0;
}

function textOf(cell: Cell): string {
	return cell.length === 1 ? cell[0].text.trim() : cell.map(({ text }) => text.trim()).join('\n');
}

/** With a space between them, 1 and 200 would read as one number. */
function onOneLine(text: string): string {
	if (!text.includes('\n')) return text;
	return text.replace(/(?<=\d)\n(?=\d)/g, ' / ').replaceAll('\n', ' ');
}

/** As a browser copies a table. */
export const tabbedTable: TableLayout = (rows) =>
	rows.map((row) => row.map(onOneLine).join('\t').trimEnd()).join('\n');

export const markdownTable: TableLayout = (rows) => {
	const [header, ...body] = rows.map((row) =>
		row.map((cell) => onOneLine(cell).replace(/(\\.)|\|/g, (_, escaped) => escaped ?? '\\|')),
	);
	// A Markdown table drops the cells that its header lacks.
	const width = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
	const columns = Array.from({ length: width }, (_, index) => header[index] ?? '');
	const lines = [columns, columns.map(() => '---'), ...body];
	return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
};
