import { readdirSync, readFileSync } from 'node:fs';

import {
	docx,
	endlessPdf,
	paragraph,
	pdf,
	pdfText,
	xlsx,
	xlsxBomb,
	zip,
} from '../../support/documents';
import { binary, type N8n, startN8n } from '../../support/n8n';
import { LOOPBACK_ONLY } from '../../support/n8n/environment';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';

let n8n: N8n;
beforeAll(async () => {
	n8n = await startN8n({ env: { NODE_OPTIONS: `${LOOPBACK_ONLY} --max-old-space-size=512` } });
});
afterAll(() => n8n?.close());

const INVOICE = pdf([pdfText('Total 12.50')]);

function proc(pid: unknown, file: string) {
	try {
		return readFileSync(`/proc/${pid}/${file}`, 'utf8');
	} catch {
		return '';
	}
}
const residentMb = (pid: unknown) =>
	Number(/VmRSS:\s+(\d+)/.exec(proc(pid, 'status'))?.[1] ?? 0) / 1024;
const readers = () =>
	readdirSync('/proc').filter(
		(pid) =>
			proc(pid, 'cmdline').includes('readerProcess') &&
			proc(pid, 'status').includes(`PPid:\t${n8n.pid}\n`),
	);

async function start(content: Buffer) {
	const files = [
		{ name: 'bad', content },
		{ name: 'good', content: INVOICE },
	];
	const parameters = { operation: 'parse', options: { readAttachments: true } };
	const items = [{ json: {}, binary: { data: binary(sampleMail('a', { files }), 'a.eml') } }];
	return (await n8n.run([{ type: 'mailroom', parameters }], items)).json()[0];
}

test.each([
	['a ZIP bomb', () => zip({ zeros: Buffer.alloc(250e6) }), 'unpacks to too much'],
	['a cell far to the right', xlsxBomb, 'memory'],
	[
		'cells in opposite corners',
		() =>
			xlsx(
				'<row r="1"><c r="XFD1"><v>1</v></c></row><row r="1048576"><c r="A1048576"><v>1</v></c></row>',
			),
		'memory',
	],
	[
		'a Word file of millions of paragraphs',
		() => docx(paragraph('x').repeat(2e6)),
		'memory|seconds',
	],
	['a PDF that unpacks to 600 MB', () => pdf([Buffer.alloc(600e6, ' ')]), 'memory'],
	['a PDF that never ends', endlessPdf, '30 seconds'],
])('on a 512 MB heap, %s costs only itself', async (_, make, why) => {
	const content = make();
	await start(INVOICE);
	const before = residentMb(n8n.pid);
	const { attachmentText, unreadAttachments, unreadable } = await start(content);
	expect(attachmentText).toMatch(
		new RegExp(`\\[Not read: .*(${why}).*\\]\\n\\n--- good ---\\nTotal 12.50$`),
	);
	expect([unreadable, unreadAttachments]).toEqual([
		'',
		[{ fileName: expect.stringMatching(/^bad/), reason: 'tooLarge' }],
	]);
	expect(residentMb(n8n.pid) - before).toBeLessThan(100);
	await waitFor(() => readers().reduce((sum, pid) => sum + residentMb(pid), 0) < 200);
});

test('the memory that a readable file took is given back', async () => {
	const { unreadAttachments } = await start(
		pdf([Buffer.concat([Buffer.alloc(130e6, ' '), Buffer.from(pdfText('a'))])]),
	);
	expect(unreadAttachments).toEqual([]);
	await waitFor(() => readers().reduce((sum, pid) => sum + residentMb(pid), 0) < 200);
});

test('a reader that hangs ends when n8n is killed', async () => {
	await start(INVOICE);
	const [reader] = readers();
	start(endlessPdf()).catch(() => {});
	await waitFor(() => /State:\s+R/.test(proc(reader, 'status')));
	process.kill(n8n.pid, 'SIGKILL');
	await waitFor(() => residentMb(reader) === 0);
});
