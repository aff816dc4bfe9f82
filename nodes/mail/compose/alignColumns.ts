/** A longer cell overflows its column, so that it does not widen every other row. */
const MAX_COLUMN_WIDTH = 80;
/** No screen shows a wider table in columns, and its padding would outweigh its text. */
const MAX_TABLE_WIDTH = 400;
const GAP = '  ';
const LINE_BREAK = /\r\n?|\n/;

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;
/** The main ranges of East Asian Wide and Fullwidth characters (Unicode Standard Annex 11). */
const DOUBLE_WIDTH =
	/[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/gu;

/** How many columns the longest line of a text takes in a fixed-width font. */
export function displayWidth(text: string): number {
	if (!/[^ -\u02ff]/.test(text)) return text.length;
	const lines = text.replace(ZERO_WIDTH, '').replace(DOUBLE_WIDTH, '..').split(LINE_BREAK);
	return lines.reduce((most, line) => Math.max(most, [...line].length), 0);
}

/** A table as plain text. A row that is `null` is a rule, and `alignsRight` goes by column. */
export function alignColumns(table: Array<string[] | null>, alignsRight: boolean[] = []): string {
	const widths: number[] = [];
	for (const row of table) {
		row?.forEach((cell, column) => {
			const width = Math.min(displayWidth(cell), MAX_COLUMN_WIDTH);
			widths[column] = Math.max(widths[column] ?? 0, width);
		});
	}
	if (widths.reduce((sum, width) => sum + width + GAP.length, 0) > MAX_TABLE_WIDTH) {
		return table.flatMap((row) => row?.join(' | ') ?? []).join('\n');
	}

	const padded = (text: string, column: number): string => {
		const length = widths[column] + text.length - displayWidth(text);
		return alignsRight[column] ? text.padStart(length) : text.padEnd(length);
	};
	const rule = widths.map((width) => '-'.repeat(width));
	const lines = table.flatMap((row) => linesOf(row ?? rule));
	return lines.map((cells) => cells.map(padded).join(GAP).trimEnd()).join('\n');
}

/** A row whose cells hold line breaks takes several lines. */
function linesOf(row: string[]): string[][] {
	if (!row.some((cell) => LINE_BREAK.test(cell))) return [row];
	const cells = row.map((cell) => cell.split(LINE_BREAK));
	const tallest = cells.reduce((most, lines) => (lines.length > most.length ? lines : most));
	return tallest.map((_, at) => cells.map((lines) => lines[at] ?? ''));
}
