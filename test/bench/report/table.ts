import type { RowResult } from '../measureRow';
import { FIGURES } from '../row';

const USAGE = [
	'peakMb',
	'growthMb',
	'keptMb',
	'blockMs',
	'pauseMs',
	'writtenMb',
	'signIns',
] as const;

export function rounded(value: number) {
	return value >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

function markdownTable(rows: string[][]) {
	const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
	const [head, ...body] = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column])));
	const rule = widths.map((width) => '-'.repeat(width));
	return [head, rule, ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function verdicts({ row, contenders }: RowResult) {
	const medians = Object.fromEntries(contenders.map(({ name, median }) => [name, median]));
	return (row.targets ?? []).map((target) => {
		const value = target.value(medians);
		return { text: target.text, value, met: target.isMet(value) };
	});
}

/** Markdown that also reads well in a terminal. The ratio is to the first line's time. */
export function formatResult(result: RowResult) {
	const [first] = result.contenders;
	const table = markdownTable([
		['', 'seconds', 'range', 'ratio', ...USAGE.map((figure) => FIGURES[figure])],
		...result.contenders.map(({ label, median, seconds }) => [
			label,
			rounded(median.seconds),
			`${rounded(Math.min(...seconds))} to ${rounded(Math.max(...seconds))}`,
			rounded(median.seconds / first.median.seconds),
			...USAGE.map((figure) => median[figure]?.toFixed(0) ?? ''),
		]),
	]);
	const targets = verdicts(result).map(
		({ text, value, met }) => `- ${met ? 'Met' : 'MISSED'} (${rounded(value)}). ${text}\n`,
	);
	return `### ${result.row.name}: ${result.title}\n\n${table}\n\n${targets.join('')}`;
}
