import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { errorCategories } from '../../nodes/mail/errors';
import { declaredParameters } from '../support/reference/declaredParameters';
import type { Parameter } from '../support/reference/parameter';
import { choicesIn, codeIn, parametersIn, tablesIn } from '../support/reference/tables';

const root = join(__dirname, '../..');
const read = (page: string) => readFileSync(join(root, page), 'utf8');
const docs = readdirSync(join(root, 'docs'), { recursive: true }).map((name) => `docs/${name}`);
const pages = ['README.md', 'CHANGELOG.md', 'examples/README.md', ...docs].filter((page) =>
	page.endsWith('.md'),
);

describe('the reference', () => {
	const tables = pages.map(read).flatMap(tablesIn);
	const declared = declaredParameters();
	const documented = tables.flatMap(parametersIn);

	const line = ({ form, name, label, default: value, choices, rowFields }: Parameter) =>
		[form, name, label, value, choices.toSorted(), rowFields.toSorted()].join(' | ');
	const without = (some: Parameter[], others: Parameter[]) => {
		const known = new Set(others.map(line));
		return some.map(line).filter((one) => !known.has(one));
	};

	test('has each parameter of each operation, with its label, default and choices', () => {
		expect(declared).not.toEqual([]);
		expect(without(declared, documented)).toEqual([]);
	});

	test('has nothing that the nodes and credentials lack', () => {
		expect(without(documented, declared)).toEqual([]);
	});

	test.each(tables.flatMap(choicesIn))('explains the choices of $name in $form', (listed) => {
		const parameter = declared.find(
			({ form, name }) => form === listed.form && name === listed.name,
		);
		expect(listed.choices.toSorted()).toEqual(parameter?.choices.toSorted());
	});
});

test('errors.md has exactly the error codes, with their categories', () => {
	const rows = tablesIn(read('docs/errors.md').split('## Codes')[1]).flatMap(({ rows }) => rows);
	const documented = rows.map(Object.values).map(([code, category]) => [codeIn(code)[0], category]);
	expect(Object.fromEntries(documented)).toEqual(errorCategories);
});

test('every relative link leads to a file, and to a heading in it', () => {
	const slug = (heading: string) =>
		heading
			.toLowerCase()
			.replace(/^#+ |[^\w -]/g, '')
			.replaceAll(' ', '-');
	const broken = pages.flatMap((page) =>
		[...read(page).matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)]
			.filter(([, path, anchor]) => {
				const target = path ? join(dirname(page), path) : page;
				if (!existsSync(join(root, target))) return true;
				return (
					anchor &&
					!read(target)
						.match(/^#+ .*/gm)
						?.map(slug)
						.includes(anchor)
				);
			})
			.map(([link]) => `${page} ${link}`),
	);
	expect(broken).toEqual([]);
});
