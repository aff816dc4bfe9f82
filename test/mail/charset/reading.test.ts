import iconv from 'iconv-lite';

import { base64Part, multipart, parse } from '../parse/samples';

const JAPANESE = '三月分の請求書をお送りします。ご確認ください。';
const RUSSIAN =
	'Добрый день! Счёт за март готов, пожалуйста, проверьте сумму и сообщите нам о результате.';
const KOREAN =
	'안녕하세요. 삼월 청구서를 보내 드립니다. 내용을 확인하시고 이상이 있으면 연락해 주시기 바랍니다.';
const FRENCH = 'Le café coûte 3 € et la crème est prête.';

const mail = (text: string, actual: string, declared: string) =>
	base64Part(`text/plain; charset="${declared}"`, iconv.encode(text, actual));

test.each([
	[FRENCH, 'cp1252', 'iso-8859-1', 'auto'],
	[FRENCH, 'utf8', 'iso-8859-1', 'auto'],
	['Fuß«', 'latin1', 'iso-8859-1', 'auto'],
	[FRENCH, 'utf16', '', 'auto'],
	['plain', 'utf16le', 'utf-16le', 'auto'],
	[JAPANESE, 'utf8', 'us-ascii', 'Shift_JIS'],
	[JAPANESE, 'iso2022jp', 'utf-8', 'auto'],
	[JAPANESE, 'eucjp', '', 'JISAutoDetect'],
	[JAPANESE, 'sjis', 'iso-2022-jp', 'JISAutoDetect'],
	[RUSSIAN, 'koi8r', 'utf-8', 'KOI8-R'],
	[RUSSIAN, 'koi8r', 'koi8-r', 'Cp1251'],
	[RUSSIAN, 'cp1251', 'unknown-8bit', 'Cp1251'],
	['똠방각하', 'cp949', 'euc-kr', 'auto'],
])(
	'%s in %s, labelled "%s", is read with %s and no warning',
	async (text, actual, declared, encoding) => {
		expect(await parse(mail(text, actual, declared), { encoding })).toMatchObject({
			text,
			warnings: [],
			files: [],
		});
	},
);

test.each([
	[FRENCH, 'cp1252', 'windows-1252'],
	[JAPANESE, 'sjis', 'Shift_JIS'],
	[JAPANESE, 'eucjp', 'EUC-JP'],
	[RUSSIAN, 'cp1251', 'windows-1251'],
	[RUSSIAN, 'koi8r', 'KOI8-R'],
	[KOREAN, 'euckr', 'EUC-KR'],
])('unlabelled %s in %s is guessed, with a warning', async (text, actual, label) => {
	expect(await parse(mail(text, actual, ''))).toMatchObject({
		text,
		warnings: [expect.stringContaining(`read as ${label}`)],
	});
});

test('one cut character does not change the charset of the rest', async () => {
	const message = await parse(
		base64Part('text/plain; charset=utf-8', Buffer.from(JAPANESE).subarray(0, -1)),
	);
	expect(message.text).toBe(`${JAPANESE.slice(0, -1)}\ufffd`);
	expect(message.warnings).toEqual([expect.stringContaining('not valid UTF-8')]);
});

test('a charset that no library reads gives a warning, and the bytes as a file', async () => {
	const bytes = Buffer.from('\x1b$)C\x0eGQ\x0f');
	const message = await parse(base64Part('text/plain; charset=ISO-2022-KR', bytes));
	expect(message.warnings).toEqual([expect.stringContaining('"ISO-2022-KR" is not known')]);
	expect(message.files).toMatchObject([{ fileName: 'attachment.txt', content: bytes }]);
});

test('an override reaches encoded words and file names', async () => {
	const named = base64Part("application/pdf; name*=iso-8859-1''%D1%F7%B8%F2.pdf", 'x');
	const message = await parse(
		`Subject: =?iso-8859-1?q?=D1=F7=B8=F2?=\n${multipart('mixed', named)}`,
		{
			encoding: 'Cp1251',
			preferMessageEncoding: false,
		},
	);
	expect(message).toMatchObject({ subject: 'Счёт', names: ['Счёт.pdf'] });
});

test('HTML without a label is read by its meta tag', async () => {
	const html = iconv.encode('<meta charset="koi8-r"><p>Счёт', 'koi8r');
	expect(await parse(base64Part('text/html', html))).toMatchObject({ text: 'Счёт', warnings: [] });
});
