import { Mailroom } from '../../../nodes/Mailroom/Mailroom.node';
import { fakeHost } from '../../support/fakeHost';
import { MemoryRowStore } from '../../support/MemoryRowStore';
import { file, useSendNode } from './sendHost';

let mockStore: MemoryRowStore;
jest.mock('../../../nodes/shared/n8n/n8nRowStore', () => ({ n8nRowStore: () => mockStore }));
beforeEach(() => void (mockStore = new MemoryRowStore()));

const start = useSendNode();
const reply = (options = {}, more = {}) => ({
	operation: 'reply',
	message: 'Thanks',
	options,
	...more,
});
const forward = (options = {}) => ({
	operation: 'forward',
	to: 'boss@example.test',
	message: 'a < b',
	options,
});

const QUESTION = `From: "Form, Web" <form@example.test>
Reply-To: Ann <ann@example.test>
To: SHOP@example.test, bo@example.test
Cc: ann@example.test, cy@example.test
Subject: AW: Re: =?utf-8?q?Order=0D=0A1?=
Message-ID: <2@example.test>
References: <1@example.test>

Is <script> fine?
`;

const WITH_FILES = `From: ann@example.test
Subject: Fwd: Scan
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html

<b>Look</b><img src="cid:pic@x"><img src="cid:ours">
--b
Content-Type: image/png; name=pic.png
Content-ID: <pic@x>

PNG
--b
Content-Type: application/pdf; name="a, b.pdf"

PDF
--b--
`;

async function received(raw: string | Buffer, output = 'table', options = {}) {
	const items = [{ json: {}, binary: { data: file(String(raw), 'mail.eml') } }];
	const parameters = { operation: 'parse', output, options };
	return (await fakeHost(new Mailroom(), { items, parameters }).run())[0];
}

describe.each(['table', 'full'])('from a %s item', (output) => {
	test('a reply goes to Reply-To, in the thread', async () => {
		const { run, server, lastMail } = await start();
		await run([await received(QUESTION, output)], reply());

		const mail = await lastMail();
		expect(server.recipients()).toEqual(['ann@example.test']);
		expect(mail).toMatchObject({
			subject: 'Re: Order 1',
			inReplyTo: '<2@example.test>',
			references: ['<1@example.test>', '<2@example.test>'],
			text: 'Thanks\n',
		});
		expect(mail.headers.get('auto-submitted')).toBe('auto-replied');
	});

	test('Reply All leaves us out, and the quote is escaped', async () => {
		const { run, server, lastMail } = await start();
		await run(
			[await received(QUESTION, output)],
			reply({ replyAll: true, quoteOriginal: true }, { contentType: 'text/html' }),
		);

		const { html, text } = await lastMail();
		expect(server.mails[0].to).toEqual(['ann@example.test', 'bo@example.test', 'cy@example.test']);
		expect(html).not.toContain('<script>');
		expect(text).toContain('> Is <script> fine?');
	});

	test("a forward keeps the mail's files, and takes no other", async () => {
		const { run, lastMail } = await start();
		const item = await received(WITH_FILES, output);
		item.binary!.ours = file('private', 'private.pdf');
		await run([item], forward());

		const { subject, attachments, text } = await lastMail();
		expect(subject).toBe('Fwd: Scan');
		expect(text).toMatch(/^a < b\s+-+ Forwarded message -+\nFrom: ann@example.test[^]*Look/);
		expect(
			attachments.map(({ filename, content, cid }) => [filename, String(content), cid]),
		).toEqual([
			['pic.png', 'PNG', output === 'full' ? 'pic@x' : undefined],
			['a, b.pdf', 'PDF', undefined],
		]);
	});
});

test.each([
	'Auto-Submitted: auto-replied',
	'List-Id: <list.example.test>',
	'X-Failed-Recipients: x@example.test',
])('a mail with %s is not answered by default', async (header) => {
	const { run } = await start();
	const item = await received(`${header}\n${QUESTION}`);
	expect(await run([item], reply())).toMatchObject([{ status: 'skipped' }]);
	expect(await run([item], reply({ includeAutomatic: true }))).toMatchObject([{ status: 'sent' }]);
});

test('two workflows cannot answer each other', async () => {
	const { run, server } = await start();
	await run([await received(QUESTION)], reply());
	expect(await run([await received(server.mails[0].raw)], reply())).toMatchObject([
		{ status: 'skipped' },
	]);
});

test("a forward passes other forwarders but not its own again, and a person's answer to it does", async () => {
	const { run, server, lastMail } = await start();
	const pass = async (raw: string | Buffer, instance: string) =>
		(await run([await received(raw)], forward(), { instance }))[0].status;

	await pass(QUESTION, 'A');
	const { references, messageId } = await lastMail();
	expect(await pass(server.mails[0].raw, 'A')).toBe('skipped');
	expect(await pass(server.mails[0].raw, 'B')).toBe('sent');
	expect(await pass(server.mails[1].raw, 'A')).toBe('skipped');
	const answer = `From: boss@example.test\nReferences: ${[references, messageId].flat().join(' ')}\n\nOK`;
	expect(await pass(answer, 'A')).toBe('sent');
	expect(await pass(`Auto-Submitted: auto-replied\n${answer}`, 'A')).toBe('skipped');
	expect(await pass(`X-Failed-Recipients: boss@example.test\n${QUESTION}`, 'A')).toBe('skipped');
});

test('a forward attaches the original, and says so when the files are gone', async () => {
	const { run, lastMail } = await start();
	const original = WITH_FILES.replaceAll('\n', '\r\n');
	const item = await received(original, 'table', { includeRaw: true });

	await run([item], forward({ attachOriginal: true }));

	expect((await lastMail()).attachments.map(({ content }) => String(content))).toEqual([original]);
	for (const attachOriginal of [true, false]) {
		await expect(run([item.json], forward({ attachOriginal }))).rejects.toMatchObject({
			context: { code: 'ATTACHMENT_MISSING' },
		});
	}
});

test('outside the editor, a mail is answered once', async () => {
	const { run } = await start();
	const item = await received(QUESTION);
	const statuses = [];
	for (const mode of ['manual', 'trigger', 'trigger', 'manual'])
		statuses.push((await run([item], reply(), { mode }))[0].status);
	expect(statuses).toEqual(['sent', 'sent', 'alreadySent', 'sent']);
});

test('a table item maps onto Send Many', async () => {
	const { run, lastMail } = await start();
	await run([await received(`To: bo@example.test\n${WITH_FILES}`, 'table', { bodyType: 'html' })], {
		options: { allowReceived: true },
	});
	expect(await lastMail()).toMatchObject({
		subject: 'Fwd: Scan',
		attachments: [{ filename: 'pic.png' }, { filename: 'a, b.pdf' }],
	});
});

test('a table item with an HTML body is forwarded with its images inline', async () => {
	const { run, lastMail } = await start();
	await run([await received(WITH_FILES, 'table', { bodyType: 'html' })], forward());
	expect((await lastMail()).attachments.map(({ cid }) => cid)).toEqual(['pic@x', undefined]);
});

test('with one item for each attachment, each is forwarded once', async () => {
	const { run, server } = await start();
	const items = await fakeHost(new Mailroom(), {
		items: [{ json: {}, binary: { data: file(WITH_FILES, 'mail.eml') } }],
		parameters: { operation: 'parse', options: { itemPerAttachment: true } },
	}).run();
	await run(items, forward(), { mode: 'trigger' });
	await run(items, forward(), { mode: 'trigger' });
	expect(server.mails).toHaveLength(2);
});

test('an item without its body, as from Headers Only, is not forwarded as a blank email', async () => {
	const { run, server } = await start();
	const item = { id: '1', messageId: '<1@example.test>', kind: 'message', subject: 'Scan' };
	for (const bodiless of [item, { ...item, contentType: '', message: '' }]) {
		await expect(run([bodiless], forward())).rejects.toThrow("does not hold the email's body");
	}
	expect(server.mails).toEqual([]);

	await run([{ ...item, contentType: 'text/plain', message: '' }], forward());
	expect(server.mails).toHaveLength(1);
});
