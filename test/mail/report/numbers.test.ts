import fc from 'fast-check';

import { totalOf } from '../../../nodes/mail/report/numbers';

const total = (values: unknown[]) =>
	totalOf(
		values,
		'amount',
		values.map((_, row) => row + 10),
	).text;

test.each([
	[[0.1, 0.2], '0.3'],
	[['0.1', 0.2, null, '', ' ', '-', undefined], '0.3'],
	[[1e21, 1, 1e-7], '1000000000000000000001.0000001'],
	[['9007199254740993', '1'], '9007199254740994'],
	[['1,250.00', '800'], '2,050.00'],
	[['1.250', '800,5'], '2.050,5'],
	[['1.250', '0.125'], '1.375'],
	[['1.250', '2.500'], '3.750'],
	[['1.250.000', '1.250'], '1.251.250'],
	[['1\u202f250,50', '1 000'], '2 250,50'],
	[["1'250.50", '.5'], "1'251.00"],
	[['1,00,000', '500'], '100,500'],
	[['$5.50', '-$1', '$-1', '($2.00)', 3], '$4.50'],
	[['−5,5 €', '2,00- ', '+1 €'], '-6,50 €'],
	[['EUR 5', 'EUR 6'], 'EUR 11'],
	[['2.5 h', '3h', 0], '5.5 h'],
	[['007', '3'], '10'],
	[['1.25E+03', '5e-1'], '1250.5'],
	[['1,5E+03', '2'], '1502'],
	[['１，２５０．５０', '－５'], '1,245.50'],
	[[null], '0'],
])('%j add up to %s', (values, sum) => {
	expect(total(values)).toBe(sum);
});

test.each([
	[['800', '1.250'], 'thousands or decimals', 11],
	[['1,250', 800], 'thousands or decimals', 10],
	[['600.000', '500.000'], 'thousands or decimals', 10],
	[['1,5', '3', '2.5'], 'another decimal separator', 12],
	[['$5', '5 €'], 'another unit', 11],
	[['5k', '300'], 'another unit', 11],
	...[
		'n/a',
		'1.2.3',
		'12,34,5',
		'2026-03-04',
		'5-3',
		'8\nC',
		'INV-001',
		'--5',
		'(5',
		'1e3',
		'0x10',
		'5²',
		true,
		[1],
		NaN,
	].map((value) => [[1, value], 'is not a number', 11]),
] as Array<[unknown[], string, number]>)('%j are refused: %s', (values, message, item) => {
	expect(() => total(values)).toThrow(
		expect.objectContaining({ message: expect.stringContaining(message), details: { item } }),
	);
});

test.each(['en-US', 'de-DE', 'de-CH', 'fr-FR', 'en-IN', 'sv-SE', 'pt-BR', 'nl-NL', 'pl-PL'])(
	'amounts as %s writes them add up exactly',
	(locale) => {
		const cents = fc.array(fc.integer({ min: -1e9, max: 1e9 }), { minLength: 1 });
		const { format } = new Intl.NumberFormat(locale, { style: 'currency', currency: 'EUR' });
		fc.assert(
			fc.property(cents, (amounts) => {
				const sum = total(amounts.map((amount) => format(amount / 100)));
				expect(Number(sum.replace(/[^\d-]/g, ''))).toBe(amounts.reduce((a, b) => a + b));
				expect(sum).toMatch(/[.,]\d\d\D*$/);
			}),
			{ seed: 1 },
		);
	},
);

test("a sheet's own total row is noticed", () => {
	const endsInSum = (values: unknown[]) => Boolean(totalOf(values, 'amount', []).hint);
	expect(
		[
			['1.5', 2, 3, '6.5', ''],
			[1, 2, 3, 7],
			[5, 5],
		].map(endsInSum),
	).toEqual([true, false, false]);
});
