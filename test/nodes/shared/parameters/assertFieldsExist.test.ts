import { runInNewContext } from 'node:vm';

import { readParameters } from '../../../../nodes/shared/parameters/readParameters';

const rows = [
	{ name: 'Ann', 'e mail': 'a@x.test', customer: { city: 'Oslo' }, tags: [], boss: null },
	{ name: 'Bo', nick: 'B', customer: {} },
];
const fields: any[] = [
	{ name: 'subject', displayName: 'Subject' },
	{
		name: 'options',
		displayName: 'Options',
		options: [
			{
				name: 'rows',
				displayName: 'Rows',
				options: [
					{ name: 'row', displayName: 'Row', values: [{ name: 'value', displayName: 'Value' }] },
				],
			},
		],
	},
];

function check(parameters: object, items: object[] = rows) {
	const evaluateExpression = jest.fn((template: string, index: number) => {
		const item = { json: { total: 1 }, binary: { data: {} } };
		const $ = () => ({ item, first: () => item });
		try {
			return runInNewContext(template.slice(2, -2), { $json: items[index], $, $now: 1 });
		} catch {
			return undefined;
		}
	});
	const input = items.map((json) => ({ json }));
	const host: any = {
		getNode: () => ({ parameters, type: 'mailroom' }),
		getInputData: () => input,
		getExecuteData: () => ({}),
		runExecutionData: { resultData: { runData: {} } },
		workflow: { getNode: () => undefined },
		isToolExecution: () => false,
		evaluateExpression,
	};
	readParameters(host, fields);
	return evaluateExpression.mock.calls.length;
}

test.each([
	['Dear {{ $json.nmae }}', 'nmae', 'name'],
	['{{ $json.name }} of {{ $json.customer.ctiy }}', 'customer.ctiy', 'customer.city'],
	['{{ $json.custmer.city }}', 'custmer', 'customer'],
	["{{ $json['E Mail'] }}", 'E Mail', 'e mail'],
	['{{ $json.nmae.trim().toUpperCase() }}', 'nmae', 'name'],
	['{{ `Dear ${$json.nmae}` }}', 'nmae', 'name'],
	["{{ $json.nmae === 'Ann' ? 'a' : 'b' }}", 'nmae', 'name'],
	["{{ $json.nick ? 'Dear ' + $json.nmae : 'Hello' }}", 'nmae', 'name'],
	['{{ $json.nick || `Dear ${$json.nmae}` }}', 'nmae', 'name'],
	['{{ $json.nick ?? $json.nmae }}', 'nmae', 'name'],
	['{{ $json.tgas.filter((tag) => tag).join() }}', 'tgas', 'tags'],
	["{{ $('Sheet').item.json.totl }}", 'totl', 'total'],
	["{{ $('Sheet').first().json.totl }}", 'totl', 'total'],
	["{{ $('Sheet').item.binary.dta }}", 'dta', 'data'],
])('%s is refused', (text, field, nearest) => {
	expect(() => check({ subject: `=${text}` })).toThrow(
		new RegExp(`^'Subject' uses the field "${field}", .*The nearest is "${nearest}"$`),
	);
});

test.each([
	"{{ $json.nick }} {{ $json['e mail'] }} {{ $json.customer.city }} {{ $json.name.length }}",
	'{{ $json.tags[0].label }} {{ $json.boss.name }}',
	"{{ $json.title ?? '' }} {{ $json.title || '' }} {{ $json.title?.trim() }}",
	"{{ $json.title ? $json.title.trim() : '' }} {{ $json.title === undefined }}",
	"{{ $ifEmpty($json.title, '') }} {{ $json.title.isEmpty() }}",
	'{{ [$json.title, $json.name].filter(Boolean).join() }}',
	'{{ $json.name ?? $json.title }}',
	"{{ $json.name === 'Cy' ? 'Dear ' + $json.title : 'Hello' }}",
	"{{ '$json.title' /* $json.title */ }} $json.title {{ $json[$json.name] }} {{ $now }}",
	"{{ $fromAI('subject', '', 'string', '') }}",
	'{{ not JavaScript }}',
	"{{ $json.discount > 0 ? 'a' : 'b' }}",
	'{{ $binary }}',
])('%s is let through', (text) => {
	expect(() => check({ subject: `=${text}` })).not.toThrow();
});

test('a name without $json is refused', () => {
	expect(() => check({ subject: '=Dear {{ name }}' })).toThrow(
		"{{ name }} in 'Subject' gives nothing",
	);
});

test('an expression in Fixed mode is refused, and other braces are not', () => {
	expect(() => check({ subject: 'Dear {{ $json.name }}' })).toThrow("'Subject' is in Fixed mode");
	expect(() => check({ subject: 'Use {{ name }} in templates' })).not.toThrow();
});

test('a field in a row of an option is named by its label', () => {
	const parameters = { options: { rows: { row: [{ value: 'a' }, { value: '={{ $json.x }}' }] } } };
	expect(() => check(parameters)).toThrow(`'Value' uses the field "x"`);
});

test('20,000 items cost one evaluation for each field of another node', () => {
	const items = [...Array(20_000).fill({ name: 'Ann' }), { nick: 'B' }];
	expect(check({ subject: "={{ $json.nick }} {{ $('Sheet').item.json.total }}" }, items)).toBe(1);
});

test('only a field that is really near is suggested', () => {
	const row = [{ to: 'a', bcc: 'b' }];
	expect(() => check({ subject: '={{ $json.cc }}' }, row)).toThrow(/which no item has$/);
});

test('a field of the Output Full is not taken for a misspelling', () => {
	const email = [{ id: '1', messageId: '<a@b>', kind: 'message', folder: 'INBOX' }];
	expect(() => check({ subject: '={{ $json.flags }}' }, email)).toThrow(
		expect.objectContaining({ advice: expect.stringContaining("'Output' at Full") }),
	);
});
