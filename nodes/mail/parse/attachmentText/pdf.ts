import { DAMAGED, ENCRYPTED, LIMITS, type Member, notRead, type Reading } from './reading';

/** PDFium's C functions, which take and give numbers. The package's classes lack forms and files. */
type Pdfium = Record<`_FPDF${string}`, (...values: number[]) => number> & {
	/** Replaced whenever the memory grows. */
	HEAPU8: Uint8Array<ArrayBuffer>;
	wasmExports: { malloc(size: number): number; free(pointer: number): void };
};

/** From PDFium's fpdfview.h, fpdf_edit.h, fpdf_annot.h and fpdf_formfill.h. */
const LOCKED_ERRORS = [4, 5];
const OBJECT = { image: 3, form: 5 };
const ANNOTATION = { freeText: 3, widget: 20 };
const FORM = { none: 0, dynamicXfa: 2, infoBytes: 256, infoVersion: 2 };
const NOTE_KEY = Buffer.from('Contents\0');

/** A scanner's stamp or a printed page number has fewer characters, and a page of real text more. */
const STAMP_LENGTH = 200;
/** The share of a page that a scan fills at least. */
const SCAN_SHARE = 1 / 3;
/** A blank page may have a background and some rules. Letters drawn as shapes are more. */
const BLANK_OBJECTS = 5;
/** Shares of a line's height: a wider gap is a space, and more overlap is the same line. */
const SPACE_SHARE = 0.2;
const LINE_SHARE = 0.6;
/** A digit below this share of its neighbour's size is not of the same number. */
const SMALLER_SHARE = 0.85;
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}]/u;

let pdfium: Pdfium;
/** What has been allocated in PDFium's memory for the current file. */
const allocated: number[] = [];
/** Room for PDFium to answer with a box or a length. */
let answer: number;

export async function readPdf(content: Buffer, room: number): Promise<Reading> {
	if (!pdfium) {
		const { PDFiumModule } = await import('@hyzyla/pdfium');
		pdfium = await (PDFiumModule as unknown as (options: object) => Promise<Pdfium>)({});
		pdfium._FPDF_InitLibrary();
	}
	try {
		answer = allocate(16);
		const document = pdfium._FPDF_LoadMemDocument(allocate(content), content.length, 0);
		if (!document) return LOCKED_ERRORS.includes(pdfium._FPDF_GetLastError()) ? ENCRYPTED : DAMAGED;
		const reading = { ...readPages(document, room), members: embeddedFiles(document) };
		pdfium._FPDF_CloseDocument(document);
		return reading;
	} catch (error) {
		// A crash leaves PDFium's memory in any state, so the next file gets a new instance.
		pdfium = undefined!;
		throw error;
	} finally {
		for (const pointer of allocated.splice(0)) pdfium?.wasmExports.free(pointer);
	}
}

function readPages(document: number, room: number): Reading {
	const formType = pdfium._FPDF_GetFormType(document);
	if (formType === FORM.dynamicXfa) return notRead('unsupported', 'XFA forms are not supported');
	const info = allocate(FORM.infoBytes);
	bytesAt(info, 4).writeUInt32LE(FORM.infoVersion);
	const form = formType === FORM.none ? 0 : pdfium._FPDFDOC_InitFormFillEnvironment(document, info);
	const count = pdfium._FPDF_GetPageCount(document);
	const pages: Reading[] = [];
	for (let index = 0; index < Math.min(count, LIMITS.pages) && room >= 0; index++) {
		pages.push(readPage(document, form, index));
		room -= pages[index].text.length;
	}
	if (count > LIMITS.pages && room >= 0)
		pages.push(notRead('tooLarge', `the pages after page ${LIMITS.pages}`));
	if (form) pdfium._FPDFDOC_ExitFormFillEnvironment(form);
	const text = pages.flatMap((page) => page.text || []).join('\n\n');
	return { text, reason: pages.find(({ reason }) => reason)?.reason };
}

function readPage(document: number, form: number, index: number): Reading {
	const page = pdfium._FPDF_LoadPage(document, index);
	if (!page) return notRead('damaged', `page ${index + 1} is damaged`);
	const { text, isGarbled } = pageText(page);
	const lines = [text, ...filledIn(page, form)].filter(Boolean);
	const isScan = isGarbled || (text.length < STAMP_LENGTH && isPicture(page, lines.length > 0));
	pdfium._FPDF_ClosePage(page);
	if (!isScan) return { text: lines.join('\n') };
	const mark = notRead('scan', `page ${index + 1} is a scan, or its letters are only drawn`);
	return { ...mark, text: [mark.text, ...lines].join('\n') };
}

function pageText(page: number): { text: string; isGarbled: boolean } {
	const characters = pdfium._FPDFText_LoadPage(page);
	const count = Math.max(pdfium._FPDFText_CountChars(characters), 0);
	const pointer = allocate(2 * count + 2);
	const text = utf16At(pointer, 2 * pdfium._FPDFText_GetText(characters, 0, count, pointer));
	// A font need not say which letters its shapes are. Ten places tell whether most of them do.
	const unknown = indexes(count && 10).filter(
		(tenth) => pdfium._FPDFText_HasUnicodeMapError(characters, (count * tenth) / 10) === 1,
	);
	const lines = rejoinLines(text, characters);
	pdfium._FPDFText_ClosePage(characters);
	// PDFium gives a hyphen at the end of a line as U+FFFE, and joins the lines.
	const printable = lines.replaceAll('\ufffe', '-\n').replace(/[^\P{Cc}\n\t]/gu, '');
	return { text: printable.trim(), isGarbled: unknown.length > 5 };
}

/** In files from Chromium, PDFium breaks the line at each ligature and CJK character. */
function rejoinLines(text: string, characters: number): string {
	const lines: string[][] = [];
	let last = { right: 0, top: 0, bottom: 0, isRightToLeft: false, at: 0 };
	for (const { 0: written, index } of text.matchAll(/[^\r\n]+/g)) {
		const piece = written.replace(/\d\d+/g, (digits, offset: number) =>
			partDigits(digits, characters, index + offset),
		);
		const at = index + written.length - 1;
		const [start, end] = [boxAt(characters, index), boxAt(characters, at)];
		const [, top, , bottom] = start;
		const height = Math.min(top - bottom, last.top - last.bottom);
		const overlap = Math.min(top, last.top) - Math.max(bottom, last.bottom);
		const gap = Math.min(start[0], end[0]) - last.right;
		const isRightToLeft = RIGHT_TO_LEFT.test(piece);
		const isNumber = /\d\d/.test(text[last.at] + piece[0]);
		const seam = isNumber ? digitSeam(characters, last.at, index) : '';
		const glue = gap > height * SPACE_SHARE ? ' ' : seam;
		if (overlap <= height * LINE_SHARE || gap < -height) lines.push([piece]);
		// Pieces come from left to right, whichever way their script runs.
		else if (isRightToLeft && last.isRightToLeft)
			lines.at(-1)!.push(piece + glue + lines.at(-1)!.pop());
		else lines.at(-1)!.push(glue, piece);
		last = { right: Math.max(start[2], end[2]), top: end[1], bottom: end[3], isRightToLeft, at };
	}
	return lines.map((pieces) => pieces.join('')).join('\n');
}

/** Keeps raised cents or a footnote's number from joining the digits beside them. */
function partDigits(digits: string, characters: number, start: number): string {
	if (!digitSeam(characters, start, start + digits.length - 1)) return digits;
	return digits.replace(/\B/g, (_, at: number) =>
		digitSeam(characters, start + at - 1, start + at),
	);
}

/** Nothing between digits of one size. Else `^` before a raised one, as in text from HTML, or a space. */
function digitSeam(characters: number, left: number, right: number): string {
	const [before, after] = [left, right].map((at) =>
		pdfium._FPDFText_GetFontSize(
			characters,
			pdfium._FPDFText_GetCharIndexFromTextIndex(characters, at),
		),
	);
	if (Math.min(before, after) >= Math.max(before, after) * SMALLER_SHARE) return '';
	const [[, top, , bottom], [, , , nextBottom]] = [
		boxAt(characters, left),
		boxAt(characters, right),
	];
	return after < before && nextBottom > bottom + (top - bottom) / 4 ? '^' : ' ';
}

/** The left, top, right and bottom of the character at this offset of the page's text. */
function boxAt(characters: number, offset: number): number[] {
	const index = pdfium._FPDFText_GetCharIndexFromTextIndex(characters, offset);
	pdfium._FPDFText_GetLooseCharBox(characters, index, answer);
	return answeredBox();
}

/** The values of a page's form fields, and text that someone typed onto it. */
function filledIn(page: number, form: number): string[] {
	const lines = indexes(pdfium._FPDFPage_GetAnnotCount(page)).map((index) => {
		const annotation = pdfium._FPDFPage_GetAnnot(page, index);
		const subtype = pdfium._FPDFAnnot_GetSubtype(annotation);
		let line = '';
		if (subtype === ANNOTATION.widget && form) {
			const value = textOf(pdfium._FPDFAnnot_GetFormFieldValue, form, annotation);
			if (value) line = `${textOf(pdfium._FPDFAnnot_GetFormFieldName, form, annotation)}: ${value}`;
		} else if (subtype === ANNOTATION.freeText) {
			line = textOf(pdfium._FPDFAnnot_GetStringValue, annotation, allocate(NOTE_KEY));
		}
		pdfium._FPDFPage_CloseAnnot(annotation);
		return line.replace(/\r\n?/g, '\n');
	});
	// Each button of a radio group gives the group's value.
	return [...new Set(lines)];
}

function isPicture(page: number, hasText: boolean): boolean {
	const objects = indexes(pdfium._FPDFPage_CountObjects(page)).map((index) =>
		pdfium._FPDFPage_GetObject(page, index),
	);
	const images = objects.filter((object) => partsOf(object).some(isImage));
	if (!hasText) return images.length > 0 || objects.flatMap(partsOf).length > BLANK_OBJECTS;
	const pageArea = pdfium._FPDF_GetPageWidth(page) * pdfium._FPDF_GetPageHeight(page);
	return images.reduce((sum, image) => sum + areaOf(image), 0) > pageArea * SCAN_SHARE;
}

function isImage(object: number): boolean {
	return pdfium._FPDFPageObj_GetType(object) === OBJECT.image;
}

/** A form object is a group of others. */
function partsOf(object: number): number[] {
	if (pdfium._FPDFPageObj_GetType(object) !== OBJECT.form) return [object];
	return indexes(pdfium._FPDFFormObj_CountObjects(object)).flatMap((index) =>
		partsOf(pdfium._FPDFFormObj_GetObject(object, index)),
	);
}

function areaOf(object: number): number {
	pdfium._FPDFPageObj_GetBounds(object, answer, answer + 4, answer + 8, answer + 12);
	const [left, bottom, right, top] = answeredBox();
	return (right - left) * (top - bottom);
}

/** Such as the XML of an e-invoice (ZUGFeRD, Factur-X). */
function embeddedFiles(document: number): Member[] {
	return indexes(pdfium._FPDFDoc_GetAttachmentCount(document)).map((index) => {
		const file = pdfium._FPDFDoc_GetAttachment(document, index);
		const isStored = pdfium._FPDFAttachment_GetFile(file, 0, 0, answer);
		const size = isStored ? bytesAt(answer, 4).readUInt32LE() : 0;
		const pointer = allocate(size);
		pdfium._FPDFAttachment_GetFile(file, pointer, size, answer);
		const content = Buffer.from(bytesAt(pointer, size));
		return { fileName: textOf(pdfium._FPDFAttachment_GetName, file), content };
	});
}

function indexes(length: number): number[] {
	return Array.from({ length }, (_, index) => index);
}

/** Puts these bytes, or so many zeros, into PDFium's memory until the file is read. */
function allocate(content: Buffer | number): number {
	const bytes = typeof content === 'number' ? Buffer.alloc(content) : content;
	const pointer = pdfium.wasmExports.malloc(bytes.length);
	pdfium.HEAPU8.set(bytes, pointer);
	allocated.push(pointer);
	return pointer;
}

/** Reads the last answer, and clears it for a call that fails without giving one. */
function answeredBox(): number[] {
	const box = [...new Float32Array(pdfium.HEAPU8.buffer, answer, 4)];
	bytesAt(answer, 16).fill(0);
	return box;
}

/** `size` counts the null character at the end too. */
function utf16At(pointer: number, size: number): string {
	return bytesAt(pointer, Math.max(size - 2, 0)).toString('utf16le');
}

function bytesAt(pointer: number, length: number): Buffer {
	return Buffer.from(pdfium.HEAPU8.buffer, pointer, length);
}

/** Calls a function that fills a buffer with UTF-16, and gives the size that it needs. */
function textOf(get: (...values: number[]) => number, ...handles: number[]): string {
	const size = get(...handles, 0, 0);
	const pointer = allocate(size);
	return utf16At(pointer, get(...handles, pointer, size));
}
