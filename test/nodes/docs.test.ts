import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { n8n } from '../../package.json';
import { errorCategories } from '../../nodes/mail/errors/codes';

const root = join(__dirname, '../..');
const read = (page: string) => readFileSync(join(root, page), 'utf8');
const rowsOf = (table: string) =>
	table.match(/^\|.*/gm)!.map((line) => line.split(/\s*\|\s*/).slice(1, -1));
const codeIn = (text: string) => Array.from(text.matchAll(/`([^`\n]+)`/g), ([, code]) => code);

const flatten = (fields: any[]): any[] =>
	fields.flatMap((field) => (field.type === 'collection' ? flatten(field.options) : field));

function fieldsOf(name: string) {
	const path = [...n8n.nodes, ...n8n.credentials].find((file) => file.includes(`/${name}.`))!;
	const type = new (jest.requireActual(join(root, path.replace(/^dist|\.js$/g, '')))[name])();
	return flatten((type.description ?? type).properties).filter(
		(field) => !/hidden|notice/.test(field.type) && field.name !== 'serverSwitch',
	);
}

describe.each([
	['Mailroom', ['mailroom', 'mailbox-actions', 'receive-options']],
	['MailroomTrigger', ['trigger', 'receive-options']],
	['MailroomSend', ['send', 'reply-forward']],
	['MailroomImapApi MailroomPop3Api MailroomSmtpApi MailroomOAuth2Api', ['credentials']],
])('the reference of %s', (types, pages) => {
	const fields = types.split(' ').flatMap(fieldsOf);
	const text = pages.map((page) => read(`docs/${page}.md`)).join('\n');

	test('names every parameter and choice', () => {
		const named = new Set(codeIn(text).map((code) => code.replace(/^options\./, '')));
		// The docs give these two by their labels.
		const wanted = fields
			.filter(({ name }) => !['authentication', 'protocol'].includes(name))
			.flatMap(({ name, type, options, allowArbitraryValues }) => [
				name,
				...(/options$/i.test(type) && !allowArbitraryValues ? options.map((o) => o.value) : []),
			]);
		expect([...new Set(wanted)].filter((name) => !named.has(name))).toEqual([]);
	});

	test('lists only parameters that exist, with their defaults', () => {
		const listed = text.match(/(^\|.*\n)+/gm)!.flatMap((table) => {
			const [head, , ...rows] = rowsOf(table);
			return rows.flatMap((row) =>
				codeIn(row[head.indexOf('Name')] ?? '').map((name) => ({
					name,
					shown: row[head.indexOf('Default')]?.replaceAll('`', ''),
				})),
			);
		});
		const fits = ({ default: value }, shown?: string) =>
			shown === undefined ||
			(typeof value === 'object' && !('value' in value)) ||
			shown === (typeof value === 'boolean' ? (value ? 'on' : 'off') : `${value.value ?? value}`);
		expect(listed).not.toEqual([]);
		expect(
			listed.filter(({ name, shown }) => !fields.some((f) => f.name === name && fits(f, shown))),
		).toEqual([]);
	});
});

test('errors.md has exactly the error codes, with their categories', () => {
	const rows = rowsOf(read('docs/errors.md').split('## Codes')[1]).slice(2);
	const documented = rows.map(([code, category]) => [codeIn(code)[0], category]);
	expect(Object.fromEntries(documented)).toEqual(errorCategories);
});

test('every relative link leads to a file, and to a heading in it', () => {
	const docs = readdirSync(join(root, 'docs')).map((name) => `docs/${name}`);
	const slug = (heading: string) =>
		heading
			.toLowerCase()
			.replace(/^#+ |[^\w -]/g, '')
			.replaceAll(' ', '-');
	const broken = ['README.md', ...docs]
		.filter((page) => page.endsWith('.md'))
		.flatMap((page) =>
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
