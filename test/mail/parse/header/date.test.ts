import { parseDate } from '../../../../nodes/mail/parse/header/date';

test.each([
	'Tue, 3 Mar 2026 09:15:00 +0900',
	'Tue,3 Mar 2026 09:15:00+0900 (JST)',
	'3 Mar 26 00:15 GMT',
	'3 Mar 126 00:15:00 UT',
	'Mon, 2 Mar 2026 19:15:00 EST',
	'Mon, 2 Mar 2026 20:45:00 -0330',
	'Tue, 3 Mar 2026 05:45:00 +05:30',
	'Tue, 3 Mar 2026 01:15:00 +100',
	'Tue, 3 Mar 2026 01:15:00 0100',
	'Tue, 3 Mar 2026 02:15:00 GMT+2',
	'Mon, 2 Mar 2026 19:15:00 +-0500',
	'Tue, 3 Mar 2026 00:15:00 XYZ',
	'Tue, 3 Mar 2026 0:15:0',
	'Tue, 3 Mar 2026 00.15.00 +0000',
	'Tue, 3 Mar 2026 09(hour) : 15 : 00 +0900',
	'Tuesday, March 3, 2026 12:15 AM',
	'Monday, March 2nd, 2026 4:15:00 PM PST',
	'Tue Mar  3 00:15:00 2026',
	'Tue Mar 3 09:15:00 JST 2026',
	'Tue Mar 03 09:15:00 +0900 2026',
	'03-Mar-2026 01:15:00 CET',
	'Di, 3 Mrz 2026 01:15:00 +0100',
	'2026-03-03T09:15:00.123+09:00',
	'2026-03-03T00:15:00Z',
	'2026/03/03 00:15:00',
	'03.03.2026 00:15',
])('reads %s', (value) => {
	expect(parseDate(value)?.toISOString()).toBe('2026-03-03T00:15:00.000Z');
});

test.each([
	['mardi, 7 juillet 2026', '2026-07-07'],
	['21 Nov 97 09:55:06 GMT', '1997-11-21'],
	['3/25/2026', '2026-03-25'],
	['25/3/2026', '2026-03-25'],
])('%s is on %s', (value, day) => {
	expect(parseDate(value)?.toISOString().slice(0, 10)).toBe(day);
});

test.each([
	'',
	'soon',
	'12',
	'Mar 2026',
	'31 Feb 2026 10:00',
	'3 Mar 2026 25:61',
	'3/4/2026',
	'31 Dec 9999 23:59:59 -1200',
	'3 Mar 10:00 +0100',
])('%j gives no date', (value) => expect(parseDate(value)).toBeNull());
