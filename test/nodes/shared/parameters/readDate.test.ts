import { readDate } from '../../../../nodes/shared/parameters/readValue';

const read = (value: unknown) => readDate(value, 'Since', 'Europe/Berlin')?.toISOString();

test.each([
	['2026-03-04', '2026-03-03T23:00:00.000Z'],
	[' 2026/7/4 09:30 ', '2026-07-04T07:30:00.000Z'],
	['2026-03-04T09:30:00', '2026-03-04T08:30:00.000Z'],
	['2026-03-04T09:30:00.200-05:00', '2026-03-04T14:30:01.000Z'],
	['Wed, 04 Mar 2026 09:30:00 +0900', '2026-03-04T00:30:00.000Z'],
	[1772616600000, '2026-03-04T09:30:00.000Z'],
	[new Date('2026-03-04T09:30:00Z'), '2026-03-04T09:30:00.000Z'],
	['2026-03-04 9:30', '2026-03-04T08:30:00.000Z'],
	['2026-03-04 09:30:00 +09:00', '2026-03-04T00:30:00.000Z'],
	['2026-03', '2026-02-28T23:00:00.000Z'],
	['', undefined],
	[null, undefined],
])('reads %j', (value, expected) => {
	expect(read(value)).toBe(expected);
});

test.each([
	'03/04/2026',
	'2026-02-31',
	'2026-034',
	'2026-W10-3',
	'2026-03-04 930',
	'2026-03-04 9:30 pm',
	'09:30',
	'yesterday',
	7,
])('refuses %j', (value) => {
	expect(() => read(value)).toThrow("'Since' is not a clear date");
});
