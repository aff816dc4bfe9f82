import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

import { zip } from '../../support/documents';
import { binary, sharedN8n } from '../../support/n8n';
import { runAgent } from '../../support/n8n/agent';
import { parsed, pressButton } from '../../support/replyTo';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { DESK, useDesk } from '../sendAndWait/desk';
import { RIGHT_TO_LEFT, ROWS, writeDocuments } from './invoices';

const AI = '@n8n/n8n-nodes-langchain';

let n8n: Awaited<ReturnType<typeof sharedN8n>>, files: Awaited<ReturnType<typeof writeDocuments>>;
beforeAll(async () => void ([n8n, files] = await Promise.all([sharedN8n(), writeDocuments()])));
afterAll(() => n8n?.close());
const startDesk = useDesk();

async function read(content: Buffer) {
	const mail = sampleMail('a', { files: [{ name: 'f', content }] });
	const parameters = { operation: 'parse', options: { readAttachments: true } };
	const items = [{ json: {}, binary: { data: binary(mail, 'a.eml') } }];
	const [{ attachmentText, unreadAttachments }] = (
		await n8n.run([{ type: 'mailroom', parameters }], items)
	).json();
	return { text: attachmentText.replace('--- f ---\n', '') as string, unread: unreadAttachments };
}

/** pdftotext wraps words that run right to left in marks. */
const words = (text: string) =>
	text
		.replace(/\p{Bidi_Control}/gu, '')
		.match(/\S+/g)!
		.sort();

test.each(['chromiumPdf', 'writerPdf'] as const)(
	'%s has the words of pdftotext, and whole rows',
	async (name) => {
		const { text, unread } = await read(files[name]);
		const oracle = execFileSync('pdftotext', ['-layout', '-', '-'], { input: files[name] });
		expect(words(text)).toEqual(words(String(oracle)));
		expect(text.split('\n')).toEqual(expect.arrayContaining(ROWS.map((row) => row.join(' '))));
		expect(unread).toEqual([]);
	},
);

test("LibreOffice's Word and Excel files give rows, sheets, dates, headers and footers", async () => {
	const rows = ROWS.map((row) => row.join('\t')).join('\n');
	expect((await read(files.docx)).text).toBe(
		['Invoice 1042', 'Our office thanks you.', ...RIGHT_TO_LEFT, rows, 'Total 556.95'].join('\n\n'),
	);
	expect((await read(files.xlsx)).text).toBe(
		`[Sheet: Positions]\n${rows}\n\n[Sheet: Übersicht]\nDue\t2027-02-01\nTotal\t556.95`,
	);
	expect((await read(files.letter)).text).toBe('Acme Ltd\n\nDear customer\n\nIBAN DE02 1203');
});

test('a scanned page and a password are never silent', async () => {
	expect(await read(files.partlyScanned)).toEqual({
		text: expect.stringMatching(/^Cover letter\n\n\[Not read: page 2 is a scan/),
		unread: [{ fileName: 'f', reason: 'scan' }],
	});
	expect((await read(files.lockedPdf)).unread).toEqual([{ fileName: 'f', reason: 'encrypted' }]);
});

test("an agent's tool reads attachments", async () => {
	const { imap, credentials } = await startDesk(n8n);
	imap.addMail(sampleMail('a', { files: [{ name: 'a.xlsx', content: files.xlsx }] }));
	const options = { readAttachments: true, attachments: 'none' };
	const parameters = { operation: 'getMany', output: 'compact', options };
	const tool = { type: 'mailroomTool', name: 'Search', credentials: [credentials[1]], parameters };
	const [[found]] = await runAgent(n8n, [tool], [['Search', {}]]);
	expect(found.attachmentText).toContain('Total\t556.95');
});

test('trigger, model, Send and Wait and Reply handle invoices with no node in between', async () => {
	const { ask, imap, smtp, credentials, sentTo } = await startDesk(n8n);
	// Stands in for a chat model: it can name only a total that is in its prompt.
	const model = createServer(async (request, response) => {
		const { messages } = (await json(request)) as { messages: Array<{ content: string }> };
		const content = /Total\s([\d.]+)/.exec(messages.at(-1)!.content)?.[1] ?? 'unknown';
		response.setHeader('content-type', 'application/json');
		response.end(JSON.stringify({ choices: [{ message: { role: 'assistant', content } }] }));
	}).unref();
	await once(model.listen(0, '127.0.0.1'), 'listening');
	const url = `http://127.0.0.1:${(model.address() as AddressInfo).port}`;
	const workflow = await n8n.createWorkflow([
		{
			type: 'mailroomTrigger',
			credentials: [credentials[1]],
			parameters: { options: { readAttachments: true } },
		},
		{
			type: `${AI}.chainLlm`,
			name: 'Read',
			typeVersion: 1.7,
			parameters: { promptType: 'define', text: '=What is due?\n{{ $json.attachmentText }}' },
		},
		ask({
			responseType: 'approval',
			to: 'boss@example.test',
			subject: '=Pay {{ $json.text }}?',
			message: 'May we?',
		}),
		{
			type: 'mailroomSend',
			credentials,
			parameters: {
				operation: 'reply',
				from: DESK,
				message: "=We will pay {{ $('Read').item.json.text }}.",
			},
		},
		{
			type: `${AI}.lmChatOpenAi`,
			name: 'Model',
			credentials: [await n8n.createCredential('openAiApi', { apiKey: 'none', url })],
			after: [],
		},
	]);
	await workflow.edit(({ connections }) => {
		connections.Model = {
			ai_languageModel: [[{ node: 'Read', type: 'ai_languageModel', index: 0 }]],
		};
	});
	smtp.script.onMail = ({ to, raw }) => {
		if (to[0] === 'boss@example.test') imap.addMail(pressButton(raw, 'Approve'));
	};
	await workflow.publish();

	const { chromiumPdf: pdf, docx, xlsx, writerPdf } = files;
	const invoices = Object.entries({
		pdf,
		docx,
		xlsx,
		zip: zip({ 'march/invoice.pdf': writerPdf }),
	});
	for (const [type, content] of invoices) {
		const headers = { From: `${type}@example.test`, To: DESK };
		imap.addMail(
			sampleMail(`Invoice ${type}`, { headers, files: [{ name: `invoice.${type}`, content }] }),
		);
	}
	for (const [type] of invoices) {
		const { subject, body } = parsed(await waitFor(() => sentTo(type)[0], { timeoutMs: 90_000 }));
		expect([subject, body.content]).toEqual([
			`Re: Invoice ${type}`,
			expect.stringMatching(/^We will pay 556\.95\./),
		]);
	}
	expect(sentTo('boss').map((raw) => parsed(raw).subject)).toEqual(
		Array(4).fill(expect.stringContaining('Pay 556.95?')),
	);
	model.close();
});
