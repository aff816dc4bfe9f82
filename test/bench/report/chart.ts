import type { ContenderResult, RowResult } from '../measureRow';
import { rounded } from './table';

const WIDTH = 760;
const MARGIN = 16;
const BAR_LEFT = 250;
const BAR_WIDTH = 430;
const LINE_HEIGHT = 22;

const STYLE = `
	svg { font: 13px system-ui, sans-serif }
	.page { fill: #fff } text { fill: #1f2328 } .title { font-weight: 600 }
	.ours { fill: #2563eb } .peer { fill: #9ca3af }
	@media (prefers-color-scheme: dark) {
		.page { fill: #0d1117 } text { fill: #e6edf3 } .ours { fill: #60a5fa } .peer { fill: #6b7280 }
	}`;

function text(content: string, x: number, y: number, attributes = '') {
	const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
	return `<text x="${x}" y="${y}" ${attributes}>${escaped}</text>`;
}

function bar({ label, peer, median: { seconds } }: ContenderResult, longest: number, y: number) {
	const width = Math.max(2, Math.round((seconds / longest) * BAR_WIDTH));
	return [
		text(label, BAR_LEFT - 8, y, 'text-anchor="end"'),
		`<rect class="${peer ? 'peer' : 'ours'}" x="${BAR_LEFT}" y="${y - 12}" width="${width}" height="15" rx="2"/>`,
		text(`${rounded(seconds)} s`, BAR_LEFT + width + 6, y),
	].join('');
}

/** A group of bars for each row, on a scale of its own. */
export function chart(results: RowResult[]) {
	let y = MARGIN + 10;
	const shapes = [text('Median time: shorter is better. Mailroom is blue.', MARGIN, y)];
	for (const { title, contenders } of results) {
		shapes.push(text(title, MARGIN, (y += LINE_HEIGHT * 1.5), 'class="title"'));
		const longest = Math.max(...contenders.map(({ median }) => median.seconds));
		for (const contender of contenders) shapes.push(bar(contender, longest, (y += LINE_HEIGHT)));
	}
	const height = y + MARGIN;
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}">`,
		`<style>${STYLE}\n</style>`,
		'<rect class="page" width="100%" height="100%"/>',
		...shapes,
		'</svg>\n',
	].join('\n');
}
