import { closest } from 'fastest-levenshtein';

import { MailError } from '../errors';
import { nearest } from '../nearest';

export type Fields = Record<string, unknown>;

export interface Column {
	/** A field's name, or a path such as `customer.name`. */
	field: string;
	heading: string;
	hasTotal?: boolean;
}

const SEPARATOR = /[,;\t、，；]/;
const IDENTIFIER = /^[\p{L}_][\p{L}\p{M}\d_.]*$/u;
const WORD_BOUNDARY = /_+|\.(?=\p{L}{2})|(?<=\p{Ll}{2})(?=\p{Lu})/u;
/** The editor writes a dragged field as `["Due Date"]`. */
const IGNORED = /[\s_"'`“”[\]-]/g;

const bare = (name: string): string => name.normalize().toLowerCase().replace(IGNORED, '');

export function valueOf(row: Fields, field: string): unknown {
	if (Object.hasOwn(row, field)) return row[field];
	const inner = (value: unknown, name: string): unknown =>
		value && typeof value === 'object' && Object.hasOwn(value, name)
			? (value as Fields)[name]
			: undefined;
	return field.split('.').reduce(inner, row);
}

/** The fields of all rows, in the order in which they first appear. */
function fieldsOf(rows: Fields[]): Set<string> {
	const fields = new Set<string>();
	for (const row of rows) for (const field of Object.keys(row)) fields.add(field);
	return fields;
}

/** Merged sheets can have `Amount` in some rows and `amount ` in others. The first spelling counts. */
function withOneSpelling(rows: Fields[], fields: Set<string>): Fields[] {
	const folded = (field: string): string => field.trim().toLowerCase();
	const spellings = new Map([...fields].reverse().map((field) => [folded(field), field]));
	if (spellings.size === fields.size) return rows;
	const respelt = rows.map((row) =>
		Object.fromEntries(Object.keys(row).map((name) => [spellings.get(folded(name)), row[name]])),
	);
	// Where one row has both spellings, they are two fields.
	const isWhole = (row: Fields, at: number): boolean =>
		Object.keys(row).length === Object.keys(rows[at]).length;
	return respelt.every(isWhole) ? respelt : rows;
}

/** `order_id` and `orderId` give "Order ID". */
function headingOf(field: string): string {
	if (!IDENTIFIER.test(field)) return field;
	const capitalized = (word: string): string => {
		if (/^(id|url)$/i.test(word)) return word.toUpperCase();
		return /^\p{Ll}\P{Lu}*$/u.test(word) ? word[0].toUpperCase() + word.slice(1) : word;
	};
	return field.split(WORD_BOUNDARY).map(capitalized).join(' ').trim() || field;
}

/** A column for each field. Fields that would share a heading, as `id` and `_id`, keep their names. */
function defaultColumns(fields: Set<string>): Column[] {
	const columns = Array.from(fields, (field) => ({ field, heading: headingOf(field) }));
	const uses = new Map<string, number>();
	for (const { heading } of columns) uses.set(heading, (uses.get(heading) ?? 0) + 1);
	for (const column of columns) if (uses.get(column.heading)! > 1) column.heading = column.field;
	return columns;
}

/** Reads lists of field names as people type them, against the fields that `rows` have. */
export class ColumnReader {
	readonly rows: Fields[];
	private readonly fields: Set<string>;
	private readonly known = new Map<string, Column[]>();

	constructor(rows: Fields[]) {
		const fields = fieldsOf(rows);
		this.rows = withOneSpelling(rows, fields);
		this.fields = this.rows === rows ? fields : fieldsOf(this.rows);
	}

	/** The columns for the rows at `items`, from the parameters Columns and Totals. */
	columnsFor(items: number[], columnList: unknown, totalList: unknown): Column[] {
		if (items.length === 0) return [];
		const named = this.read(columnList, 'Columns');
		const totals = this.read(totalList, 'Totals').map(({ field }) => field);
		const rows = items.map((index) => this.rows[index]);
		const columns =
			named.length > 0 ? named : defaultColumns(new Set([...fieldsOf(rows), ...totals]));
		const unshown = totals.find((total) => columns.every(({ field }) => field !== total));
		if (unshown !== undefined) {
			throw new MailError('INVALID_SETTING', `"${unshown}" in 'Totals' is not in 'Columns'`, {
				advice: "Add it to 'Columns', or take it out of 'Totals'.",
			});
		}
		return columns.map((column) => ({ ...column, hasTotal: totals.includes(column.field) }));
	}

	/** Entries are `field` or `field: Heading`. A field whose name holds a comma needs a line of its own. */
	private read(list: unknown, label: string): Column[] {
		const text = [list].flat().join('\n');
		if (this.known.has(text)) return this.known.get(text)!;
		const isOneEntry = (line: string): boolean => SEPARATOR.test(this.parse(line)?.field ?? '');
		const columns = text
			.split(/[\r\n]/)
			.flatMap((line) => (isOneEntry(line) ? line : line.split(SEPARATOR)))
			.filter((entry) => entry.trim() !== '')
			.map((entry) => this.parse(entry) ?? this.refuse(entry, label));
		this.known.set(text, columns);
		return columns;
	}

	private parse(entry: string): Column | undefined {
		// A field's name may hold a colon too, so the longest name is tried first.
		const colons = Array.from(entry.matchAll(/[:：]/g), ({ index }) => index).slice(0, 5);
		for (const end of [entry.length, ...colons.reverse()]) {
			const field = this.find(entry.slice(0, end).trim());
			if (field) return { field, heading: entry.slice(end + 1).trim() || headingOf(field) };
		}
		return undefined;
	}

	/** Letter case, spaces and quotes may differ, as long as only one field fits. */
	private find(name: string): string | undefined {
		if (this.fields.has(name)) return name;
		if (name.includes('.') && this.rows.some((row) => valueOf(row, name) !== undefined))
			return name;
		const wanted = bare(name);
		const fitting = [...this.fields].filter((field) => bare(field) === wanted);
		return fitting.length === 1 ? fitting[0] : undefined;
	}

	private refuse(entry: string, label: string): never {
		const field = entry.split(/[:：]/)[0].trim();
		const near = nearest(field, this.fields) ?? closest(field, [...this.fields]);
		const message = `'${label}' names the field "${field}", which no item has. The nearest is "${near}"`;
		throw new MailError('INVALID_SETTING', message, {
			advice: `Type the names of fields, not their values. The items have: ${[...this.fields].slice(0, 30).join(', ')}.`,
			details: { field, nearest: near },
		});
	}
}
