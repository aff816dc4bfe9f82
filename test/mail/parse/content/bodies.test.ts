import { htmlToText } from '../../../../nodes/mail/parse/htmlToText';
import { base64Part, multipart, parse, part } from '../samples';

const PLAIN = part('text/plain', 'Plain');
const HTML = part('text/html', '<p>Rich</p>');
const BOTH = multipart('alternative', HTML, PLAIN);

test.each([
	['text', BOTH, 'text/plain', 'Plain'],
	['text', HTML, 'text/plain', 'Rich'],
	['text', multipart('alternative', part('text/plain', ' '), HTML), 'text/plain', 'Rich'],
	['text', multipart('mixed', HTML, part('text/plain', 'Footer')), 'text/plain', 'Rich\nFooter'],
	['text', part('text/enriched', '<bold>a</bold> << b'), 'text/plain', 'a < b'],
	[
		'text',
		part('text/plain', 'not base64 at all', 'Content-Transfer-Encoding: base64'),
		'text/plain',
		'not base64 at all',
	],
	['html', BOTH, 'text/html', '<p>Rich</p>'],
	['html', PLAIN, 'text/plain', 'Plain'],
	[
		'html',
		multipart('mixed', HTML, part('text/plain', '<b>&lt;')),
		'text/html',
		'<p>Rich</p>\n<pre>&#60;b&#62;&#38;lt;</pre>',
	],
	['firstText', BOTH, 'text/html', '<p>Rich</p>'],
	['firstText', part('text/xml', '<a/>'), 'text/xml', '<a/>'],
	['firstText', base64Part('text/csv; name=a.csv', 'a,b'), 'text/csv', 'a,b'],
	['plainOnly', BOTH, 'text/plain', 'Plain'],
] as const)('bodyType %s, case %#', async (bodyType, mail, contentType, content) => {
	expect(await parse(mail, { bodyType })).toMatchObject({
		body: { contentType, content },
		unreadable: '',
	});
});

test('with plainOnly, mail without plain text is unreadable', async () => {
	expect(await parse(`Subject: Hi\n${HTML}`, { bodyType: 'plainOnly' })).toMatchObject({
		subject: 'Hi',
		unreadable: 'The email has no plain text part',
	});
});

test('details are worked out only when asked for', async () => {
	const mail = multipart('mixed', BOTH, base64Part('image/png', 'x'));
	expect((await parse(mail)).bodyParts.map(({ content }) => content)).toEqual([
		'<p>Rich</p>',
		'Plain',
	]);
	const { detail, files } = await parse(mail, { detailed: false });
	expect([detail, files[0].sha256]).toEqual([undefined, undefined]);
});

test.each([
	['', 'one \ntwo\n> a \n> b\n-- \nAnn', 'one two\n> a b\n-- \nAnn'],
	['; DelSp=Yes', 'on \ne\n From', 'one\nFrom'],
])('joins flowed lines%s', async (parameter, body, text) => {
	expect((await parse(part(`text/plain; format=Flowed${parameter}`, body))).text).toBe(text);
});

test.each([
	['<head><title>T</title><style>p{}</style></head><!-- c -->a<script>1<2</script>', 'a'],
	['<p>a\n  <b>b</b>c</p><p>d<br>e<br/><br>f</p>', 'a bc\n\nd\ne\n\nf'],
	['<div>a</div><div><br></div><div>b</div>', 'a\n\nb'],
	['a&nbsp;&amp; &#x1F600;&lt;', 'a & 😀<'],
	['<table><tr><td>a<td>b<tr><td>c</table>', 'a\tb\nc'],
	['<ol start=3><li><p>a<li>b</ol><ul><li>c</ul>', '3. a\n4. b\n* c'],
	['a<blockquote>b<blockquote>c</blockquote></blockquote>d', 'a\n\n> b\n>\n>> c\n\nd'],
	['<pre>a  b\n c</pre>', 'a  b\n c'],
	[
		'<a href="https://x.org/?a&amp;b">Pay</a> <a href="https://x.org/">https://x.org</a>',
		'Pay [https://x.org/?a&b] https://x.org',
	],
	['<a href="#top"><img alt="Logo" src="cid:a"></a>', 'Logo'],
	[`${'<font>'.repeat(50_000)}deep`, 'deep'],
])('HTML becomes text, case %#', (html, text) => {
	expect(htmlToText(html)).toBe(text);
});

test.each([
	['utf-8', 'utf8'],
	['utf-16le', 'utf16le'],
] as const)('a large text in %s gets the line breaks of a small one', async (charset, encoding) => {
	// In UTF-16LE, U+0A0D has the bytes of CRLF.
	const lines = 'ä\r\nb\r\r\nc\rd\n\r\n\u0a0d'.repeat(100_000);
	const body = Buffer.from(lines, encoding).toString('base64');
	const mail = part(`text/plain; charset=${charset}`, body, 'Content-Transfer-Encoding: base64');
	const { content } = (await parse(mail)).body;
	expect(content === 'ä\nb\nc\nd\n\n\u0a0d'.repeat(100_000)).toBe(true);
});
