import { formatAddress } from '../../../../nodes/mail/message';
import { parseHeadSync } from '../../../../nodes/mail/parse/parseHeadSync';
import { fullOptions } from '../../../conformance/compare';
import { bytesOf, parse } from '../samples';

const head = (headers: string) => parseHeadSync(bytesOf(`${headers}\n\n`), fullOptions);

test.each([
	['=?utf-8?q?a_b?=\n =?iso-8859-1?Q?=E4?= c', 'a bä c'],
	['a=?UTF-8*de?B?w6Q?=b', 'aäb'],
	['=?utf-8?b?w6Q?= =?utf-8?b?w6Q?=', 'ää'],
	['=?utf-8?b?w6TDp?= =?utf-8?b?MOk?=', 'äää'],
	['=?utf-8?q?=C3=A?= =?utf-8?q?4?=', 'ä'],
	['=?utf-8?q?why? a b?=', 'why? a b'],
	['=?utf-8?q?cut_=C3=A4', 'cut ä'],
	['=?iso-8859-1?q?M\xe4rz?=', 'März'],
	['=?utf-8?q?a=0D=0ABcc:_b?=', 'a Bcc: b'],
	['voil\xc3\xa0', 'voilà'],
	['1 =? 2', '1 =? 2'],
])('the subject %j is %j', (raw, subject) => {
	expect(head(`Subject: ${raw}`).subject).toBe(subject);
});

test.each([
	['a@x.org (Ann)', 'Ann <a@x.org>'],
	['Lee, Bo <b@x.org>, c@x.org', '"Lee, Bo" <b@x.org>|c@x.org'],
	['=?utf-8?q?Lee,_B=C3=B6?= <b@x.org>', '"Lee, Bö" <b@x.org>'],
	['=?utf-8?q?=3Cboss=40x.org=3E?= <b@x.org>', '"<boss@x.org>" <b@x.org>'],
	['boss@x.org <b@x.org>', '"boss@x.org" <b@x.org>'],
	['"A \\"B\\" C" <a@x.org>', '"A \\"B\\" C" <a@x.org>'],
	[`"'Ann'" <a@x.org>`, 'Ann <a@x.org>'],
	['a@x.org; b@x.org,,', 'a@x.org|b@x.org'],
	['a@x.org b@x.org\n c@x.org', 'a@x.org|b@x.org|c@x.org'],
	['Ann <a@x.org> Bo <b@x.org>', 'Ann <a@x.org>|Bo <b@x.org>'],
	['Mail System <MAILER-DAEMON>', 'Mail System <MAILER-DAEMON>'],
	['Ann <@relay.x.org:a@x.org>', 'Ann <a@x.org>'],
	['root (Cron Daemon)', 'Cron Daemon <root>'],
	[`'a@x.org', <mailto:b@x.org>`, 'a@x.org|b@x.org'],
	['Ann :-( <a@x.org>, "Bo (B" <b@x.org>', '"Ann :-(" <a@x.org>|"Bo (B" <b@x.org>'],
	['Ann 5" <a@x.org>', 'Ann 5 <a@x.org>'],
	['=?utf-8?q?B=C3=B6_=3Cb=40x.org=3E?=', 'Bö <b@x.org>'],
	['undisclosed-recipients:;', ''],
	['a@x.org\nTo: b@x.org', 'a@x.org|b@x.org'],
])('the addresses %j are %j', (raw, formatted) => {
	expect(head(`To: ${raw}`).addresses.to.map(formatAddress).join('|')).toBe(formatted);
});

test('message IDs have their brackets, and In-Reply-To stands in for References', () => {
	expect(head('Message-ID: a@x\nReferences: <b@x>,\n <c@x>\nIn-Reply-To: <d@x>')).toMatchObject({
		messageId: '<a@x>',
		references: ['<b@x>', '<c@x>'],
	});
	expect(head('In-Reply-To: Your mail of Monday <d@x>').references).toEqual(['<d@x>']);
});

test('the time of receipt is that of the newest Received header that has one', () => {
	const received = ['by c', 'by b; 3 Mar 2026 10:00 +0000', 'by a; 3 Mar 2026 09:00 +0000'];
	const { receivedDate, date } = head(received.map((value) => `Received: ${value}`).join('\n'));
	expect([receivedDate?.toISOString(), date]).toEqual(['2026-03-03T10:00:00.000Z', null]);
});

test.each([
	['an mbox line', 'From a@x.org Tue Mar  3 09:15:00 2026\r\nSubject: Hi\r\n\r\nText'],
	['a byte order mark', '\xef\xbb\xbfSubject: Hi\r\n\r\nText'],
	['empty first lines', '\r\n\r\nSubject: Hi\r\n\r\nText'],
	['LF line ends', 'Subject: Hi\n\nText'],
	['CR line ends', 'Subject: Hi\r\rText'],
	['doubled CRs', 'Subject: Hi\r\r\n\r\r\nText'],
	['a space before the colon', 'Subject : Hi\r\n\r\nText'],
	['no empty line', 'Subject: Hi\r\nText'],
	['a bad name in the last header', 'Subject: Hi\r\nX-A b: c\r\n d\r\n\r\nText'],
	[
		'a parameter without indent',
		'Subject: Hi\r\nContent-Type: text/plain;\r\ncharset=utf-8\r\n\r\nText',
	],
])('reads a mail with %s', async (_, mail) => {
	expect(await parse(Buffer.from(mail, 'latin1'))).toMatchObject({ subject: 'Hi', text: 'Text' });
});

test('a body that follows the headers at once keeps its first paragraph', async () => {
	const text = 'Hello Ann\nNote: this\nhttp://example.com\n\nBye';
	expect(await parse(`Subject: Hi\n${text}`)).toMatchObject({ subject: 'Hi', text });
});
