import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmdirSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { binary, type Execution } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { n8n, nodesFor, PROTOCOLS, userWith } from './setup';

const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const withFiles = sampleMail('files', {
	text: 'Grüße\r\n.\r\n..dots',
	files: [
		{ name: '請求書.csv', content: everyByte, type: 'text/csv' },
		{ name: 'logo.png', content: 'logo', type: 'image/png', cid: 'logo' },
	],
});
const onlyPdf = sampleMail('only a PDF', {
	headers: { 'Content-Type': 'application/pdf', 'Content-Transfer-Encoding': 'base64' },
	text: everyByte.toString('base64'),
});
const inlineFiles = Buffer.from(
	sampleMail('inline', {
		files: [
			{ name: 'inline.pdf', content: 'pdf', type: 'application/pdf' },
			{ name: 'photo.png', content: 'photo', type: 'image/png' },
		],
	})
		.toString()
		.replaceAll('attachment;', 'inline;'),
);
const shiftJis = Buffer.concat([
	sampleMail('undeclared', { text: '' }),
	Buffer.from('82b182f182c982bf82cd90a28a450d0a', 'hex'),
]);

const CODE_FROM_ID = / [0-9a-f]{12}(?=\.eml$)/;

/** The items without what a server supplies, and with the bytes of their files. */
async function comparable(runs: Execution[]) {
	const items = runs.flatMap((run) => run.items());
	return await Promise.all(
		items.map(async ({ json, binary = {} }) => {
			const { id, uid, uidValidity, folder, receivedDate, flags, attempt, ...fields } = json;
			const files = Object.entries(binary).map(async ([property, file]) => [
				property,
				{
					name: file.fileName?.replace(CODE_FROM_ID, ''),
					type: file.mimeType,
					bytes: await n8n.download(file),
				},
			]);
			return { fields: fields as any, files: Object.fromEntries(await Promise.all(files)) };
		}),
	);
}

test.each(['table', 'full'])(
	'POP3, IMAP, Parse and the trigger give one %s item',
	async (output) => {
		const mails = [withFiles, onlyPdf, inlineFiles, shiftJis];
		const user = userWith(mails);
		const parameters = { output, options: { includeRaw: true, encoding: 'MS932' } };
		const files = mails.map((mail) => ({ json: {}, binary: { data: binary(mail, 'mail.eml') } }));
		const parse = { type: 'mailroom', parameters: { operation: 'parse', ...parameters } };
		const parsed = await comparable([await n8n.run([parse], files)]);

		expect(parsed).toMatchObject([
			{
				files: {
					attachment_0: { name: '請求書.csv', bytes: everyByte },
					raw: { name: 'files.eml', bytes: withFiles },
				},
			},
			{ files: { attachment_0: { type: 'application/pdf', bytes: everyByte } } },
			{ fields: { attachments: 'inline.pdf, photo.png' } },
			{ fields: { message: expect.stringContaining('こんにちは世界') } },
		]);
		for (const protocol of PROTOCOLS) {
			const node = await nodesFor(protocol, user.credential(protocol));
			const received = await n8n.run([node(parameters)]);
			expect(await comparable([received])).toEqual(parsed);

			const trigger = node({ ...parameters, startFrom: 'beginning' }, { type: 'mailroomTrigger' });
			const workflow = await n8n.createWorkflow([trigger]);
			await workflow.publish();
			const runs = await workflow.waitForExecutions(mails.length);
			await workflow.unpublish();
			expect(await comparable(runs)).toEqual(parsed);
			expect(runs.map((run) => run.json()[0].id)).toEqual(received.json().map(({ id }) => id));
		}
	},
);

test('file options choose files, and give each an item', async () => {
	const attached = { name: 'forwarded.eml', content: onlyPdf, type: 'message/rfc822' };
	const user = userWith([withFiles, inlineFiles, sampleMail('forward', { files: [attached] })]);
	const node = await nodesFor('imap', user.credential('imap'));
	const options = {
		attachmentTypes: 'pdf, image/*',
		skipInlineImages: true,
		unpackAttachedEmails: true,
		itemPerAttachment: true,
	};
	const items = (await n8n.run([node({ options })])).items();
	expect(items.map(({ json, binary }) => [json.subject, binary?.attachment_0?.fileName])).toEqual([
		['files', undefined],
		['inline', 'inline.pdf'],
		['inline', 'photo.png'],
		['forward', expect.stringMatching(/\.pdf$/)],
	]);
});

describe('saving to a directory', () => {
	const mail = (content: string) =>
		sampleMail('same', { files: ['../a\t.csv', '.git'].map((name) => ({ name, content })) });

	async function saver() {
		const user = userWith([mail('first'), mail('other')]);
		const node = await nodesFor('pop3', user.credential('pop3'));
		const save = (directory: string, afterReceive = 'leave') =>
			n8n.run([node({ afterReceive, options: { attachments: 'directory', directory } })]);
		return { user, save };
	}

	test('keeps the files of mails that share a Message-ID, once each', async () => {
		const { save } = await saver();
		const directory = join(n8n.filesFolder, 'new', 'mail');
		const [first, again] = [await save(directory), await save(directory)];
		const contents = first
			.json()
			.map(({ attachments }) =>
				attachments.split(', ').map((p: string) => readFileSync(p, 'utf8')),
			);
		expect(contents).toEqual([
			['first', 'first'],
			['other', 'other'],
		]);
		expect(again.json()).toEqual(first.json());
		expect(readdirSync(join(directory, '_same@example.com_'))).toHaveLength(4);
	});

	test("obeys n8n's file access rules, also through links, and then deletes nothing", async () => {
		const { user, save } = await saver();
		const outside = mkdtempSync(join(tmpdir(), 'mailroom-outside-'));
		const trapped = join(n8n.filesFolder, 'trapped');
		mkdirSync(trapped, { recursive: true });
		symlinkSync(outside, join(n8n.filesFolder, 'link'));
		symlinkSync(outside, join(trapped, '_same@example.com_'));
		for (const directory of [join(outside, 'a'), join(n8n.filesFolder, 'link', 'a'), trapped]) {
			expect((await save(directory, 'delete')).error.context.code).toBe('PATH_BLOCKED');
		}
		expect(readdirSync(outside)).toEqual([]);
		rmdirSync(outside);
		expect(await user.subjects()).toHaveLength(2);
	});
});
