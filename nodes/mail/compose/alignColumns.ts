/** A longer cell overflows its column, so that it does not widen every other row. */
const MAX_COLUMN_WIDTH = 80;
/** No screen shows a wider table in columns, and its padding would outweigh its text. */
const MAX_TABLE_WIDTH = 400;
const GAP = '  ';

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;
/** The main ranges of East Asian Wide and Fullwidth characters (Unicode Standard Annex 11). */
const DOUBLE_WIDTH =
	/[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/gu;

/** How many columns a line takes in a fixed-width font. */
export function displayWidth(line: string): number {
	if (/^[ -\u02ff]*$/.test(line)) return line.length;
	return [...line.replace(ZERO_WIDTH, '').replace(DOUBLE_WIDTH, '..')].length;
}

/** A table as plain text. A row that is `null` is a rule, and `alignsRight` goes by column. */
export function alignColumns(table: Array<string[] | null>, alignsRight: boolean[] = []): string {
	const rows = table.map((row) => row?.map((cell) => cell.split(/\r\n?|\n/)));
	const widths: number[] = [];
	for (const row of rows) {
		row?.forEach((lines, column) => {
			const width = lines.reduce((most, line) => Math.max(most, displayWidth(line)), 0);
			widths[column] = Math.max(widths[column] ?? 0, Math.min(width, MAX_COLUMN_WIDTH));
		});
	}
	if (widths.reduce((sum, width) => sum + width + GAP.length, 0) > MAX_TABLE_WIDTH) {
		return table.flatMap((row) => row?.join(' | ') ?? []).join('\n');
	}

	const padded = (line: string, column: number): string => {
		const padding = ' '.repeat(Math.max(widths[column] - displayWidth(line), 0));
		return alignsRight[column] ? padding + line : line + padding;
	};
	const rule = widths.map((width) => ['-'.repeat(width)]);
	const text: string[] = [];
	for (const row of rows.map((cells) => cells ?? rule)) {
		for (let at = 0; row.some((lines) => at < lines.length); at++) {
			const cells = row.map((lines, column) => padded(lines[at] ?? '', column));
			text.push(cells.join(GAP).trimEnd());
		}
	}
	return text.join('\n');
}
