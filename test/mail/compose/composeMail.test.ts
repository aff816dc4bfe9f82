import { isAscii } from 'node:buffer';
import { createHash, generateKeyPairSync, randomBytes, verify } from 'node:crypto';
import fc from 'fast-check';
import { simpleParser } from 'mailparser';

import { resolveCharset } from '../../../nodes/mail/charset/encodingOption';
import { checkMail, composeMail } from '../../../nodes/mail/compose/composeMail';
import { dkimSigner } from '../../../nodes/mail/compose/dkimSigner';
import type { OutgoingMail } from '../../../nodes/mail/compose/outgoingMail';
import { parseMessage } from '../../../nodes/mail/parse/parseMessage';
import { at, fileOf, mailTo } from '../send/setup';

const chunksOf = (more: Partial<OutgoingMail>) =>
	composeMail(mailTo(at('a'), more), '<1@example.test>');
const compose = async (more: Partial<OutgoingMail>) => Buffer.concat(await chunksOf(more));
const typesIn = (raw: Buffer) =>
	String(raw)
		.replace(/\r\n /g, ' ')
		.match(/(?<=^Content-Type: ).*?(?=; (name|boundary)|\r)/gm);
const ownOptions = {
	encoding: 'auto',
	preferMessageEncoding: true,
	bodyType: 'text',
	detailed: false,
	unpackAttachedMessages: false,
} as const;

describe.each([
	['UTF-8', 'é日本한😀'],
	['JIS', '請求書あアー'],
	['Shift_JIS', '請求書表ソｱ'],
	['EUC-JP', '請求書あア'],
	['US-ASCII', 'z'],
	['ISO-8859-1', 'éüßñ'],
	['EUC-KR', '안녕하세요'],
	['KOI8-R', 'Привет'],
])('%s', (name, letters) => {
	const charset = resolveCharset(name);
	const text = (extra: string[]) =>
		fc
			.string({ unit: fc.constantFrom(...letters, ...extra), maxLength: 150, size: 'max' })
			.map((inner) => `x${inner}x`);
	const line = text([...'a.,=_(', ' b']);

	test('mailparser and our parser read back what was composed, from 7-bit lines', async () => {
		await fc.assert(
			fc.asyncProperty(
				line,
				line,
				line,
				text([...'a.= \n']),
				async (subject, sender, fileName, content) => {
					const { addresses } = mailTo(at('a'));
					const raw = await compose({
						addresses: { ...addresses, from: [{ name: sender, address: 'shop@example.test' }] },
						subject,
						charset,
						body: { contentType: 'text/plain', content },
						files: [fileOf(fileName, Buffer.from([0, 255]))],
					});
					const theirs = await simpleParser(raw);
					const ours = parseMessage(raw, ownOptions);

					const expected = [subject, sender, fileName, content];
					const lf = (body = '') => body.replaceAll('\r\n', '\n');
					expect([
						theirs.subject,
						theirs.from?.value[0].name,
						theirs.attachments[0].filename,
						lf(theirs.text),
					]).toEqual(expected);
					expect([
						ours.subject,
						ours.addresses.from[0].name,
						ours.files[0].fileName,
						lf(ours.body.content),
					]).toEqual(expected);
					expect(isAscii(raw) && !/[^\r]\n|\r[^\n]|^.{999}/m.test(String(raw))).toBe(true);
					expect(String(raw)).toContain(`text/plain; charset=${charset.label}`);
				},
			),
			{ seed: 5, numRuns: 25 },
		);
	});
});

test('JIS goes as 7bit, with its escapes', async () => {
	const raw = await compose({
		charset: resolveCharset('JIS'),
		body: { contentType: 'text/plain', content: 'あ' },
	});
	expect(String(raw)).toMatch(/Content-Transfer-Encoding: 7bit\r\n\r\n\x1b\$B\$"\x1b\(B\r\n$/);
});

test.each<Partial<OutgoingMail>>([
	{ subject: '5 €' },
	{ body: { contentType: 'text/plain', content: '€' } },
	{ headers: [['X-Price', '€']] },
	{ files: [fileOf('€.txt', Buffer.alloc(0))] },
])('a character that the charset lacks is named: %j', async (more) => {
	const mail = mailTo(at('a'), { ...more, charset: resolveCharset('ISO-8859-1') });
	await expect(checkMail(mail)).rejects.toThrow('"€" (U+20AC)');
});

test.each(['=?UTF-8?B?YQ==?=', 'x'.repeat(3000)])('subject %# stays as typed', async (subject) => {
	const raw = await compose({ subject });
	expect((await simpleParser(raw)).subject).toBe(subject);
	expect(String(raw)).not.toMatch(/^.{79}/m);
});

test.each(['', 'é'.repeat(3) + 'a'.repeat(2000), 'a'.repeat(2000), 'a\0b'])(
	'body %# stays as typed',
	async (content) => {
		const raw = await compose({ body: { contentType: 'text/plain', content } });
		expect((await simpleParser(raw)).text ?? '').toBe(content);
		expect(String(raw)).toMatch(/\r\n$/);
	},
);

test('a last line of any length gains no line break', async () => {
	for (let length = 60; length < 160; length++) {
		const content = `é${'a'.repeat(length)}`;
		const raw = await compose({ body: { contentType: 'text/plain', content } });
		expect((await simpleParser(raw)).text).toBe(content);
		expect(String(raw)).not.toMatch(/^.{77}/m);
	}
});

test.each([
	[998, '7bit'],
	[999, 'quoted-printable'],
])('a line of %i characters goes as %s', async (length, encoding) => {
	const line = 'a'.repeat(length);
	for (const content of [line, `${line}\n`, `${'b\n'.repeat(900)}${line}\nc`]) {
		const raw = await compose({ body: { contentType: 'text/plain', content } });
		expect(String(raw)).toContain(`Content-Transfer-Encoding: ${encoding}`);
	}
});

test('large HTML arrives whole, with its text', async () => {
	const content = '<p>請求書</p>\n'.repeat(30_000);
	const raw = await compose({
		charset: resolveCharset('JIS'),
		body: { contentType: 'text/html', content },
	});
	const { html, text } = await simpleParser(raw, { skipTextToHtml: true });
	expect([html === content, text?.match(/請求書/g)?.length]).toEqual([true, 30_000]);
});

test('a large file arrives byte for byte', async () => {
	const content = randomBytes(700_001);
	const { attachments } = await simpleParser(await compose({ files: [fileOf('a.bin', content)] }));
	expect(attachments[0].content.equals(content)).toBe(true);
});

test('the parts of a mail with everything', async () => {
	const raw = await compose({
		charset: resolveCharset('US-ASCII'),
		body: { contentType: 'text/html', content: '<b>5 &euro;</b>' },
		calendar: 'BEGIN:VCALENDAR\nMETHOD:REQUEST\nEND:VCALENDAR',
		files: [
			{ ...fileOf('logo.png', Buffer.from('x'), 'image/png'), contentId: 'logo' },
			fileOf('utf8.csv', Buffer.from('é'), 'text/csv'),
			fileOf('latin1.csv', Buffer.from([0xe9]), 'text/csv'),
			fileOf('plain.eml', Buffer.from('Subject: a\n\nb\n'), 'message/rfc822'),
			fileOf('8bit.eml', Buffer.from('Subject: é\n\nb\n'), 'message/rfc822'),
			fileOf('odd', Buffer.from('x'), 'a/b\r\nX-Injected: 1'),
		],
	});
	expect(typesIn(raw)).toEqual([
		'multipart/mixed',
		'multipart/alternative',
		'text/plain; charset=UTF-8',
		'multipart/related; type="text/html"',
		'text/html; charset=US-ASCII',
		'image/png',
		'text/calendar; charset=UTF-8; method=REQUEST',
		'text/csv; charset=UTF-8',
		'text/csv',
		'message/rfc822',
		'application/octet-stream',
		'a/b',
	]);
	expect(String(raw)).not.toContain('X-Injected');
});

test('DKIM verifies, and covers both unsubscribe headers', async () => {
	const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
	const pem = String(privateKey.export({ type: 'pkcs8', format: 'pem' }));
	const chunks = await chunksOf({
		headers: [
			['List-Unsubscribe', '<https://example.test/u>'],
			['List-Unsubscribe-Post', 'List-Unsubscribe=One-Click'],
		],
		files: [fileOf('a.bin', randomBytes(300_000))],
	});

	const raw = String(
		Buffer.concat(
			await dkimSigner({ domain: 'example.test', selector: 's', privateKey: pem })(chunks),
		),
	);

	// RFC 6376, 3.4.2 and 3.7.
	const split = raw.indexOf('\r\n\r\n');
	const lines = raw.slice(0, split).replace(/\r\n /g, ' ').split('\r\n');
	const relaxed = lines.map((line) =>
		line.replace(/^[^:]+: */, (name) => name.trim().toLowerCase()).replace(/ +/g, ' '),
	);
	const tag = (name: string) =>
		new RegExp(`[ ;]${name}=([^;]*)`).exec(lines[0])![1].replaceAll(' ', '');
	const signed = tag('h')
		.split(':')
		.map((name) => relaxed.find((line) => line.startsWith(`${name}:`)));
	const data = [...signed, relaxed[0].replace(/( b=).*/, '$1')].join('\r\n');
	expect(verify('sha256', Buffer.from(data), publicKey, Buffer.from(tag('b'), 'base64'))).toBe(
		true,
	);
	expect(tag('bh')).toBe(
		createHash('sha256')
			.update(raw.slice(split + 4).replace(/ +/g, ' '))
			.digest('base64'),
	);
	expect(tag('h')).toContain('list-unsubscribe:list-unsubscribe-post');
});

test.each(['\u00a0', '\u3000', '\u2028', 'é'])(
	'%j is refused in a header that cannot be encoded, where it would be 8-bit or begin a line',
	async (character) => {
		const value = `<https://example.test/${'a'.repeat(30)}>${character}Bcc:${'b'.repeat(30)}@example.test`;
		await expect(
			checkMail(mailTo(at('a'), { headers: [['List-Help', value]] })),
		).rejects.toMatchObject({
			code: 'INVALID_HEADER',
		});
	},
);

test('a read receipt can go to an international sender', async () => {
	const mail = mailTo(at('a'), {
		headers: [['Disposition-Notification-To', '<jürgen@example.test>']],
	});
	mail.addresses.from = [{ name: '', address: 'jürgen@example.test' }];
	expect(String((await composeMail(mail, '<1@example.test>'))[0])).toContain(
		'Disposition-Notification-To: <jürgen@example.test>',
	);
});
