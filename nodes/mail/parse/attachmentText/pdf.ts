import { ENCRYPTED, LIMITS, type Member, notRead, type Reading } from './reading';

/** PDFium's C functions, which take and give numbers. The package's classes lack forms and files. */
type Pdfium = Record<`_FPDF${string}`, (...values: number[]) => number> & {
	/** Replaced whenever the memory grows. */
	HEAPU8: Uint8Array<ArrayBuffer>;
	wasmExports: { malloc(size: number): number; free(pointer: number): void };
};

/** From PDFium's fpdfview.h, fpdf_edit.h, fpdf_annot.h and fpdf_formfill.h. */
const ERROR = { password: 4, security: 5 };
const OBJECT = { image: 3, form: 5 };
const ANNOTATION = { freeText: 3, widget: 20 };
const FORM = { none: 0, dynamicXfa: 2, infoBytes: 256, infoVersion: 2 };

/** A scanner's stamp or a printed page number has fewer characters, and a page of real text more. */
const STAMP_LENGTH = 200;
/** The share of a page that a scan fills at least. */
const SCAN_SHARE = 1 / 3;
/** A blank page may have a background and some rules. Letters drawn as shapes are more. */
const BLANK_OBJECTS = 5;
/** Shares of a line's height: a wider gap is a space, and more overlap is the same line. */
const SPACE_SHARE = 0.2;
const LINE_SHARE = 0.6;
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}]/u;

let pdfium: Pdfium;

export async function readPdf(content: Buffer, room: number): Promise<Reading> {
	if (!pdfium) {
		const { PDFiumModule } = await import('@hyzyla/pdfium');
		pdfium = await (PDFiumModule as unknown as (options: object) => Promise<Pdfium>)({});
		pdfium._FPDF_InitLibrary();
	}
	try {
		return withMemory(content.length, (pointer) => {
			pdfium.HEAPU8.set(content, pointer);
			const document = pdfium._FPDF_LoadMemDocument(pointer, content.length, 0);
			if (!document) {
				const isLocked = Object.values(ERROR).includes(pdfium._FPDF_GetLastError());
				return isLocked ? ENCRYPTED : notRead('damaged', 'the file is damaged');
			}
			const reading = { ...readPages(document, room), members: embeddedFiles(document) };
			pdfium._FPDF_CloseDocument(document);
			return reading;
		});
	} catch (error) {
		// A crash leaves PDFium's memory in any state, so the next file gets a new instance.
		pdfium = undefined!;
		throw error;
	}
}

function readPages(document: number, room: number): Reading {
	const formType = pdfium._FPDF_GetFormType(document);
	if (formType === FORM.dynamicXfa) return notRead('unsupported', 'XFA forms are not supported');
	return withMemory(FORM.infoBytes, (info) => {
		new DataView(pdfium.HEAPU8.buffer).setUint32(info, FORM.infoVersion, true);
		const form =
			formType === FORM.none ? 0 : pdfium._FPDFDOC_InitFormFillEnvironment(document, info);
		const count = pdfium._FPDF_GetPageCount(document);
		const pages: Reading[] = [];
		for (let index = 0; index < count && room >= 0; index++) {
			if (index === LIMITS.pages) {
				pages.push(notRead('tooLarge', `the pages after page ${index}`));
				break;
			}
			pages.push(readPage(document, form, index));
			room -= pages[index].text.length;
		}
		if (form) pdfium._FPDFDOC_ExitFormFillEnvironment(form);
		return {
			text: pages.flatMap(({ text }) => text || []).join('\n\n'),
			reason: pages.find(({ reason }) => reason)?.reason,
		};
	});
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
	const text = withMemory(2 * count + 2, (pointer) => {
		const length = pdfium._FPDFText_GetText(characters, 0, count, pointer);
		return bytesAt(pointer, Math.max(2 * length - 2, 0)).toString('utf16le');
	});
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
	const boxAt = (offset: number): number[] =>
		withMemory(16, (box) => {
			const index = pdfium._FPDFText_GetCharIndexFromTextIndex(characters, offset);
			pdfium._FPDFText_GetLooseCharBox(characters, index, box);
			return [...new Float32Array(pdfium.HEAPU8.buffer, box, 4)];
		});
	const lines: string[][] = [];
	let last = { right: 0, top: 0, bottom: 0, isRightToLeft: false };
	for (const { 0: piece, index } of text.matchAll(/[^\r\n]+/g)) {
		const [start, end] = [boxAt(index), boxAt(index + piece.length - 1)];
		const [, top, , bottom] = start;
		const height = Math.min(top - bottom, last.top - last.bottom);
		const overlap = Math.min(top, last.top) - Math.max(bottom, last.bottom);
		const gap = Math.min(start[0], end[0]) - last.right;
		const isRightToLeft = RIGHT_TO_LEFT.test(piece);
		const glue = gap > height * SPACE_SHARE ? ' ' : '';
		if (overlap <= height * LINE_SHARE || gap < -height) lines.push([piece]);
		// Pieces come from left to right, whichever way their script runs.
		else if (isRightToLeft && last.isRightToLeft)
			lines.at(-1)!.push(piece + glue + lines.at(-1)!.pop());
		else lines.at(-1)!.push(glue, piece);
		last = { right: Math.max(start[2], end[2]), top: end[1], bottom: end[3], isRightToLeft };
	}
	return lines.map((pieces) => pieces.join('')).join('\n');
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
			line = withMemory(16, (key) => {
				bytesAt(key, 16).write('Contents');
				return textOf(pdfium._FPDFAnnot_GetStringValue, annotation, key);
			});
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
	return withMemory(16, (box) => {
		pdfium._FPDFPageObj_GetBounds(object, box, box + 4, box + 8, box + 12);
		const [left, bottom, right, top] = new Float32Array(pdfium.HEAPU8.buffer, box, 4);
		return (right - left) * (top - bottom);
	});
}

/** Such as the XML of an e-invoice (ZUGFeRD, Factur-X). */
function embeddedFiles(document: number): Member[] {
	return indexes(pdfium._FPDFDoc_GetAttachmentCount(document)).map((index) => {
		const file = pdfium._FPDFDoc_GetAttachment(document, index);
		const content = withMemory(4, (length) => {
			pdfium._FPDFAttachment_GetFile(file, 0, 0, length);
			const size = bytesAt(length, 4).readUInt32LE();
			return withMemory(size, (pointer) => {
				pdfium._FPDFAttachment_GetFile(file, pointer, size, length);
				return Buffer.from(bytesAt(pointer, size));
			});
		});
		const fileName = textOf(pdfium._FPDFAttachment_GetName, file);
		return { fileName, open: async () => ({ content, contentType: '' }) };
	});
}

function indexes(length: number): number[] {
	return Array.from({ length }, (_, index) => index);
}

/** Lends `use` so many zero bytes of PDFium's memory. */
function withMemory<Result>(size: number, use: (pointer: number) => Result): Result {
	const pointer = pdfium.wasmExports.malloc(size);
	bytesAt(pointer, size).fill(0);
	const result = use(pointer);
	pdfium.wasmExports.free(pointer);
	return result;
}

function bytesAt(pointer: number, length: number): Buffer {
	return Buffer.from(pdfium.HEAPU8.buffer, pointer, length);
}

/** Calls a function that fills a buffer with UTF-16, and gives the size that it needs. */
function textOf(get: (...values: number[]) => number, ...handles: number[]): string {
	const size = get(...handles, 0, 0);
	return withMemory(size, (pointer) => {
		get(...handles, pointer, size);
		return bytesAt(pointer, Math.max(size - 2, 0)).toString('utf16le');
	});
}
