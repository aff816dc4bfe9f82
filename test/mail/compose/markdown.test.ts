import fc from 'fast-check';

import { markdownToHtml } from '../../../nodes/mail/compose/markdown';
import { htmlToText } from '../../../nodes/mail/parse/htmlToText';

const render = async (text: string) => (await markdownToHtml(text)).html;

test('a table and a list get inline styles, and read well as text', async () => {
	const html = await render(
		'# Order\nOne\nTwo\n\n| Item | Price |\n|-|-:|\n| Tea | 4 |\n\n- [x] Paid',
	);
	expect(html).toMatch(/<td style="border:[^"]*" align="right">4<\/td>/);
	expect(html).toContain('One<br>Two');
	expect(htmlToText(html)).toMatch(/Order\s+One\nTwo\s+Item\W+Price\s+Tea\W+4\s+.*\[x\] Paid/i);
});

test.each([
	[
		'[Shop](https://example.test/?a=1&b="2")',
		'<a href="https://example.test/?a=1&#38;b=&#34;2&#34;">Shop</a>',
	],
	['ann@example.test', '<a href="mailto:ann@example.test">'],
	['![Chart](https://example.test/a.png)', '<a href="https://example.test/a.png">Chart</a>'],
	['[Click](javascript:alert(1))', '<p>Click</p>'],
	['[Shop](https://example.test/?a=1&amp;b=2)', 'href="https://example.test/?a=1&#38;b=2"'],
	['[Shop](example.test/"a") [Top](#top)', '<p>Shop (example.test/&#34;a&#34;) Top</p>'],
	['![](chart.png)', '<p>chart.png</p>'],
	['Regards\n--\nBo', '<p>Regards<br>--<br>Bo</p>'],
	['Regards\n-- \nBo', '<p>Regards<br>--<br>Bo</p>'],
	['Title\n---\nText', '>Title</h2>'],
	['a <b>b</b>', 'a &#60;b&#62;b&#60;/b&#62;'],
	['a <script><img/src=x onerror=y', '&#60;img/src=x'],
])('%s gives %s', async (text, html) => {
	expect(await render(text)).toContain(html);
});

test('no text makes markup of its own', async () => {
	const pieces = [
		'<script>',
		'<pre>',
		'</pre>',
		'<img src=x ',
		'<a href="',
		'<!--',
		'>',
		'<',
		'"',
		'\n',
		'\n\n',
		' ',
		'`',
		'```',
		'[',
		'](',
		'![',
		')',
		'*',
		'|',
		'|-|',
		'http://a.test/',
		'javascript:',
		'cid:',
		'&#106;',
		'\\',
		'- ',
		'[a]: ',
		'[a]',
	];
	const ours =
		/<\/?(div|p|br|hr|em|strong|code|pre|ul|ol|li|blockquote|table|thead|tbody|tr|td|th|h\d|a)( (style|class|align|start)="[^"<>]*"| href="(https?:|mailto:)[^"<>]*")*>|<img style="[^"]*" src="cid:[^"<>]*" alt="[^"<>]*">/g;
	await fc.assert(
		fc.asyncProperty(
			fc.array(fc.constantFrom(...pieces), { maxLength: 25, size: 'max' }),
			async (parts) => {
				expect((await render(parts.join(''))).replace(ours, '')).not.toContain('<');
			},
		),
		{ seed: 1, numRuns: 2000 },
	);
});

test('endless nesting is refused', async () => {
	await expect(render('>'.repeat(100_000))).rejects.toThrow('too nested');
});
