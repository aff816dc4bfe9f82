import { DateTime } from 'luxon';

import { readParameters } from '../../../../nodes/shared/parameters/readParameters';
import { fakeHost } from '../../../support/fakeHost';

const text = (name: string, displayName: string) => ({
	name,
	displayName,
	type: 'string',
	default: '',
});
const properties: any[] = [
	text('subject', 'Subject'),
	text('to', 'To'),
	text('cc', 'CC'),
	text('attachments', 'Attachments'),
	text('folder', 'Folder'),
];
const row = {
	a: '',
	b: null,
	mode: 'all',
	name: 'Ann',
	zero: 0,
	no: false,
	none: [],
	person: { name: 'Ann', address: 'ann@example.test' },
	lines: [{ sum: 1 }],
	report: 'got [object Object] and NaN',
	never: DateTime.fromISO('x'),
};

function read(name: string, typed: string, json: object = row) {
	const { host } = fakeHost({ description: { properties } } as any, {
		parameters: { [name]: typed },
		items: [{ json: json as any }],
	});
	const evaluate = jest.spyOn(host, 'evaluateExpression');
	const parameters = readParameters(host, properties)(0);
	evaluate.mockClear();
	return { ...parameters, evaluate, value: () => parameters.get(name) };
}

test.each([
	['={{ $json.no }}', false],
	['={{ $json.zero }} {{ $json.no }}', '0 false'],
	['=Dear {{ $json.a }}', 'Dear '],
	['=Failed: {{ $json.report }}', `Failed: ${row.report}`],
	['={{ $json.report.trim() }}', row.report],
	["={{ 'NaN means no number' }}", 'NaN means no number'],
	['', ''],
])('%s gives %j', (typed, value) => expect(read('subject', typed).value()).toBe(value));

test.each([
	"$json.a ?? ''",
	"$json.a || ''",
	"$json.b ?? $json.a ?? ''",
	"$json.mode === 'all' ? '' : $json.a",
	"$json.zero > 5 ? 'x' : undefined",
	"($json.b ?? '').trim()",
	"$json.emial?.trim() ?? ''",
])('{{ %s }} may give nothing', (code) => {
	const { value, gaveNothing } = read('to', `={{ ${code} }}`);
	expect(value() ?? '').toBe('');
	expect(gaveNothing('to')).toBe(true);
});

test.each([
	'{{ $json.a }} {{ $json.b }}',
	'{{ $json.a }}, {{ $json.b }}',
	'{{ $json.none }}',
	'{{ $json.b ?? $json.a }}',
	'{{ $json.emial?.trim() }}',
	'{{ $json.a && $json.a.trim() }}',
	"{{ [$json.a, $json.b].filter(Boolean).join(';') }}",
	'{{ $json.name ? $json.a : $json.b }}',
	"{{ $json.no ? 'x' : $json.b }}",
	"{{ $json.a.replace('x', '') }}",
	'{{ $json.none.filter((one) => one.b && one.c).join() }}',
])('%s is an empty cell, which only an optional field takes', (typed) => {
	expect(read('to', `=${typed}`).value).toThrow("'To' is empty, because {{ ");
	expect(read('cc', `=${typed}`).value).not.toThrow();
});

test('no part of a folder may be empty', () => {
	expect(read('folder', '=P/{{ $json.a }}').value).toThrow(
		"{{ $json.a }} in 'Folder' gives nothing",
	);
	expect(read('folder', "=P{{ $json.a ?? '' }}").value()).toBe('P');
});

test.each([
	['{{ $json.person }}', 'a list or an object'],
	['Dear {{ $json.person }}', 'a list or an object'],
	['Lines: {{ $json.lines }}', 'a list or an object'],
	["{{ $json.lines.join(', ') }}", '"[object Object]"'],
	['{{ $json.name * 2 }}', '"NaN"'],
	['Total: {{ $json.name * 2 }}', '"NaN"'],
	['{{ `Total: ${($json.name * 2).toFixed(2)}` }}', '"NaN"'],
	['{{ new Date($json.name) }}', '"Invalid Date"'],
	['Due {{ $json.never }}', '"Invalid DateTime"'],
	["Due {{ $json.never.toFormat('D') }}", '"Invalid DateTime"'],
])('%s is no text', (typed, words) => {
	const { report, ...json } = row;
	expect(read('subject', `=${typed}`, json).value).toThrow(`in 'Subject' gives ${words}`);
});

test('addresses and files may be objects, alone or in a list', () => {
	expect(read('to', '={{ $json.person }}').value()).toEqual(row.person);
	expect(read('attachments', '={{ $json.person }}, {{ $json.lines }}, logo').value()).toEqual([
		row.person,
		...row.lines,
		'logo',
	]);
	expect(read('attachments', '={{ $binary }}').value()).toBe('');
});

test('the pieces tell typed text from data, and plain fields need no sandbox', () => {
	const { pieces, evaluate } = read('subject', '={table} {{ $json.name }}{{ $json.b }}');
	expect(pieces('subject')).toEqual([
		{ text: '{table} ' },
		{ code: ' $json.name ', text: 'Ann' },
		{ code: ' $json.b ', text: '' },
	]);
	expect(evaluate).not.toHaveBeenCalled();
});

test('all the computed parts of a text cost one evaluation', () => {
	const { value, evaluate } = read('subject', '={{ $json.zero + 1 }} of {{ $json.name.length }}');
	expect([value(), value(), evaluate.mock.calls.length]).toEqual(['1 of 3', '1 of 3', 1]);
});
