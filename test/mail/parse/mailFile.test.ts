import { MAX_MAILS_IN_FILE, splitMbox } from '../../../nodes/mail/parse/mailFile';

const POSTMARK = 'From ann@example.com Mon Jan  4 09:30:00 2027\n';
const mail = (body: string, ...headers: string[]) =>
	`${[...headers, 'Subject: a'].join('\n')}\n\n${body}\n`;
const split = (mails: string[], postmark = POSTMARK) =>
	splitMbox(Buffer.from(mails.map((text) => `${postmark}${text}\n`).join(''))).map(String);

test.each([
	'From 4 January 2027 we open at 9:00\nMonday: closed',
	'From Mon Jan 4 09:00:00 2027 on we are closed\nSubject: hours',
	'From Monday, 4 Jan 2027 10:00\nTo: Friday',
	'From bob@example.com\nSubject: pasted',
	'From \nMonday: closed',
])('%j cuts no email', (text) => {
	const mails = [mail(`Hi\n\n${text}`), mail('b')];
	expect(split(mails)).toEqual(mails);
});

test.each([
	'From - Mon Jan 04 09:30:00 2027',
	'From ann at example.com  Mon Jan  4 09:30 CET 2027',
	'From "a b"@example.com Mon, 4 Jan 2027 09:30:00 +0100',
	'From MAILER-DAEMON Mon Jan  4 09:30:00 2027 remote from host',
	'From ann@example.com 2027-01-04 09:30:00',
	'From ann@example.com',
])('%j begins one', (postmark) => {
	const mails = [mail('a'), mail('b')];
	expect(split(mails, `${postmark}\n`)).toEqual(mails);
});

test('a right Content-Length holds a body together, with nothing unescaped', () => {
	const body = `>From me\n\n${POSTMARK}Subject: quoted`;
	const mails = [1, 2].map(() => mail(body, `Content-Length: ${body.length + 1}`));
	expect(split(mails)).toEqual(mails);
});

test.each(['1', '40', '99999', '-5', 'many'])('a Content-Length of %s loses nothing', (length) => {
	const mails = [mail('Hello', `Content-Length: ${length}`), mail('b'), mail('c')];
	expect(split(mails)).toEqual(mails);
});

test("emails that Thunderbird marks as deleted are left out, but not by a sender's mark", () => {
	const kept = [
		mail('read', 'X-Mozilla-Status: 0001', 'X-Mozilla-Status2: 00800000'),
		mail('forged', 'Received: by mx', 'X-Mozilla-Status: 0008'),
	];
	const deleted = [mail('a', 'X-Mozilla-Status: 0009'), mail('b', 'X-Mozilla-Status2: 00200000')];
	expect(split([deleted[0], ...kept, deleted[1]])).toEqual(kept);
	expect(split([deleted[0]])).toEqual([]);
});

test('only the lines that were escaped lose a mark', () => {
	expect(split([mail('>From a\n>>From b\n> >From c\nd >From e'), mail('b')])[0]).toBe(
		mail('From a\n>From b\n> >From c\nd >From e'),
	);
});

test('splitting stops one email past the limit', () => {
	expect(split(Array(MAX_MAILS_IN_FILE + 50).fill('To: a\n')).length).toBe(MAX_MAILS_IN_FILE + 1);
});
