import { INVOICE_MSG } from '../../../mail/parse/outlook/msg';
import { binary } from '../../../support/n8n/Workflow';
import { largeMail, sampleMail } from '../../../support/sampleMail';
import { failsWith, parser, subjects } from './setup';

test.each([
	['an empty file', ''],
	['a PDF', '%PDF-1.4\nSubject: a\n\n'],
	['a CSV', 'From,To,Subject\na,b,c\n'],
	['JSON', '{"subject": "a",\n"to": "b"}'],
	['HTML', '<html>\nFrom: a@example.com\n'],
	['notes', 'Note: buy milk\nDate: today\n'],
	['a letter', 'From the desk of Ann\n\nHello'],
	['a Word file', '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0'],
])('%s is refused', async (_, content) => {
	await expect(parser([Buffer.from(content, 'latin1')]).run()).rejects.toMatchObject(
		failsWith('INVALID_INPUT'),
	);
});

test('an .msg is read', async () => {
	expect(subjects(await parser([INVOICE_MSG]).run())).toEqual(['Rechnung für März']);
});

const POSTMARK = 'From ann@example.com Mon Jan  4 09:30:00 2027';

test.each(['\n', '\r\n'])('an mbox with %j gives an item for each email', async (lineEnd) => {
	const mails = [
		sampleMail('a', { text: '>From here\r\n>>From there\r\n\r\nFrom 9:00 to 10:00\r\nwe meet' }),
		largeMail('b'),
		sampleMail('c'),
	];
	const mbox = mails
		.map((mail) => `${POSTMARK}\r\n${mail}\r\n`)
		.join('')
		.replaceAll('\r\n', lineEnd);
	const items = await parser([sampleMail('alone'), Buffer.from(mbox)], {
		options: { maxMessageKb: 1 },
	}).run();
	expect(items.slice(1)).toMatchObject([
		{
			json: { subject: 'a', message: 'From here\n>From there\n\nFrom 9:00 to 10:00\nwe meet\n' },
			pairedItem: { item: 1 },
		},
		{ json: { subject: 'b', unreadable: expect.stringContaining('Max Email Size') } },
		{ json: { subject: 'c', message: 'Hello\n' }, pairedItem: { item: 1 } },
	]);
	expect(new Set(items.map(({ json }) => json.id)).size).toBe(4);
});

test.each([
	POSTMARK,
	'From 1712@xxx Mon Jan 04 09:30:00 +0000 2027',
	'From ',
	`${POSTMARK}\r\n>${POSTMARK}`,
])('an mbox is cut at %j, and not at words that nobody escaped', async (postmark) => {
	const text = 'From 9:00 to 10:00 in 2027\r\nRoom: 4\r\n\r\nFrom Ann\r\nTel: 1';
	const mbox = ['a', 'b'].map((subject) => `${postmark}\r\n${sampleMail(subject, { text })}\r\n`);
	expect(subjects(await parser([Buffer.from(mbox.join(''))]).run())).toEqual(['a', 'b']);
});

test('an email that quotes an mbox is one email', async () => {
	const mail = sampleMail('a', {
		text: `${POSTMARK}\r\nSubject: b\r\n\r\n${POSTMARK}\r\nSubject: c`,
	});
	expect(subjects(await parser([mail]).run())).toEqual(['a']);
});

describe('finding the file', () => {
	const pdf = binary('%PDF', 'a.pdf');
	const eml = binary(sampleMail('attached'), 'a.EML');
	const run = (files: object, parameters = {}) =>
		parser([], parameters, { items: [{ json: {}, binary: files as never }] }).run();

	test('the original is named after its subject, and is found among other files', async () => {
		const [{ binary: files }] = await parser([sampleMail('Re: 1/2')], {
			options: { includeRaw: true },
		}).run();
		expect(files!.raw.fileName).toMatch(/^Re_ 1_2 \w{12}\.eml$/);
		expect(subjects(await run({ attachment_0: eml, ...files }))).toEqual(['Re: 1/2']);
	});

	test('so is the only email file', async () => {
		expect(subjects(await run({ attachment_0: pdf, attachment_1: eml }))).toEqual(['attached']);
	});

	test.each([
		[{ a: eml, b: eml }, {}],
		[{ raw: eml }, { binaryProperty: 'rwa' }],
	])('a choice between two, or a typo, is an error', async (files, parameters) => {
		await expect(run(files, parameters)).rejects.toMatchObject(failsWith('INVALID_INPUT'));
	});
});

test.each([[{}], [{ attachment_0: binary('%PDF', 'a.pdf') }]])(
	'for a received item without its original, the error names the option',
	async (files) => {
		const items = [{ json: {}, binary: files as never }];
		await expect(parser([], {}, { items }).run()).rejects.toMatchObject({
			description: expect.stringContaining("'Include Original'"),
		});
	},
);
