import { base64Part, multipart, parse, part } from '../samples';
import { attachment, COMPRESSED_RTF, property, RICH_WINMAIL, winmail } from './winmail';

const asPart = (bytes: Buffer) => base64Part('application/octet-stream; name=winmail.dat', bytes);
const withText = (bytes: Buffer) => multipart('mixed', part('text/plain', 'Text'), asPart(bytes));

test('gives the files, the HTML and what an attached mail holds', async () => {
	const message = await parse(withText(RICH_WINMAIL));
	expect(message).toMatchObject({ text: 'Text', html: '<p>Да<img src="cid:logo">', warnings: [] });
	expect(
		message.files.map(({ fileName, content, inline }) => [fileName, String(content), inline]),
	).toEqual([
		['Счёт.txt', 'one', false],
		['logo ü.png', 'two', true],
		['Note.txt', 'three', false],
		['b.txt', 'four', false],
	]);
});

test('a body that exists only as RTF gives its text and a file', async () => {
	const bytes = winmail([property(0x1009, COMPRESSED_RTF)], attachment('a.txt', 'one'));
	const { files, names, text } = await parse(asPart(bytes));
	expect(text).toBe('hello world');
	expect(names).toEqual(['a.txt', 'body.rtf']);
	expect(String(files[1].content)).toBe('{\\rtf1\\ansi\\ansicpg1252\\pard hello world}\r\n');
	expect((await parse(withText(bytes))).names).toEqual(['a.txt']);
});

test('a damaged one is kept beside what could be read', async () => {
	const cut = winmail(
		[],
		attachment('a.txt', 'one'),
		attachment('b.txt', 'two'.repeat(99)),
	).subarray(0, -200);
	expect(await parse(withText(cut))).toMatchObject({
		names: ['a.txt', 'winmail.dat'],
		warnings: [expect.stringContaining('damaged')],
	});
});

test('one without files stays', async () => {
	expect((await parse(withText(winmail([])))).names).toEqual(['winmail.dat']);
});

test.each([
	[String.raw`{\colortbl;\red0;}{\*\generator x;}a\par {\b b}\tab\{c\}\\`, 'a\nb\t{c}\\'],
	[String.raw`caf\'e9 \u8364?5 {\uc2\u26085\'93\'fa}\u-10179?\u-8704?`, 'café €5 日😀'],
	[String.raw`{\fonttbl{\f1\fcharset204 A;}{\f2\fcharset128 B;}}\f1\'c4\'e0 \f2\'95\\`, 'Да 表'],
	[String.raw`\fromhtml1 {\*\htmltag64 <p>}Hi{\*\htmltag72 </p>}\htmlrtf\par\htmlrtf0 `, 'Hi'],
])('the RTF %s is read as text', async (rtf, text) => {
	const uncompressed = Buffer.from(`${'\0'.repeat(8)}MELA\0\0\0\0{\\rtf1\\ansi ${rtf}}`);
	expect(await parse(asPart(winmail([property(0x1009, uncompressed)])))).toMatchObject({ text });
});
