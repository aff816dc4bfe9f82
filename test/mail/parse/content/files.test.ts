import { base64Part, multipart, parse, part } from '../samples';

const TEXT = part('text/plain', 'Text');
const withFile = (...parts: string[]) => multipart('mixed', TEXT, ...parts);

test.each([
	['name=a b.pdf', 'a b.pdf'],
	['name="a;b=c.pdf"; x=y', 'a;b=c.pdf'],
	['name="the "best".pdf"', 'the "best".pdf'],
	['name="a \\"b\\".pdf"', 'a "b".pdf'],
	['x="y" NAME = "a.pdf"', 'a.pdf'],
	['name="unclosed.pdf', 'unclosed.pdf'],
	['name="../../etc/a.pdf"', 'a.pdf'],
	['name="C:\\My Files\\a.pdf"', 'a.pdf'],
	['name="Invoice 12/2026.pdf"', 'Invoice 12_2026.pdf'],
	['name="RE 1/2/26.pdf"', 'RE 1_2_26.pdf'],
	['name="/tmp/a.pdf"', 'a.pdf'],
	['name=".."', 'attachment.pdf'],
	['name=""', 'attachment.pdf'],
	["name=plain.pdf; name*=utf-8''%C3%A4%00.pdf", 'ä.pdf'],
	['name*1="100%25.pdf"; name*0*=utf-8\'de\'%C3%A4', 'ä100%25.pdf'],
	['name*0="=?utf-8?q?=C3"; name*1="=A4.pdf?="', 'ä.pdf'],
	['name==?utf-8?q?=C3=A4.pdf?=', 'ä.pdf'],
])('%s names the file %s', async (parameters, name) => {
	expect((await parse(withFile(base64Part(`application/pdf; ${parameters}`, 'x')))).names).toEqual([
		name,
	]);
});

test.each([
	['base64', 'QQ==\nQg==\nQw==', 'ABC'],
	['base64', 'QUI=\n\n-- \nA list footer', 'AB'],
	['"Base64";', 'QU\nJD', 'ABC'],
	['quoted-printable', 'a=3d=\nb= \nc=ZZ=', 'a=bc=ZZ'],
	['x-uuencode', '#04)#\n`\nend', 'ABC'],
	['x-uuencode', 'plain words', 'plain words'],
	['8bits', 'a\n\xff\n', 'a\r\n\xff\r\n'],
])('decodes %s %j', async (encoding, body, content) => {
	const { files } = await parse(
		withFile(part('application/pdf', body, `Content-Transfer-Encoding: ${encoding}`)),
	);
	expect(files[0].content.toString('latin1')).toBe(content);
});

test('a mail that is only a file has that file, typed by its name, and no text', async () => {
	expect(await parse(base64Part('application/octet-stream; name=a.pdf', '%PDF'))).toMatchObject({
		text: '',
		files: [{ fileName: 'a.pdf', contentType: 'application/pdf', content: Buffer.from('%PDF') }],
	});
});

test.each([
	[
		'application/octet-stream; name="Rechnung 2026.12"',
		'\n%PDF-1.7',
		'Rechnung 2026.12',
		'application/pdf',
	],
	['application/x-download; name=scan.123', '%PDF-1.7', 'scan.123', 'application/pdf'],
	['application/octet-stream', '\xff\xd8\xff', 'attachment.jpg', 'image/jpeg'],
	[
		'binary/octet-stream; name=a',
		'PK\x03\x04 xl/workbook.xml',
		'a',
		expect.stringContaining('sheet'),
	],
	[
		'application/octet-stream; name=a.odt',
		'PK\x03\x04',
		'a.odt',
		expect.stringContaining('opendoc'),
	],
	['image/png; name=a', '%PDF-1.7', 'a', 'image/png'],
])(
	'the content types a file only under a generic label: %s',
	async (label, content, fileName, contentType) => {
		const { files } = await parse(withFile(base64Part(label, Buffer.from(content, 'latin1'))));
		expect(files).toMatchObject([{ fileName, contentType }]);
	},
);

describe('embedding images', () => {
	const mail = (html: string, content = 'x') =>
		multipart(
			'related',
			part('text/html', html),
			base64Part('image/png', content, 'Content-ID: <a@x>', 'Content-Location: logo.png'),
		);

	test('replaces each address that names one of the images', async () => {
		const html =
			'<img src="cid:A%40x"><td background=logo.png style="url(cid:a@x)"><img src="cid:b">';
		const url = 'data:image/png;base64,eA==';
		expect((await parse(mail(html), { embedImages: true })).html).toBe(
			`<img src="${url}"><td background=${url} style="url(${url})"><img src="cid:b">`,
		);
	});

	test('has a limit, however often one image is shown', async () => {
		const repeated = mail('<img src=cid:a@x>'.repeat(10_000), 'x'.repeat(1_000_000));
		expect((await parse(repeated, { embedImages: true })).unreadable).toContain('images to embed');
	});
});

test('only an image that the HTML shows is inline', async () => {
	const image = (...headers: string[]) => base64Part('image/png', 'x', ...headers);
	const { files } = await parse(
		multipart(
			'related',
			part('text/html', '<img src="cid:a%40x"><img src="logo.png">'),
			image('Content-ID: <a@x>', 'Content-Disposition: attachment'),
			image('Content-ID: <b@x>', 'Content-Disposition: inline'),
			image('Content-Location: logo.png'),
		),
	);
	expect(files.map(({ inline, contentId }) => [inline, contentId])).toEqual([
		[true, 'a@x'],
		[false, 'b@x'],
		[true, ''],
	]);
});

test('attached mails stay whole, or give up their files', async () => {
	const inner = `Subject: Q1/Q2\n${withFile(base64Part('application/pdf; name=a.pdf', 'x'))}`;
	const mail = withFile(
		part('message/rfc822', inner),
		part('message/rfc822', 'Subject: Bare\n\nOnly text'),
	);
	const whole = await parse(mail);
	expect(whole).toMatchObject({ text: 'Text', names: ['Q1_Q2.eml', 'Bare.eml'] });
	expect(whole.files[0].content.toString()).toBe(inner.replaceAll('\n', '\r\n'));
	expect((await parse(mail, { unpackAttachedMessages: true })).names).toEqual([
		'a.pdf',
		'Bare.eml',
	]);
});

test('uuencoded files leave the text, and words that only look like one stay', async () => {
	const block = (name: string) => `begin 644 ${name}\n#04)#\n\`\nend\n`;
	const message = await parse(
		`Subject: a\n\nOne\n${block('a.txt')}begin 100 days\nlater\n${block('b c')}`,
	);
	expect(message).toMatchObject({ text: 'One\nbegin 100 days\nlater\n', names: ['a.txt', 'b c'] });
});

const PDF = base64Part('application/pdf; name=a.pdf', 'x');

test.each([
	['no closing delimiter', part('multipart/mixed; boundary=b', `--b\n${TEXT}\n--b\n${PDF}`)],
	['another boundary', part('multipart/mixed; boundary=z', `--b\n${TEXT}\n--b\n${PDF}\n--b--`)],
	['no boundary', part('multipart/mixed', `--b\n${TEXT}\n--b\n${PDF}\n--b--`)],
	['an early close', part('multipart/mixed; boundary=b', `--b\n${TEXT}\n--b--\n${PDF}\n--b--`)],
	[
		'padded delimiters',
		part('multipart/mixed; boundary=b', `--b \n\nText\n--b\t\n${PDF}\n--b-- \nEnd`),
	],
	['no empty line', `Content-Type: multipart/mixed; boundary=b\n--b\nText\n--b\n${PDF}\n--b--`],
	['its text before the parts', part('multipart/mixed; boundary=b', `Text\n--b\n${PDF}\n--b--`)],
	[
		'a transfer encoding',
		base64Part('multipart/mixed; boundary=b', `--b\n${TEXT}\n--b\n${PDF}\n--b--`),
	],
])('a multipart with %s loses nothing', async (_, mail) => {
	const { text, files } = await parse(mail);
	expect([text.trim(), ...files.map(({ content }) => String(content))]).toEqual(['Text', 'x']);
});
