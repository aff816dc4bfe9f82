import { Parser } from 'htmlparser2';

/** The cells of the HTML's tables as a browser shows them, by row. */
export function tableIn(html: string) {
	const rows: string[][] = [];
	let cell: string[] | undefined;
	const parser = new Parser({
		onopentag(tag) {
			if (tag === 'tr') rows.push([]);
			if (tag === 'td' || tag === 'th') cell = [''];
			if (tag === 'br') cell?.push('');
		},
		ontext: (text) => cell?.push(cell.pop() + text),
		onclosetag(tag) {
			if (tag !== 'td' && tag !== 'th') return;
			const lines = cell!.map((line) => line.replace(/[ \r\n]+/g, ' ').replace(/^ | $/g, ''));
			rows.at(-1)!.push(lines.join('\n').replaceAll('\u00a0', ' '));
			cell = undefined;
		},
	});
	parser.end(html);
	return rows;
}
