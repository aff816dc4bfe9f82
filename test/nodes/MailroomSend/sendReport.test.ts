import fc from 'fast-check';
import { simpleParser } from 'mailparser';
import readXlsxFile from 'read-excel-file/node';

import { tableIn } from '../../support/htmlTable';
import { file, statuses, useSendNode } from './sendHost';

const start = useSendNode();
const REPORT = { operation: 'sendReport', to: 'boss@example.test', subject: 'Report' };
const EACH = { ...REPORT, to: '={{ $json.manager }}', columns: 'n' };
const of = (manager: unknown, n: unknown) => ({ manager, n });

async function report(items: object[], parameters = {}) {
	const { run, lastMail } = await start();
	const [result] = await run(items, { ...REPORT, ...parameters });
	const mail = await lastMail();
	return { ...mail, html: mail.html as string, table: tableIn(mail.html as string), result };
}

async function refusal(items: object[], parameters = {}) {
	const { run, server } = await start();
	const error = await run(items, { ...REPORT, ...parameters }).catch((thrown) => thrown);
	expect(server.mails).toEqual([]);
	return error.message;
}

describe('recipients', () => {
	test('each gets their own rows, whatever the case, order and names of the addresses', async () => {
		const { prepare, server } = await start();
		const output = await prepare(
			[
				of('a@example.test', 1),
				of('b@bücher.test, c@example.test', 2),
				of(' Ann <A@Example.test>', 3),
				of('C@example.test; b@xn--bcher-kva.test', 4),
				of('c@example.test', 5),
			],
			{ ...EACH, subject: '{count} rows', options: { connections: 1 } },
		).run();

		expect(output.map(({ json }) => json.rows)).toEqual([2, 2, 1]);
		expect(output[0].pairedItem).toEqual([{ item: 0 }, { item: 2 }]);
		const mails = await Promise.all(server.mails.map(({ raw }) => simpleParser(raw)));
		expect(mails.map(({ subject, html }) => [subject, ...tableIn(html as string).flat()])).toEqual([
			['2 rows', 'N', '1', '3'],
			['2 rows', 'N', '2', '4'],
			['1 rows', 'N', '5'],
		]);
	});

	test('another CC makes another email', async () => {
		const { run } = await start();
		const items = [of('a@example.test', 1), of('', 2), of('a@example.test', 3)];
		const results = await run(items, { ...REPORT, cc: '={{ $json.manager }}' });
		expect(results.map(({ rows }) => rows)).toEqual([2, 1]);
	});

	test.each(['a@example', null])(
		'the recipient %s stops the run, or marks each report',
		async (bad) => {
			const items = [of('a@example.test', 1), of(bad, 2)];
			expect(await refusal(items, EACH)).toContain('[item 1]');

			const { run, lastMail } = await start();
			const results = await run(items, { ...EACH, options: { skipUnsendable: true } });
			expect(statuses(results)).toEqual(['sent', 'skipped']);
			const { html, text } = await lastMail();
			for (const part of [html, text, results[0].warnings[0]]) {
				expect(part).toContain('This report may be incomplete. 1 row was left out');
			}
		},
	);

	test("a sheet's empty rows are no fault", async () => {
		const { run } = await start();
		const results = await run([of('a@example.test', 1), { ...of('', ''), row_number: 3 }], EACH);
		expect(results).toMatchObject([{ status: 'sent' }, { status: 'skipped', reason: 'empty' }]);
		expect(results[0].warnings).toBeUndefined();
	});

	test('an item without fields gives a report that says so', async () => {
		const { subject, text } = await report([{}], { subject: '{count} late', columns: 'a' });
		expect([subject, text!.trim()]).toEqual(['0 late', 'There are no rows.']);
	});

	test('Send Many points here when its items all go to one typed address', async () => {
		const { run } = await start();
		const hints: string[] = [];
		const members = { addExecutionHints: ({ message }) => hints.push(message) };
		const items = [of('a@example.test', 1), of('b@example.test', 2)];
		await run(items, { to: EACH.to, subject: 'Hi' }, { members });
		await run(items.slice(1), { to: REPORT.to, subject: 'Hi' }, { members });
		expect(hints).toEqual([]);
		await run(items, { to: REPORT.to, subject: 'Hi' }, { members });
		expect(hints).toEqual([expect.stringContaining('Send Report')]);
	});
});

describe('the message', () => {
	test.each([
		['text/plain', '=Dear {{ $json.a }}, {count} <row>:\n{table}\nBye', '<row>'],
		['markdown', '=Dear {{ $json.a }}, **{count}** row:\n{table}\nBye', 'row'],
		['text/html', '=<html><body>Dear {{ $json.a }}, {count} row:{table}Bye</body></html>', 'row'],
	])(
		'in %s takes typed placeholders, and none from the data',
		async (contentType, message, row) => {
			const subject = '={{ $json.a }} {count}';
			const mail = await report([{ a: '{table} {count}' }], { contentType, message, subject });
			expect(mail.subject).toBe('{table} {count} 1');
			expect(mail.text).toBe(
				`Dear {table} {count}, 1 ${row}:\n\nA\n---------------\n{table} {count}\n\nBye\n`,
			);
			expect(mail.html).toMatch(/Dear \{table\} \{count\}[^]*<table[^]*<\/table>[^]*Bye/);
			expect(mail.html.match(/<table/g)).toHaveLength(1);
		},
	);

	test('is followed by the table, inside its body', async () => {
		const message = '<html><body><p>Hi</p></body></html>';
		const { html } = await report([{ a: 1 }], { contentType: 'text/html', message });
		expect(html).toMatch(/Hi<\/p>[^]*<\/table><\/div>\s*<\/body>/);
	});

	test('has aligned columns in its text part', async () => {
		const items = [
			{ name: '東京', amount: 5 },
			{ name: 'Two\nlines', amount: 1200.5 },
		];
		const { text, html } = await report(items, { options: { totals: 'amount' } });
		expect(text!.split('\n')).toEqual([
			'Name   Amount',
			'-----  ------',
			'東京        5',
			'Two    1200.5',
			'lines',
			'-----  ------',
			'Total  1205.5',
			'',
		]);
		expect(html).toMatch(/<td align="right"[^>]*>5</);
	});
});

describe('columns', () => {
	test("are the group's fields, under readable headings", async () => {
		const { table } = await report([
			{ order_id: 1, dueDate: null },
			{ kWh: 2, id: 3, _id: 4 },
		]);
		expect(table).toEqual([
			['Order ID', 'Due Date', 'kWh', 'id', '_id'],
			['1', '', '', '', ''],
			['', '', '2', '3', '4'],
		]);
	});

	test("leave out the fields that only another group's rows have", async () => {
		const { run, lastMail } = await start();
		const items = [{ manager: 'a@example.test', salary: 1 }, of('b@example.test', 2)];
		await run(items, { ...EACH, columns: '', options: { connections: 1 } });
		expect(tableIn((await lastMail()).html as string)[0]).toEqual(['Manager', 'N']);
	});

	const item = { first_name: 'Bo', amount: 5, 'Net, EUR': 4, 'a:b': 1, buyer: { city: 'Ulm' } };

	test.each([
		['amount, first_name', ['Amount', 'First Name']],
		['amount, ["first_name"]', ['Amount', 'First Name']],
		[' Amount ;FIRST NAME,\r\n\r\n', ['Amount', 'First Name']],
		['"amount"\t"firstName"', ['Amount', 'First Name']],
		['amount: Due at 9:30\nfirst_name：名前', ['Due at 9:30', '名前']],
		['Net, EUR\na:b: Ratio, buyer.city', ['Net, EUR', 'Ratio', 'Buyer City']],
		["={{ ['amount', 'Net, EUR'] }}", ['Amount', 'Net, EUR']],
	])('%j are %j', async (columns, headings) => {
		const { table } = await report([item], { columns });
		expect(table[0]).toEqual(headings);
		expect(table[1]).not.toContain('');
	});

	test.each([
		[{ columns: 'first_name, amout: Due' }, '"amout", which no item has. The nearest is "amount"'],
		[{ columns: 'constructor' }, '"constructor", which no item has'],
		[{ options: { totals: 'amuont' } }, 'The nearest is "amount"'],
		[{ columns: 'first_name', options: { totals: 'amount' } }, "is not in 'Columns'"],
	])('%j sends nothing', async (parameters, message) => {
		expect(await refusal([item], parameters)).toContain(message);
	});
});

describe('cells', () => {
	test('arrive as they were, in the table and in the .xlsx', async () => {
		const pieces = [
			...'<>&"|*_=+-@\\7é請😀 \n',
			'<b>',
			'&amp;',
			'007',
			'$&',
			'src=cid:a',
			'{table}',
		];
		const texts = fc
			.sample(fc.array(fc.constantFrom(...pieces), { maxLength: 8 }), { seed: 1, numRuns: 300 })
			.map((parts) => parts.join(''))
			.concat('constructor', '__proto__', 'javascript:alert(1)');
		const items = texts.map((text, n) => ({ n, text }));
		const { table, html, attachments } = await report(items, { options: { attachAs: 'xlsx' } });

		expect(table.slice(1).map(([, text]) => text)).toEqual(texts);
		expect(html).not.toMatch(/<(b|a)\b/);
		const [{ data }] = await readXlsxFile(attachments[0].content, { trim: false });
		expect(data.slice(1).map(([, text]) => text ?? '')).toEqual(texts);
	});

	test('in other scripts need no transfer encoding, and no character of the Encoding', async () => {
		const { run, server, lastMail } = await start();
		const items = [{ größe: 'Müller 請求 😀' }];
		await run(items, { ...REPORT, message: 'Grüße', options: { encoding: 'ISO-8859-1' } });
		const { html, text } = await lastMail();
		expect(tableIn(html as string)).toEqual([['Größe'], ['Müller 請求 😀']]);
		expect(text).toContain('Müller 請求 😀');
		expect(String(server.mails[0].raw)).toMatch(/text\/html.*\r\nContent-Transfer-Encoding: 7bit/);
	});

	test('show lists and objects, and link only a plain web address', async () => {
		const { table, html } = await report([
			{ a: [1, 'x'], b: { c: 1, d: { e: [2, 3] } }, f: [{ g: 1, h: 2 }, { g: 3 }], i: false, j: 0 },
			{ a: 'https://example.test/?a=1&b=2', b: 'see https://example.test', f: new Date(0), i: [] },
		]);
		expect(table.slice(1)).toEqual([
			['1, x', 'c: 1\nd: (e: (2, 3))', 'g: 1, h: 2\ng: 3', 'false', '0'],
			[
				'https://example.test/?a=1&b=2',
				'see https://example.test',
				'1970-01-01T00:00:00.000Z',
				'',
				'',
			],
		]);
		expect(html.match(/href="[^"]*"/g)).toEqual(['href="https://example.test/?a=1&#38;b=2"']);
	});

	test('are typed in the .xlsx', async () => {
		const item = { a: -5, b: '12.50', c: '007', d: true, e: '2026-03-04', f: '1.234,50 €' };
		const more = { g: '1.250', h: '12345678901234567890', i: '2026-02-30', j: '+49' };
		const { attachments } = await report([{ ...item, ...more }], {
			options: { attachAs: 'xlsx', totals: 'f' },
		});
		const [{ data }] = await readXlsxFile(attachments[0].content);
		expect(data[1]).toEqual([
			-5,
			12.5,
			'007',
			true,
			new Date('2026-03-04'),
			1234.5,
			...Object.values(more),
		]);
	});

	test('keep the digits in the .xlsx that Excel would round', async () => {
		const items = [{ id: 4111111111111113, share: 1 / 3 }];
		const { attachments } = await report(items, { options: { attachAs: 'xlsx' } });
		const [{ data }] = await readXlsxFile(attachments[0].content);
		expect(data[1]).toEqual(['4111111111111113', 1 / 3]);
	});

	test('are one column where rows spell a field differently, unless a row has both', async () => {
		const options = { totals: 'amount' };
		const merged = await report([{ Amount: 1 }, { amount: 5 }, { 'amount ': 7 }], { options });
		expect(merged.table.flat()).toEqual(['Amount', '1', '5', '7', 'Total: 13']);
		const { table } = await report([{ a: 1, A: 2 }, { A: 3 }]);
		expect(table.slice(1)).toEqual([
			['1', '2'],
			['', '3'],
		]);
	});

	test('that are all missing mark the report', async () => {
		const { text, result } = await report([{ n: 1 }, { error: 'timeout' }], { columns: 'n' });
		const warning = 'This report may be incomplete. 1 row has none of the columns.';
		expect(result.warnings).toEqual([warning]);
		expect(text).toContain(warning);
	});

	test('are no formulas in the CSV', async () => {
		const items = ['=1+1', '+49', '-x', '@a', '-1+2', -5, '-5.5', 'é "a", b'].map((a) => ({ a }));
		const { attachments } = await report(items, { options: { attachAs: 'csv' } });
		expect(String(attachments[0].content).split('\r\n')).toEqual([
			...[
				'\ufeff"A"',
				`"'=1+1"`,
				`"'+49"`,
				`"'-x"`,
				`"'@a"`,
				`"'-1+2"`,
				'-5',
				'-5.5',
				'"é ""a"", b"',
				'',
			],
		]);
	});
});

describe('size', () => {
	test.each(['Customer', 'Müller', '株式会社サンプル'])(
		'a long table of %s is cut, and attached whole',
		async (name) => {
			const { run, server, lastMail } = await start();
			const items = Array.from({ length: 3000 }, (_, n) => ({ name: `${name} ${n}`, amount: 0.1 }));
			await run(items, { ...REPORT, options: { totals: 'amount' } });
			const { html, text, attachments } = await lastMail();

			const part = /Content-Type: text\/html[^]*?\r\n--=_/.exec(String(server.mails[0].raw))![0];
			expect(part.length).toBeLessThan(102_000);
			const table = tableIn(html as string);
			expect(table.length).toBeGreaterThan(300);
			expect(table.at(-1)).toEqual(['Total', '300.0']);
			for (const shown of [html, text]) expect(shown).toContain(`${3002 - table.length} more rows`);
			expect((await readXlsxFile(attachments[0].content))[0].data).toHaveLength(3001);
		},
	);

	test('a cell that is too long for Excel goes as CSV, unless .xlsx was chosen', async () => {
		const items = [{ a: 'x' }, { a: 'x'.repeat(100_000) }];
		expect((await report(items)).attachments[0]).toMatchObject({ filename: 'report.csv' });
		expect(await refusal(items, { options: { attachAs: 'xlsx' } })).toMatch(/too long.*item 1/);
	});

	test.each([
		['100,000 items', () => Array(100_001).fill({ a: 1 })],
		['200 columns', () => Array.from({ length: 201 }, (_, n) => ({ [`f${n}`]: 1 }))],
		['500,000 cells', () => Array(50_001).fill({ ...[...'0123456789'] })],
		['20 million characters', () => Array(21).fill({ a: 'x'.repeat(1e6) })],
		['20 levels', () => [{ a: JSON.parse('['.repeat(30) + ']'.repeat(30)) }]],
	])('more than %s are refused', async (limit, items) => {
		expect(await refusal(items())).toContain(limit);
	});
});

describe('attachments', () => {
	const having = (content: string, name: string) => ({
		json: { n: 1 },
		binary: { data: file(content, name) },
	});

	test('come from all items, each file once', async () => {
		const twin = having('one', 'a.pdf');
		twin.binary.data.mimeType = 'application/x-pdf';
		const items = [having('one', 'a.pdf'), twin, having('two', 'a.pdf'), having('one', 'b.pdf')];
		const { attachments } = await report([...items, ...items], { attachments: 'data' });
		expect(attachments.map(({ filename, content }) => `${filename} ${content}`)).toEqual([
			'a.pdf one',
			'a.pdf two',
			'b.pdf one',
		]);
	});

	test('that one item lacks hold back the whole report', async () => {
		const items = [having('one', 'a.pdf'), { n: 2 }];
		expect(await refusal(items, { attachments: 'data' })).toMatch(/not found \[item 1\]/);
		const { run, server } = await start();
		const options = { skipUnsendable: true };
		expect(await run(items, { ...REPORT, attachments: 'data', options })).toMatchObject([
			{ status: 'skipped', rows: 2 },
		]);
		expect(server.mails).toEqual([]);
	});
});

test('placeholders may have the double braces of an expression', async () => {
	const { subject, text } = await report([{ n: 7 }], {
		subject: '{{count}}',
		message: '{{ table }}',
	});
	expect([subject, /[{}]/.test(text!), text!.includes('7')]).toEqual(['1', false, true]);
});

test.each(['csv', 'xlsx'])(
	'the editor sends a report again whose %s has changed below the cut',
	async (attachAs) => {
		const { run } = await start();
		const parameters = { ...EACH, options: { attachAs, skipUnsendable: true } };
		const rows = Array.from({ length: 3000 }, (_, n) => of('a@example.test', n));
		const send = async (last: string) =>
			(await run([...rows, of('a@example.test', last), of('b@', 0)], parameters))[0].status;
		expect([await send('03-04'), await send('03-04'), await send('04-03')]).toEqual([
			'sent',
			'alreadySent',
			'sent',
		]);
	},
);
