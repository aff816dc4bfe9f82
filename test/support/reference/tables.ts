import type { Parameter } from './parameter';

export interface Table {
	head: string[];
	/** Each row's cells, by their column's heading. */
	rows: Record<string, string>[];
	/** From a comment `<!-- For: Get Many, Wait -->` above it. A row's own For cell wins. */
	forms?: string;
}

const COLLECTIONS = { Option: 'options.', Filter: 'filters.' };

export const codeIn = (text = '') => Array.from(text.matchAll(/`([^`\n]+)`/g), ([, code]) => code);

export function tablesIn(page: string): Table[] {
	const tables = page.matchAll(/(?:<!-- For: (.*) -->\s+)?((?:^\|.*\n)+)/gm);
	return Array.from(tables, ([, forms, text]) => {
		const lines = text.trim().split('\n');
		const [head, , ...rows] = lines.map((line) => line.split(/\s*(?<!\\)\|\s*/).slice(1, -1));
		const byHeading = (row: string[]) => Object.fromEntries(row.map((cell, i) => [head[i], cell]));
		return { head, rows: rows.map(byHeading), forms };
	});
}

function formsOf(table: Table, own?: string) {
	const forms = own || table.forms;
	if (!forms) throw new Error(`The table "${table.head.join(', ')}" does not say what it is for`);
	return forms.split(', ');
}

/** A table with the columns Name and Default lists parameters. Its first column has their labels. */
export function parametersIn(table: Table): Parameter[] {
	const { head, rows } = table;
	if (!head.includes('Name') || !head.includes('Default')) return [];
	return rows.flatMap((row) => {
		const [names, rowFields] = row.Name.split('(rows of');
		const labels = row[head[0]].split(', ');
		if (labels.length !== codeIn(names).length) throw new Error(`${names} is not ${labels}`);
		return formsOf(table, row.For).flatMap((form) =>
			codeIn(names).map((name, index) => ({
				form,
				name: (COLLECTIONS[head[0]] ?? '') + name,
				label: labels[index],
				default: row.Default.replaceAll('`', ''),
				choices: codeIn(row.Choices),
				rowFields: codeIn(rowFields),
			})),
		);
	});
}

/** A table that is headed by a parameter's name explains its choices. */
export function choicesIn(table: Table) {
	const [name] = codeIn(table.head[0]);
	if (!name || !table.forms) return [];
	const choices = table.rows.flatMap((row) => codeIn(row[table.head[0]]));
	return formsOf(table).map((form) => ({ form, name, choices }));
}
