import { displayWidth } from '../compose/alignColumns';
import { MailError } from '../errors';
import { type Column, type Fields, valueOf } from './columns';
import { isNumber, type Total, totalOf } from './numbers';

/** Limits for one email, within which its .xlsx is made on a heap of 512 MB. */
const MAX_COLUMNS = 200;
const MAX_CELLS = 500_000;
const MAX_CHARACTERS = 20_000_000;
const MAX_DEPTH = 20;
/** This many cells decide a column's alignment and width. */
const SAMPLE = 20;
/** A number of full length whose decimals end in a run of zeros or nines and a remainder. */
const NOISE = /^(?=.{16}).*\.\d*(?:0{6}|9{6})\d{1,4}$/;

export interface TableColumn extends Column {
	/** By row: the item's value, and the text that shows it. */
	values: unknown[];
	texts: string[];
	isNumeric: boolean;
	/** The widest of its heading and first cells, in characters of a fixed-width font. */
	width: number;
	total?: Total;
}

export interface Table {
	columns: TableColumn[];
	/** By row: the index of its item. */
	items: number[];
}

/** `items` picks the table's rows from `all`. */
export function makeTable(all: Fields[], items: number[], columns: Column[]): Table {
	if (columns.length > MAX_COLUMNS) throw tooLarge(`${MAX_COLUMNS} columns`);
	if (columns.length * items.length > MAX_CELLS) throw tooLarge('500,000 cells');
	let characters = 0;
	const textOf = (value: unknown): string => {
		const text = typeof value === 'string' ? value : cellText(value, 0);
		if ((characters += text.length) > MAX_CHARACTERS) throw tooLarge('20 million characters');
		return text;
	};
	const fill = ({ field, heading, hasTotal }: Column): TableColumn => {
		const values = items.map((item) => withoutNoise(valueOf(all[item], field)));
		const texts = values.map(textOf);
		const total = hasTotal ? totalOf(values, field, items) : undefined;
		const sample = texts.filter((text) => text !== '').slice(0, SAMPLE);
		const isNumeric = hasTotal || sample.filter(isNumber).length > sample.length / 2;
		const width = Math.max(...[heading, ...sample].map((text) => displayWidth(text.slice(0, 60))));
		return { field, heading, values, texts, isNumeric, width, total };
	};
	return { columns: columns.map(fill), items };
}

export function totalsRow({ columns }: Table): string[] | undefined {
	if (!columns.some(({ total }) => total)) return undefined;
	const [first, ...others] = columns.map(({ total }) => total?.text ?? '');
	return [first ? `Total: ${first}` : 'Total', ...others];
}

/** Binary arithmetic makes 3.3000000000000003 of 1.1 * 3. Spreadsheets hide that too. */
function withoutNoise(value: unknown): unknown {
	const isNoisy = typeof value === 'number' && NOISE.test(String(value));
	return isNoisy ? Number(value.toPrecision(12)) : value;
}

/** An object has a line for each field, and a list of objects a line for each object. */
function cellText(given: unknown, depth: number, hasOwnLine = true): string {
	const value =
		typeof (given as Date | null)?.toJSON === 'function' ? (given as Date).toJSON() : given;
	if (value === undefined || value === null) return '';
	if (typeof value !== 'object') return String(value);
	if (depth > MAX_DEPTH) throw tooLarge(`${MAX_DEPTH} levels of nesting in a cell`);
	const isList = Array.isArray(value);
	const isFlatList = isList && value.every((entry) => !entry || typeof entry !== 'object');
	const entries = Object.entries(value).map(([name, entry]) =>
		isList
			? cellText(entry, depth + 1, depth === 0)
			: `${name}: ${cellText(entry, depth + 1, false)}`,
	);
	const text = entries.join(depth > 0 || isFlatList ? ', ' : '\n');
	return hasOwnLine ? text : `(${text})`;
}

function tooLarge(limit: string): MailError {
	return new MailError('EMAIL_TOO_LARGE', `The report has more than ${limit}`, {
		advice: "Name fewer fields in 'Columns', or filter the items before this node.",
	});
}
