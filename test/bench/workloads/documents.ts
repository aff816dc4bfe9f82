import { docx, paragraph, pdf, pdfText, xlsx, zip } from '../../support/documents';
import type { Random } from './Random';

const LINES_PER_PAGE = 40;
const ARTICLES = ['Copy paper', 'Office chair', 'Toner black', 'Delivery'];

type Position = [article: string, quantity: number, price: number];

function pages(positions: Position[]) {
	const lines = positions.map((position) => position.join(' '));
	return Array.from({ length: Math.ceil(lines.length / LINES_PER_PAGE) }, (_, page) =>
		pdfText(...lines.slice(page * LINES_PER_PAGE, (page + 1) * LINES_PER_PAGE)),
	);
}

function sheetRow([article, ...numbers]: Position, index: number) {
	const row = index + 1;
	const cells = numbers.map((value, at) => `<c r="${'BC'[at]}${row}"><v>${value}</v></c>`);
	const text = `<c r="A${row}" t="inlineStr"><is><t>${article}</t></is></c>`;
	return `<row r="${row}">${text}${cells.join('')}</row>`;
}

const WRITERS = {
	pdf: (positions: Position[]) => pdf(pages(positions)),
	docx: (positions: Position[]) => docx(positions.map((one) => paragraph(one.join(' '))).join('')),
	xlsx: (positions: Position[]) => xlsx(positions.map(sheetRow).join('')),
	csv: (positions: Position[]) => Buffer.from(positions.join('\r\n')),
	zip: (positions: Position[]) => zip({ 'invoice.pdf': pdf(pages(positions)) }),
};

export type Format = keyof typeof WRITERS;

/** An invoice with so many positions. */
export function invoice(random: Random, format: Format, count: number) {
	const position = (): Position => [
		random.pick(ARTICLES),
		random.between(1, 99),
		random.between(1, 1e5) / 100,
	];
	return WRITERS[format](Array.from({ length: count }, position));
}
