import { hash } from 'node:crypto';

import { largeMail, receivedAt, sampleMail } from '../../../support/sampleMail';
import { failsWith, parser } from './setup';

const headers = {
	From: '"Billing, Inc." <billing@example.com>',
	To: 'Team: a@example.com, B <b@example.com>;',
	References: '<1@example.com> <2@example.com>',
	'X-Note': '=?utf-8?Q?Gr=C3=BC=C3=9Fe?=',
	'x-note': 'again',
};
const files = [
	{ name: 'Invoice 7.PDF', content: 'pdf' },
	{ name: 'report-1.csv', content: 'x'.repeat(3000), type: 'text/csv' },
	{ name: 'logo.png', content: 'png', type: 'image/png', cid: 'logo' },
];
const parse = (mail: Buffer, options = {}, output = 'table') =>
	parser([mail], { options, output }).run();

test('the table item has its fields in order', async () => {
	const mail = sampleMail('Hi', { headers, files: files.slice(0, 2) });
	const [{ json, binary }] = await parse(mail, { headerList: 'X-NOTE; Absent,' });
	expect(Object.entries(json)).toEqual(
		Object.entries({
			messageId: '<Hi@example.com>',
			sentDate: '2026-03-04T09:30:00.000Z',
			headers: { 'X-NOTE': 'Grüße, again', Absent: '' },
			from: '"Billing, Inc." <billing@example.com>',
			to: 'a@example.com, B <b@example.com>',
			cc: '',
			bcc: '',
			replyTo: '',
			subject: 'Hi',
			contentType: 'text/plain',
			message: 'Hello',
			attachments: 'Invoice 7.PDF, report-1.csv',
			id: expect.stringMatching(/^[0-9a-f]{32}$/),
			uid: '',
			uidValidity: '',
			folder: '',
			references: '<1@example.com>, <2@example.com>',
			kind: 'message',
			unreadable: '',
		}),
	);
	expect(Object.keys(binary!)).toEqual(['attachment_0', 'attachment_1']);
});

test('the full item adds its fields behind those', async () => {
	const mail = sampleMail('Hi', { headers, files: [files[1]] });
	const [{ json, binary }] = await parse(mail, { includeRaw: true, addressOnly: true }, 'full');
	expect(json).toMatchObject({ from: 'billing@example.com', headers: { subject: 'Hi' } });
	expect(Object.entries(json).slice(19)).toEqual(
		Object.entries({
			text: 'Hello',
			html: '',
			newText: 'Hello',
			addresses: expect.objectContaining({
				from: [{ name: 'Billing, Inc.', address: 'billing@example.com' }],
			}),
			bodyParts: [{ contentType: 'text/plain', content: 'Hello' }],
			files: [
				{
					fileName: 'report-1.csv',
					contentType: 'text/csv',
					size: 3000,
					sha256: hash('sha256', files[1].content),
					inline: false,
					contentId: '',
					binaryProperty: 'attachment_0',
					path: '',
					from: 'billing@example.com',
					sentDate: '2026-03-04T09:30:00.000Z',
				},
			],
			bounce: null,
			receivedDate: null,
			size: mail.length,
			flags: [],
			warnings: [],
			threadId: '<1@example.com>',
			signature: '',
			senderCheck: { result: 'unknown', spf: '', dkim: '', dmarc: '', checkedBy: '' },
			skippedFiles: [],
			labels: [],
		}),
	);
	expect(binary!.raw.data).toBe(mail.toString('base64'));
});

test.each([
	[{ Date: null, ...receivedAt(new Date('2026-01-02T03:04:05Z')) }, '2026-01-02T03:04:05.000Z'],
	[{ Date: 'soon' }, null],
])('with the headers %j, sentDate is %s', async (dates, sentDate) => {
	expect((await parse(sampleMail('a', { headers: dates })))[0].json.sentDate).toBe(sentDate);
});

test('the ID follows the bytes', async () => {
	const items = await parser([sampleMail('a'), sampleMail('a'), sampleMail('b')]).run();
	const [first, same, other] = items.map(({ json }) => json.id);
	expect(same).toBe(first);
	expect(other).not.toBe(first);
});

test.each([
	[{ attachmentNames: 'invoice; report-*.csv' }, 'Invoice 7.PDF, report-1.csv'],
	[{ attachmentNames: 'port*' }, ''],
	[{ attachmentTypes: 'application/pdf' }, 'Invoice 7.PDF'],
	[{ attachmentTypes: '.CSV image/*' }, 'report-1.csv, logo.png'],
	[{ minAttachmentKb: 1 }, 'report-1.csv'],
	[{ maxAttachmentKb: 1, skipInlineImages: true }, 'Invoice 7.PDF'],
])('%j keeps "%s"', async (options, names) => {
	const [{ json, binary = {} }] = await parse(sampleMail('a', { files }), options);
	expect(json.attachments).toBe(names);
	expect(
		Object.values(binary)
			.map(({ fileName }) => fileName)
			.join(', '),
	).toBe(names);
});

test('without keeping files, their names are still listed', async () => {
	const [item] = await parse(sampleMail('a', { files: [files[0]] }), { attachments: 'none' });
	expect([item.json.attachments, item.binary]).toEqual(['Invoice 7.PDF', undefined]);
});

test('one item for each attachment, and one for a mail without any', async () => {
	const mails = [sampleMail('a', { files: files.slice(0, 2) }), sampleMail('b')];
	const items = await parser(mails, { options: { itemPerAttachment: true } }).run();
	const rows = items.map(({ json, binary, pairedItem }) => [
		json.attachments,
		binary?.attachment_0.fileName,
		pairedItem,
	]);
	expect(rows).toEqual([
		['Invoice 7.PDF', 'Invoice 7.PDF', { item: 0 }],
		['report-1.csv', 'report-1.csv', { item: 0 }],
		['', undefined, { item: 1 }],
	]);
});

test('an attached mail is a file, or is unpacked', async () => {
	const content = sampleMail('inner', { files: [files[0]] });
	const mail = sampleMail('a', { files: [{ name: 'in.eml', content, type: 'message/rfc822' }] });
	expect((await parse(mail))[0].json.attachments).toBe('in.eml');
	const [unpacked] = await parse(mail, { unpackAttachedEmails: true });
	expect(unpacked.json.attachments).toBe('Invoice 7.PDF');
});

test('an oversized file is flagged with its headers', async () => {
	const [{ json }] = await parse(largeMail('large'), { maxMessageKb: 1 });
	expect(json).toMatchObject({ subject: 'large', message: '' });
	expect(json.unreadable).toContain('Max Email Size');
});

test('a missing binary field is an error for that item', async () => {
	const items = [...parser([sampleMail('a')]).host.getInputData(), { json: {} }];
	await expect(parser([], {}, { items }).run()).rejects.toMatchObject(failsWith('INVALID_INPUT'));
	expect(await parser([], {}, { items, continueOnFail: true }).run()).toMatchObject([
		{ json: { subject: 'a' } },
		{ json: { details: { code: 'INVALID_INPUT' } }, pairedItem: { item: 1 } },
	]);
});

test('the compact item has the new text with its signature, cut with a mark', async () => {
	const text = `${'😀'.repeat(10)}\r\n-- \r\nBo\r\n\r\nOn 3/3/26 09:15, Ann wrote:\r\n> Well?`;
	const mail = sampleMail('Hi', { headers, text });
	const [{ json }] = await parse(mail, {}, 'compact');
	expect(Object.keys(json).join(' ')).toBe(
		'id uid uidValidity folder messageId threadId sentDate from to subject message attachments kind flags unreadable',
	);
	expect(json.message).toBe(`${'😀'.repeat(10)}\n-- \nBo`);
	expect((await parse(mail, { maxTextLength: 0 }, 'compact'))[0].json.message).toBe(json.message);
	const [cut] = await parse(mail, { maxTextLength: 5 }, 'compact');
	expect(cut.json.message).toBe('😀😀… [cut: 23 more characters]');
});

test.each([
	[{ References: '<1@x> <2@x>', 'In-Reply-To': '<2@x>' }, '<1@x>'],
	[{ 'In-Reply-To': '<2@x>' }, '<2@x>'],
	[{}, '<a@example.com>'],
	[{ 'Message-ID': null }, undefined],
])('with %j, threadId is %s or else the ID', async (thread, threadId) => {
	const [{ json }] = await parse(sampleMail('a', { headers: thread }), {}, 'compact');
	expect(json.threadId).toBe(threadId ?? json.id);
});

test('a PDF is kept by its content, and what is left out is listed', async () => {
	const mail = sampleMail('a', {
		files: [{ name: 'Rechnung 2026.12', content: '%PDF-1.4' }, files[1]],
	});
	expect((await parse(mail, { attachmentTypes: 'pdf' }, 'full'))[0].json).toMatchObject({
		attachments: 'Rechnung 2026.12',
		skippedFiles: [{ fileName: 'report-1.csv', contentType: 'text/csv', size: 3000 }],
	});
});

test.each([
	['unknown/unknown', 'application/pdf'],
	['application/x-pdf', 'application/x-pdf'],
	['text/plain', 'text/plain'],
])('a PDF that is labelled %s is kept as a PDF', async (type, contentType) => {
	const mail = sampleMail('a', { files: [{ name: 'Rechnung', content: '%PDF-1.4', type }] });
	const [{ json }] = await parse(mail, { attachmentTypes: 'pdf' }, 'full');
	expect(json.files).toMatchObject([{ contentType }]);
});

describe('before Mailroom Send', () => {
	const mail = sampleMail('Re: 1/2', {
		headers: { ...headers, 'Reply-To': 'c@example.com' },
		files,
	});
	async function binaries(operation: string, parameters: object, asTool = false) {
		const sender = {
			name: 'Send',
			type: `n8n-nodes-mailroom.mailroomSend${asTool ? 'Tool' : ''}`,
			parameters: { operation },
		};
		const members = {
			getChildNodes: () => [asTool ? { name: 'Agent', type: 'agent' } : sender],
			getParentNodes: (name: string) => (name === 'Agent' ? [sender] : []),
		};
		return (await parser([mail], parameters, { members }).run())[0].binary ?? {};
	}
	const onlyCsv = { options: { attachmentTypes: 'csv' } };

	test.each([false, true])(
		'a Forward gets the HTML and its images (as a tool: %s)',
		async (asTool) => {
			expect(await binaries('forward', onlyCsv, asTool)).toEqual({
				attachment_0: expect.objectContaining({ fileName: 'report-1.csv' }),
				inline_0: expect.objectContaining({ contentId: 'logo' }),
				body: expect.objectContaining({
					mimeType: 'text/html',
					data: btoa('Hello<img src="cid:logo">'),
				}),
			});
		},
	);

	test.each([
		['forward', { output: 'full' }],
		['forward', { options: { bodyType: 'html' } }],
		['reply', {}],
		['sendMany', { output: 'compact' }],
	])('nothing is added for %s after %j', async (operation, parameters) => {
		expect(Object.keys(await binaries(operation, parameters))).toEqual([
			'attachment_0',
			'attachment_1',
			'attachment_2',
		]);
	});

	test('a Reply gets what the compact item lacks', async () => {
		expect((await binaries('reply', { output: 'compact' })).body).toMatchObject({
			mimeType: 'text/plain',
			replyTo: 'c@example.com',
			references: '<1@example.com>, <2@example.com>',
		});
	});
});
