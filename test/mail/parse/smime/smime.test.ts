import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { attachment, property, winmail } from '../outlook/winmail';
import { msg } from '../outlook/msg';
import { base64Part, multipart, parse, part } from '../samples';

const sample = (name: string) => readFileSync(join(__dirname, `${name}.eml`));
const cmsOf = (name: string) => Buffer.from(String(sample(name)).split(/\r?\n\r?\n/)[1], 'base64');
const OPENED = { text: 'Please pay.', names: ['a.pdf'], unreadable: '', warnings: [] };

test.each(['signed', 'signed-streamed', 'signed-x-pkcs7', 'signed-twice', 'digested', 'data'])(
	'%s gives the body and the files',
	async (name) => {
		const message = await parse(sample(name));
		expect(message).toMatchObject({ ...OPENED, subject: 'Invoice' });
		expect(String(message.files[0].content)).toMatch(/^%PDF-1.4 (x{70}\r\n){59}x{70}\r?$/);
	},
);

test('text that was signed without headers is the body', async () => {
	expect((await parse(sample('bare-text'))).text).toBe('Note: please pay.\n');
});

test.each([
	['without a type or a name', base64Part('application/x-pkcs7-mime', cmsOf('signed'))],
	[
		'as octet-stream',
		base64Part(
			'application/octet-stream',
			cmsOf('signed'),
			'Content-Disposition: attachment; filename="smime.p7m"',
		),
	],
	[
		'inside a multipart',
		multipart('mixed', base64Part('application/pkcs7-mime; name=smime.p7m', cmsOf('signed'))),
	],
	[
		'in an .msg',
		msg(
			{},
			{
				attachments: [
					{ 0x3707: 'smime.p7m', 0x370e: 'application/pkcs7-mime', 0x3701: cmsOf('signed') },
				],
			},
		),
	],
])('it is unwrapped %s', async (_, mail) => {
	expect(await parse(mail)).toMatchObject(OPENED);
});

test.each([
	['MIME', sample('clear-signed')],
	[
		'.msg',
		msg({}, { attachments: [{ 0x370e: 'multipart/signed', 0x3701: sample('clear-signed') }] }),
	],
	[
		'winmail.dat',
		base64Part(
			'application/ms-tnef',
			winmail(
				[],
				attachment(
					'smime.p7m',
					String(sample('clear-signed')),
					property(0x370e, 'multipart/signed'),
				),
			),
		),
	],
])('a clear-signed email in %s keeps its signature as a file', async (_, mail) => {
	expect(await parse(mail)).toMatchObject({ ...OPENED, names: ['a.pdf', 'smime.p7s'] });
});

test.each(['signed', 'encrypted'])(
	'a %s document that is attached stays as it is',
	async (name) => {
		const file = base64Part('application/pkcs7-mime; name=invoice.xml.p7m', cmsOf(name));
		expect(await parse(multipart('mixed', part('text/plain', 'Hi'), file))).toMatchObject({
			unreadable: '',
			files: [{ fileName: 'invoice.xml.p7m', content: cmsOf(name) }],
		});
	},
);

const ARMOR = '-----BEGIN PGP MESSAGE-----\n\nhQEMA\n-----END PGP MESSAGE-----';
const PGP_PARTS = [
	part('application/pgp-encrypted', 'Version: 1'),
	part('application/octet-stream; name=encrypted.asc', ARMOR),
];

test.each([
	[sample('encrypted'), 'smime.p7m'],
	[sample('encrypted-gcm'), 'smime.p7m'],
	[sample('encrypted-then-signed'), 'smime.p7m'],
	[multipart('encrypted; protocol="application/pgp-encrypted"', ...PGP_PARTS), 'encrypted.asc'],
	[multipart('mixed', part('text/plain', ''), ...PGP_PARTS), 'encrypted.asc'],
	[
		multipart(
			'mixed',
			part('text/plain', `External!\n${ARMOR}`),
			part('image/png; name=a.gpg', 'x'),
		),
		'a.gpg',
	],
	[
		multipart('mixed', part('application/x-microsoft-rpmsg-message; name=message.rpmsg', 'x')),
		'message.rpmsg',
	],
])('an encrypted email is unreadable, with its files, case %#', async (mail, name) => {
	const { unreadable, names } = await parse(mail);
	expect([unreadable, names.at(-1)]).toEqual(['The email is encrypted', name]);
});

test('an encrypted email that is attached counts only where it is to be unpacked', async () => {
	const mail = multipart('mixed', base64Part('message/rfc822', sample('encrypted')));
	expect((await parse(mail)).unreadable).toBe('');
	expect((await parse(mail, { unpackAttachedMessages: true })).unreadable).toContain('encrypted');
});

test('a reply that quotes PGP is readable', async () => {
	expect((await parse(`\nI cannot read this:\n> ${ARMOR}`)).unreadable).toBe('');
});

test.each([cmsOf('signed').subarray(0, 900), Buffer.from('3080'.repeat(100_000), 'hex')])(
	'damaged or endlessly nested S/MIME is unreadable, with its file, case %#',
	async (bytes) => {
		expect(await parse(base64Part('application/pkcs7-mime; name=smime.p7m', bytes))).toMatchObject({
			unreadable: "The email's S/MIME content is damaged",
			files: [{ content: bytes }],
		});
	},
);

test('signatures within signatures count towards the limit on nesting', async () => {
	const wrap = (inner: string) => {
		const length = Buffer.alloc(4);
		length.writeUInt32BE(inner.length);
		const cms = Buffer.concat([
			Buffer.from('308006092a864886f70d010701a0800484', 'hex'),
			length,
			Buffer.from(inner, 'latin1'),
			Buffer.alloc(4),
		]);
		return `Content-Type: application/pkcs7-mime\n\n${cms.toString('latin1')}`;
	};
	const nested = (depth: number): string =>
		depth ? wrap(nested(depth - 1)) : part('text/plain', 'Hi');
	expect((await parse(Buffer.from(nested(50), 'latin1'))).text).toBe('Hi');
	expect((await parse(Buffer.from(nested(51), 'latin1'))).unreadable).toContain('50 deep');
});
