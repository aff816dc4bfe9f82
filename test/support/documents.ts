import { deflateSync } from 'node:zlib';
import { zipSync } from 'fflate';

export function zip(files: Record<string, string | Buffer>, level: 0 | 6 = 6) {
	const members = Object.entries(files).map(([name, content]) => [name, Buffer.from(content)]);
	return Buffer.from(zipSync(Object.fromEntries(members), { level }));
}

export function pdfStream(content: string | Buffer, entries = '') {
	const data = deflateSync(content).toString('latin1');
	return `<</Length ${data.length}/Filter/FlateDecode ${entries}>>stream\n${data}\nendstream`;
}

export const pdfText = (...lines: string[]) =>
	`BT /F 10 Tf 14 TL 50 780 Td ${lines.map((line) => `(${line}) '`).join(' ')} ET`;

export const PDF_SCAN = 'q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q';

interface PdfExtras {
	catalog?: string;
	page?: string;
	resources?: string;
	trailer?: string;
	/** Numbered from 3. */
	objects?: string[];
}

/** A PDF with a page for each content stream. */
export function pdf(pages: Array<string | Buffer>, extras: PdfExtras = {}) {
	const { catalog = '', page = '', resources = '', trailer = '', objects = [] } = extras;
	const first = 3 + objects.length;
	const font = '/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>';
	const all = [
		`<</Type/Catalog/Pages 2 0 R ${catalog}>>`,
		`<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${first + 2 * n} 0 R`).join(' ')}]>>`,
		...objects,
		...pages.flatMap((content, n) => [
			`<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<<${font}${resources}>>/Contents ${first + 2 * n + 1} 0 R ${page}>>`,
			pdfStream(content),
		]),
	];
	let body = '%PDF-1.7\n';
	let table = `xref\n0 ${all.length + 1}\n0000000000 65535 f \n`;
	for (const [n, object] of all.entries()) {
		table += `${String(body.length).padStart(10, '0')} 00000 n \n`;
		body += `${n + 1} 0 obj\n${object}\nendobj\n`;
	}
	const end = `trailer<</Size ${all.length + 1}/Root 1 0 R ${trailer}>>\nstartxref\n${body.length}\n%%EOF\n`;
	return Buffer.from(body + table + end, 'latin1');
}

/** Forms that each draw the next a hundred times, down to one that is all white space. */
export function endlessPdf() {
	const form = (content: string, next: number) =>
		pdfStream(content, `/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X ${next} 0 R>>>>`);
	const objects = [4, 5, 6].map((next) => form('/X Do '.repeat(100), next));
	return pdf(['/X Do'], {
		resources: '/XObject<</X 3 0 R>>',
		objects: [...objects, form(' '.repeat(20_000_000), 6)],
	});
}

const OFFICE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

export const xlsx = (rows: string, parts = {}) =>
	zip({
		'xl/workbook.xml': `<workbook xmlns:r="${OFFICE}"><sheets><sheet name="A" sheetId="1" r:id="s"/></sheets></workbook>`,
		'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="s" Type="${OFFICE}/worksheet" Target="s.xml"/>${'xl/styles.xml' in parts ? `<Relationship Id="t" Type="${OFFICE}/styles" Target="styles.xml"/>` : ''}</Relationships>`,
		'xl/s.xml': `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
		...parts,
	});

/** One cell, 321 million columns to the right. */
export const xlsxBomb = () => xlsx('<row r="1"><c r="ZZZZZZ1"><v>1</v></c></row>');

export const WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"';
export const paragraph = (text: string) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;
export const docx = (body: string, parts = {}) =>
	zip({
		'word/document.xml': `<w:document ${WORD}><w:body>${body}</w:body></w:document>`,
		...parts,
	});
