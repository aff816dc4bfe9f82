import { parse, part } from './samples';

const read = (html: string) =>
	parse(Buffer.from(part('text/html', html)), { bodyType: 'markdown' });

test.each([
	[
		'<style>p{}</style><h1>Hi</h1><p>A <b>b</b> <i>c</i> <s>d</s><br>e',
		'# Hi\n\nA **b** *c* ~~d~~  \ne',
	],
	['<ul><li>a<li>b<ol start=3><li>c</ol></ul>', '-   a\n-   b\n    3.  c'],
	[
		'<blockquote><p>a<p>b</blockquote><pre>x <b>y</b><br>  z</pre>',
		'> a\n> \n> b\n\n```\nx y\n  z\n```',
	],
	[
		'<a href="https://a.test/x y">A</a> <a href="javascript:x()">B</a>',
		'[A](https://a.test/x%20y) B',
	],
	['<img src="https://a.test/pixel"><img src="cid:a" alt="Logo">', 'Logo'],
	['&lt;script&gt; *a* [b](c)', '\\<script> \\*a\\* \\[b\\](c)'],
	[
		'<table><thead><tr><th>A<th>B</thead><tr><td><p>1|2</p><td><b>3</b><td>4</table>',
		'| A | B |  |\n| --- | --- | --- |\n| 1\\|2 | **3** | 4 |',
	],
	[
		'<table><tr><td>Top<tr><td><table><tr><td>a<td>b<tr><td>c<td></table></table>',
		'Top\n\n| a | b |\n| --- | --- |\n| c |  |',
	],
	['<table role=presentation><tr><td>a<td>b<tr><td>c<td>d</table>', 'a | b\n\nc | d'],
])('%s becomes %j', async (html, content) => {
	expect((await read(html)).body).toEqual({ contentType: 'text/markdown', content });
});

test('an email without HTML gives its text', async () => {
	const { body } = await parse('\n*a*', { bodyType: 'markdown' });
	expect(body).toEqual({ contentType: 'text/plain', content: '*a*' });
});

test.each(['<div>', '<blockquote>', '<ul><li>', '<table><tr><td>', '<b><i>'])(
	'the text inside 5,000 of %s arrives',
	async (tags) => {
		const { body, warnings } = await read(`${tags.repeat(5000)}deep`);
		expect([body.content.includes('deep'), body.content.length < 1000, warnings]).toEqual([
			true,
			true,
			[],
		]);
	},
);

test('HTML with very many elements is Markdown too', async () => {
	expect(await read('<p>a'.repeat(30_000))).toMatchObject({
		body: { contentType: 'text/markdown', content: Array(30_000).fill('a').join('\n\n') },
		warnings: [],
	});
});
