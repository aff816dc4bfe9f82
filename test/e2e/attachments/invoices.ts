import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { launchChromium } from '../editor/browser';

const run = promisify(execFile);

export const ROWS = [
	['Büromöbel für Köln', '2', '120.51'],
	['Счёт за бумагу', '3', '45.25'],
	['Τιμολόγιο χαρτιού', '4', '8.75'],
	['日本語の請求書', '5', '300.99'],
	['中文发票金额', '6', '17.12'],
	['한국어 청구서', '7', '64.33'],
];
export const RIGHT_TO_LEFT = ['חשבונית מס', 'فاتورة ضريبية'];

export const invoiceHtml = (number: number) =>
	`<!doctype html><meta charset="utf-8"><h1>Invoice ${number}</h1><p>Our office thanks you.</p>
	${RIGHT_TO_LEFT.map((word) => `<p dir="rtl">${word}</p>`).join('')}
	<table width="100%">${ROWS.map((row) => `<tr><td>${row.join('<td>')}`).join('')}</table>
	<p>Total 556.95</p>`;

const cell = (text: string) =>
	Number(text)
		? `<table:table-cell office:value-type="float" office:value="${text}"/>`
		: `<table:table-cell office:value-type="string"><text:p>${text}</text:p></table:table-cell>`;
const sheet = (name: string, rows: string[]) =>
	`<table:table table:name="${name}">${rows.map((row) => `<table:table-row>${row}</table:table-row>`).join('')}</table:table>`;
const namespaces = ['office', 'table', 'text', 'style']
	.map((name) => `xmlns:${name}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`)
	.join(' ');
const flat = (type: string, content: string) =>
	`<?xml version="1.0" encoding="UTF-8"?><office:document ${namespaces} xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2" xmlns:number="urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0" office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.${type}">${content}</office:document>`;

const WORKBOOK = flat(
	'spreadsheet',
	`<office:automatic-styles>
	<number:date-style style:name="day"><number:day/><number:text>.</number:text><number:month/><number:text>.</number:text><number:year/></number:date-style>
	<style:style style:name="date" style:family="table-cell" style:data-style-name="day"/>
	</office:automatic-styles><office:body><office:spreadsheet>
	${sheet(
		'Positions',
		ROWS.map((row) => row.map(cell).join('')),
	)}
	${sheet('Übersicht', [
		`${cell('Due')}<table:table-cell table:style-name="date" office:value-type="date" office:date-value="2027-02-01"/>`,
		`${cell('Total')}<table:table-cell table:formula="of:=SUM([$Positions.C1:.C6])"/>`,
	])}
	</office:spreadsheet></office:body>`,
);

const LETTER = flat(
	'text',
	`<office:automatic-styles><style:page-layout style:name="page"/></office:automatic-styles>
	<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="page">
	<style:header><text:p>Acme Ltd</text:p></style:header><style:footer><text:p>IBAN DE02 1203</text:p></style:footer>
	</style:master-page></office:master-styles>
	<office:body><office:text><text:p>Dear customer</text:p></office:text></office:body>`,
);

/** One invoice, and some other documents, as LibreOffice and Chromium write them. */
export async function writeDocuments() {
	const folder = await mkdtemp(join(tmpdir(), 'mailroom-documents-'));
	const sources = { 'a.html': invoiceHtml(1042), 'a.fods': WORKBOOK, 'b.fodt': LETTER };
	for (const [name, text] of Object.entries(sources)) await writeFile(join(folder, name), text);
	const convert = async (source: string, filter: string) => {
		const profile = `-env:UserInstallation=file://${folder}/profile`;
		await run('soffice', [profile, '--headless', '--convert-to', filter, source], { cwd: folder });
		return await readFile(join(folder, source.replace(/\w+$/, filter.split(':')[0])));
	};
	const browser = await launchChromium();
	try {
		const page = await browser.newPage();
		await page.setContent(invoiceHtml(1042));
		const chromiumPdf = await page.pdf();
		const picture = (await page.screenshot()).toString('base64');
		await page.setContent(
			`<p>Cover letter</p><img style="break-before: page; display: block; width: 100%" src="data:image/png;base64,${picture}">`,
		);
		const password =
			'{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"x"}}';
		return {
			chromiumPdf,
			partlyScanned: await page.pdf(),
			docx: await convert('a.html', 'docx:MS Word 2007 XML'),
			writerPdf: await convert('a.docx', 'pdf'),
			xlsx: await convert('a.fods', 'xlsx'),
			letter: await convert('b.fodt', 'docx'),
			lockedPdf: await convert('b.fodt', `pdf:writer_pdf_Export:${password}`),
		};
	} finally {
		await browser.close();
		await rm(folder, { recursive: true, force: true });
	}
}
