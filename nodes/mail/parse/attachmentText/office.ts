import { Duration } from 'luxon';

import { htmlToText } from '../htmlToText';
import { notRead, type Reading } from './reading';

/** A Word or Excel file's XML, by its path in the file. */
type Parts = Record<string, Buffer>;

/** Excel shows no more, so 0.1 + 0.2 stays 0.3. */
const EXCEL_DIGITS = 15;
/** Excel stores a time or a duration as a date that counts from its day 0. */
const DAY_0 = Date.UTC(1899, 11, 30);
const LONGEST_DURATION_MS = 10_000 * 3_600_000;

/** mammoth drops these, and with them words or what keeps two numbers apart. Each has a stand-in. */
const UNKNOWN_TO_MAMMOTH: Array<[element: RegExp, standIn: string]> = [
	[/<(\/?)(?:w:fldSimple|w:dir|w:bdo|w:ruby|w:rt|w:rubyBase)\b/g, '<$1w:smartTag'],
	[/<w:(?:br|cr)\b[^<>]*\/>/g, '<w:br/>'],
	[/<w:ptab\b[^<>]*\/>/g, '<w:tab/>'],
	[/<w:dstrike\b(?![^<>]*"(?:0|false)")/g, '<w:strike'],
	// Digits that are raised by two points or more, as cents are.
	[
		/<w:position w:val="(?:[4-9]|\d\d)"\/>(?=(?:<[^<>]*(?<!<\/w:r)>){1,12}\d)/g,
		'<w:vertAlign w:val="superscript"/>',
	],
	// A formula gives its parts in their order.
	[/<m:t\b[^<>]*>([^<]*)<\/m:t>/g, '<w:r><w:t xml:space="preserve">$1 </w:t></w:r>'],
	[/<\/?m:[^<>]*>/g, ''],
];

/** The libraries take only whole files. They get one whose sizes have been checked. */
async function repack(parts: Parts): Promise<Buffer> {
	const { zipSync } = await import('fflate');
	return Buffer.from(zipSync(parts, { level: 0 }).buffer);
}

/** Through HTML, as mammoth's own text puts each cell of a table on a line of its own. */
async function docxHtml(parts: Parts): Promise<string> {
	const { default: mammoth } = await import('mammoth');
	for (const path of Object.keys(parts).filter((one) => /^word\/(document|\w+notes)/.test(one))) {
		let xml = String(parts[path]);
		for (const [element, standIn] of UNKNOWN_TO_MAMMOTH) xml = xml.replace(element, standIn);
		parts[path] = Buffer.from(xml);
	}
	const { value } = await mammoth.convertToHtml(
		{ buffer: await repack(parts) },
		{
			convertImage: mammoth.images.imgElement(async () => ({ src: '', alt: '' })),
			includeEmbeddedStyleMap: false,
		},
	);
	// mammoth counts every list from 1, which would give a contract's clauses the wrong numbers.
	return value.replace(/<(\/?)ol>/g, '<$1ul>');
}

/** mammoth skips page headers and footers, where invoices name the bank. Each goes in as a document. */
async function marginTexts(parts: Parts, kind: 'header' | 'footer'): Promise<string[]> {
	const texts = new Set<string>();
	for (const [path, xml] of Object.entries(parts)) {
		if (!path.startsWith(`word/${kind}`)) continue;
		const body = String(xml)
			.replace(/<w:(?:hdr|ftr)(\s[^>]*[^/])>/, '<w:document$1><w:body>')
			.replace(/<\/w:(hdr|ftr)>/, '</w:body></w:document>');
		if (!body.includes('<w:body>')) continue;
		const links = parts[`${path.replace('/', '/_rels/')}.rels`];
		const html = await docxHtml({
			'word/document.xml': Buffer.from(body),
			...(links && { 'word/_rels/document.xml.rels': links }),
		});
		texts.add(htmlToText(html));
	}
	return [...texts];
}

export async function readDocx(parts: Parts): Promise<Reading> {
	const html = await docxHtml(parts);
	const text = htmlToText(html);
	const isScan = !text && html.includes('<img');
	const body = isScan ? notRead('scan', 'the document holds only pictures') : { text };
	const headers = await marginTexts(parts, 'header');
	const footers = await marginTexts(parts, 'footer');
	return { ...body, text: [...headers, body.text, ...footers].filter(Boolean).join('\n\n') };
}

function cellText(cell: unknown): string {
	if (typeof cell === 'number') return String(Number(cell.toPrecision(EXCEL_DIGITS)));
	if (!(cell instanceof Date)) return String(cell ?? '').replace(/\s+/g, ' ');
	// A cell holds days as a fraction, which can fall just short of the second that it means.
	const stamp = new Date(Math.round(cell.getTime() / 1000) * 1000).toJSON() ?? '';
	const [day, time] = stamp.slice(0, 19).split('T');
	const duration = Date.parse(stamp) - DAY_0;
	if (Math.abs(duration) < LONGEST_DURATION_MS)
		return (duration < 0 ? '-' : '') + Duration.fromMillis(Math.abs(duration)).toFormat('hh:mm:ss');
	return time === '00:00:00' ? day : `${day} ${time}`;
}

export async function readXlsx(parts: Parts, room: number): Promise<Reading> {
	const { default: readSheets } = await import('read-excel-file/node');
	const sheets = await readSheets(await repack(parts));
	if (sheets.every(({ data }) => data.length === 0)) return { text: '' };
	const lines: string[] = [];
	for (const { sheet, data } of sheets) {
		lines.push(`${lines.length > 0 ? '\n' : ''}[Sheet: ${sheet}]`);
		for (const row of data) {
			const cells = row.slice(0, row.findLastIndex((cell) => cell !== null) + 1);
			if (cells.length === 0) continue;
			lines.push(cells.map(cellText).join('\t'));
			room -= lines.at(-1)!.length;
			if (room < 0) return { text: lines.join('\n') };
		}
	}
	return { text: lines.join('\n') };
}
