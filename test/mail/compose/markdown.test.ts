import fc from 'fast-check';

import { textPartOf } from '../../../nodes/mail/compose/composeMail';
import { markdownToHtml } from '../../../nodes/mail/compose/markdown';
import { htmlToText } from '../../../nodes/mail/parse/htmlToText';
import { scanHtml } from '../../../nodes/mail/parse/scanHtml';

const render = async (text: string) => (await markdownToHtml(text)).html;
const textPart = async (text: string) =>
	await textPartOf({ contentType: 'text/html', content: await render(text) });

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
	[
		'[![Pay](https://x.test/a.png)](https://x.test/pay)',
		'<p><a href="https://x.test/pay">Pay</a></p>',
	],
	['[Click](javascript:alert(1))', '<p>Click</p>'],
	['[Shop](https://example.test/?a=1&amp;b=2)', 'href="https://example.test/?a=1&#38;b=2"'],
	['[Shop](example.test/"a") [Top](#top)', '<p>Shop (example.test/&#34;a&#34;) Top</p>'],
	['![](chart.png)', '<p>chart.png</p>'],
	['Regards\n--\nBo', '<p>Regards<br>--<br>Bo</p>'],
	['Regards\n-- \nBo', '<p>Regards<br>--<br>Bo</p>'],
	['Title\n---\nText', '>Title</h2>'],
	['1. a\n2. b', '<ol>\n<li>a</li>'],
	['https://x.test/?t=abc_.', '<a href="https://x.test/?t=abc_">https://x.test/?t=abc_</a>.'],
	['_see https://x.test_', '<em>see <a href="https://x.test">'],
	['>100 EUR', '<p>&gt;100 EUR</p>'],
	['**Price*** and **a *b***', '<strong>Price</strong>* and <strong>a <em>b</em></strong>'],
	['> 100 EUR', '<blockquote'],
	[
		'_a_. __Big__ ***b*** **.env**',
		'<em>a</em>. <strong>Big</strong> <em><strong>b</strong></em> <strong>.env',
	],
	['a\\_b C:\\\\temp `C:\\_a`', 'a_b C:\\temp <code'],
	['~~19~~ 15', '<del>19</del> 15'],
	['**5**kg and **B**old', '<strong>5</strong>kg and <strong>B</strong>old'],
	['*a (**b**) c*', '<em>a (<strong>b</strong>) c</em>'],
	['**注意：**明日', '<strong>注意：</strong>明日'],
	['**注意：**5日', '<strong>注意：</strong>5日'],
	['**Note:**text', '<strong>Note:</strong>text'],
	['これは**「a」**と**「b」**です', 'これは<strong>「a」</strong>と<strong>「b」</strong>です'],
	['API**（必須）**を', 'API<strong>（必須）</strong>を'],
	['**重要**、**次**。', '<strong>重要</strong>、<strong>次</strong>。'],
	['*注意。*次~~旧。~~新', '<em>注意。</em>次<del>旧。</del>新'],
	['**50%(세금)**는', '<strong>50%(세금)</strong>는'],
	['`：**明`', '>：**明</code>'],
	['| a |\n|-|\n| b<br>c<BR />d |', 'b<br>c<br>d</td>'],
	['`<br>`', '&lt;br&gt;'],
	[
		'[Shop][1]\n\n[1]: https://example.test',
		'<p><a href="https://example.test">Shop</a></p>\n</div>',
	],
	['![Dot](data:image/png;base64,AAAA)', 'src="data:image/png;base64,AAAA" alt="Dot"'],
	['![Dot](data:image/svg+xml;base64,AAAA)', '<p>Dot</p>'],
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

test.each([
	'18. Januar\n2. Februar',
	'1. Mai\n1. Juni',
	'1. 1. 2027',
	'12. 3. 2026 v 10:00',
	'1.',
	'0. Start\n01. Mai\n2024. Ende',
	'3) a\n7) b',
	'+ 49 30 1234',
	'3~5 days, 10~20 EUR',
	'3~5日、10~20円',
	'2*3*4 and x**2 + y**2',
	'(2+3)*4*(5+6)',
	'3個*5箱*2',
	'list[0](5)',
	'5%*2*(3)',
	'No. ***-**-1234 or ****12****',
	'Cards 4111****1111 and 5500****0004',
	'Cards 4111***1111 and 5500***0004',
	'Cards ****1234 and ****5678 cost $5*',
	'Files *.csv and *.pdf, (*) required (*)',
	'__init__.py and __main__',
	'_john_@x.test',
	'>100 EUR needs approval',
	'>=5 items get 10% off',
	'\\\\server\\share\\_new and C:\\temp\\[1]\\.git',
	'https://x.test/reset?t=abc_ or https://x.test/~',
	'[Status]: open',
	'[Status]: open\n\nSee [Status]',
	'[Due]: 2026-03-04 (firm)',
	'[Docs]: https://example.test/docs',
])('%j reads as it was typed', async (text) => {
	expect(await textPart(text)).toBe(text);
});

test.each([
	['[Time](10:30)', 'Time (10:30)'],
	['[a](https://a.test "Until 5 May")', 'a [https://a.test] (Until 5 May)'],
	['~~~ Total 45\nEUR\n~~~', 'Total 45\nEUR'],
])('%j reads as %j', async (text, expected) => {
	expect(await textPart(text)).toBe(expected);
});

test("a row keeps its cells beyond the heading's", async () => {
	const html = await render('| a | b\n|-|-:\n| 1 \\| 2 | 3 | 4 | 5 |\n| 6 |\n\nEnd');
	const cells = Array.from(html.matchAll(/<t[dh] [^>]*>(.*)<\/t/g), ([, cell]) => cell);
	expect(cells).toEqual(['a', 'b', '', '', '1 | 2', '3', '4', '5', '6', '', '', '']);
	expect(html).toContain('<p>End</p>');
});

test('every word and number is in both parts of the email', async () => {
	// W stands for a word and N for a number. Each gets its own, so that none can cover for another.
	const inline = fc.constantFrom(
		...[
			'W',
			'N',
			'N.',
			'N~N',
			'~N',
			'N*N',
			'N**N',
			'N_N',
			'W_W',
			'N-N',
			'(N)',
			'[W]',
			'[W]:',
			'W:',
		],
		...[
			'**W**',
			'*N*',
			'_W_',
			'~~N~~',
			'`W N`',
			'**W：**',
			'<W>',
			'<W N>',
			'</W>',
			'<!-- W -->',
			'<br>',
		],
		...['[W](https://a.test "W N")', '[W](W.test/N)', '[W](N:N)', 'W[N](N)', '![W](cid:a "W")'],
		...['https://W.test/N', 'W@W.test', '"W"', '#N', '&', '|', '\\|', '*', '~', '<', '>', '$N'],
	);
	const line = fc.array(inline, { minLength: 1, maxLength: 5 }).map((parts) => parts.join(' '));
	const start = fc.constantFrom(
		...['', '', '# ', '> ', '- ', '+ ', 'N. ', 'N) ', '  - ', '   N. ', '    ', '> N. ', '- [x] '],
		...['| ', '[W]: ', '[N]: https://W.test/N ', '``` N ', '~~~ N '],
	);
	const block = fc.oneof(
		{ weight: 4, arbitrary: fc.tuple(start, line).map((parts) => parts.join('')) },
		fc.constantFrom('', '', '---', '--', '===', '```', '[W]: W', '[W]: https://W.test', 'N.'),
		fc.constantFrom(
			'| W | W |\n|-|-:|',
			'W | N\n-|-\nN | W | N | W',
			'> | W |\n> |-|\n> | N | N |',
		),
	);
	await fc.assert(
		fc.asyncProperty(fc.array(block, { maxLength: 12, size: 'max' }), async (blocks) => {
			let count = 100;
			const text = blocks
				.join('\n')
				.replace(/[WN]/g, (kind) => (kind === 'W' ? `w${++count}x` : `${++count}`));
			const html = await render(text);
			let shown = '';
			const edge = (tag: string) => (shown += /^(em|strong|del|a|code)$/.test(tag) ? '' : ' ');
			scanHtml(html, {
				open: (tag, attributes) => (edge(tag), (shown += attributes.alt ?? '')),
				close: edge,
				text: (piece) => (shown += piece),
			});
			for (const part of [shown, await textPart(text)]) {
				const found = new Set(part.match(/[a-z\d]+/g));
				expect((text.match(/w?\d+x?/g) ?? []).filter((word) => !found.has(word))).toEqual([]);
			}
		}),
		{ seed: 1, numRuns: 1000 },
	);
});

const table = (columns: number, rows: number) =>
	`${'|a'.repeat(columns)}|\n${'|-'.repeat(columns)}|\n${'x\n'.repeat(rows)}`;

test.each([
	['short rows under 900 columns', table(900, 1800)],
	['short rows under 100 columns', table(100, 200)],
	['many such tables', `${table(30, 30)}\n`.repeat(500)],
	['one long row among short ones', `${table(1, 2000)}${'|x'.repeat(900)}`],
	[
		'a long link that is used often',
		`[a]: https://a.test/${'x'.repeat(50_000)}\n\n${'[a] '.repeat(9000)}`,
	],
	['a long text in deep quotes', `${'>'.repeat(500)} ${'word '.repeat(100_000)}`],
])('Markdown that would multiply is refused: %s', async (_, text) => {
	await expect(render(text)).rejects.toThrow('too large');
});

test('a full table of 2,000 rows is within the bound', async () => {
	const html = await render(table(10, 0) + `${'|1'.repeat(10)}|\n`.repeat(2000));
	expect(html.match(/<td/g)).toHaveLength(20_000);
});

test("a table's text part keeps its columns", async () => {
	const text = await textPart(
		'| Item | Note | Price |\n|-|-|-|\n| 緑茶 | | 4 |\n| Black tea | a<br>b | 12 |',
	);
	expect(text.split('\n')).toEqual([
		'Item       Note  Price',
		'緑茶             4',
		'Black tea  a     12',
		'           b',
	]);
});
