import type { Cell } from 'write-excel-file/node' with { 'resolution-mode': 'import' };

import type { OutgoingFile } from '../compose/outgoingMail';
import { digest } from '../digest';
import { MailError } from '../errors';
import type { Decimal } from './numbers';
import type { Table, TableColumn } from './table';

export type AttachAs = 'auto' | 'xlsx' | 'csv';

const XLSX_TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';
/** Excel's limits on a cell: its characters, and the digits of a number. */
const MAX_CELL_CHARACTERS = 32_767;
const MAX_DIGITS = 15;

/** A number as programs write it. Not `007`, nor `1.250`, which may mean thousands. */
const PLAIN_NUMBER = /^(?!-?[1-9]\d{0,2}\.\d{3}$)-?(0|[1-9]\d*)(\.\d+)?$/;
const LONG_INTEGER = new RegExp(`^-?\\d{${MAX_DIGITS + 1},}$`);
/** Excel counts days wrongly before March 1900. */
const DAY = /^(?!1900)(19|[2-9]\d)\d\d-\d\d-\d\d$/;
/** What XML cannot hold, and what Excel would take for its own escape of that. */
const NEEDS_ESCAPE = /[^\t\n -~\xa0-\ufffc]|_(?=x[\da-fA-F]{4}_)/g;
/** A spreadsheet program would run such a CSV field as a formula. */
const LIKE_FORMULA = /^(?:[\t\r]|\s*[=+@-])/;
const NEGATIVE_NUMBER = /^-\p{Sc}?\d[\d.,\p{Zs}]*[\p{Sc}%]?$/u;

function isPlainNumber(text: string): boolean {
	return text.length <= MAX_DIGITS && PLAIN_NUMBER.test(text);
}

/** All rows as a file. `auto` is .xlsx, unless a cell is too long for that format. */
export async function spreadsheetOf(table: Table, format: AttachAs): Promise<OutgoingFile> {
	const isTooLong = (text: string): boolean => text.length > MAX_CELL_CHARACTERS;
	const long = table.columns.find(({ texts }) => texts.some(isTooLong));
	if (long && format === 'xlsx') {
		throw new MailError('INVALID_INPUT', `The field "${long.field}" is too long for Excel`, {
			advice: "A cell holds 32,767 characters. Set 'Attach As' to CSV, or leave the field out.",
			details: { item: table.items[long.texts.findIndex(isTooLong)] },
		});
	}
	const [fileName, contentType, bytes] =
		long || format === 'csv'
			? ['report.csv', 'text/csv', csvOf(table)]
			: ['report.xlsx', XLSX_TYPE, await xlsxOf(table)];
	// Not of the bytes, as an .xlsx holds the time of its making.
	const cells = digest(
		table.columns.flatMap(({ texts }) => texts),
		32,
	);
	return { fileName, contentType, size: bytes.length, digest: cells, read: async () => bytes };
}

/** RFC 4180. Excel reads it as UTF-8 only after a byte order mark. */
function csvOf({ columns, items }: Table): Buffer {
	const field = (text: string, value?: unknown): string => {
		if (typeof value === 'number') return text;
		const safe = LIKE_FORMULA.test(text) && !NEGATIVE_NUMBER.test(text) ? `'${text}` : text;
		return isPlainNumber(safe) ? safe : `"${safe.replaceAll('"', '""')}"`;
	};
	const lines = [columns.map(({ heading }) => field(heading)).join(',')];
	for (const row of items.keys())
		lines.push(columns.map(({ texts, values }) => field(texts[row], values[row])).join(','));
	return Buffer.from(`\ufeff${lines.join('\r\n')}\r\n`);
}

async function xlsxOf({ columns, items }: Table): Promise<Buffer> {
	const { default: writeXlsxFile } = await import('write-excel-file/node');
	const cells = columns.map(cellsOf);
	const headings = columns.map(({ heading, isNumeric }): Cell => ({
		value: xlsxText(heading),
		fontWeight: 'bold',
		align: isNumeric ? 'right' : 'left',
	}));
	const rows = items.map((_, row) => cells.map((column) => column[row]));
	const widths = columns.map(({ width }) => ({ width: Math.max(width, 10) + 3 }));
	const options = { sheet: 'Report', columns: widths, stickyRowsCount: 1 };
	return await writeXlsxFile([headings, ...rows], options).toBuffer();
}

/** Text becomes a number in a column that has a total, or in which all text is a plain number. */
function cellsOf({ values, texts, total }: TableColumn): Cell[] {
	const isPlain = texts.every(
		(text, row) => text === '' || typeof values[row] === 'number' || isPlainNumber(text),
	);
	return texts.map((text, row): Cell => {
		const value = values[row];
		if (text === '') return null;
		if (typeof value === 'boolean') return value;
		if (LONG_INTEGER.test(text)) return text;
		if (Number.isFinite(value) || (isPlain && typeof value !== 'number'))
			return plainNumberCell(text);
		const number = total?.numbers[row];
		if (number && String(number.digits).length <= MAX_DIGITS && !/^0\d/.test(text))
			return numberCell(number);
		const day = DAY.test(text) && new Date(text);
		if (day && day.getUTCDate() === Number(text.slice(-2)))
			return { value: day, format: 'yyyy-mm-dd' };
		return text.includes('\n') ? { value: xlsxText(text), wrap: true } : xlsxText(text);
	});
}

/** Without a format, Excel shows 12.50 as 12.5, and twelve digits as 1.2E+11. */
function plainNumberCell(text: string): Cell {
	const value = Number(text);
	const needsFormat = (text.length > 10 || /\.\d*0$/.test(text)) && PLAIN_NUMBER.test(text);
	return needsFormat ? { value, format: text.replace(/^-?\d+/, '0').replace(/\d/g, '0') } : value;
}

function numberCell({ digits, scale, group, prefix, suffix }: Decimal): Cell {
	const quoted = (unit: string): string => unit && `"${unit}"`;
	const pattern = (group ? '#,##0' : '0') + (scale > 0 ? `.${'0'.repeat(scale)}` : '');
	const format = quoted(prefix) + pattern + quoted(suffix);
	return { value: Number(`${digits}e-${scale}`), format };
}

function xlsxText(text: string): string {
	// write-excel-file looks texts up in a plain object, and so would write a function for "constructor".
	// It drops a NUL only after that.
	if (text in Object.prototype) return `\0${text}`;
	const escaped = (found: string): string =>
		`_x${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
	return text.toWellFormed().replaceAll('\r\n', '\n').replace(NEEDS_ESCAPE, escaped);
}
