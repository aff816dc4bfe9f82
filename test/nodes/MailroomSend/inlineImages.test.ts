import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { file, received, useSendNode } from './sendHost';

const start = useSendNode();
const EMAIL = readFileSync(join(__dirname, '../../mail/compose/forward-percent-cid.eml'), 'utf8');
const TO = 'a@example.test';

async function sent(item: object, parameters: object) {
	const { run, lastMail } = await start();
	await run([item], { to: TO, ...parameters });
	const { html, text, attachments } = await lastMail();
	const shown = Array.from(String(html).matchAll(/cid:([^"'\s>]+)/g), ([, name]) =>
		attachments.find(({ cid, related }) => related && cid === name),
	);
	return { html, text, attachments, shown };
}

test.each(['a%40example.test', 'A@Example.test', '%61%40example%2Etest'])(
	'a forward keeps the image cid:%s inline',
	async (name) => {
		for (const output of ['table', 'full']) {
			const item = await received(EMAIL.replace('a%40example.test', name), output, {}, 'forward');
			const { shown, attachments } = await sent(item, { operation: 'forward' });
			expect(shown).toMatchObject([{ filename: 'a.png' }]);
			expect(attachments).toHaveLength(1);
		}
	},
);

test('Markdown names a file with a space by %20', async () => {
	const item = { json: {}, binary: { data: file('x', 'my chart.png', 'image/png') } };
	const { shown } = await sent(item, {
		contentType: 'markdown',
		message: '![](cid:my%20chart.png)',
	});
	expect(shown).toMatchObject([{ filename: 'my chart.png' }]);
});

test.each([
	'<img src="data:image/png;base64,Pj4+Pz8/">',
	"<IMG alt='x' SRC = 'DATA:image/png;charset=utf-8;base64,Pj4+\r\n Pz8/'/>",
	'<img src=data:image/png;base64,Pj4+Pz8/ alt=x>',
	'<td background="data:image/png;base64,Pj4%2BPz8%2F">',
	'<img alt="a > b" src="data:image/png;base64,Pj4+Pz8/">',
])('%s goes as one inline part', async (tag) => {
	const { html, shown, attachments } = await sent(
		{},
		{ contentType: 'text/html', message: tag + tag },
	);
	expect(html).not.toMatch(/data:|Pz8/i);
	expect(shown.map((image) => `${image?.contentType} ${image?.content}`)).toEqual(
		Array(2).fill('image/png >>>???'),
	);
	expect(attachments).toHaveLength(1);
});

test('a data: address in the text stays there', async () => {
	const message = '<p>Write src="data:image/png;base64,AAAA" for it</p>';
	const { html, attachments } = await sent({}, { contentType: 'text/html', message });
	expect([html, attachments]).toEqual([message, []]);
});

test("a dry run's preview is the text part", async () => {
	const { run } = await start();
	const parameters = {
		to: TO,
		contentType: 'markdown',
		message: '**Hi** & bye',
		options: { dryRun: true },
	};
	expect((await run([{}], parameters))[0].preview.message).toBe('Hi & bye');
});
