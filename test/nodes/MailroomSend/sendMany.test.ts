import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { temporaryFolder } from '../../support/services/cleanUp';
import { file, useSendNode } from './sendHost';

const start = useSendNode();
const to = 'a@example.test';
const code = (name: string) => ({ context: { code: name } });

test('reads a row as a spreadsheet gives it', async () => {
	const { run, server, lastMail } = await start();
	const row = {
		'\ufeffFROM': 'one@example.test; two@example.test',
		' To ': [to, 'A@example.test'],
		CC: 'c@example.test\n',
		bcc: 'hidden@example.test',
		'Reply To': 'r@example.test',
		SUBJECT: 1042,
		'Content-Type': 'HTML',
		Body: '<p>.</p>',
		headers: '{"X-Name": "Zoë", "X-Empty": ""}',
		attachments: null,
	};

	const results = await run([row, { to: ' ', row_number: 3 }], { from: '' });

	const mail = await lastMail();
	expect(results.map(({ status }) => status)).toEqual(['sent', 'skipped']);
	expect(server.mails).toMatchObject([
		{ from: 'one@example.test', to: [to, 'c@example.test', 'hidden@example.test'] },
	]);
	expect(mail).toMatchObject({
		subject: '1042',
		html: '<p>.</p>',
		text: '.',
		replyTo: { text: 'r@example.test' },
	});
	expect(mail.headers.get('sender')).toMatchObject({ text: 'one@example.test' });
	expect(String(server.mails[0].raw)).toContain('X-Name: =?UTF-8?B?Wm/Dqw==?=');
	expect(String(server.mails[0].raw)).not.toMatch(/hidden|X-Empty/);
});

test.each([
	[{ to: 'nobody' }, 'INVALID_ADDRESS', 'To Email'],
	[{ subject: 'Hi' }, 'INVALID_ADDRESS', 'no recipient'],
	[{ to, To: 'b@example.test' }, 'INVALID_INPUT', 'disagree'],
	[{ to, subject: 'a\r\nBcc: b@example.test' }, 'INVALID_HEADER', 'line break'],
	[{ to, headers: { 'X-A': 'a\nb' } }, 'INVALID_HEADER', 'line break'],
	[{ to, headers: { BCC: to } }, 'INVALID_HEADER', 'BCC'],
	[{ to, headers: { 'Content-Type': 'a/b' } }, 'INVALID_HEADER', 'Content-Type'],
	[{ to, headers: { 'X A:': 'b' } }, 'INVALID_HEADER', 'name'],
	[{ to, message: { text: 'a' } }, 'INVALID_INPUT', 'Message'],
	[{ to, Nachricht: 'Guten Tag' }, 'INVALID_INPUT', "no field 'message'"],
	[{ to, Content: 'Hello' }, 'INVALID_INPUT', "no field 'message'"],
	[{ to, contentType: 'image/png' }, 'INVALID_INPUT', 'Content Type'],
	[{ to, attachments: 'terms.pdf' }, 'ATTACHMENT_MISSING', 'terms.pdf'],
	[{ to, html: '<img src="cid:logo">' }, 'ATTACHMENT_MISSING', 'logo'],
	[{ to, id: '1', messageId: '', kind: 'message' }, 'RECEIVED_ITEM', 'received'],
])('%j stops the node before anything is sent', async (row, name, words) => {
	const { run, server } = await start();
	await expect(run([{ to }, row])).rejects.toMatchObject({
		...code(name),
		message: expect.stringMatching(new RegExp(`${words}.*\\[item 1\\]`)),
	});
	expect(server.stats.connections).toBe(0);
});

test('a file that was read with the wrong delimiter is named as the cause', async () => {
	const { run } = await start();
	await expect(run([{ 'to;subject': `${to};Hi` }])).rejects.toMatchObject({
		description: expect.stringContaining('Delimiter'),
	});
});

test('with Skip Unsendable or Continue On Fail the other rows go', async () => {
	const { run, prepare } = await start({ onMail: ({ to }) => (to[0][0] === 'u' ? 'drop' : '') });
	const rows = [{ to: 'nobody' }, { to }, { to: 'u@example.test' }];
	const skipping = prepare(rows, { options: { skipUnsendable: true } });

	expect((await skipping.run()).map(({ json }) => json.status)).toEqual([
		'skipped',
		'sent',
		'unknown',
	]);
	expect(skipping.log.filter((line) => line.startsWith('warn'))).toHaveLength(2);
	expect(skipping.hints).toContain('May or may not have gone: item 2');
	expect(await run(rows, {}, { continueOnFail: true, mode: 'trigger' })).toMatchObject([
		{ details: { code: 'INVALID_ADDRESS', status: 'skipped' } },
		{ status: 'sent' },
		{ details: { code: 'DELIVERY_UNKNOWN', status: 'unknown', to: 'u@example.test' } },
	]);
});

test('attaches by property and by file name, and shows only the images that the HTML names', async () => {
	const { run, lastMail } = await start();
	const binary = {
		a: file('1', 'Lee, Bo.pdf'),
		b: file('2', 'same.pdf'),
		c: file('3', 'same.pdf'),
		d: file('4', 'our logo.png', 'image/png'),
		e: file('5', 'photo.png', 'image/png'),
		unnamed: file('6', 'private.pdf'),
	};
	const json = {
		to,
		html: '<img src="cid:our logo.png">',
		attachments: 'Lee, Bo.pdf; same.pdf, same.pdf\nd, e,',
	};

	await run([{ json, binary }]);

	const { attachments, html } = await lastMail();
	expect(attachments.map((part) => `${part.content} ${part.contentDisposition}`)).toEqual([
		'4 inline',
		...[1, 2, 3, 5].map((n) => `${n} attachment`),
	]);
	expect(html).toBe(`<img src="cid:${attachments[0].cid}">`);
});

test('a path stays inside the attachment directory', async () => {
	const { run, lastMail } = await start();
	const filesFolder = await temporaryFolder('send');
	const attachmentDirectory = join(filesFolder, 'out');
	await mkdir(attachmentDirectory);
	await writeFile(join(attachmentDirectory, 'a.txt'), 'inside');
	await writeFile(join(filesFolder, 'secret.txt'), 'outside');
	await symlink('../secret.txt', join(attachmentDirectory, 'link.txt'));
	const attach = (attachments: string) =>
		run([{ to, attachments }], { options: { attachmentDirectory } }, { filesFolder });

	await attach(join(attachmentDirectory, 'a.txt'));
	expect(String((await lastMail()).attachments[0].content)).toBe('inside');
	for (const path of [
		'../secret.txt',
		'../absent.txt',
		'link.txt',
		join(filesFolder, 'secret.txt'),
	]) {
		await expect(attach(path)).rejects.toMatchObject(code('ATTACHMENT_NOT_ALLOWED'));
	}
	await expect(attach('.')).rejects.toMatchObject(code('ATTACHMENT_MISSING'));
	const withoutOption = run(
		[{ to, attachments: join(attachmentDirectory, 'a.txt') }],
		{},
		{ filesFolder },
	);
	await expect(withoutOption).rejects.toMatchObject(code('ATTACHMENT_MISSING'));
});

test('the options become headers and the envelope', async () => {
	const { run, server } = await start();
	const options = {
		priority: 'high',
		readReceipt: true,
		bounceAddress: 'bounces@example.test',
		unsubscribeUrl: 'https://example.test/u?a=1,2',
		calendar: 'BEGIN:VCALENDAR\r\nEND:VCALENDAR',
	};

	await run([{ bcc: to }], { options });

	expect(server.mails[0].from).toBe('bounces@example.test');
	expect(String(server.mails[0].raw).split('\r\n')).toEqual(
		expect.arrayContaining([
			'To: undisclosed-recipients:;',
			'X-Priority: 1',
			'Disposition-Notification-To: <shop@example.test>',
			'List-Unsubscribe: <https://example.test/u?a=1,2>',
			'List-Unsubscribe-Post: List-Unsubscribe=One-Click',
			'Content-Type: text/calendar; charset=UTF-8; method=REQUEST',
		]),
	);
	await expect(
		run([{ to }], { options: { unsubscribeUrl: 'http://example.test' } }),
	).rejects.toMatchObject(code('INVALID_HEADER'));
});

test('an unknown encoding is an error even with Skip Unsendable', async () => {
	const { run } = await start();
	await expect(
		run([{ to }], { options: { encoding: 'nope', skipUnsendable: true } }),
	).rejects.toMatchObject(code('UNKNOWN_ENCODING'));
});

test('an email without a message goes where no text is left unread', async () => {
	const { run } = await start();
	const rows = [
		{ to, subject: 'Only a subject', order: 'A-17', 'X-Note': 'Two words' },
		{ to, name: 'Two words', Message: '' },
	];
	const results = await run(rows, { options: { headerList: 'X-Note' } });
	expect(results.map(({ status }) => status)).toEqual(['sent', 'sent']);
});

test('an address that the server cannot take stops the node before anything is sent', async () => {
	const { run, server } = await start({ server: { hideSMTPUTF8: true } });
	await expect(run([{ to }, { to: 'jürgen@example.test' }])).rejects.toMatchObject({
		...code('SMTPUTF8_UNAVAILABLE'),
		message: expect.stringContaining('[item 1]'),
		description: expect.stringContaining('Nothing was sent.'),
	});
	expect(server.mails).toEqual([]);
});
