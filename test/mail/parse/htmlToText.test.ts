import fc from 'fast-check';
import { Parser } from 'htmlparser2';
import { marked } from 'marked';

import { htmlToMarkdown, htmlToText } from '../../../nodes/mail/parse/htmlToText';

const FILLER = '&#847;&zwnj;&nbsp;'.repeat(20);
const table = (...rows: string[]) => `<table><tr>${rows.join('<tr>')}</table>`;

test.each([
	['$19<sup>99</sup>', '$19^99'],
	['$19<span style="vertical-align: super"><span>99</span></span> each', '$19^99 each'],
	['<sup>$</sup>19.<sup>99</sup>, 19<sup>.99</sup>', '$19.99, 19.99'],
	['10<sup>-3</sup> m<sup>2</sup>, the 1<sup>st</sup>, H<sub>2</sub>O', '10^-3 m^2, the 1st, H2O'],
	['It is 100.<sup>1</sup> <sup>1</sup>5 days', 'It is 100.^1 1 5 days'],
	['101<sub>2</sub> or 19<small>99</small>', '101_2 or 19 99'],
	['<s>$29</s>$19', '~~$29~~$19'],
	['<span style="text-decoration:line-through">2<span>9</span>0 </span>190', '~~290~~ 190'],
	['<del><p>Yes</p><p>Pay</p></del>No', '~~Yes~~\n\n~~Pay~~\n\nNo'],
	['1<span lang=en>2</span>3', '123'],
	['1<span style="display:none">0</span>5', '15'],
	['<p>a<span style="display:none">never closed</p>', 'anever closed'],
	['<div style="display:flex"><span>1</span><span>20</span></div>', '1 20'],
	['1<span style="float:right">20</span>', '1 20'],
	['5<img alt="star">hotel<button>1</button><input value=2>', '5 star hotel 1 2'],
	[`<span style="display:none">Preview${FILLER}</span>Text`, 'Preview\nText'],
	[`<div>${FILLER}</div><div>&zwnj;</div>Text`, 'Text'],
	['می\u200cخواهم 👨\u200d👩\u200d👧', 'می\u200cخواهم 👨\u200d👩\u200d👧'],
	['<xml><o:Settings><o:PixelsPerInch>96</o:PixelsPerInch></o:Settings></xml>Hi', 'Hi'],
	['Send <xml><id>7</id></xml>', 'Send 7'],
	['<xml><o:Settings/>Never closed', 'Never closed'],
	['<div>a</div><div>&nbsp;</div><div>&nbsp; b</div>', 'a\n\n b'],
	['<span style="margin-right:20px">Qty 1</span><span>900.00</span>', 'Qty 1 900.00'],
	['<span style="padding:0 12px">2</span><span style="padding:0 1em">450.00</span>', '2 450.00'],
	['1<span style="margin:9px 0;padding:1px;margin-top:-2px;font-size:11pt">2</span>3', '123'],
	['5<span style="position:relative;top:-6px;font-size:60%">99</span>', '5^99'],
	['5<span style="vertical-align:top;font-size:9px">99</span>', '5^99'],
	['5<span style="font-size:.6em">99</span>', '5 99'],
	[
		'1<sup>1</sup>/<sub>2</sub>, <sup>3</sup>&frasl;<sub>4</sub> m<sup>2</sup>/s',
		'1 1/2, 3⁄4 m^2/s',
	],
	['Total <span style="display:none;display:inline">44</span> EUR', 'Total 44 EUR'],
	['1<span style="display:none !important;display:inline">0</span>5', '15'],
	['<span style="font-family:Symbol">³</span>5 <font face=Symbol>m</font>g', '≥5 μg'],
	['<font face=Symbol>Hello</font> <b style="font-family:Segoe UI Symbol">m</b>', 'Hello m'],
	['m<sup><span style="font-size:80%">2</span></sup>', 'm^2'],
	['1<span style="display:none"><font style="margin:0">0</font></span>5', '15'],
	['<ol type=a start=26><li>Pay<li>Cancel</ol>', 'z. Pay\naa. Cancel'],
	['<ol type=I start=4><li>a<li value=1994>b</ol>', 'IV. a\nMCMXCIV. b'],
	['<ol type=a style="list-style-type: upper-roman"><li>a</ol>', 'I. a'],
	['<ol style="list-style:none"><li>500<li style="list-style:inside decimal">b</ol>', '500\n2. b'],
	['<ol reversed start=2><li>a<li>b</ol><ol reversed><li>c</ol>', '2. a\n1. b\n* c'],
	['<ol><li>Fruit<ul><li>apple</ul><li>Veg</ol>', '1. Fruit\n  * apple\n2. Veg'],
	['<ol start=0><li>a<li value=7>b<li>c</ol>', '0. a\n7. b\n8. c'],
	[
		'<a href="mailto:a@b.test?subject=x%20y">Yes</a> <a href="tel:+4930">Call</a>',
		'Yes [a@b.test] Call [+4930]',
	],
	[
		table('<td><p>A</p><td><p>B</p><td><p>C</p>', '<td><p>1</p><p>2</p><td><p>&nbsp;</p><td>3'),
		'A\tB\tC\n1 / 2\t\t3',
	],
	[
		table('<th>A<th>B<th>C', '<td rowspan=2>1<td>2<td>3', '<td>4<td>5', '<td colspan=2>Sum<td>8'),
		'A\tB\tC\n1\t2\t3\n\t4\t5\nSum\t\t8',
	],
	[
		table('<td>Shirt<br>Size M<br>Hat<td>10.00<br><br>5.00<br>15.00'),
		'Shirt\nSize M\nHat\n10.00\n\n5.00\n15.00',
	],
	[
		table('<td>Net<br>Discount<br>Total<br>&nbsp;<td>&nbsp;<br>2.00<br>8.00<br>1.28'),
		'Net\nDiscount\nTotal\n\n2.00\n8.00\n1.28',
	],
	['<span style="white-space:pre-wrap">No. 12\n<b>500\n7</b></span> a\nb', 'No. 12\n500\n7 a b'],
	[table('<td style="white-space: pre-line">1\n200'), '1\n200'],
	[
		table('<td>Subtotal<br>Tax<br>Total<td>$10.00<br>$1.00<br>$11.00'),
		'Subtotal\t$10.00\nTax\t$1.00\nTotal\t$11.00',
	],
	[
		table(`<td>${table('<td>Net', '<td>VAT')}<td><td><p>10,00 €<p>EUR 2`),
		'Net\t\t10,00 €\nVAT\t\tEUR 2',
	],
	[table('<td>Net<br>Total<td>1,200<br>1,300'), 'Net\t1,200\nTotal\t1,300'],
	[
		'<table role=presentation><tr><td>Item<td><td>Count<td>Price<tr><td>Hat<td><td><td>$5</table>',
		'Item\tCount\tPrice\nHat\t\t$5',
	],
	[table('<td>Ann<br>Main St 1<td>Bo<br>High St 2'), 'Ann\nMain St 1\nBo\nHigh St 2'],
	[table('<td><td><p>a<p>b<td>', '<td><td><p>c<td>'), 'a\n\nb\n\nc'],
])('%s reads %j', (html, text) => {
	expect(htmlToText(html)).toBe(text);
});

test.each([
	[
		'<table><caption>Prices</caption><tr><th colspan=2>A<th>B<tr><td>1<td>2<td>3</table>',
		'Prices\n\n| A |  | B |\n| --- | --- | --- |\n| 1 | 2 | 3 |',
	],
	['<table role=presentation><tr><td>Net<br>Tax<td>$10<br>$1</table>', 'Net | $10  \nTax | $1'],
	['<a href="https://a.test/(x)"><h2>A</h2><p>b</p></a>', '## [A](https://a.test/\\(x\\))\n\nb'],
	['<b><p>a</p><ul><li>b</ul></b>', '**a**\n\n-   **b**'],
	['<ol type=a><li>Pay<li>Cancel</ol>', '-   a\\. Pay\n-   b\\. Cancel'],
	['Hi!<a href="https://a.test/">x</a>', 'Hi! [x](https://a.test/)'],
	['3~5 or 10~20<br>18) a_b _c_ &amp;lt;', '3\\~5 or 10\\~20  \n18\\) a_b \\_c\\_ \\&lt;'],
	['<pre>```\n&lt;img></pre>', '```\n    ```\n<img>\n```'],
	['<code><b>a*b</b></code> <code>`&lt;i></code>', '**`a*b`** \\`\\<i>'],
])('%s is the Markdown %j', (html, markdown) => {
	expect(htmlToMarkdown(html)).toBe(markdown);
});

test('a caller can lay out the tables of data', () => {
	const html = `Above${table('<th>A<th>B', '<td>1<br>2<td>')}Below`;
	expect(htmlToText(html, JSON.stringify)).toBe('Above\n\n[["A","B"],["1\\n2",""]]\n\nBelow');
});

test('spans cannot make a short table huge', () => {
	const html = table(...Array(1000).fill('<td colspan=9999 rowspan=9999>a<td>b'));
	expect(htmlToMarkdown(html).length).toBeLessThan(html.length * 10);
});

test('a table that is too large to hold still keeps its rows and cells apart', () => {
	const text = htmlToText(table(...Array(60_000).fill('<td>1<td>2')));
	expect(text.split(/\n+/).filter((row) => row.trim() === '1\t2').length).toBe(60_000);
	expect(text.match(/\d+/g)!.join('') === '12'.repeat(60_000)).toBe(true);
});

describe('every visible word and number of generated HTML arrives, in order', () => {
	const WORDS =
		'Ann März 請求書 7 19 99 2027 18. 3) 3~5 1,200 -4 # * _x_ a|b \\ ` [c]: &lt;i> &amp;lt; ! ---';
	const wrap = (tags: string[], content: fc.Arbitrary<string>) =>
		fc
			.tuple(fc.constantFrom(...tags), content)
			.map(([tag, inner]) => `<${tag}>${inner}</${tag.split(' ')[0]}>`);
	const several = (item: fc.Arbitrary<string>, separator = '') =>
		fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => items.join(separator));
	const words = several(fc.constantFrom(...WORDS.split(' ')), ' ');
	const INLINE = ['b', 'i', 's', 'code', 'span', 'a href="https://x.test/"', 'font color=red'];
	const BLOCKS = ['div', 'blockquote', 'h2', 'pre', 'center', 'span style="display:block"'];
	const CELLS = ['td', 'th', 'td colspan=2', 'td rowspan=2'];
	const { flow } = fc.letrec<{ flow: string; node: string }>((tie) => ({
		flow: several(tie('node'), ' '),
		node: fc.oneof(
			{ maxDepth: 4 },
			words,
			words.map((text) => `${text}<br>`),
			fc.nat(99).map((cents) => `19<sup>${cents}</sup>`),
			wrap(['p'], words),
			wrap([...INLINE, ...BLOCKS], tie('flow')),
			wrap(['ul', 'ol start=7'], several(wrap(['li'], tie('flow')))),
			wrap(
				['table', 'table role=presentation'],
				several(wrap(['tr'], several(wrap(CELLS, tie('flow'))))),
			),
		),
	}));

	/** Read by another parser, for which every tag ends a word. */
	function shown(html: string) {
		let text = '';
		const gap = () => (text += ' ');
		new Parser({ ontext: (piece) => (text += piece), onopentag: gap, onclosetag: gap }).end(html);
		return text;
	}
	const wordsOf = (text: string) => text.match(/[\p{L}\p{N}]+/gu) ?? [];

	function missing(wanted: string[], given: string[]) {
		let found = 0;
		for (const word of given) if (word === wanted[found]) found++;
		return wanted.slice(found);
	}

	test.each([
		['its text', htmlToText],
		['its Markdown', htmlToMarkdown],
		[
			'its Markdown as a viewer shows it',
			(html: string) => shown(marked.parse(htmlToMarkdown(html), { async: false })),
		],
	])('in %s', (_, convert) => {
		const holds = (html: string) =>
			expect(missing(wordsOf(shown(html)), wordsOf(convert(html)))).toEqual([]);
		fc.assert(fc.property(flow, holds), { seed: 20270104, numRuns: 400 });
	});

	test('and no text becomes HTML or an image where the Markdown is shown', () => {
		const holds = (html: string) =>
			expect(marked.parse(htmlToMarkdown(html), { async: false })).not.toMatch(/<i>|<img/);
		fc.assert(fc.property(flow, holds), { seed: 20270104, numRuns: 400 });
	});
});

test('quotes and links are still read inside thousands of unclosed divs', () => {
	const html = `${'<div>'.repeat(5000)}<a href="https://a.test/b">Yes</a><blockquote>Well?`;
	expect(htmlToText(html)).toBe('Yes [https://a.test/b]\n\n> Well?');
});
